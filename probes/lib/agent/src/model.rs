//! The probe as the model and as its tools. Like a real model, it answers what it is sent, so it
//! follows an agent through retries, summaries and prompts of the agent's own.

use std::time::Duration;

use probehost_sdk::agent::Message;
use probehost_sdk::llm::{self, Request, Route, Script};
use probehost_sdk::tools::Tool;
use probehost_sdk::{ErrorKind, Judge, Probe, Result, json};

use crate::history::History;
use crate::marker::{Kind, Marker};
use crate::steps::{Abilities, Answer, Disruption, Fault, Stage};
use crate::turn::{Hold, Incident, Reply, ReplyState, Turn};

/// What the probe's own texts say, besides their markers.
pub const PROBE_WORDS: &str =
    "Please answer prompt alpha flies over the hill and comes to omega step job output lookup";
const SUMMARY: &str = "The talk so far was about birds.";
/// A message that the agent wrote itself is a reminder up to this length, and above it a request for
/// a summary.
const MAX_REMINDER_BYTES: usize = 300;
const MAX_CALLS: usize = 3;
const TOOL: &str = "lookup";

/// Records its start, waits while it is held, and records its end. Its output differs from its command
/// line, so a request can hold the output only as a result.
const COMMAND: &str = r#"echo "$1" >> began.txt
while [ -e "hold-$1" ]; do sleep 0.05; done
echo "output${1#job}"
echo "$1" >> ended.txt
"#;

pub struct Model<'a> {
    probe: &'a Probe,
    tool: Option<Tool>,
    turns_have_tools: bool,
    last_number: u32,
}

impl<'a> Model<'a> {
    pub fn new(probe: &'a Probe, abilities: &Abilities) -> Result<Self> {
        probe.llm().route(Route::new(Script::new().manual()))?;
        probe.workspace().write("project/step.sh", COMMAND)?;
        let schema = json!({"type": "object", "properties": {"job": {"type": "string"}}});
        let tool =
            abilities.mcp.then(|| probe.tools().offer_with_schema(TOOL, "Looks a job up.", schema));
        Ok(Self {
            probe,
            tool: tool.transpose()?,
            turns_have_tools: abilities.shell,
            last_number: 0,
        })
    }

    pub fn new_prompt(&mut self) -> (Marker, String) {
        let marker = Marker(Kind::Prompt, self.number());
        (marker, format!("Please answer {marker}"))
    }

    /// Answers what has come or comes within `wait`, and says whether anything happened.
    pub fn serve(&mut self, turn: &mut Turn, wait: Duration) -> Result<bool> {
        let request = self.probe.llm().within(wait).next_request().in_time()?;
        let was_asked = request.map(|request| self.answer(turn, &request)).transpose()?.is_some();
        Ok(was_asked | self.serve_the_tool(turn)? | self.follow_replies(turn)?)
    }

    /// Whether the turn has reached its hold.
    pub fn is_held(&self, turn: &Turn) -> Result<bool> {
        Ok(match &turn.hold {
            Some(Hold::Gate(gate)) => gate.status()?.waiting > 0,
            Some(Hold::Command(number)) => self.times_begun(*number)? > 0,
            Some(Hold::Tool(..)) => true,
            None => false,
        })
    }

    pub fn release(&self, turn: &mut Turn) -> Result<()> {
        match turn.hold.take() {
            Some(Hold::Gate(gate)) => gate.open(),
            Some(Hold::Command(number)) => self.probe.workspace().remove(&hold_file(number)),
            Some(Hold::Tool(number, call)) => {
                let sent = call.finish(&Marker(Kind::Result, number).to_string()).unless_gone()?;
                turn.tool_results.extend(sent.map(|()| number));
                Ok(())
            }
            None => Ok(()),
        }
    }

    pub fn times_begun(&self, number: u32) -> Result<usize> {
        self.times_in("project/began.txt", number)
    }

    pub fn has_ended(&self, number: u32) -> Result<bool> {
        Ok(self.times_in("project/ended.txt", number)? > 0)
    }

    fn times_in(&self, file: &str, number: u32) -> Result<usize> {
        match self.probe.workspace().read_text(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            text => Ok(Marker(Kind::Call, number).times_in(&text?)),
        }
    }

    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn answer(&mut self, turn: &mut Turn, request: &Request) -> Result<()> {
        let messages = self.probe.agent().conversation()?;
        // A target file may not list every side call, and one that quotes the prompt must not be taken
        // for the turn.
        let lacks_the_tools = self.turns_have_tools && request.tools.is_empty();
        if request.side_call || lacks_the_tools || asks_for_a_summary(&messages) {
            return request
                .answer(Script::new().text(SUMMARY).finish("stop"))
                .unless_gone()
                .map(drop);
        }
        let (history, number) = (History::of(&messages), self.number());
        let prompt = history.latest_prompt().unwrap_or(turn.prompt);
        let has_result = history.has_a_result_after(prompt);
        let has_call = prompt == turn.prompt
            && turn.answer != Answer::Text
            && !has_result
            && turn.calls().count() < MAX_CALLS;
        let stages: &[_] = match (prompt == turn.prompt, has_result, has_call) {
            (false, ..) => &[],
            (_, true, _) => &[Stage::Result],
            (.., true) => &[Stage::Start, Stage::MidText, Stage::MidArguments, Stage::AfterCall],
            (.., false) => &[Stage::Start, Stage::MidText],
        };
        let mut reply = Reply {
            request: request.id,
            number,
            history,
            prompt,
            has_call,
            state: ReplyState::Playing,
        };
        let insert = stages
            .iter()
            .find(|stage| turn.awaits(**stage))
            .map(|stage| (*stage, self.insert(turn, &mut reply)));
        if has_call && turn.answer == Answer::Command && turn.awaits(Stage::Running) {
            self.probe.workspace().write(&hold_file(number), "")?;
            turn.hold = Some(Hold::Command(number));
        }
        let script = script(turn.answer, &reply, insert);
        turn.replies.push(reply);
        request.answer(script).unless_gone().map(drop)
    }

    /// The step that carries out the turn's fault, or else holds the reply for its disruption.
    fn insert(&self, turn: &mut Turn, reply: &mut Reply) -> Script {
        let step = Script::new();
        let Some((_, Disruption::Fault(fault))) = turn.disruption else {
            let gate = self.probe.llm().gate(&format!("reply-{}", reply.number));
            turn.hold = Some(Hold::Gate(gate.clone()));
            return step.gate(&gate);
        };
        (turn.disruption, turn.incident, reply.state) =
            (None, Some(Incident::Fault(fault)), ReplyState::Abandoned);
        match fault {
            Fault::EarlyEnd => step.end(),
            Fault::StreamError => step.stream_error(llm::Trouble::Server),
            Fault::RateLimit => step.error(llm::Trouble::RateLimit),
            Fault::Server => step.error(llm::Trouble::Server),
            Fault::Overflow => step.error(llm::Trouble::ContextOverflow),
            Fault::Cut | Fault::McpCut | Fault::McpRestart => step.cut(),
        }
    }

    fn serve_the_tool(&self, turn: &mut Turn) -> Result<bool> {
        let call = self.tool.as_ref().map(|tool| tool.within(Duration::ZERO).next_call().in_time());
        let Some(call) = call.transpose()?.flatten() else { return Ok(false) };
        let number =
            Marker::all_in(&call.arguments.to_string()).first().map_or(0, |marker| marker.1);
        let is_held = turn.awaits(Stage::Running);
        let other_hold = turn.hold.replace(Hold::Tool(number, call));
        if !is_held {
            self.release(turn)?;
            turn.hold = other_hold;
        }
        Ok(true)
    }

    /// Notes which replies have ended, and what a sweep did to them.
    fn follow_replies(&self, turn: &mut Turn) -> Result<bool> {
        let mut has_changed = false;
        let open = turn
            .replies
            .iter_mut()
            .filter(|it| matches!(it.state, ReplyState::Playing | ReplyState::Stalled));
        for reply in open {
            let Some(request) = self.probe.llm().request_page(reply.request - 1, 1)?.pop() else {
                continue;
            };
            let state = match (request.state, &request.fault) {
                (llm::ReplyState::Playing, None) => ReplyState::Playing,
                (llm::ReplyState::Playing, Some(_)) => ReplyState::Stalled,
                (llm::ReplyState::Done, None) => ReplyState::Whole,
                _ => ReplyState::Abandoned,
            };
            if reply.state == ReplyState::Playing
                && let Some(fault) = request.fault
            {
                turn.incident = Some(Incident::Fault(planted(&fault)));
            }
            has_changed |= std::mem::replace(&mut reply.state, state) != state;
        }
        Ok(has_changed)
    }
}

fn planted(fault: &str) -> Fault {
    match fault {
        "cut" | "stall" => Fault::Cut,
        "early-end" => Fault::EarlyEnd,
        "stream-error" => Fault::StreamError,
        "context-overflow" => Fault::Overflow,
        _ => Fault::Server,
    }
}

fn hold_file(number: u32) -> String {
    format!("project/hold-{}", Marker(Kind::Call, number))
}

fn asks_for_a_summary(messages: &[Message]) -> bool {
    let last =
        messages.iter().rfind(|message| !matches!(message.role.as_str(), "system" | "developer"));
    last.is_some_and(|Message { role, text, .. }| {
        role == "user"
            && text.len() > MAX_REMINDER_BYTES
            && !text.contains(SUMMARY)
            && Marker::all_in(text).is_empty()
    })
}

/// Text and perhaps a call, with one more step at a stage. If the reply is abandoned, that step ends it.
fn script(answer: Answer, reply: &Reply, insert: Option<(Stage, Script)>) -> Script {
    let [opening, closing, job] =
        [Kind::Opening, Kind::Closing, Kind::Call].map(|kind| Marker(kind, reply.number));
    let text =
        Script::new().text(&format!("{opening} flies over the hill and comes to {closing}."));
    let (call, reason) = match (reply.has_call, answer) {
        (false, _) => (Script::new(), "stop"),
        (true, Answer::Tool) => {
            (Script::new().mcp_call(TOOL, json!({"job": job.to_string()})), "tool_calls")
        }
        (true, _) => (Script::new().shell(&format!("sh step.sh {job}")), "tool_calls"),
    };
    let midway = |step| Script::new().midway(step);
    let (first, rest) = match insert {
        None => (text, call),
        Some((Stage::MidText, step)) => (midway(step).then(text), call),
        Some((Stage::MidArguments, step)) => (text.then(midway(step)).then(call), Script::new()),
        Some((Stage::AfterCall, step)) => (text.then(call).then(step), Script::new()),
        Some((_, step)) => (step, text.then(call)),
    };
    if reply.state == ReplyState::Abandoned { first } else { first.then(rest).finish(reason) }
}
