//! How a user asks for steps. Each variant is both a command of `probehost live` and a tool of
//! `probehost mcp`. Most are a step as it is stored; the others stand for several.

mod fault;
mod reply;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use probehost_live::{
    CallApi, Expect, Input, LiveStep, Name, ScreenTest, Seconds, Snapshot, SnapshotParts, Wait,
};
use serde_json::Value;

#[derive(Subcommand)]
pub enum StepCommand {
    #[command(flatten)]
    Input(Input),
    /// Press keys, one after another
    Press {
        /// Such as enter, escape, ctrl+o or shift+tab
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Wait for text on the screen. If it never comes, the step is dropped
    Wait(ScreenArgs),
    /// Check for text on the screen. If it never comes, the run has failed, and goes on
    Expect {
        #[command(flatten)]
        screen: ScreenArgs,
        /// A name for this check
        #[arg(long, value_name = "NAME", default_value = "screen-is-as-expected")]
        check: Name,
    },
    /// Take the whole settled screen as a snapshot. A replay fails unless its screen is the same
    Snapshot {
        /// Letters, digits, _ and -
        name: Name,
        /// Also keep the colours and attributes
        #[arg(long)]
        styles: bool,
        /// Also keep the cursor's place
        #[arg(long)]
        cursor: bool,
        /// Hide what this regular expression matches in a row, such as a clock
        #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
        mask: Vec<String>,
        /// How long to wait for the screen to settle
        #[arg(long, value_name = "TIME", default_value = "10s")]
        within: Seconds,
    },
    /// Script one reply of the model. The newest that fits is played first; with none, the model says "Done."
    Reply(Box<reply::ReplyArgs>),
    /// Plant a fault on the TUI's wire to its server, on the MCP server or on the disk. `reply --fail` is for the model
    Fault(fault::FaultArgs),
    /// Call the server's API, on a path that no fault touches
    Api {
        /// Such as GET
        method: String,
        /// It begins with /
        path: Name,
        /// A JSON body
        #[arg(value_parser = reply::json)]
        body: Option<Value>,
    },
    #[command(flatten)]
    Step(LiveStep),
}

#[derive(Args)]
pub struct ScreenArgs {
    /// The text, which may run over several rows
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Take the text as a regular expression
    #[arg(long)]
    regex: bool,
    /// The text must not be on screen
    #[arg(long)]
    gone: bool,
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "10s")]
    within: Seconds,
}

impl StepCommand {
    /// Fails if the arguments do not go together.
    pub fn into_steps(self) -> Result<Vec<LiveStep>> {
        let step = match self {
            Self::Step(step) => step,
            Self::Input(input) => LiveStep::Input(input),
            Self::Press { keys } => {
                let press = |key| LiveStep::Input(Input::Press { key });
                return Ok(keys.into_iter().map(press).collect());
            }
            Self::Wait(screen) => LiveStep::Wait(screen.into_wait()?),
            Self::Expect { screen, check } => {
                let Wait { seconds, how, text } = screen.into_wait()?;
                LiveStep::Expect(Expect { seconds, how, text, check })
            }
            Self::Snapshot { name, styles, cursor, mask, within: seconds } => {
                let holds = match (styles, cursor) {
                    (false, false) => SnapshotParts::Text,
                    (true, false) => SnapshotParts::Styles,
                    (false, true) => SnapshotParts::Cursor,
                    (true, true) => SnapshotParts::All,
                };
                LiveStep::Snapshot(Snapshot { seconds, name, holds, masks: mask.join("\n") })
            }
            Self::Reply(reply) => reply.into_step()?,
            Self::Fault(fault) => fault.into_step()?,
            Self::Api { method, path, body } => LiveStep::CallApi(CallApi {
                method: Name(method.to_uppercase()),
                path,
                json: body.map(|body| body.to_string()).unwrap_or_default(),
            }),
        };
        Ok(vec![step])
    }
}

impl ScreenArgs {
    fn into_wait(self) -> Result<Wait> {
        let how = match (self.regex, self.gone) {
            (true, true) => bail!("--regex cannot be used with --gone"),
            (true, false) => ScreenTest::Matches,
            (false, true) => ScreenTest::Lacks,
            (false, false) => ScreenTest::Shows,
        };
        Ok(Wait { seconds: self.within, how, text: self.text })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::live::mcp::ToolCall;

    #[derive(Parser)]
    struct Line {
        #[command(subcommand)]
        command: StepCommand,
    }

    fn typed(line: &str) -> Result<Vec<LiveStep>> {
        Line::try_parse_from(["live"].into_iter().chain(line.split(' ')))?.command.into_steps()
    }

    fn called(call: Value) -> Vec<LiveStep> {
        let (name, arguments) = call.as_object().unwrap().iter().next().unwrap();
        match ToolCall::parse(name, arguments.as_object().unwrap().clone()).unwrap() {
            ToolCall::Steps(steps) => steps,
            ToolCall::Run(_) => panic!("{name} is no step"),
        }
    }

    #[test]
    fn a_command_and_its_tool_call_give_the_step_that_traces_store() {
        let reply = json!({"text": "", "when": "", "gate": "", "shell": "", "call": "read",
            "arguments": r#"{"n":1}"#, "failure": "rate-limit"});
        for (line, call, action, arguments) in [
            (
                "click 1 2",
                json!({"click": {"row": 1, "column": 2}}),
                "click",
                json!({"row": 1, "column": 2, "button": "left"}),
            ),
            (
                "expect --gone hi",
                json!({"expect": {"text": "hi", "gone": true}}),
                "expect",
                json!({"seconds": 10, "how": "lacks", "text": "hi", "check": "screen-is-as-expected"}),
            ),
            (
                "held a --within 1500ms",
                json!({"held": {"gate": "a", "within": "1500ms"}}),
                "wait-held",
                json!({"seconds": 2, "gate": "a"}),
            ),
            (
                r#"reply --call read --arguments {"n":1} --fail rate-limit"#,
                json!({"reply": {"call": "read", "arguments": {"n": 1}, "fail": "rate-limit"}}),
                "reply",
                reply,
            ),
            (
                "fault status-503 GET /a",
                json!({"fault": {"fault": "status-503", "method": "GET", "path": "/a"}}),
                "trap",
                json!({"how": "status-503", "method": "GET", "path": "/a"}),
            ),
            ("restart", json!({"restart": {}}), "restart-server", json!({"signal": "TERM"})),
            (
                "agent idle",
                json!({"agent": {"verb": "idle"}}),
                "agent",
                json!({"seconds": 60, "how": "idle"}),
            ),
        ] {
            let stored = json!({"action": action, "arguments": arguments});
            let steps = typed(line).unwrap();
            assert_eq!(json!(steps), json!([stored]), "{line}");
            assert_eq!(steps, [LiveStep::deserialize(stored).unwrap()], "{line}");
            assert_eq!(steps, called(call));
        }
    }

    #[test]
    fn arguments_that_do_not_go_together_are_named() {
        for (line, problem) in [
            ("wait a --regex --gone", "cannot be used with"),
            ("wait a --within 0s", "a time such as"),
            ("reply --arguments {}", "needs --call"),
            ("reply --call a --arguments []", "a JSON object"),
            ("reply --edit a --new b", "--edit with --old and --new"),
            ("reply --read a --write a --new b", "give one of"),
            ("reply --read a --shell ls", "cannot be used with"),
            ("api POST /a {", "not JSON"),
            ("fault drop-request", "offline, heal, cut"),
            ("fault cut GET", "both its method and its path"),
            ("fault cut GET /a --link mcp", "takes no method"),
        ] {
            let error = typed(line).unwrap_err().to_string();
            assert!(error.contains(problem), "{line}: {error}");
        }
    }
}
