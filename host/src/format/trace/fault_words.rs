//! Faults, told to someone who does not know probehost.

use super::fault::{FaultAction, PlantedFault};
use super::link::{DiskCall, Link, Message, Place};

impl PlantedFault {
    pub fn in_plain_words(&self) -> String {
        use FaultAction::*;
        let nth = match self.occurrence.get() {
            1 => String::new(),
            2 => " (the second one)".to_owned(),
            nth => format!(" (number {nth})"),
        };
        if let Message::Disk { call, path } = &self.message {
            return disk_fault_in_words(self.action, *call, path) + &nth;
        }
        let route = format!("`{}`", self.message.route());
        let (subject, when) = match (&self.link, self.message.place(), self.message.at()) {
            (Link::Mcp, Some(Place::MidCall), _) => ("the MCP call", " while the tool runs".into()),
            (Link::Mcp, Some(_), _) => ("the MCP call", String::new()),
            (Link::Model, Some(place), _) => {
                let when = match place {
                    Place::MidText => " in the middle of the reply's text",
                    Place::MidArguments => " inside the arguments of a tool call",
                    Place::AfterCall => " just after a whole tool call",
                    Place::Start | Place::MidCall => " before the first byte of the reply",
                };
                let is_status = !matches!(self.action, Cut | EarlyEnd | StreamError);
                ("the request to the model", if is_status { "" } else { when }.into())
            }
            (_, _, Some(event)) => (route.as_str(), format!(" just before the event `{event}`")),
            (_, _, None) => (route.as_str(), String::new()),
        };
        format!("{subject}{nth} {}{when}", effect(self.action))
    }
}

/// As in "the disk gives one I/O error when it writes notes.txt". `path` is in the workspace.
pub fn disk_fault_in_words(action: FaultAction, call: DiskCall, path: &str) -> String {
    let does = match call {
        DiskCall::Open => "opens",
        DiskCall::Write => "writes",
        DiskCall::Truncate => "truncates",
        DiskCall::Sync => "syncs",
        DiskCall::Rename => "renames a file to",
        DiskCall::Link => "makes the link",
        DiskCall::Remove => "removes",
    };
    let file = match path.split_once('/') {
        Some(("project", name)) => name.to_owned(),
        Some(("home", name)) => format!("~/{name}"),
        _ => format!("/{path}"),
    };
    format!("{} it {does} {file}", effect(action))
}

fn effect(action: FaultAction) -> &'static str {
    use FaultAction::*;
    match action {
        DropRequest => "is lost",
        DropResponse => "loses its response",
        LateRequest => "arrives 3 s late",
        LateResponse => "gets its response 3 s late",
        Status503 => "gets a 503",
        Status429 => "gets a 429",
        Status500 => "gets a 500",
        Overloaded => "gets the provider's error for an overload",
        ContextOverflow => "gets the provider's error for too long a context",
        Refuse => "has its connection closed",
        Stall => "gets no answer",
        Cut => "has its connection cut",
        EarlyEnd => "has its stream end with no finish reason",
        StreamError => "gets the provider's error event",
        ForgetSession => "finds that the server has forgotten its session",
        Restart => "meets a restart of the server",
        // On a quiet full disk a program gets back the blocks that it frees, and may do no harm.
        DiskFull => "the disk fills, and something else keeps it full, while",
        IoError => "the disk gives one I/O error when",
        Kill => "the program is killed just before",
    }
}
