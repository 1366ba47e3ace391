//! The wire between one TUI and the server, where most of their bugs come from. Faults apply to the
//! whole wire, to some connections, or to a single request.

mod faults;

use std::time::Duration;

pub use faults::{Conditions, Flow, Pattern, Trigger};
use serde::Deserialize;

use crate::Result;
use crate::bindings::wit::network;
use crate::encode::{deserialize_millis, millis, parse, to_json};
use crate::error::waited;

/// One TUI's wire, from [`Tui::wire`](crate::Tui::wire).
#[derive(Clone, Debug)]
pub struct Wire {
    tui: u32,
    timeout: Duration,
}

impl Wire {
    pub(crate) fn new(tui: u32, timeout: Duration) -> Self {
        Self { tui, timeout }
    }

    /// Replaces the conditions, for open connections and new ones.
    #[track_caller]
    pub fn set_conditions(&self, conditions: &Conditions) -> Result<()> {
        Ok(network::set_conditions(self.tui, &to_json(conditions))?)
    }

    /// Cuts every connection and refuses new ones until [`heal`](Self::heal).
    #[track_caller]
    pub fn partition(&self) -> Result<()> {
        self.set_conditions(&Conditions::new().refuse())?;
        self.reset(&Pattern::any()).map(drop)
    }

    /// Clears the conditions and unmutes every connection. Triggers stay armed.
    #[track_caller]
    pub fn heal(&self) -> Result<()> {
        Ok(network::heal(self.tui)?)
    }

    /// Closes the connections whose request in progress matches, losing the bytes that they hold.
    /// Returns how many.
    #[track_caller]
    pub fn cut(&self, pattern: &Pattern) -> Result<u32> {
        Ok(network::cut(self.tui, &to_json(pattern), false)?)
    }

    /// As [`cut`](Self::cut), but with RST instead of FIN.
    #[track_caller]
    pub fn reset(&self, pattern: &Pattern) -> Result<u32> {
        Ok(network::cut(self.tui, &to_json(pattern), true)?)
    }

    /// Holds all bytes of the matching connections until [`heal`](Self::heal). Returns how many.
    #[track_caller]
    pub fn mute(&self, pattern: &Pattern) -> Result<u32> {
        Ok(network::mute(self.tui, &to_json(pattern))?)
    }

    /// Closes the keep-alive connections that have rested between two requests for at least `idle`.
    /// No request is lost. Returns how many.
    #[track_caller]
    pub fn close_idle(&self, idle: Duration) -> Result<u32> {
        Ok(network::close_idle(self.tui, millis(idle))?)
    }

    /// Arms a fault for requests that have not begun yet. The oldest armed trigger wins.
    #[track_caller]
    pub fn arm(&self, trigger: Trigger) -> Result<Armed> {
        Ok(Armed { id: network::arm(self.tui, &to_json(&trigger))?, timeout: self.timeout })
    }

    /// The requests with an id above `after`, oldest first. The host remembers the latest 4096.
    #[track_caller]
    pub fn requests(&self, after: u32) -> Result<Vec<Request>> {
        parse(&network::requests(self.tui, after)?)
    }

    /// The open connections.
    #[track_caller]
    pub fn connections(&self) -> Result<Vec<Connection>> {
        parse(&network::connections(self.tui)?)
    }
}

/// An armed trigger. One that never fires is a warning in the run's result.
#[derive(Clone, Debug)]
pub struct Armed {
    id: u32,
    timeout: Duration,
}

impl Armed {
    /// The same trigger, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..*self }
    }

    /// Waits until it has taken effect, and returns the first request that it hit. For a fault on
    /// the response, that is once the server has answered. Fails `request-is-sent`.
    #[track_caller]
    pub fn wait_for_hit(&self) -> Result<Request> {
        parse(&waited("request-is-sent", network::wait_for_hit(self.id, millis(self.timeout)))?)
    }

    /// Lets what it holds go on, and disarms it.
    #[track_caller]
    pub fn release(&self) -> Result<()> {
        Ok(network::release(self.id)?)
    }

    /// Closes the connections that it holds, losing what they held, and disarms it.
    #[track_caller]
    pub fn abort(&self) -> Result<()> {
        Ok(network::abort(self.id)?)
    }
}

/// A request that the TUI made, as it was when the probe read it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Counts from 1 for each TUI.
    pub id: u32,
    /// The id of the connection that carried it.
    pub connection: u32,
    /// Such as `GET`.
    pub method: String,
    /// The path, without its query.
    pub path: String,
    /// The query, without its `?`.
    pub query: Option<String>,
    /// When it began, on the clock of [`Probe::now`](crate::Probe::now).
    #[serde(rename = "at_ms", deserialize_with = "deserialize_millis")]
    pub at: Duration,
    /// The status, once the head of a response has been passed on to the TUI.
    pub status: Option<u16>,
    /// How far it has come.
    pub state: RequestState,
}

/// How far a request has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RequestState {
    /// No response has begun.
    Pending,
    /// The response is on its way, as a stream's always is.
    Responding,
    /// The whole response was passed on.
    Done,
    /// Its connection ended first.
    Failed,
}

/// An open connection.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Connection {
    /// Its id.
    pub id: u32,
    /// Whether [`Wire::mute`] has silenced it.
    pub muted: bool,
    /// How many bytes wait in the proxy.
    pub held_bytes: u64,
    /// The request in progress.
    pub request: Option<Request>,
}
