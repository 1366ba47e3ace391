//! Writes the steps of a live run as the TypeScript that a person would have written. Each statement
//! does what the probe `live` does for that step.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::format::exit::{Exit, TUI_EXITED, UnaskedExit};
use crate::format::folder::RunFolder;
use crate::format::target::Target;
use crate::format::timeline::REDACTED_IN_STEP;
use crate::format::trace::Trace;
use probehost_live::{
    AgentVerb, BreakRequest, DEFAULT_REPLY, FIRST_SCREEN_WAS_AWAITED, FileReply, FileTool, Input,
    LATE_BY, LiveStep, Reply, ReplyFailure, RequestFault, START_TIMEOUT, ScreenTest, Seconds,
    Snapshot, WireFault,
};

const EXPECT_EXIT: &str = "tui.expectExit();";
const START_SERVER: &str = "probe.server.start();\nprobe.server.waitReady();";
const LACKS_A_SECRET: &str =
    r#"throw new Error("Put a value in place of the secret below, and remove this line.");"#;

/// The statements of the probe's `run`.
pub fn body(run: &RunFolder, target: &Target) -> Result<Vec<String>> {
    let steps = serde_json::from_value(json!(run.trace.steps))
        .context("the run has a step that this probehost does not know")?;
    let steps = join_typing(steps);
    let mut body = set_up(run, target, &steps);
    // An exit must fail the probe unless the recording had one, or asked for one.
    let is_a_signal = |step: &LiveStep| matches!(step, LiveStep::Signal(_));
    let may_exit = !run.result.exits.is_empty() || steps.iter().any(is_a_signal);
    if target.tui.is_some() {
        body.extend(may_exit.then(|| EXPECT_EXIT.to_owned()));
        body.push("tui.settle();".to_owned());
    }
    body.push(String::new());
    for (index, step) in steps.iter().enumerate() {
        let statement = statement(step)?;
        body.extend(statement.contains(REDACTED_IN_STEP).then(|| LACKS_A_SECRET.to_owned()));
        body.push(statement);
        let is_input = matches!(step, LiveStep::Input(_) | LiveStep::Signal(_));
        if is_input && !steps.get(index + 1).is_some_and(waits_for_new_text) {
            body.push("tui.settle();".to_owned());
        }
        if may_exit && is_a_resume(step) {
            body.push(EXPECT_EXIT.to_owned());
        }
    }
    if let [UnaskedExit { exit, .. }] = run.result.exits[..]
        && target.tui.is_some()
        && !steps.iter().any(is_a_resume)
    {
        let exit = match exit {
            Exit::Code(code) => format!("{{ code: {code} }}"),
            Exit::Signal(signal) => format!("{{ signal: {signal} }}"),
        };
        body.push(format!("probe.checkEqual({}, tui.waitForExit(), {exit});", json!(TUI_EXITED)));
    }
    Ok(body)
}

/// The whole of `probe.ts`.
pub fn module(name: &str, target: &str, trace: &Trace, body: &[String]) -> String {
    let is_called = |name: &&str| body.iter().any(|line| line.contains(&format!("{name}(")));
    let called = ["orFail", "seconds"].into_iter().filter(is_called);
    let imports = Vec::from_iter(["defineProbe"].into_iter().chain(called)).join(", ");
    let checks =
        (!trace.checks.is_empty()).then(|| format!("  checks: {},\n", json!(trace.checks)));
    let lines = body.iter().flat_map(|statement| statement.split('\n'));
    let body =
        String::from_iter(lines.map(|line| format!("    {line}").trim_end().to_owned() + "\n"));
    format!(
        "import {{ {imports} }} from \"@probehost/sdk\";\n\nexport default defineProbe({{\n  name: \"{name}\",\n  \
         summary: \"Each step shows what is expected of it.\",\n  target: {},\n{}\n  run(probe) {{\n{body}  }},\n}});\n",
        json!(target),
        checks.unwrap_or_default(),
    )
}

fn set_up(run: &RunFolder, target: &Target, steps: &[LiveStep]) -> Vec<String> {
    let parameter = |name: &str| run.trace.parameters.get(name).cloned().unwrap_or_default();
    let size = format!("{{ columns: {}, rows: {} }}", parameter("columns"), parameter("rows"));
    let mut lines = Vec::new();
    let scripts_a_reply =
        steps.iter().any(|step| matches!(step, LiveStep::Reply(_) | LiveStep::FileReply(_)));
    if target.agent.is_some() || target.server.is_some() || scripts_a_reply {
        let script = format!("[{{ text: {} }}]", json!(DEFAULT_REPLY));
        lines.push(format!(
            "probe.llm.route({{ match: {{ sideCall: false }}, script: {script} }});"
        ));
    }
    lines.extend((parameter("disk") == true).then(|| "probe.disk.watch();".to_owned()));
    let tool = parameter("tool");
    if tool != "" {
        lines.push(format!(
            "const tool = probe.tools.offer({{ name: {tool}, description: {tool} }});"
        ));
    }
    if target.agent.is_some() {
        let wait = timeout(Seconds(START_TIMEOUT.as_secs()));
        lines.push(format!(
            "const agent = probe.agent.start({size}, {wait});\nconst tui = agent.tui;"
        ));
    } else {
        if target.server.is_some() {
            lines.push(START_SERVER.to_owned());
        }
        if target.tui.is_some() {
            lines.push(format!("const tui = probe.launch({size});\ntui.waitReady();"));
        }
    }
    if run.result.facts.contains_key(FIRST_SCREEN_WAS_AWAITED) {
        lines.push(r"tui.waitForRegex(/\S/);".to_owned());
    }
    lines
}

/// `live attach` makes a step of each character.
fn join_typing(steps: Vec<LiveStep>) -> Vec<LiveStep> {
    let mut joined = Vec::new();
    for step in steps {
        match (joined.last_mut(), step) {
            (
                Some(LiveStep::Input(Input::Type { text })),
                LiveStep::Input(Input::Type { text: more }),
            ) => text.push_str(&more),
            (_, step) => joined.push(step),
        }
    }
    joined
}

fn is_a_resume(step: &LiveStep) -> bool {
    matches!(step, LiveStep::Agent(step) if step.how == AgentVerb::Resume)
}

/// A wait for an absence, or an expectation, could hold on the screen from before the input.
fn waits_for_new_text(step: &LiveStep) -> bool {
    matches!(step, LiveStep::Wait(wait) if wait.how != ScreenTest::Lacks)
}

fn statement(step: &LiveStep) -> Result<String> {
    Ok(match step {
        LiveStep::Input(step) => input(step)?,
        LiveStep::Signal(step) => format!("tui.signal({});", json!(step.signal)),
        LiveStep::Wait(step) => format!("{};", screen_wait(step.how, &step.text, step.seconds)),
        LiveStep::Expect(step) => {
            let wait = screen_wait(step.how, &step.text, step.seconds);
            format!("orFail({}, () => {wait});", json!(step.check))
        }
        LiveStep::Snapshot(step) => snapshot(step),
        LiveStep::Reply(step) => reply(step),
        LiveStep::FileReply(step) => file_reply(step),
        LiveStep::WriteFile(step) => {
            let (path, text) = (json!(step.path.in_project()), json!(step.text));
            format!("probe.workspace.write({path}, {text});")
        }
        LiveStep::ExpectFile(step) => format!(
            "probe.eventually({}, () => probe.workspace.holds({}, {}), {});",
            json!(step.check),
            json!(step.path.in_project()),
            json!(step.text),
            timeout(step.seconds)
        ),
        LiveStep::WaitHeld(step) => {
            format!("{}.waitUntilReached({});", gate(&step.gate.0), timeout(step.seconds))
        }
        LiveStep::Release(step) => format!("{}.open();", gate(&step.gate.0)),
        LiveStep::Read(_) => bail!("a step that only reads is never saved"),
        LiveStep::BreakWire(step) => match step.how {
            WireFault::Offline => "tui.wire.partition();".to_owned(),
            WireFault::Heal => "tui.wire.heal();".to_owned(),
            WireFault::Cut => "tui.wire.cut();".to_owned(),
        },
        LiveStep::BreakRequest(step) => request_fault(step),
        LiveStep::BreakMcp(step) => format!("probe.tools.inject({});", json!(step.how)),
        LiveStep::BreakDisk(step) => {
            let path = (!step.path.is_empty()).then(|| format!(", path: {}", json!(step.path)));
            let (action, call, path) =
                (json!(step.how), json!(step.call), path.unwrap_or_default());
            format!("probe.disk.arm({{ action: {action}, call: {call}{path} }});")
        }
        LiveStep::HealDisk(_) => "probe.disk.heal();".to_owned(),
        LiveStep::AnswerTool(step) => {
            format!("tool.nextCall({}).finish({});", timeout(step.seconds), json!(step.text))
        }
        LiveStep::RestartServer(step) => {
            format!("probe.server.stop({});\n{START_SERVER}", json!(step.signal))
        }
        LiveStep::CallApi(step) => {
            let body = (!step.json.is_empty()).then(|| format!(", {{ json: {} }}", step.json));
            let (method, path) = (json!(step.method), json!(step.path));
            format!("probe.http.send({method}, {path}{});", body.unwrap_or_default())
        }
        LiveStep::Prompt(step) => format!("agent.prompt({}, []);", json!(step.text)),
        LiveStep::Agent(step) => agent(step.how, &timeout(step.seconds)),
    })
}

fn input(input: &Input) -> Result<String> {
    let cell = |row, column| format!("{{ row: {row}, column: {column} }}");
    Ok(match input {
        Input::Type { text } => format!("tui.type({});", json!(text)),
        Input::Paste { text } => format!("tui.paste({});", json!(text)),
        Input::Press { key } => format!("tui.press({});", json!(key)),
        Input::Click { row, column, button } => {
            format!("tui.clickAt({}, {});", cell(row, column), json!(button))
        }
        Input::Scroll { row, column, notches } => {
            format!("tui.scroll({}, {notches});", cell(row, column))
        }
        Input::Resize { columns, rows } => {
            format!("tui.resize({{ columns: {columns}, rows: {rows} }});")
        }
        other => bail!("no live command takes the step {}", json!(other)),
    })
}

fn snapshot(Snapshot { name, holds, masks, .. }: &Snapshot) -> String {
    let masks = Vec::from_iter(masks.lines().map(regex)).join(", ");
    let options = [
        holds.has_styles().then(|| "styles: true".to_owned()),
        holds.has_cursor().then(|| "cursor: true".to_owned()),
        (!masks.is_empty()).then(|| format!("masks: [{masks}]")),
    ];
    match Vec::from_iter(options.into_iter().flatten()).join(", ") {
        none if none.is_empty() => format!("tui.snapshot({});", json!(name)),
        options => format!("tui.snapshot({}, {{ {options} }});", json!(name)),
    }
}

fn timeout(seconds: Seconds) -> String {
    format!("{{ timeout: seconds({seconds}) }}")
}

fn gate(name: &str) -> String {
    format!("probe.llm.gate({})", json!(name))
}

fn screen_wait(how: ScreenTest, text: &str, seconds: Seconds) -> String {
    let wait = timeout(seconds);
    match how {
        ScreenTest::Shows => format!("tui.waitForWrappedText({}, {wait})", json!(text)),
        ScreenTest::Matches => format!("tui.waitForRegex({}, {wait})", regex(text)),
        ScreenTest::Lacks => format!("tui.waitForAbsence({}, {wait})", json!(text)),
    }
}

/// The SDK hands a literal's source to the host, so the pattern means what it did in the live run.
fn regex(pattern: &str) -> String {
    let (pattern, flags) = pattern.strip_prefix("(?i)").map_or((pattern, ""), |rest| (rest, "i"));
    if pattern.contains(['/', '\n']) {
        format!("new RegExp({}, \"{flags}\")", json!(pattern))
    } else {
        format!("/{pattern}/{flags}")
    }
}

fn given(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!(text))
}

fn file_reply(FileReply { text, when, gate, tool, path, old, new }: &FileReply) -> String {
    let [path, old, new] = [&path.0, old, new].map(|text| json!(text));
    let call = match tool {
        FileTool::Read => format!("{{ read: {path} }}"),
        FileTool::Write => format!("{{ write: {{ path: {path}, content: {new} }} }}"),
        FileTool::Edit => format!("{{ edit: {{ path: {path}, old: {old}, new: {new} }} }}"),
    };
    route(text, gate, when, [Some(call)])
}

fn reply(reply: &Reply) -> String {
    let failure = json!(reply.failure);
    let rest = [
        given(&reply.shell).map(|command| format!("{{ shell: {command} }}")),
        given(&reply.call).map(|name| {
            format!("{{ toolCall: {{ name: {name}, arguments: {} }} }}", reply.arguments)
        }),
        match reply.failure {
            ReplyFailure::None => None,
            ReplyFailure::Cut | ReplyFailure::End | ReplyFailure::Stall => {
                Some(failure.to_string())
            }
            _ if reply.has_content() => Some(format!("{{ streamError: {failure} }}")),
            _ => Some(format!("{{ error: {failure} }}")),
        },
    ];
    route(&reply.text, &reply.gate, &reply.when, rest)
}

/// A route for one reply: its text, its gate, and then the other steps.
fn route(
    text: &str,
    held_at: &str,
    when: &str,
    rest: impl IntoIterator<Item = Option<String>>,
) -> String {
    let start = [
        given(text).map(|text| format!("{{ text: {text} }}")),
        given(held_at).map(|_| format!("{{ gate: {} }}", gate(held_at))),
    ];
    let script = start.into_iter().chain(rest).flatten();
    let script = String::from_iter(script.map(|part| format!("    {part},\n")));
    let when = given(when).map(|text| format!(", lastMessage: {text}")).unwrap_or_default();
    format!(
        "probe.llm.route({{\n  match: {{ sideCall: false{when} }},\n  script: [\n{script}  ],\n  times: 1,\n}});"
    )
}

fn request_fault(BreakRequest { how, method, path }: &BreakRequest) -> String {
    let hold = format!("hold: seconds({})", LATE_BY.as_secs());
    let action = match how {
        RequestFault::DropRequest | RequestFault::DropResponse => json!(how).to_string(),
        RequestFault::LateRequest => format!(r#""hold-request", {hold}"#),
        RequestFault::LateResponse => format!(r#""hold-response", {hold}"#),
        RequestFault::Status503 => r#""status", status: 503"#.to_owned(),
    };
    let (method, path) = (json!(method), json!(path));
    format!("tui.wire.arm({{ match: {{ method: {method}, path: {path} }}, action: {action} }});")
}

fn agent(verb: AgentVerb, wait: &str) -> String {
    match verb {
        AgentVerb::Idle => format!("agent.waitIdle({wait});"),
        AgentVerb::Busy => format!("agent.waitBusy({wait});"),
        _ => format!("agent.{}({wait});", verb.word()),
    }
}
