//! The faults that the host plants without the probe's knowledge.

use std::fmt;
use std::num::NonZeroU32;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::link::{DiskCall, Link, Message, Place};
use crate::util::text::display_as_stored;

/// A fault on one message of one phase.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "StoredFault", into = "StoredFault")]
pub struct PlantedFault {
    pub link: Link,
    /// The mark that begins the phase, or none for the time before the first mark.
    pub phase: Option<String>,
    pub message: Message,
    /// Which of the phase's matching messages it hits.
    pub occurrence: NonZeroU32,
    pub action: FaultAction,
    /// If set, only the steps of this case count as its phase.
    pub case: Option<u32>,
}

/// Where a run is, as far as planted faults care.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Phase {
    pub mark: Option<String>,
    pub case: Option<u32>,
}

/// A request has a `method`, and a call on the disk a `call`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a fault")]
struct StoredFault {
    #[serde(default)]
    link: Link,
    phase: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<DiskCall>,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    #[serde(default = "first")]
    occurrence: NonZeroU32,
    action: FaultAction,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    case: Option<u32>,
}

fn first() -> NonZeroU32 {
    NonZeroU32::MIN
}

impl TryFrom<StoredFault> for PlantedFault {
    type Error = anyhow::Error;

    fn try_from(stored: StoredFault) -> Result<Self> {
        let StoredFault { link, phase, method, call, path, at, occurrence, action, case } = stored;
        let (link, message) = match (link, method, call, at) {
            (link, Some(method), None, at) => {
                (link.for_requests(), Message::Request { method, path, at })
            }
            (Link::Disk, None, Some(call), None) => (Link::Disk, Message::Disk { call, path }),
            (Link::Disk, ..) => {
                bail!("a fault on the disk needs a `call`, and no `method` or `at`")
            }
            (link, ..) => bail!("a fault on the link `{link}` needs a `method`, and no `call`"),
        };
        Ok(Self { link, phase, message, occurrence, action, case })
    }
}

impl From<PlantedFault> for StoredFault {
    fn from(PlantedFault { link, phase, message, occurrence, action, case }: PlantedFault) -> Self {
        let (method, call, path, at) = match message {
            Message::Request { method, path, at } => (Some(method), None, path, at),
            Message::Disk { call, path } => (None, Some(call), path, None),
        };
        Self { link, phase, method, call, path, at, occurrence, action, case }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultAction {
    DropRequest,
    DropResponse,
    LateRequest,
    LateResponse,
    #[serde(rename = "status-503")]
    Status503,
    #[serde(rename = "status-429")]
    Status429,
    #[serde(rename = "status-500")]
    Status500,
    Overloaded,
    ContextOverflow,
    Refuse,
    Stall,
    Cut,
    EarlyEnd,
    StreamError,
    ForgetSession,
    Restart,
    DiskFull,
    IoError,
    Kill,
}

impl FaultAction {
    /// What can really happen to a message of this link.
    pub fn possible(link: &Link, message: &Message) -> &'static [Self] {
        use FaultAction::*;
        match (link, message, message.place()) {
            (_, Message::Disk { call, .. }, _) => Self::on_disk(*call),
            (_, Message::Request { at: None, .. }, _) => {
                &[DropRequest, DropResponse, LateRequest, LateResponse, Status503]
            }
            (Link::Model, _, Some(Place::Start)) => &[
                Status429,
                Status500,
                Overloaded,
                ContextOverflow,
                Stall,
                Cut,
                EarlyEnd,
                StreamError,
            ],
            (Link::Model, _, Some(Place::MidText | Place::MidArguments | Place::AfterCall)) => {
                &[Cut, EarlyEnd, StreamError]
            }
            (Link::Mcp, _, Some(Place::Start)) => &[Refuse, Stall, ForgetSession],
            (Link::Mcp, _, Some(Place::MidCall)) => &[Cut, Restart],
            (Link::Model | Link::Mcp | Link::Disk, ..) => &[],
            (Link::EveryTui | Link::Tui(_), ..) => &[Cut],
        }
    }

    pub fn on_disk(call: DiskCall) -> &'static [Self] {
        match call {
            DiskCall::Write => &[Self::DiskFull, Self::IoError, Self::Kill],
            _ => &[Self::IoError, Self::Kill],
        }
    }
}

display_as_stored!(FaultAction);

/// What people call a phase.
pub fn phase_name(phase: Option<&str>) -> &str {
    phase.unwrap_or("set-up")
}

impl PlantedFault {
    /// A fault on the first such request of any TUI.
    pub fn new(action: FaultAction, method: &str, path: &str, phase: Option<&str>) -> Self {
        Self {
            link: Link::EveryTui,
            phase: phase.map(str::to_owned),
            message: Message::Request { method: method.into(), path: path.into(), at: None },
            occurrence: first(),
            action,
            case: None,
        }
    }

    pub fn applies_in(&self, phase: &Phase) -> bool {
        self.phase == phase.mark && (self.case.is_none() || self.case == phase.case)
    }

    /// Refuses what could never fire.
    pub fn validate(&self) -> Result<()> {
        let possible = FaultAction::possible(&self.link, &self.message);
        let names = Vec::from_iter(possible.iter().map(ToString::to_string));
        ensure!(
            possible.contains(&self.action),
            "`{}` cannot happen to {}; what can is [{}]",
            self.action,
            self.target(),
            names.join(", ")
        );
        Ok(())
    }

    /// The very message that it hits, in words.
    pub fn target(&self) -> String {
        let mut words = self.message.route();
        if let Some(at) = self.message.at() {
            words += &format!(" {} {at}", if self.link.is_a_wire() { "before" } else { "at" });
        }
        if self.occurrence != first() {
            words += &format!(" #{}", self.occurrence);
        }
        if self.link != Link::EveryTui {
            words += &format!(" on {}", self.link);
        }
        words
    }
}

impl fmt::Display for PlantedFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} in {}", self.action, self.target(), phase_name(self.phase.as_deref()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(keys: Value) -> serde_json::Result<PlantedFault> {
        serde_json::from_value(keys)
    }

    #[test]
    fn a_fault_on_the_disk_is_stored_with_its_call() {
        let stored = json!({"link": "disk", "phase": "edit", "call": "write",
            "path": "project/notes.txt", "occurrence": 1, "action": "disk-full"});
        let fault = read(stored.clone()).unwrap();
        assert_eq!(
            fault.in_plain_words(),
            "the disk fills, and something else keeps it full, while it writes notes.txt"
        );
        assert_eq!(json!(fault), stored);
    }

    #[test]
    fn a_stored_request_of_a_tui_named_disk_stays_that_tuis() {
        let stored = json!({"link": "disk", "method": "GET", "path": "/", "action": "status-503"});
        let fault = read(stored).unwrap();
        assert_eq!(fault.link, Link::Tui("disk".into()));
        assert_eq!(read(json!(fault)).unwrap(), fault);
    }

    #[test]
    fn a_call_needs_the_disk_and_only_a_write_can_fill_it() {
        let on =
            |link| read(json!({"link": link, "call": "sync", "path": "a", "action": "disk-full"}));
        assert!(on("model").unwrap_err().to_string().contains("needs a `method`"));
        let refusal = on("disk").unwrap().validate().unwrap_err().to_string();
        assert!(refusal.contains("[io-error, kill]"), "{refusal}");
    }
}
