//! How a user asks for steps. Each variant is both a command of `probehost live` and a tool of
//! `probehost mcp`, and its comments are the help of the one and the schema of the other.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::PossibleValue;
use clap::{Subcommand, ValueEnum};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::step::{
    self, AgentVerb, DiskCall, DiskFault, FileTool, Input, LiveStep, McpFault, Name, ReplyFailure,
    RequestFault, ScreenTest, Seconds, SnapshotParts, StopSignal, Traffic, WireFault,
};

#[derive(Subcommand, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum StepCommand {
    /// Type text
    Type {
        /// A line break in it is Enter
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Press keys, one after another
    Press {
        /// Such as enter, escape, ctrl+o or shift+tab
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Paste text
    Paste {
        /// It is bracketed if the program asked for that
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Click a cell
    Click {
        /// From 0
        row: u16,
        /// From 0
        column: u16,
        /// The mouse button
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        button: Button,
    },
    /// Turn the mouse wheel over a cell
    Scroll {
        /// From 0
        row: u16,
        /// From 0
        column: u16,
        /// Down, or up if it is negative
        #[arg(allow_negative_numbers = true)]
        notches: i32,
    },
    /// Change the window's size
    Resize {
        /// The width
        columns: u16,
        /// The height
        rows: u16,
    },
    /// Send the program a signal
    Signal {
        /// Such as INT, TERM, STOP or CONT
        signal: String,
    },
    /// Wait for text on the screen. If it never comes, the step is dropped
    Wait {
        /// The text, which may run over several rows
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Take the text as a regular expression
        #[arg(long)]
        #[serde(default)]
        regex: bool,
        /// The text must not be on screen
        #[arg(long)]
        #[serde(default)]
        gone: bool,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
    },
    /// Check for text on the screen. If it never comes, the run has failed, and goes on
    Expect {
        /// The text, which may run over several rows
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Take the text as a regular expression
        #[arg(long)]
        #[serde(default)]
        regex: bool,
        /// The text must not be on screen
        #[arg(long)]
        #[serde(default)]
        gone: bool,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
        /// A name for this check
        #[arg(long, value_name = "NAME", default_value_t = default_check())]
        #[serde(default = "default_check")]
        check: String,
    },
    /// Take the whole settled screen as a snapshot. A replay fails unless its screen is the same
    Snapshot {
        /// Letters, digits, _ and -
        name: String,
        /// Also keep the colours and attributes
        #[arg(long)]
        #[serde(default)]
        styles: bool,
        /// Also keep the cursor's place
        #[arg(long)]
        #[serde(default)]
        cursor: bool,
        /// Hide what this regular expression matches in a row, such as a clock
        #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
        #[serde(default)]
        mask: Vec<String>,
        /// How long to wait for the screen to settle
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
    },
    /// Check a file's whole content. If it never comes to be that, the run has failed, and goes on
    Holds {
        /// Relative to the project
        path: String,
        /// Every byte counts, a final line break too
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
        /// A name for this check
        #[arg(long, value_name = "NAME", default_value_t = default_file_check())]
        #[serde(default = "default_file_check")]
        check: String,
    },
    /// Create or replace a file, as a person's editor would
    Write {
        /// Relative to the project
        path: String,
        /// Its whole content
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Script one reply of the model. The newest that fits is played first; with none, the model says "Done."
    Reply {
        /// What it says
        text: Option<String>,
        /// Only for a request whose last message holds this
        #[arg(long, value_name = "TEXT")]
        when: Option<String>,
        /// Hold the reply after its text, until `release GATE`
        #[arg(long, value_name = "GATE")]
        hold: Option<String>,
        /// Then have the agent run this command
        #[arg(long, value_name = "COMMAND")]
        shell: Option<String>,
        /// Then have the agent read this file
        #[arg(long, value_name = "PATH")]
        read: Option<String>,
        /// Then have the agent write the new text to this file
        #[arg(long, value_name = "PATH")]
        write: Option<String>,
        /// Then have the agent replace the old text by the new in this file
        #[arg(long, value_name = "PATH")]
        edit: Option<String>,
        /// The old text of an edit. An agent that takes patches needs whole lines
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        old: Option<String>,
        /// The new text of a write or an edit
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        new: Option<String>,
        /// Then call this tool
        #[arg(long, value_name = "TOOL")]
        call: Option<String>,
        /// That call's arguments, as a JSON object
        #[arg(long, value_name = "JSON")]
        #[schemars(with = "Option<String>")]
        arguments: Option<Json>,
        /// End in this failure
        #[arg(long)]
        fail: Option<ReplyFailure>,
    },
    /// Wait until a reply of the model is held at a gate
    Held {
        /// The name that `reply --hold` gave it
        gate: String,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
    },
    /// Let the replies that are held at a gate go on
    Release {
        /// The name that `reply --hold` gave it
        gate: String,
    },
    /// Show what the program has sent
    Requests {
        /// The requests to the model, the latest one's messages, or the TUI's requests to its server
        #[arg(value_enum, default_value_t = default_traffic())]
        #[serde(default = "default_traffic")]
        of: Traffic,
    },
    /// Plant a fault on the TUI's wire to its server, on the MCP server or on the disk. `reply --fail` is for the model
    Fault {
        /// On the wire: offline, heal, cut, or for one request drop-request, drop-response, late-request,
        /// late-response or status-503. On MCP: refuse, stall, heal, cut, forget-sessions or restart.
        /// On the disk of a run that was started with --disk: disk-full, io-error, kill or heal
        fault: String,
        /// That request's method, or on the disk the call: open, write, truncate, sync, rename, link or remove
        method: Option<String>,
        /// Its path, in which * stands for a segment. On the disk, it is relative to the project
        path: Option<String>,
        /// Where the fault is
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        link: Link,
    },
    /// Wait for a call of the tool that `start --tool` offered, and give its result
    Answer {
        /// The result
        text: String,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t)]
        #[serde(default)]
        within: Timeout,
    },
    /// Stop the server, and start it again
    Restart {
        /// What stops it
        #[arg(long, value_enum, default_value_t = default_signal())]
        #[serde(default = "default_signal")]
        signal: StopSignal,
    },
    /// Call the server's API, on a path that no fault touches
    Api {
        /// Such as GET
        method: String,
        /// It begins with /
        path: String,
        /// A JSON body
        #[schemars(with = "Option<String>")]
        body: Option<Json>,
    },
    /// Send an agent a prompt
    Prompt {
        /// It is typed, or pasted if it is long
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Wait until an agent is idle or busy, or act on it by the keys of its target file
    Agent {
        /// What to wait for, or to do
        verb: AgentVerb,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value_t = default_agent_timeout())]
        #[serde(default = "default_agent_timeout")]
        within: Timeout,
    },
}

fn default_check() -> String {
    "screen-is-as-expected".to_owned()
}

fn default_file_check() -> String {
    "file-is-as-expected".to_owned()
}

fn default_traffic() -> Traffic {
    Traffic::Model
}

fn default_signal() -> StopSignal {
    StopSignal::Term
}

fn default_agent_timeout() -> Timeout {
    Timeout(Seconds(60))
}

impl StepCommand {
    /// Fails if the arguments do not go together.
    pub fn into_steps(self) -> Result<Vec<LiveStep>> {
        let step = match self {
            Self::Press { keys } => {
                ensure!(!keys.is_empty(), "`press` needs at least one key");
                let press = |key| LiveStep::Input(Input::Press { key });
                return Ok(keys.into_iter().map(press).collect());
            }
            Self::Type { text } => LiveStep::Input(Input::Type { text }),
            Self::Paste { text } => LiveStep::Input(Input::Paste { text }),
            Self::Click { row, column, button } => {
                let button = format!("{button:?}").to_lowercase();
                LiveStep::Input(Input::Click { row, column, button })
            }
            Self::Scroll { row, column, notches } => {
                LiveStep::Input(Input::Scroll { row, column, notches })
            }
            Self::Resize { columns, rows } => LiveStep::Input(Input::Resize { columns, rows }),
            Self::Signal { signal } => LiveStep::Signal(step::Signal { signal: Name(signal) }),
            Self::Wait { text, regex, gone, within } => {
                let how = screen_test(regex, gone)?;
                LiveStep::Wait(step::Wait { seconds: within.0, how, text })
            }
            Self::Expect { text, regex, gone, within, check } => {
                let how = screen_test(regex, gone)?;
                LiveStep::Expect(step::Expect { seconds: within.0, how, text, check: Name(check) })
            }
            Self::Snapshot { name, styles, cursor, mask, within } => {
                let holds = match (styles, cursor) {
                    (false, false) => SnapshotParts::Text,
                    (true, false) => SnapshotParts::Styles,
                    (false, true) => SnapshotParts::Cursor,
                    (true, true) => SnapshotParts::All,
                };
                let (name, masks) = (Name(name), mask.join("\n"));
                LiveStep::Snapshot(step::Snapshot { seconds: within.0, name, holds, masks })
            }
            Self::Holds { path, text, within, check } => LiveStep::ExpectFile(step::ExpectFile {
                seconds: within.0,
                path: Name(path),
                text,
                check: Name(check),
            }),
            Self::Write { path, text } => {
                LiveStep::WriteFile(step::WriteFile { path: Name(path), text })
            }
            Self::Reply {
                text,
                when,
                hold,
                shell,
                read,
                write,
                edit,
                old,
                new,
                call,
                arguments,
                fail,
            } => {
                let [text, when, gate] = [text, when, hold].map(Option::unwrap_or_default);
                let arguments = call_arguments(call.is_some(), arguments)?;
                if let Some((tool, path, old, new)) = file_call([read, write, edit], old, new)? {
                    ensure!(
                        shell.is_none() && call.is_none() && fail.is_none(),
                        "--{} cannot be used with --shell, --call or --fail",
                        tool.word()
                    );
                    LiveStep::FileReply(step::FileReply { text, when, gate, tool, path, old, new })
                } else {
                    let [shell, call] = [shell, call].map(Option::unwrap_or_default);
                    let failure = fail.unwrap_or(ReplyFailure::None);
                    LiveStep::Reply(step::Reply {
                        text,
                        when,
                        gate,
                        shell,
                        call,
                        arguments,
                        failure,
                    })
                }
            }
            Self::Held { gate, within } => {
                LiveStep::WaitHeld(step::WaitHeld { seconds: within.0, gate: Name(gate) })
            }
            Self::Release { gate } => LiveStep::Release(step::Release { gate: Name(gate) }),
            Self::Requests { of } => LiveStep::Read(step::Read { what: of }),
            Self::Fault { fault, method, path, link } => fault_step(&fault, method, path, link)?,
            Self::Answer { text, within } => {
                LiveStep::AnswerTool(step::AnswerTool { seconds: within.0, text })
            }
            Self::Restart { signal } => LiveStep::RestartServer(step::RestartServer { signal }),
            Self::Api { method, path, body } => LiveStep::CallApi(step::CallApi {
                method: Name(method.to_uppercase()),
                path: Name(path),
                json: body.map(|body| body.0.to_string()).unwrap_or_default(),
            }),
            Self::Prompt { text } => LiveStep::Prompt(step::Prompt { text }),
            Self::Agent { verb, within } => {
                LiveStep::Agent(step::Agent { seconds: within.0, how: verb })
            }
        };
        Ok(vec![step])
    }
}

fn screen_test(regex: bool, gone: bool) -> Result<ScreenTest> {
    Ok(match (regex, gone) {
        (true, true) => bail!("--regex cannot be used with --gone"),
        (true, false) => ScreenTest::Matches,
        (false, true) => ScreenTest::Lacks,
        (false, false) => ScreenTest::Shows,
    })
}

/// The tool, the path, and the old and new texts, if a reply calls a file tool.
fn file_call(
    paths: [Option<String>; 3],
    old: Option<String>,
    new: Option<String>,
) -> Result<Option<(FileTool, Name, String, String)>> {
    let (tool, path, old, new) = match (paths, old, new) {
        ([None, None, None], None, None) => return Ok(None),
        ([Some(path), None, None], None, None) => (FileTool::Read, path, None, None),
        ([None, Some(path), None], None, new @ Some(_)) => (FileTool::Write, path, None, new),
        ([None, None, Some(path)], old @ Some(_), new @ Some(_)) => {
            (FileTool::Edit, path, old, new)
        }
        _ => bail!("give one of --read, --write with --new, and --edit with --old and --new"),
    };
    Ok(Some((tool, Name(path), old.unwrap_or_default(), new.unwrap_or_default())))
}

fn call_arguments(has_call: bool, arguments: Option<Json>) -> Result<String> {
    match arguments {
        None => Ok(if has_call { "{}" } else { "" }.to_owned()),
        Some(Json(arguments)) => {
            ensure!(has_call, "--arguments needs --call");
            ensure!(arguments.is_object(), "--arguments must be a JSON object");
            Ok(arguments.to_string())
        }
    }
}

fn fault_step(
    fault: &str,
    method: Option<String>,
    path: Option<String>,
    link: Link,
) -> Result<LiveStep> {
    Ok(match (link, method, path) {
        (Link::Mcp, None, None) => {
            LiveStep::BreakMcp(step::BreakMcp { how: parse_fault(fault, "the MCP server")? })
        }
        (Link::Mcp, ..) => bail!("a fault of the MCP server takes no method or path"),
        (Link::Disk, None, None) if fault == "heal" => LiveStep::HealDisk(step::HealDisk {}),
        (Link::Disk, call, path) => LiveStep::BreakDisk(step::BreakDisk {
            how: parse_fault(fault, "the disk")?,
            call: DiskCall::from_str(call.as_deref().unwrap_or("write"), false).map_err(|_| {
                let calls = Vec::from_iter(DiskCall::ALL.iter().map(|it| it.word())).join(", ");
                anyhow!("the call comes before the path, and is one of {calls}")
            })?,
            path: path.map(|path| Name(path).in_project()).unwrap_or_default(),
        }),
        (Link::Tui, None, None) => {
            let how = parse_fault(fault, "the whole wire, with no method and path")?;
            LiveStep::BreakWire(step::BreakWire { how })
        }
        (Link::Tui, Some(method), Some(path)) => LiveStep::BreakRequest(step::BreakRequest {
            how: parse_fault(fault, "one request")?,
            method: Name(method),
            path: Name(path),
        }),
        (Link::Tui, ..) => bail!("a fault of one request needs both its method and its path"),
    })
}

fn parse_fault<T: ValueEnum>(word: &str, place: &str) -> Result<T> {
    T::from_str(word, false).map_err(|_| {
        anyhow!("`{word}` is no fault of {place}; those are {}", words::<T>().join(", "))
    })
}

fn words<T: ValueEnum>() -> Vec<String> {
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    values.map(|value| value.get_name().to_owned()).collect()
}

/// Lets a user type the choices of a step. An empty first word stands for none, and is not offered.
macro_rules! typed_by_users {
    ($($choice:ty),*) => {$(
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                match Self::ALL {
                    [none, others @ ..] if none.word().is_empty() => others,
                    all => all,
                }
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(PossibleValue::new(self.word()))
            }
        }

        impl JsonSchema for $choice {
            fn schema_name() -> Cow<'static, str> {
                stringify!($choice).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "enum": words::<Self>()})
            }
        }
    )*};
}

typed_by_users!(
    AgentVerb,
    DiskCall,
    DiskFault,
    McpFault,
    ReplyFailure,
    RequestFault,
    StopSignal,
    Traffic,
    WireFault
);

#[derive(Clone, Copy, Debug, Default, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Default, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    #[default]
    Tui,
    Mcp,
    Disk,
}

/// A time such as `90s` or `5m`, rounded up to whole seconds.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Timeout(Seconds);

impl Default for Timeout {
    fn default() -> Self {
        Self(Seconds(10))
    }
}

impl FromStr for Timeout {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
        let time = time.context("expected a time such as 90s or 5m")?;
        Ok(Self(Seconds(time.as_secs_f64().ceil() as u64)))
    }
}

impl TryFrom<String> for Timeout {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}s", self.0)
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        timeout.to_string()
    }
}

/// JSON, given as text. A tool call may also give the value itself, as models often do.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Json(Value);

impl FromStr for Json {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|error| anyhow!("it is not JSON: {error}"))
    }
}

impl TryFrom<Value> for Json {
    type Error = anyhow::Error;

    fn try_from(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => text.parse(),
            value => Ok(Self(value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(subcommand)]
        command: StepCommand,
    }

    fn typed(line: &str) -> Result<Vec<LiveStep>> {
        Line::try_parse_from(["live"].into_iter().chain(line.split(' ')))?.command.into_steps()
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
            assert_eq!(steps, StepCommand::deserialize(call).unwrap().into_steps().unwrap());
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
