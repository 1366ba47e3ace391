//! The steps of a live run, as its trace stores them.
//!
//! The host and the shipped probes both compile this file, so it may use only `serde` and `std`.
//! Stored traces hold these names: add steps and choices, and rename none.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Keys, the mouse and the window. `explore` takes these steps too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "action", content = "arguments")]
pub enum Input {
    Type {
        text: String,
    },
    Press {
        key: String,
    },
    Paste {
        text: String,
    },
    Click {
        row: u16,
        column: u16,
        button: String,
    },
    Scroll {
        row: u16,
        column: u16,
        notches: i32,
    },
    Focus {
        change: String,
    },
    Resize {
        columns: u16,
        rows: u16,
    },
    /// Stops the program, and continues it at once.
    Freeze {},
}

/// Defines a struct for each step, [`LiveStep`] and [`DECLARATIONS`].
macro_rules! steps {
    ($($(#[$doc:meta])* $step:ident = $action:literal, $words:literal { $($field:ident: $type:ty),* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct $step { $(pub $field: $type),* }
        )*

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "action", content = "arguments")]
        pub enum LiveStep {
            $(#[serde(rename = $action)] $step($step),)*
            #[serde(untagged)]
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

/// Defines enums whose values are stored, and typed by users, as these words.
macro_rules! choices {
    ($($choice:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $choice { $(#[serde(rename = $word)] $variant),* }

        impl $choice {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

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
    Signal = "signal", "send it the signal {signal}" { signal: Name }
    Wait = "wait", "wait up to {seconds} s until the screen {how} {text}" {
        seconds: Seconds, how: ScreenTest, text: String
    }
    Expect = "expect", "expect within {seconds} s that the screen {how} {text}" {
        seconds: Seconds, how: ScreenTest, text: String, check: Name
    }
    /// `masks` has a pattern on each line.
    Snapshot = "snapshot", "compare the screen with the snapshot {name}" {
        seconds: Seconds, name: Name, holds: SnapshotParts, masks: String
    }
    /// An empty text stands for a part that the reply does not have.
    Reply = "reply", "script a reply of the model" {
        text: String, when: String, gate: String, shell: String, call: String, arguments: String,
        failure: ReplyFailure
    }
    /// `new` is the content of a write. Other texts are empty where the reply or the tool has no such part.
    FileReply = "file-reply", "script a reply of the model that has the agent {tool} {path}" {
        text: String, when: String, gate: String, tool: FileTool, path: Name, old: String, new: String
    }
    WriteFile = "write-file", "save {path} with {text}" { path: Name, text: String }
    ExpectFile = "expect-file", "expect within {seconds} s that {path} holds exactly {text}" {
        seconds: Seconds, path: Name, text: String, check: Name
    }
    WaitHeld = "wait-held", "wait up to {seconds} s until a reply is held at {gate}" {
        seconds: Seconds, gate: Name
    }
    Release = "release", "release the replies that are held at {gate}" { gate: Name }
    Read = "read", "read {what}" { what: Traffic }
    BreakWire = "wire", "the TUI's wire: {how}" { how: WireFault }
    BreakRequest = "trap", "{how} on the next {method} {path}" {
        how: RequestFault, method: Name, path: Name
    }
    BreakMcp = "mcp", "the MCP server: {how}" { how: McpFault }
    /// An empty path stands for any file.
    BreakDisk = "disk", "the disk: {how} at the next {call} {path}" {
        how: DiskFault, call: DiskCall, path: String
    }
    HealDisk = "heal-disk", "the disk works again" {}
    AnswerTool = "answer-tool", "answer a call of the tool with {text}" {
        seconds: Seconds, text: String
    }
    RestartServer = "restart-server", "restart the server with {signal}" { signal: StopSignal }
    /// `json` is the body, or empty.
    CallApi = "api", "call the API: {method} {path}" { method: Name, path: Name, json: String }
    Prompt = "prompt", "send the prompt {text}" { text: String }
    Agent = "agent", "the agent: {how}" { seconds: Seconds, how: AgentVerb }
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

/// The values that an argument may take.
pub enum Domain {
    Text,
    Name,
    Integer { min: i64, max: i64 },
    Choice(&'static [&'static str]),
}

trait Argument {
    const DOMAIN: Domain;
}

impl Argument for String {
    const DOMAIN: Domain = Domain::Text;
}

/// A text that is not empty, and is shown without quotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

impl Name {
    /// Takes it as a path in the project, and gives that path in the workspace.
    pub fn in_project(&self) -> String {
        if self.0.starts_with('/') { self.0.clone() } else { format!("project/{}", self.0) }
    }
}

impl Argument for Name {
    const DOMAIN: Domain = Domain::Name;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seconds(pub u64);

impl Argument for Seconds {
    const DOMAIN: Domain = Domain::Integer { min: 1, max: 24 * 3600 };
}

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0)
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
