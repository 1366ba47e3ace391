//! The steps of a live run. Each is spelled here once: as its trace stores it, as a report tells it,
//! and as a command of `probehost live` and a tool of `probehost mcp`, whose help its comments are.
//!
//! Stored traces hold these names: add steps and choices, and rename none.

mod argument;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::argument::Argument;
pub use self::argument::{Domain, Name, Seconds};

/// Keys, the mouse and the window. `explore` takes these steps too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "action", content = "arguments")]
#[cfg_attr(feature = "commands", derive(clap::Subcommand))]
pub enum Input {
    /// Type text
    Type {
        /// A line break in it is Enter
        #[cfg_attr(feature = "commands", arg(allow_hyphen_values = true))]
        text: String,
    },
    #[cfg_attr(feature = "commands", command(skip))]
    Press { key: String },
    /// Paste text
    Paste {
        /// It is bracketed if the program asked for that
        #[cfg_attr(feature = "commands", arg(allow_hyphen_values = true))]
        text: String,
    },
    /// Click a cell
    Click {
        /// From 0
        row: u16,
        /// From 0
        column: u16,
        /// The mouse button
        #[cfg_attr(feature = "commands", arg(long, value_parser = BUTTONS, default_value = BUTTONS[0]))]
        button: String,
    },
    /// Turn the mouse wheel over a cell
    Scroll {
        /// From 0
        row: u16,
        /// From 0
        column: u16,
        /// Down, or up if it is negative
        #[cfg_attr(feature = "commands", arg(allow_negative_numbers = true))]
        notches: i32,
    },
    #[cfg_attr(feature = "commands", command(skip))]
    Focus { change: String },
    /// Change the window's size
    Resize {
        /// The width
        columns: u16,
        /// The height
        rows: u16,
    },
    /// Stops the program, and continues it at once.
    #[cfg_attr(feature = "commands", command(skip))]
    Freeze {},
}

impl Input {
    pub fn press(key: impl Into<String>) -> Self {
        Self::Press { key: key.into() }
    }
}

/// Defines a struct for each step, [`LiveStep`] and [`DECLARATIONS`]. The attributes are clap's. A step
/// that it skips comes from a command that stands for one of several steps, which the host has.
macro_rules! steps {
    ($(
        $(#[$command:meta])* $step:ident = $action:literal, $words:literal {
            $($(#[$argument:meta])* $field:ident: $type:ty),* $(,)?
        }
    )*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[cfg_attr(feature = "commands", derive(clap::Args))]
            pub struct $step { $($(#[cfg_attr(feature = "commands", $argument)])* pub $field: $type),* }
        )*

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "action", content = "arguments")]
        #[cfg_attr(feature = "commands", derive(clap::Subcommand))]
        pub enum LiveStep {
            $($(#[cfg_attr(feature = "commands", $command)])* #[serde(rename = $action)] $step($step),)*
            #[serde(untagged)]
            #[cfg_attr(feature = "commands", command(skip))]
            Input(Input),
        }

        /// Every step but the inputs, for the probe's description.
        pub const DECLARATIONS: &[Declaration] = &[$(Declaration {
            action: $action,
            words: $words,
            arguments: &[$((stringify!($field), <$type as Argument>::DOMAIN)),*],
        }),*];
    };
}

/// Defines enums whose values are stored, and typed by users, as these words. An empty one stands for none.
macro_rules! choices {
    ($($choice:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "commands", derive(clap::ValueEnum))]
        pub enum $choice {$(
            #[serde(rename = $word)]
            #[cfg_attr(feature = "commands", value(name = $word, hide = $word.is_empty()))]
            $variant
        ),*}

        impl $choice {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }

        impl Argument for $choice {
            const DOMAIN: Domain = Domain::Choice(&[$($word),*]);
        }
    )*};
}

steps! {
    /// Send the program a signal
    Signal = "signal", "send it the signal {signal}" {
        /// Such as INT, TERM, STOP or CONT
        signal: Name,
    }
    /// Create or replace a file, as a person's editor would
    #[command(name = "write")]
    WriteFile = "write-file", "save {path} with {text}" {
        /// Relative to the project
        path: Name,
        /// Its whole content
        #[arg(allow_hyphen_values = true)]
        text: String,
    }
    /// Check a file's whole content. If it never comes to be that, the run has failed, and goes on
    #[command(name = "holds")]
    ExpectFile = "expect-file", "expect within {seconds} s that {path} holds exactly {text}" {
        /// Relative to the project
        path: Name,
        /// Every byte counts, a final line break too
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// How long to wait
        #[arg(id = "within", long, value_name = "TIME", default_value = "10s")]
        seconds: Seconds,
        /// A name for this check
        #[arg(long, value_name = "NAME", default_value = "file-is-as-expected")]
        check: Name,
    }
    /// Wait until a reply of the model is held at a gate
    #[command(name = "held")]
    WaitHeld = "wait-held", "wait up to {seconds} s until a reply is held at {gate}" {
        /// The name that `reply --hold` gave it
        gate: Name,
        /// How long to wait
        #[arg(id = "within", long, value_name = "TIME", default_value = "10s")]
        seconds: Seconds,
    }
    /// Let the replies that are held at a gate go on
    Release = "release", "release the replies that are held at {gate}" {
        /// The name that `reply --hold` gave it
        gate: Name,
    }
    /// Show what the program has sent
    #[command(name = "requests")]
    Read = "read", "read {what}" {
        /// The requests to the model, the latest one's messages, or the TUI's requests to its server
        #[arg(id = "of", value_name = "OF", default_value = "model")]
        what: Traffic,
    }
    /// Wait for a call of the tool that `start --tool` offered, and give its result
    #[command(name = "answer")]
    AnswerTool = "answer-tool", "answer a call of the tool with {text}" {
        /// The result
        text: String,
        /// How long to wait
        #[arg(id = "within", long, value_name = "TIME", default_value = "10s")]
        seconds: Seconds,
    }
    /// Stop the server, and start it again
    #[command(name = "restart")]
    RestartServer = "restart-server", "restart the server with {signal}" {
        /// What stops it
        #[arg(long, default_value = "TERM")]
        signal: StopSignal,
    }
    /// Send an agent a prompt
    Prompt = "prompt", "send the prompt {text}" {
        /// It is typed, or pasted if it is long
        #[arg(allow_hyphen_values = true)]
        text: String,
    }
    /// Wait until an agent is idle or busy, or act on it by the keys of its target file
    Agent = "agent", "the agent: {how}" {
        /// What to wait for, or to do
        #[arg(id = "verb", value_name = "VERB")]
        how: AgentVerb,
        /// How long to wait
        #[arg(id = "within", long, value_name = "TIME", default_value = "60s")]
        seconds: Seconds,
    }

    #[command(skip)]
    Wait = "wait", "wait up to {seconds} s until the screen {how} {text}" {
        seconds: Seconds, how: ScreenTest, text: String
    }
    #[command(skip)]
    Expect = "expect", "expect within {seconds} s that the screen {how} {text}" {
        seconds: Seconds, how: ScreenTest, text: String, check: Name
    }
    /// `masks` has a pattern on each line.
    #[command(skip)]
    Snapshot = "snapshot", "compare the screen with the snapshot {name}" {
        seconds: Seconds, name: Name, holds: SnapshotParts, masks: String
    }
    /// An empty text stands for a part that the reply does not have.
    #[command(skip)]
    Reply = "reply", "script a reply of the model" {
        text: String, when: String, gate: String, shell: String, call: String, arguments: String,
        failure: ReplyFailure
    }
    /// `new` is the content of a write. Other texts are empty where the reply or the tool has no such part.
    #[command(skip)]
    FileReply = "file-reply", "script a reply of the model that has the agent {tool} {path}" {
        text: String, when: String, gate: String, tool: FileTool, path: Name, old: String, new: String
    }
    #[command(skip)]
    BreakWire = "wire", "the TUI's wire: {how}" { how: WireFault }
    #[command(skip)]
    BreakRequest = "trap", "{how} on the next {method} {path}" {
        how: RequestFault, method: Name, path: Name
    }
    #[command(skip)]
    BreakMcp = "mcp", "the MCP server: {how}" { how: McpFault }
    /// An empty path stands for any file.
    #[command(skip)]
    BreakDisk = "disk", "the disk: {how} at the next {call} {path}" {
        how: DiskFault, call: DiskCall, path: String
    }
    #[command(skip)]
    HealDisk = "heal-disk", "the disk works again" {}
    /// `json` is the body, or empty.
    #[command(skip)]
    CallApi = "api", "call the API: {method} {path}" { method: Name, path: Name, json: String }
}

choices! {
    ScreenTest { Shows = "shows", Matches = "matches", Lacks = "lacks" }
    SnapshotParts { Text = "text", Styles = "styles", Cursor = "cursor", All = "all" }
    ReplyFailure {
        None = "", Cut = "cut", End = "end", Stall = "stall", RateLimit = "rate-limit",
        Server = "server", Overloaded = "overloaded", ContextOverflow = "context-overflow",
    }
    FileTool { Read = "read", Write = "write", Edit = "edit" }
    Traffic { Model = "model", Conversation = "conversation", Tui = "tui" }
    WireFault { Offline = "offline", Heal = "heal", Cut = "cut" }
    RequestFault {
        DropRequest = "drop-request", DropResponse = "drop-response", LateRequest = "late-request",
        LateResponse = "late-response", Status503 = "status-503",
    }
    McpFault {
        Refuse = "refuse", Stall = "stall", Heal = "heal", Cut = "cut",
        ForgetSessions = "forget-sessions", Restart = "restart",
    }
    DiskFault { DiskFull = "disk-full", IoError = "io-error", Kill = "kill" }
    DiskCall {
        Open = "open", Write = "write", Truncate = "truncate", Sync = "sync", Rename = "rename",
        Link = "link", Remove = "remove",
    }
    StopSignal { Term = "TERM", Kill = "KILL" }
    AgentVerb {
        Idle = "idle", Busy = "busy", Approve = "approve", Refuse = "refuse",
        Interrupt = "interrupt", Exit = "exit", Resume = "resume",
    }
}

pub const BUTTONS: [&str; 3] = ["left", "middle", "right"];
/// The window that a person most likely has, as columns and rows. Live runs and hunts begin in it.
pub const SIZE: (u16, u16) = (80, 24);
/// The same for an agent, whose turns must stay on the screen.
pub const AGENT_SIZE: (u16, u16) = (100, 50);
/// How long a late request or response is held.
pub const LATE_BY: Duration = Duration::from_secs(3);
/// How long a program gets to become ready.
pub const START_TIMEOUT: Duration = Duration::from_secs(90);
/// What the model says when no reply is scripted.
pub const DEFAULT_REPLY: &str = "Done.";
/// The fact that a run states if its screen was blank at first.
pub const FIRST_SCREEN_WAS_AWAITED: &str = "first_screen_was_awaited";

impl LiveStep {
    /// Whether it waits before it has any effect, so that the trace stays true if it is cancelled.
    pub fn is_cancellable(&self) -> bool {
        match self {
            Self::Wait(_) | Self::Expect(_) | Self::WaitHeld(_) | Self::AnswerTool(_) => true,
            Self::ExpectFile(_) | Self::Snapshot(_) => true,
            Self::Agent(step) => !matches!(step.how, AgentVerb::Exit | AgentVerb::Resume),
            _ => false,
        }
    }
}

impl SnapshotParts {
    pub fn has_styles(self) -> bool {
        matches!(self, Self::Styles | Self::All)
    }

    pub fn has_cursor(self) -> bool {
        matches!(self, Self::Cursor | Self::All)
    }
}

impl Reply {
    /// If so, an error comes inside the stream, and not as the response's status.
    pub fn has_content(&self) -> bool {
        [&self.text, &self.shell, &self.call].iter().any(|part| !part.is_empty())
    }
}

pub struct Declaration {
    pub action: &'static str,
    /// Tells the step to a person, with its arguments in braces.
    pub words: &'static str,
    pub arguments: &'static [(&'static str, Domain)],
}
