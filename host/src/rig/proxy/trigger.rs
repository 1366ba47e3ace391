//! The faults that apply to single requests, as a probe describes them.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

use super::Pattern;

/// Lets `skip` matching requests pass, then hits the next `times`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "RawTrigger")]
pub struct Trigger {
    pub pattern: Pattern,
    pub action: Action,
    pub skip: u32,
    pub times: u32,
    /// Its place among the trace's faults, if the host planted it. Its first hit is then recorded.
    pub planted: Option<usize>,
}

/// What a hit does. A hold with no duration lasts until it is released.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    HoldRequest(Option<Duration>),
    HoldResponse(Option<Duration>),
    DropRequest,
    DropResponse,
    Status { status: u16, body: String },
}

impl Trigger {
    /// Hits the first matching request, once.
    pub fn new(pattern: Pattern, action: Action) -> Self {
        Self { pattern, action, skip: 0, times: 1, planted: None }
    }
}

impl Action {
    /// Whether it takes effect when the server answers, rather than before the server is asked.
    pub(super) fn is_on_response(&self) -> bool {
        matches!(self, Self::HoldResponse(_) | Self::DropResponse)
    }

    pub(super) fn describe(&self, request: impl fmt::Display) -> String {
        let lasting = |hold: &Option<Duration>| {
            hold.map(|hold| format!(" for {}", humantime::format_duration(hold)))
                .unwrap_or_default()
        };
        match self {
            Self::HoldRequest(hold) => format!("hold {request}{}", lasting(hold)),
            Self::HoldResponse(hold) => format!("hold the response to {request}{}", lasting(hold)),
            Self::DropRequest => format!("drop {request}"),
            Self::DropResponse => format!("drop the response to {request}"),
            Self::Status { status, .. } => format!("answer {request} with status {status}"),
        }
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.action.describe(&self.pattern))?;
        if self.times != 1 {
            write!(f, ", {} times", self.times)?;
        }
        if self.skip > 0 {
            write!(f, ", after letting {} pass", self.skip)?;
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a trigger")]
struct RawTrigger {
    #[serde(default, rename = "match")]
    pattern: Pattern,
    action: ActionName,
    #[serde(default)]
    skip: u32,
    times: Option<NonZeroU32>,
    hold_ms: Option<u32>,
    status: Option<u16>,
    body: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ActionName {
    HoldRequest,
    HoldResponse,
    DropRequest,
    DropResponse,
    Status,
}

impl TryFrom<RawTrigger> for Trigger {
    type Error = String;

    fn try_from(mut raw: RawTrigger) -> Result<Self, String> {
        let mut hold = || raw.hold_ms.take().map(|ms| Duration::from_millis(ms.into()));
        let action = match raw.action {
            ActionName::HoldRequest => Action::HoldRequest(hold()),
            ActionName::HoldResponse => Action::HoldResponse(hold()),
            ActionName::DropRequest => Action::DropRequest,
            ActionName::DropResponse => Action::DropResponse,
            ActionName::Status => match raw.status.take().unwrap_or(503) {
                status @ 200..=599 => {
                    Action::Status { status, body: raw.body.take().unwrap_or_default() }
                }
                status => return Err(format!("`status` must be from 200 to 599, not {status}")),
            },
        };
        if raw.hold_ms.is_some() {
            return Err("`hold_ms` is only for `hold-request` and `hold-response`".into());
        }
        if raw.status.is_some() || raw.body.is_some() {
            return Err("`status` and `body` are only for the action `status`".into());
        }
        let times = raw.times.map_or(1, NonZeroU32::get);
        Ok(Self { skip: raw.skip, times, ..Self::new(raw.pattern, action) })
    }
}
