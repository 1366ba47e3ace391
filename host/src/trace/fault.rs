//! The faults that the host plants without the probe's knowledge.

use std::fmt;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// A way between two parts of a run, on which messages can be lost or late.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// The wires of all the TUIs that the probe does not keep from sweeps.
    #[default]
    #[serde(rename = "tui")]
    EveryTui,
    Model,
    Mcp,
    /// The wire of the TUI with this name.
    #[serde(untagged)]
    Tui(String),
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// A fault on one request of one phase.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlantedFault {
    #[serde(default)]
    pub link: Link,
    /// The mark that begins the phase, or none for the time before the first mark.
    pub phase: Option<String>,
    pub method: String,
    /// A path in which `{id}` stands for what the target's `id_pattern` matches.
    pub path: String,
    /// Which of the phase's matching requests it hits.
    #[serde(default = "first")]
    pub occurrence: NonZeroU32,
    pub action: FaultAction,
}

fn first() -> NonZeroU32 {
    NonZeroU32::MIN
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
}

impl FaultAction {
    pub const ALL: [Self; 5] = [
        Self::DropRequest,
        Self::DropResponse,
        Self::LateRequest,
        Self::LateResponse,
        Self::Status503,
    ];
}

impl fmt::Display for FaultAction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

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
            method: method.to_owned(),
            path: path.to_owned(),
            occurrence: first(),
            action,
        }
    }

    /// The request that it hits, in words.
    pub fn request(&self) -> String {
        let mut words = format!("{} {}", self.method, self.path);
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
        write!(out, "{} {} in {}", self.action, self.request(), phase_name(self.phase.as_deref()))
    }
}
