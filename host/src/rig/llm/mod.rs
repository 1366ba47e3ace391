//! A scripted model, so that the probe decides what the application is told, and when.
//!
//! One script serves every wire in `format::dialect`. `wit/llm.wit` documents each method.

mod encoder;
mod fault_injector;
mod gate;
mod incoming;
mod log;
mod refusals;
mod reply;
mod requests;
mod respond;
mod routes;
mod script;
mod serve;
mod state;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use gate::Gate;
pub use gate::GateStatus;
use log::Log;
pub use requests::{FirstRequest, Request, RequestState};
pub use routes::Rule;
use script::Position;
pub use script::Script;
pub use state::InvalidRequest;
use state::Shared;

use super::endpoint::Endpoint;
use super::{Context, Error, Result};
use crate::format::conversation::Message;
use crate::format::limits::Limit;
use crate::format::target::Target;
use crate::format::target::agent::AgentSection;

/// Serves until it is dropped, which cuts the replies that are still playing.
pub struct Model {
    shared: Arc<Shared>,
    endpoint: Endpoint,
    agent: Option<AgentSection>,
}

impl Model {
    pub fn start(context: &Context, target: &Target) -> Result<Self> {
        let shared = Arc::new(Shared {
            context: context.clone(),
            stop: CancellationToken::new(),
            section: target.model.clone(),
            state: Mutex::default(),
            log: Mutex::new(Log::new(&context.timeline)),
            on_invalid_request: OnceLock::new(),
        });
        let router = serve::router(shared.clone());
        Ok(Self {
            endpoint: Endpoint::start(context, router, shared.stop.clone())?,
            shared,
            agent: target.agent.clone(),
        })
    }

    /// Only the first listener is kept.
    pub fn on_invalid_request(&self, listener: impl Fn(&InvalidRequest) + Send + Sync + 'static) {
        self.shared.on_invalid_request.get_or_init(|| Box::new(listener));
    }

    pub fn address(&self) -> SocketAddr {
        self.endpoint.address()
    }

    pub fn route(&self, mut rule: Rule) -> Result<u32> {
        rule.script.resolve(self.agent.as_ref())?;
        Position::default().after(&rule.script)?;
        self.register_gates(rule.script.gates())?;
        let routes = &mut self.shared.state.lock().routes;
        self.shared.context.within(Limit::Handles, routes.count() + 1)?;
        Ok(routes.add(rule))
    }

    pub fn unroute(&self, route: u32) -> Result<()> {
        self.shared.state.lock().routes.remove(route)
    }

    pub fn open_gate(&self, gate: &str) -> Result<()> {
        self.set_gate(gate, true)
    }

    pub fn close_gate(&self, gate: &str) -> Result<()> {
        self.set_gate(gate, false)
    }

    pub fn gate_status(&self, gate: &str) -> GateStatus {
        self.shared.state.lock().gates.get(gate).map(Gate::status).unwrap_or_default()
    }

    pub fn wait_for_gate(&self, gate: &str, timeout: Duration) -> Result<()> {
        let what = format_args!("a reply of the model to reach gate `{gate}`");
        self.shared.context.wait_for(what, timeout, || {
            let GateStatus { open, reached, waiting, .. } = self.gate_status(gate);
            (waiting > 0 || (open && reached > 0)).then_some(())
        })
    }

    pub fn wait_for_hang_up(&self, gate: &str, timeout: Duration) -> Result<()> {
        let what = format_args!("the model's client to hang up at gate `{gate}`");
        self.shared.context.wait_for(what, timeout, || {
            let GateStatus { waiting, hung_up, .. } = self.gate_status(gate);
            (hung_up > 0 && waiting == 0).then_some(())
        })
    }

    pub fn next_request(&self, timeout: Duration) -> Result<Request> {
        self.shared.context.wait_for("a model request to reach a `manual` step", timeout, || {
            self.shared.state.lock().requests.pending_manual.pop_front()
        })
    }

    pub fn answer(&self, request: u32, mut script: Script) -> Result<()> {
        script.resolve(self.agent.as_ref())?;
        self.register_gates(script.gates())?;
        let state = &mut *self.shared.state.lock();
        let manual = state.manual.get_mut(&request);
        let manual = manual.ok_or_else(|| state.requests.why_unanswerable(request))?;
        let ended = || Error::Gone(format!("an earlier answer ended model request {request}"));
        if manual.position.ended {
            return Err(ended());
        }
        manual.position = manual.position.after(&script)?;
        manual.answers.send(script).map_err(|_| ended())
    }

    pub fn requests(&self, after: u32) -> Vec<Request> {
        self.shared.state.lock().requests.after(after)
    }

    pub fn request_page(&self, after: u32, most: u32) -> Vec<Request> {
        self.shared.state.lock().requests.page(after, most as usize)
    }

    pub fn conversation(&self) -> Vec<Message> {
        self.shared.state.lock().conversation.clone()
    }

    /// Whether a reply is in progress. Side calls do not count.
    pub fn is_replying(&self) -> bool {
        self.shared.state.lock().requests.is_replying()
    }

    /// The id of the latest request, or 0.
    pub fn last_request(&self) -> u32 {
        self.shared.state.lock().requests.last_id()
    }

    pub fn has_come(&self, first: &FirstRequest) -> bool {
        self.shared.state.lock().requests.has_come(first)
    }

    pub fn request_body(&self, request: u32) -> Result<Box<RawValue>> {
        self.shared.state.lock().requests.body(request)
    }

    /// Describes a request that had no route, if it came after `time` or was the last before it.
    pub fn refusal_since(&self, time: Duration) -> Option<String> {
        self.shared.state.lock().refusals.since(time).map(str::to_owned)
    }

    fn register_gates<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let gates = &mut self.shared.state.lock().gates;
        names.into_iter().try_for_each(|name| {
            gates.entry(name.to_owned()).or_default();
            self.shared.context.within(Limit::Handles, gates.len())
        })
    }

    fn set_gate(&self, name: &str, open: bool) -> Result<()> {
        self.register_gates([name])?;
        self.shared.change(|state| {
            if let Some(gate) = state.gates.get_mut(name).filter(|it| it.status().open != open) {
                let verb = if open { "opened" } else { "closed" };
                self.shared.note(format!("gate `{name}` {verb}"));
                gate.set_open(open);
            }
        });
        Ok(())
    }
}
