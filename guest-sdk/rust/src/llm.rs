//! A scripted model at `{llm_url}`, so that the target does the same thing on every run. Gates hold
//! a reply at a known point until the probe lets it go.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::bindings::wit::llm;
use crate::encode::{deserialize_millis, millis, parse, to_json};
use crate::error::waited;
pub use crate::script::{Route, Script, Status, Trouble};
use crate::{DEFAULT_TIMEOUT, Result};

const MODEL_IS_ASKED: &str = "model-is-asked";

/// The model. A request that no route matches is refused, and is a warning in the run's result.
#[derive(Clone, Debug)]
pub struct Llm {
    timeout: Duration,
}

impl Llm {
    pub(crate) fn new() -> Self {
        Self { timeout: DEFAULT_TIMEOUT }
    }

    /// The same model, with another limit on its waits and those of its gates.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout }
    }

    /// Adds a route. The newest one that matches a request wins.
    #[track_caller]
    pub fn route(&self, route: Route) -> Result<RouteId> {
        Ok(RouteId(llm::route(&to_json(&route))?))
    }

    /// Removes a route. Replies that are playing go on.
    #[track_caller]
    pub fn unroute(&self, route: RouteId) -> Result<()> {
        Ok(llm::unroute(route.0)?)
    }

    /// The gate of this name. Gates begin closed.
    pub fn gate(&self, name: &str) -> Gate {
        Gate { name: name.to_owned(), timeout: self.timeout }
    }

    /// Takes the oldest request that has reached [`Script::manual`], or fails `model-is-asked`.
    #[track_caller]
    pub fn next_request(&self) -> Result<Request> {
        parse(&waited(MODEL_IS_ASKED, llm::next_request(millis(self.timeout)))?)
    }

    /// The requests with an id above `after`, oldest first. The host remembers the latest 1024.
    #[track_caller]
    pub fn requests(&self, after: u32) -> Result<Vec<Request>> {
        parse(&llm::requests(after))
    }

    /// The same, up to `most` at a time and fewer if they are large. Only the last page is empty.
    #[track_caller]
    pub fn request_page(&self, after: u32, most: u32) -> Result<Vec<Request>> {
        parse(&llm::request_page(after, most))
    }
}

/// Names a route, for [`Llm::unroute`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct RouteId(u32);

/// A named point in a script, at which replies wait while it is closed.
#[derive(Clone, Debug)]
pub struct Gate {
    name: String,
    timeout: Duration,
}

impl Gate {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same gate, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// Lets replies pass, now and later.
    #[track_caller]
    pub fn open(&self) -> Result<()> {
        Ok(llm::open_gate(&self.name)?)
    }

    /// Holds later replies again.
    #[track_caller]
    pub fn close(&self) -> Result<()> {
        Ok(llm::close_gate(&self.name)?)
    }

    /// What has happened at the gate.
    #[track_caller]
    pub fn status(&self) -> Result<GateStatus> {
        parse(&llm::gate_status(&self.name))
    }

    /// Waits until a reply is held here or, if it is open, has come by. Fails `model-is-asked`.
    #[track_caller]
    pub fn wait_until_reached(&self) -> Result<()> {
        waited(MODEL_IS_ASKED, llm::wait_for_gate(&self.name, millis(self.timeout)))
    }

    /// Waits until a held reply has lost its client and no other is held here. Fails
    /// `model-request-ends`.
    #[track_caller]
    pub fn wait_for_hang_up(&self) -> Result<()> {
        waited("model-request-ends", llm::wait_for_hang_up(&self.name, millis(self.timeout)))
    }
}

/// What [`Gate::status`] gives.
#[derive(Clone, Copy, Debug, Deserialize)]
#[non_exhaustive]
pub struct GateStatus {
    /// Whether replies pass.
    pub open: bool,
    /// How many replies ever reached it.
    pub reached: u32,
    /// How many are held now.
    pub waiting: u32,
    /// How many lost their client while held.
    pub hung_up: u32,
}

/// A request that the target made, as it was when the probe read it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Counts from 1.
    pub id: u32,
    /// When it arrived, on the clock of [`Probe::now`](crate::Probe::now).
    #[serde(rename = "at_ms", deserialize_with = "deserialize_millis")]
    pub at: Duration,
    /// Its wire: `chat`, `responses`, `messages` or `gemini`.
    pub dialect: String,
    /// Whether the target file knows it as no part of the conversation.
    pub side_call: bool,
    /// The route that matched, if any.
    pub route: Option<RouteId>,
    /// The model that it asked for.
    pub model: String,
    /// Whether it asked for a stream.
    pub stream: bool,
    /// Its headers.
    pub headers: BTreeMap<String, String>,
    /// The names of the tools that it offered.
    pub tools: Vec<String>,
    /// How many messages the conversation has.
    pub messages: u32,
    /// The role of the last message.
    pub last_role: String,
    /// The text of the last message.
    pub last_message: String,
    /// How far its reply has come.
    pub state: ReplyState,
    /// What a sweep or a trace did to its reply, such as `cut`.
    pub fault: Option<String>,
}

impl Request {
    /// Plays more steps of a manual reply. It stays open until a step such as `finish` ends it.
    #[track_caller]
    pub fn answer(&self, script: Script) -> Result<()> {
        Ok(llm::answer(self.id, &to_json(&script))?)
    }

    /// Its whole body, which the host keeps for the latest 16 requests.
    #[track_caller]
    pub fn body(&self) -> Result<Value> {
        parse(&llm::request_body(self.id)?)
    }
}

/// How far a reply has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReplyState {
    /// Its script is playing or held.
    Playing,
    /// Its script has ended.
    Done,
    /// The client left first.
    HungUp,
}
