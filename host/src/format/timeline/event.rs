//! The lines of `timeline.jsonl`. This is a stored format: add to it, and change nothing.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file_change::FileChange;
use crate::format::crash::Crash;
use crate::format::exit::Exit;
use crate::format::snapshot::Compared;
use crate::format::trace::{DiskCall, Step};
use crate::screen::Frame;

pub const FILE: &str = "timeline.jsonl";
pub const VERSION: u32 = 4;

/// An event, and when it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Milliseconds since the run began. Recordings use the same clock.
    pub at_ms: f64,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Event {
    /// The first line.
    Begin {
        version: u32,
    },
    /// A choice made during set-up.
    Draw {
        name: String,
        value: String,
    },
    /// A gauntlet's step began. `number` counts from 1.
    Step {
        number: u32,
        step: Step,
        words: String,
    },
    /// A step of the trace was not on offer.
    Skipped {
        step: Step,
    },
    /// The latest step of a live run is no part of its trace.
    StepDropped,
    /// The step with this number did not do what its words say.
    NoEffect {
        number: u32,
        reason: String,
        /// The plainer step that it amounted to, if any, and that step's words.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        instead: Option<(Step, String)>,
    },
    /// When the run ended, the program had not read this many of its last inputs.
    Unread {
        inputs: usize,
    },
    /// The probe has passed, and the host watches the program for a while longer.
    Watching,
    Log {
        text: String,
    },
    Mark {
        name: String,
    },
    Fact {
        name: String,
        value: Value,
    },
    Attachment {
        name: String,
        value: Value,
    },
    Cover {
        point: String,
    },
    Screenshot {
        tui: String,
        name: String,
        frame: Frame,
    },
    Snapshot {
        #[serde(flatten)]
        compared: Compared,
    },
    /// A TUI started. `recording` is its asciicast file in the run folder.
    Launch {
        tui: String,
        recording: String,
        sweep: bool,
    },
    /// A request reached the proxy of the link that `tui` names. `path` has no query.
    Request {
        tui: String,
        id: u32,
        method: String,
        path: String,
    },
    /// The head of that request's response was passed on, or with no `status`, it failed first.
    Response {
        tui: String,
        id: u32,
        status: Option<u16>,
    },
    /// An exchange passed a point at which a fault could strike. Only a sweep's runs note these.
    Passed {
        link: String,
        method: String,
        path: String,
        at: String,
    },
    /// A program was about to change a file. `path` is general, as a planted fault's is.
    DiskCall {
        call: DiskCall,
        path: String,
    },
    /// A program read a file that an earlier start had changed. Only a sweep's first run notes these.
    DiskRead {
        path: String,
    },
    /// The probe changed the file at this path of the workspace.
    FileChanged {
        path: String,
        #[serde(flatten)]
        change: FileChange,
    },
    /// Steps that the probe asks a hunt to sweep.
    SweepSuggested {
        steps: Vec<Step>,
    },
    /// A fault that `sweep` or a trace planted took effect. `index` is its place in the trace.
    FaultFired {
        #[serde(default)]
        index: usize,
    },
    /// Something happened in the rig that only people need to read.
    Note {
        lane: Lane,
        text: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        detail: Value,
    },
    /// Something that a reader of the verdict should know. The result lists these.
    Warning {
        text: String,
    },
    /// Why the probe says that a check failed.
    Cause {
        check: String,
        cause: String,
    },
    /// A check was put to the test, for the first time in this case.
    Checked {
        check: String,
    },
    /// A check failed in a way that is known or deliberate, and the run went on.
    Excused {
        check: String,
        #[serde(default)]
        signature: String,
        #[serde(default)]
        known: bool,
    },
    /// The only evidence that `check` failed is a wait that ran out.
    TimedOut {
        check: String,
        /// The target was starved of CPU during that wait.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        starved: bool,
    },
    /// The crash that fails `no-crash`.
    Crash {
        crash: Crash,
    },
    /// A program ended by itself, and no crash was recognised.
    UnaskedExit {
        exit: Exit,
        last_words: String,
    },
    /// The last event of a run that reached its end.
    End {
        outcome: Outcome,
    },
}

impl Event {
    /// Whether the target decides how many of these there are. Only those are left out once the
    /// evidence limit is reached; the `output` limit bounds the probe's own.
    pub(super) fn is_traffic(&self) -> bool {
        matches!(
            self,
            Self::Request { .. }
                | Self::Response { .. }
                | Self::Passed { .. }
                | Self::DiskCall { .. }
                | Self::DiskRead { .. }
                | Self::FileChanged { .. }
                | Self::Note { .. }
        )
    }
}

/// Where a note belongs in the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lane {
    /// Keys, clicks and resizes, and the probe's writes on the clean path and in the workspace.
    Input,
    /// Conditions, cuts, triggers and signals.
    Fault,
    /// Starts and exits.
    Process,
    /// The server's own events.
    Server,
    Model,
    Tool,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    /// The application broke the named check.
    Fail {
        check: String,
        message: String,
    },
    /// Nothing could be judged.
    Error {
        message: String,
    },
}

impl Outcome {
    pub fn error(message: impl fmt::Display) -> Self {
        Self::Error { message: format!("{message:#}") }
    }

    pub fn map_message(mut self, change: impl FnOnce(&str) -> String) -> Self {
        if let Self::Fail { message, .. } | Self::Error { message } = &mut self {
            *message = change(message);
        }
        self
    }
}
