//! Writes the steps of a live run as the TypeScript that a person would have written. Each does what
//! the probe `live` does for that step.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Language, new_project, replace, scaffold};
use crate::format::folder::RunFolder;
use crate::format::target::Target;
use crate::format::trace::{Step, Trace};

const INPUTS: [&str; 7] = ["type", "press", "paste", "click", "scroll", "resize", "signal"];

pub fn save_as_project(run: &RunFolder, dir: &Path) -> Result<()> {
    let source = fs::read_to_string(run.dir.join(RunFolder::TARGET))?;
    let (target, is_built_in) = (Target::parse(&source)?, run.manifest.has_built_in_target());
    let mut body = opening(run, &target);
    let steps = with_typing_joined(&run.trace.steps);
    for (index, step) in steps.iter().enumerate() {
        body.push(statements(step)?);
        let is_awaited = steps.get(index + 1).is_some_and(awaits_something_new);
        body.extend(
            (INPUTS.contains(&step.action.as_str()) && !is_awaited)
                .then(|| "tui.settle();".to_owned()),
        );
    }
    new_project(dir, Language::Ts, if is_built_in { &target.name } else { "program" })?;
    let name = scaffold::probe_name(&dir.canonicalize()?);
    replace(&dir.join("probe.ts"), module(&name, &target.name, &run.trace, &body).as_bytes())?;
    if !is_built_in {
        replace(&dir.join(RunFolder::TARGET), source.as_bytes())?;
    }
    Ok(())
}

fn module(name: &str, target: &str, trace: &Trace, body: &[String]) -> String {
    let used = ["orFail", "seconds"]
        .into_iter()
        .filter(|it| body.iter().any(|line| line.contains(&format!("{it}("))));
    let imports = Vec::from_iter(BTreeSet::from_iter(used.chain(["defineProbe"]))).join(", ");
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

fn opening(run: &RunFolder, target: &Target) -> Vec<String> {
    let parameter = |name: &str| run.trace.parameters.get(name).cloned().unwrap_or_default();
    let size = format!("{{ columns: {}, rows: {} }}", parameter("columns"), parameter("rows"));
    let mut lines = Vec::new();
    if target.agent.is_some()
        || target.server.is_some()
        || run.trace.steps.iter().any(|it| it.action == "reply")
    {
        lines.push(
            r#"probe.llm.route({ match: { sideCall: false }, script: [{ text: "Done." }] });"#
                .to_owned(),
        );
    }
    if parameter("tool") != "" {
        lines.push(format!(
            "const tool = probe.tools.offer({{ name: {0}, description: {0} }});",
            parameter("tool")
        ));
    }
    if target.agent.is_some() {
        lines.push(format!("const agent = probe.agent.start({size}, {{ timeout: seconds(90) }});\nconst tui = agent.tui;"));
    } else {
        lines.extend(
            target
                .server
                .as_ref()
                .map(|_| "probe.server.start();\nprobe.server.waitReady();".to_owned()),
        );
        lines.extend(
            target
                .tui
                .as_ref()
                .map(|_| format!("const tui = probe.launch({size});\ntui.waitReady();")),
        );
    }
    lines.extend(
        run.result
            .facts
            .contains_key("first_screen_was_awaited")
            .then(|| r"tui.waitForRegex(/\S/);".to_owned()),
    );
    lines.extend(target.tui.as_ref().map(|_| "tui.expectExit();\ntui.settle();".to_owned()));
    lines.push(String::new());
    lines
}

/// At `live attach`, each character is a step.
fn with_typing_joined(steps: &[Step]) -> Vec<Step> {
    let join = |run: &[Step]| {
        let mut step = run[0].clone();
        if step.action == "type" {
            step.arguments.insert(
                "text".into(),
                run.iter().map(|it| text(it, "text")).collect::<String>().into(),
            );
        }
        step
    };
    steps.chunk_by(|a, b| a.action == "type" && b.action == "type").map(join).collect()
}

/// A wait for an absence, or an expectation, could hold on the screen from before the input.
fn awaits_something_new(step: &Step) -> bool {
    step.action == "wait" && text(step, "how") != "lacks"
}

fn text<'a>(step: &'a Step, name: &str) -> &'a str {
    step.arguments.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn statements(step: &Step) -> Result<String> {
    let value = |name: &str| step.arguments.get(name).cloned().unwrap_or_default();
    let cell = || format!("{{ row: {}, column: {} }}", value("row"), value("column"));
    let (wait, gate) = (
        format!("{{ timeout: seconds({}) }}", value("seconds")),
        format!("probe.llm.gate({})", value("gate")),
    );
    Ok(match (step.action.as_str(), text(step, "how")) {
        ("type" | "paste", _) => format!("tui.{}({});", step.action, value("text")),
        ("press", _) => format!("tui.press({});", value("key")),
        ("click", _) => format!("tui.clickAt({}, {});", cell(), value("button")),
        ("scroll", _) => format!("tui.scroll({}, {});", cell(), value("notches")),
        ("resize", _) => {
            format!("tui.resize({{ columns: {}, rows: {} }});", value("columns"), value("rows"))
        }
        ("signal", _) => format!("tui.signal({});", value("signal")),
        ("wait", _) => format!("{};", sight(step, &wait)),
        ("expect", _) => format!("orFail({}, () => {});", value("check"), sight(step, &wait)),
        ("reply", _) => reply(step, &gate),
        ("wait-held", _) => format!("{gate}.waitUntilReached({wait});"),
        ("release", _) => format!("{gate}.open();"),
        ("wire", "offline") => "tui.wire.partition();".to_owned(),
        ("wire", how) => format!("tui.wire.{how}();"),
        ("trap", how) => {
            let action = match how {
                "late-request" | "late-response" => {
                    format!("{}, hold: seconds(3)", json!(how.replace("late", "hold")))
                }
                "status-503" => r#""status", status: 503"#.to_owned(),
                _ => json!(how).to_string(),
            };
            format!(
                "tui.wire.arm({{ match: {{ method: {}, path: {} }}, action: {action} }});",
                value("method"),
                value("path")
            )
        }
        ("mcp", _) => format!("probe.tools.inject({});", value("how")),
        ("answer-tool", _) => format!("tool.nextCall({wait}).finish({});", value("text")),
        ("restart-server", _) => {
            format!(
                "probe.server.stop({});\nprobe.server.start();\nprobe.server.waitReady();",
                value("signal")
            )
        }
        ("api", _) => {
            let body = Some(text(step, "json"))
                .filter(|it| !it.is_empty())
                .map(|it| format!(", {{ json: {it} }}"));
            format!(
                "probe.http.send({}, {}{});",
                value("method"),
                value("path"),
                body.unwrap_or_default()
            )
        }
        ("prompt", _) => format!("agent.prompt({}, []);", value("text")),
        ("agent", "resume") => format!("agent.resume({wait});\ntui.expectExit();"),
        ("agent", how @ ("idle" | "busy")) => {
            format!("agent.wait{}{}({wait});", how[..1].to_uppercase(), &how[1..])
        }
        ("agent", how) => format!("agent.{how}({wait});"),
        (other, _) => bail!("the step `{other}` has no form in TypeScript"),
    })
}

fn sight(step: &Step, wait: &str) -> String {
    let awaited = text(step, "text");
    match text(step, "how") {
        "shows" => format!("tui.waitForWrappedText({}, {wait})", json!(awaited)),
        "matches" => format!("tui.waitForRegex({}, {wait})", regex(awaited)),
        _ => format!("tui.waitForAbsence({}, {wait})", json!(awaited)),
    }
}

fn reply(step: &Step, gate: &str) -> String {
    let given = |name| Some(text(step, name)).filter(|it| !it.is_empty()).map(|it| json!(it));
    let failure = given("failure").map(|failure| match text(step, "failure") {
        "cut" | "end" | "stall" => failure.to_string(),
        _ if ["text", "shell", "call"].iter().any(|it| given(it).is_some()) => {
            format!("{{ streamError: {failure} }}")
        }
        _ => format!("{{ error: {failure} }}"),
    });
    let script = [
        given("text").map(|text| format!("{{ text: {text} }}")),
        given("gate").map(|_| format!("{{ gate: {gate} }}")),
        given("shell").map(|command| format!("{{ shell: {command} }}")),
        given("call").map(|name| {
            format!("{{ toolCall: {{ name: {name}, arguments: {} }} }}", text(step, "arguments"))
        }),
        failure,
    ];
    let script =
        String::from_iter(script.into_iter().flatten().map(|step| format!("    {step},\n")));
    let when = given("when").map(|text| format!(", lastMessage: {text}")).unwrap_or_default();
    format!(
        "probe.llm.route({{\n  match: {{ sideCall: false{when} }},\n  script: [\n{script}  ],\n  times: 1,\n}});"
    )
}

/// The SDK hands a literal's source to the host, so the pattern means what it did in the live run.
fn regex(pattern: &str) -> String {
    let (pattern, flags) = pattern.strip_prefix("(?i)").map_or((pattern, ""), |rest| (rest, "i"));
    match pattern.contains(['/', '\n']) {
        true => format!("new RegExp({}, \"{flags}\")", json!(pattern)),
        false => format!("/{pattern}/{flags}"),
    }
}
