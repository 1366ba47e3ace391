//! The faults that the host plants without the probe's knowledge.

use std::fmt;
use std::num::NonZeroU32;

use anyhow::{Result, ensure};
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

/// A fault on one message of one phase.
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
    /// Where inside the exchange it strikes: a [`Place`], or the kind of a stream's event. Without
    /// this, it hits the request or the response as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Which of the phase's matching messages it hits.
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
}

/// A point inside an exchange with the model or the MCP server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// Before a reply's first byte, or before an MCP call is taken.
    Start,
    MidText,
    MidArguments,
    AfterCall,
    /// While an MCP call runs.
    MidCall,
}

impl Place {
    fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Link {
    /// What can really happen to a message of this link, as a whole or `at` a point inside it.
    pub fn actions(&self, at: Option<&str>) -> &'static [FaultAction] {
        use FaultAction::*;
        let Some(at) = at else { return &FaultAction::ON_REQUESTS };
        match (self, Place::named(at)) {
            (Self::Model, Some(Place::Start)) => &[
                Status429,
                Status500,
                Overloaded,
                ContextOverflow,
                Stall,
                Cut,
                EarlyEnd,
                StreamError,
            ],
            (Self::Model, Some(Place::MidText | Place::MidArguments | Place::AfterCall)) => {
                &[Cut, EarlyEnd, StreamError]
            }
            (Self::Mcp, Some(Place::Start)) => &[Refuse, Stall, ForgetSession],
            (Self::Mcp, Some(Place::MidCall)) => &[Cut, Restart],
            (Self::Model | Self::Mcp, _) => &[],
            (Self::EveryTui | Self::Tui(_), _) => &[Cut],
        }
    }

    pub fn is_a_wire(&self) -> bool {
        matches!(self, Self::EveryTui | Self::Tui(_))
    }
}

impl From<&str> for Link {
    fn from(name: &str) -> Self {
        serde_json::from_value(name.into()).expect("any other name is a TUI's")
    }
}

impl FaultAction {
    pub const ON_REQUESTS: [Self; 5] = [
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
            at: None,
            occurrence: first(),
            action,
        }
    }

    /// Refuses what could never fire.
    pub fn validate(&self) -> Result<()> {
        let possible = self.link.actions(self.at.as_deref());
        let names = Vec::from_iter(possible.iter().map(ToString::to_string));
        ensure!(
            possible.contains(&self.action),
            "`{}` cannot happen to {}; what can is [{}]",
            self.action,
            self.request(),
            names.join(", ")
        );
        Ok(())
    }

    /// Tells it to someone who does not know probehost.
    pub fn in_plain_words(&self) -> String {
        use FaultAction::*;
        let what = match self.action {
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
        };
        let Self { method, path, occurrence, .. } = self;
        let (place, route) =
            (self.at.as_deref().and_then(Place::named), format!("`{method} {path}`"));
        let (subject, when) = match (&self.link, place, &self.at) {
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
        let nth = match occurrence.get() {
            1 => String::new(),
            2 => " (the second one)".to_owned(),
            nth => format!(" (number {nth})"),
        };
        format!("{subject}{nth} {what}{when}")
    }

    /// The request that it hits, in words.
    pub fn request(&self) -> String {
        let mut words = format!("{} {}", self.method, self.path);
        if let Some(at) = &self.at {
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
        write!(out, "{} {} in {}", self.action, self.request(), phase_name(self.phase.as_deref()))
    }
}
