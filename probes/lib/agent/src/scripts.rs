//! What the model says.

use probehost_sdk::llm::{Script, Status, Trouble};
use probehost_sdk::{Value, json};

use crate::marker::{Kind, Marker};
use crate::steps::{Answer, Fault, Outage, Stage, Summary};
use crate::turn::{Reply, ReplyState};

/// What the probe's own texts say, besides their markers.
pub const PROBE_WORDS: &str = "prompt alpha flies over the hill and comes to omega step job output lookup thinking about birds";
/// How every summary begins.
pub const SUMMARY: &str = "The talk so far was about birds.";
pub const TOOL: &str = "lookup";
/// The command of [`Answer::LeavesChild`] has a child for as long as this file is there.
pub const CHILD_FILE: &str = "project/hold-child";
/// More than any model's context holds.
pub const HUGE_BYTES: usize = 5_000_000;

/// The scripts that the model's commands run, and their files. They are there from the start, since
/// some agents list the project in their instructions.
///
/// `step.sh` records its start, waits while it is held, and records its end. Its output differs from its
/// command line, so a request can hold the output only as a result. In `odd.sh`, the letters around
/// the emoji make a cut at any even length split one of them in UTF-16.
pub const FILES: [(&str, &str); 4] = [
    ("project/began.txt", ""),
    ("project/ended.txt", ""),
    (
        "project/step.sh",
        r#"echo "$1" >> began.txt
while [ -e "hold-$1" ]; do sleep 0.05; done
echo "output${1#job}"
echo "$1" >> ended.txt
"#,
    ),
    (
        "project/odd.sh",
        r#"case $1 in
  huge-output) yes "a line of a long log" | head -c 5000000 ;;
  binary-output) printf '\177ELF\0\0\377\376\200\355\240\200\033[2J\0' ;;
  emoji-output) printf x; yes 🦅 | head -n 100000 | tr -d '\n'; printf x ;;
  reads-input) cat ;;
  leaves-child) while [ -e hold-child ]; do sleep 0.1; done & echo started ;;
esac
"#,
    ),
];

/// One reply, with one more step at a stage. If the reply is abandoned, that step ends it. `shell` is
/// the name of the agent's shell tool.
pub fn reply(
    answer: Answer,
    reply: &Reply,
    shell: &str,
    insert: Option<(Stage, Script)>,
) -> Script {
    let new = Script::new;
    let [opening, closing] = [Kind::Opening, Kind::Closing].map(|kind| Marker(kind, reply.number));
    let reasons = matches!(answer, Answer::Reasoning | Answer::Parallel);
    let thought = |text| if reasons { new().reasoning(text) } else { new() };
    let text = new().text(&format!("{opening} flies over the hill and comes to {closing}."));
    let mut calls = if reply.has_call { calls(answer, &reply.jobs, shell) } else { Vec::new() };
    let last_call = calls.pop().unwrap_or_default();
    // Each part, after the stage at which a step goes before it.
    let parts = [
        (Some(Stage::Start), thought("Thinking about ")),
        (Some(Stage::MidReasoning), thought("birds.")),
        (Some(Stage::AfterReasoning), new()),
        (Some(Stage::MidText), text),
        (None, calls.into_iter().fold(new(), Script::then)),
        (Some(Stage::MidArguments), last_call),
        (Some(Stage::AfterCall), new()),
    ];
    let mut script = new();
    for (stage, part) in parts {
        let step = insert
            .clone()
            .filter(|(at, _)| stage == Some(if *at == Stage::Result { Stage::Start } else { *at }));
        let is_abandoned = step.is_some() && reply.state == ReplyState::Abandoned;
        script = match step {
            Some((Stage::MidText | Stage::MidArguments, step)) => script.midway(step).then(part),
            Some((_, step)) if is_abandoned => script.then(step),
            Some((_, step)) => script.then(step).then(part),
            None => script.then(part),
        };
        if is_abandoned {
            return script;
        }
    }
    script.finish(if reply.has_call { "tool_calls" } else { "stop" })
}

fn calls(answer: Answer, jobs: &[u32], shell: &str) -> Vec<Script> {
    let job = |number: &u32| Marker(Kind::Call, *number).to_string();
    let call = match answer {
        Answer::Tool => {
            return jobs
                .iter()
                .map(|it| Script::new().mcp_call(TOOL, json!({"job": job(it)})))
                .collect();
        }
        Answer::NoId => Script::new().tool_call_with_id("", shell, json!({})),
        Answer::EmptyArguments => Script::new().tool_call(shell, Value::from("")),
        Answer::UnknownTool => Script::new().tool_call("no_such_tool", json!({})),
        _ if jobs.is_empty() => Script::new().shell(&format!("sh odd.sh {}", answer.id())),
        _ => {
            return jobs
                .iter()
                .map(|it| Script::new().shell(&format!("sh step.sh {}", job(it))))
                .collect();
        }
    };
    vec![call]
}

pub fn fault(fault: Fault) -> Script {
    let step = Script::new();
    match fault {
        Fault::EarlyEnd => step.end(),
        Fault::StreamError => step.stream_error(Trouble::Server),
        Fault::RateLimit => step.error(Trouble::RateLimit),
        Fault::Server => step.error(Trouble::Server),
        Fault::Overflow => step.error(Trouble::ContextOverflow),
        Fault::Cut | Fault::McpCut | Fault::McpRestart => step.cut(),
    }
}

pub fn outage(outage: Outage) -> Script {
    match outage {
        Outage::Server => fault(Fault::Server),
        Outage::Cut => fault(Fault::Cut),
        Outage::Overflow => fault(Fault::Overflow),
        Outage::Empty => Script::new().finish("stop"),
    }
}

/// Only a whole summary ends in its marker. It has the headings of the template in `asked`, since an
/// agent may refuse it without them.
pub fn summary(summary: Summary, number: u32, asked: &str) -> Script {
    let headings = asked.lines().filter(|line| line.starts_with("## "));
    let sections = String::from_iter(headings.map(|it| format!("{it}\n{SUMMARY}\n\n")));
    let (script, text) = (Script::new(), sections + SUMMARY);
    match summary {
        Summary::Whole => script
            .text(&format!("{text} That is {}.", Marker(Kind::Summary, number)))
            .finish("stop"),
        Summary::Empty => script.finish("stop"),
        Summary::Reasoning => script.reasoning("Thinking about birds.").finish("stop"),
        Summary::CutShort => script.text(&format!("{text} The user asked")).finish("length"),
        Summary::Error => script.status(Status::new(400)),
    }
}
