//! The commands of `probehost live`, and the step that each one is. `probehost mcp` makes its tools from these.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::cli::args::{ConfinementArgs, DEFAULT_OUT, TargetArgs, parse_checks, parse_time};
use crate::format::trace::{GeneralCheck, Step};

pub const DEFAULT_NAME: &str = "default";
pub const DEFAULT_IDLE: &str = "30m";

#[derive(Args)]
pub struct LiveArgs {
    /// Which live run is meant, if there are several
    #[arg(id = "run", long = "name", global = true, value_name = "NAME", default_value = DEFAULT_NAME, value_parser = parse_name)]
    pub name: String,
    /// Print one JSON object in place of the screen
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: LiveCommand,
}

#[derive(Args)]
pub struct StartArgs {
    /// The window's width
    #[arg(long, value_name = "N", default_value = "120")]
    pub columns: u16,
    /// The window's height
    #[arg(long, value_name = "N", default_value = "40")]
    pub rows: u16,
    /// End the run after this long with no command
    #[arg(long, value_name = "TIME", default_value = DEFAULT_IDLE, value_parser = parse_time)]
    pub idle: Duration,
    /// Also fail on this general check, or on all
    #[arg(long, value_name = "NAME", value_parser = parse_checks)]
    pub check: Vec<&'static [GeneralCheck]>,
    /// Offer the program an MCP tool with this name
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    /// The folder in which the run folder is made
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub confinement: ConfinementArgs,
}

#[derive(Subcommand)]
pub enum LiveCommand {
    /// Start the program, confined, and show its screen once it is ready
    Start(Box<StartArgs>),
    /// Show the screen
    Show {
        /// Write it to this PNG file
        #[arg(long, value_name = "FILE")]
        png: Option<PathBuf>,
    },
    #[command(flatten)]
    Step(StepCommand),
    /// Type at the program yourself, until you press Ctrl+]
    Attach,
    /// Save the steps so far as a probe
    Save {
        /// NAME.wasm for a replay, or a new folder for a TypeScript project
        path: PathBuf,
    },
    /// End the run, and give its verdict
    Stop,
}

#[derive(Args)]
pub struct Patience {
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    within: Duration,
}

#[derive(Args)]
pub struct Sight {
    /// The text, which may run over several rows
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Take the text as a regular expression
    #[arg(long, conflicts_with = "gone")]
    regex: bool,
    /// The text must not be on screen
    #[arg(long)]
    gone: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Subcommand)]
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
        #[arg(long, default_value = "left", value_parser = ["left", "middle", "right"])]
        button: String,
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
    /// Wait for the screen. If it never comes, the step is dropped
    Wait(Sight),
    /// Check the screen. If it never comes, the run has failed, and goes on
    Expect {
        #[command(flatten)]
        sight: Sight,
        /// A name for this check
        #[arg(long, value_name = "NAME", default_value = "screen-is-as-expected")]
        check: String,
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
        /// Then call this tool
        #[arg(long, value_name = "TOOL")]
        call: Option<String>,
        /// That call's arguments
        #[arg(long, value_name = "JSON", requires = "call")]
        arguments: Option<String>,
        /// End in this failure
        #[arg(long, value_parser = ["cut", "end", "stall", "rate-limit", "server", "overloaded", "context-overflow"])]
        fail: Option<String>,
    },
    /// Wait until a reply of the model is held at a gate
    Held {
        /// The name that `reply --hold` gave it
        gate: String,
        #[command(flatten)]
        patience: Patience,
    },
    /// Let the replies that are held at a gate go on
    Release {
        /// The name that `reply --hold` gave it
        gate: String,
    },
    /// Show what the program has sent
    Requests {
        /// The requests to the model, the latest one's messages, or the TUI's requests to its server
        #[arg(default_value = "model", value_parser = ["model", "conversation", "tui"])]
        of: String,
    },
    /// Plant a fault on the TUI's wire to its server, or on the MCP server. `reply --fail` is for the model
    Fault {
        /// On the wire: offline, heal, cut, or for one request drop-request, drop-response, late-request,
        /// late-response or status-503. On MCP: refuse, stall, heal, cut, forget-sessions or restart
        fault: String,
        /// That request's method
        #[arg(requires = "path")]
        method: Option<String>,
        /// Its path, in which * stands for a segment
        path: Option<String>,
        /// Where the fault is
        #[arg(long, default_value = "tui", value_parser = ["tui", "mcp"])]
        link: String,
    },
    /// Wait for a call of the tool that `start --tool` offered, and give its result
    Answer {
        /// The result
        text: String,
        #[command(flatten)]
        patience: Patience,
    },
    /// Stop the server, and start it again
    Restart {
        /// What stops it
        #[arg(long, default_value = "TERM", value_parser = ["TERM", "KILL"])]
        signal: String,
    },
    /// Call the server's API, on a path that no fault touches
    Api {
        /// Such as GET
        method: String,
        /// It begins with /
        path: String,
        /// A JSON body
        body: Option<String>,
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
        #[arg(value_parser = ["idle", "busy", "approve", "refuse", "interrupt", "exit", "resume"])]
        verb: String,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_time)]
        within: Duration,
    },
}

impl StepCommand {
    pub fn steps(&self) -> Result<Vec<Step>> {
        let or_empty = |text: &Option<String>| text.clone().unwrap_or_default();
        let (action, arguments) = match self {
            Self::Press { keys } => {
                return keys.iter().map(|key| step("press", json!({"key": key}))).collect();
            }
            Self::Type { text } => ("type", json!({"text": text})),
            Self::Paste { text } => ("paste", json!({"text": text})),
            Self::Click { row, column, button } => {
                ("click", json!({"row": row, "column": column, "button": button}))
            }
            Self::Scroll { row, column, notches } => {
                ("scroll", json!({"row": row, "column": column, "notches": notches}))
            }
            Self::Resize { columns, rows } => ("resize", json!({"columns": columns, "rows": rows})),
            Self::Signal { signal } => ("signal", json!({"signal": signal})),
            Self::Wait(sight) => ("wait", sight.arguments()),
            Self::Expect { sight, check } => {
                let mut arguments = sight.arguments();
                arguments["check"] = check.as_str().into();
                ("expect", arguments)
            }
            Self::Reply { text, when, hold, shell, call, arguments, fail } => {
                let arguments = arguments.as_deref().or(call.as_ref().map(|_| "{}"));
                let arguments =
                    arguments.map(|text| compact_json("--arguments", text)).transpose()?;
                ensure!(
                    arguments.as_ref().is_none_or(|it| it.starts_with('{')),
                    "--arguments must be a JSON object"
                );
                let arguments = json!({"text": or_empty(text), "when": or_empty(when), "gate": or_empty(hold),
                    "shell": or_empty(shell), "call": or_empty(call), "arguments": or_empty(&arguments),
                    "failure": or_empty(fail)});
                ("reply", arguments)
            }
            Self::Held { gate, patience } => {
                ("wait-held", json!({"gate": gate, "seconds": seconds(patience.within)}))
            }
            Self::Release { gate } => ("release", json!({"gate": gate})),
            Self::Requests { of } => ("read", json!({"what": of})),
            Self::Fault { fault, link, .. } if link == "mcp" => ("mcp", json!({"how": fault})),
            Self::Fault { fault, method: None, .. } => ("wire", json!({"how": fault})),
            Self::Fault { fault, method, path, .. } => {
                ("trap", json!({"how": fault, "method": method, "path": path}))
            }
            Self::Answer { text, patience } => {
                ("answer-tool", json!({"text": text, "seconds": seconds(patience.within)}))
            }
            Self::Restart { signal } => ("restart-server", json!({"signal": signal})),
            Self::Api { method, path, body } => {
                let body =
                    body.as_deref().map(|text| compact_json("the body", text)).transpose()?;
                (
                    "api",
                    json!({"method": method.to_uppercase(), "path": path, "json": or_empty(&body)}),
                )
            }
            Self::Prompt { text } => ("prompt", json!({"text": text})),
            Self::Agent { verb, within } => {
                ("agent", json!({"how": verb, "seconds": seconds(*within)}))
            }
        };
        step(action, arguments).map(|step| vec![step])
    }
}

impl Sight {
    fn arguments(&self) -> Value {
        let how = match (self.regex, self.gone) {
            (true, _) => "matches",
            (_, true) => "lacks",
            _ => "shows",
        };
        json!({"how": how, "text": self.text, "seconds": seconds(self.patience.within)})
    }
}

pub fn step(action: &str, arguments: Value) -> Result<Step> {
    Ok(Step { action: action.to_owned(), arguments: serde_json::from_value(arguments)? })
}

fn seconds(time: Duration) -> u64 {
    time.as_secs_f64().ceil() as u64
}

fn compact_json(what: &str, text: &str) -> Result<String> {
    Ok(text.parse::<Value>().with_context(|| format!("{what} is not JSON"))?.to_string())
}

pub fn parse_name(name: &str) -> Result<String, String> {
    let is_plain = (1..=32).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain
        .then(|| name.to_owned())
        .ok_or_else(|| "a name is up to 32 letters, digits, - and _".into())
}
