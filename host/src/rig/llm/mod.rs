//! A scripted model, so that the probe decides what the application is told, and when.
//!
//! It speaks OpenAI's chat completions. `wit/llm.wit` documents the behaviour of each method.

mod chat;
mod encoder;
mod gate;
mod refusals;
mod reply;
mod requests;
mod routes;
mod script;
mod serve;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use gate::Gate;
pub use gate::GateStatus;
use refusals::Refusals;
use requests::Requests;
pub use requests::{Request, RequestState};
use routes::Routes;
pub use routes::Rule;
use script::Position;
pub use script::Script;

use super::endpoint::Endpoint;
use super::{Context, Error, Result};
use crate::limits::Limit;
use crate::timeline::Lane;

/// Serves until it is dropped, which cuts the replies that are still playing.
pub struct Model {
    shared: Arc<Shared>,
    endpoint: Endpoint,
}

struct Shared {
    context: Context,
    stop: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    routes: Routes,
    gates: BTreeMap<String, Gate>,
    requests: Requests,
    refusals: Refusals,
    /// The open replies that have reached a `manual` step, by request.
    manual: BTreeMap<u32, Manual>,
}

struct Manual {
    answers: mpsc::UnboundedSender<Script>,
    /// Where the reply will be once it has played every answer so far.
    position: Position,
}

impl Shared {
    /// Changes the state, then wakes the probe.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.context.activity.bump();
        result
    }

    fn note(&self, text: String) {
        self.context.timeline.note(Lane::Model, text);
    }
}

impl Model {
    pub fn start(context: &Context) -> Result<Self> {
        let shared = Arc::new(Shared {
            context: context.clone(),
            stop: CancellationToken::new(),
            state: Mutex::default(),
        });
        let router = serve::router(shared.clone());
        Ok(Self { endpoint: Endpoint::start(context, router, shared.stop.clone())?, shared })
    }

    pub fn address(&self) -> SocketAddr {
        self.endpoint.address()
    }

    pub fn route(&self, rule: Rule) -> Result<u32> {
        Position::default().after(&rule.script)?;
        self.name_gates(rule.script.gates())?;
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
            self.shared.state.lock().requests.untaken.pop_front()
        })
    }

    pub fn answer(&self, request: u32, script: Script) -> Result<()> {
        self.name_gates(script.gates())?;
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

    pub fn request_body(&self, request: u32) -> Result<Box<RawValue>> {
        self.shared.state.lock().requests.body(request)
    }

    /// Tells of a request that had no route, if it came since `time` or was the last before it.
    pub fn refusal_since(&self, time: Duration) -> Option<String> {
        self.shared.state.lock().refusals.since(time).map(str::to_owned)
    }

    fn name_gates<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let gates = &mut self.shared.state.lock().gates;
        names.into_iter().try_for_each(|name| {
            gates.entry(name.to_owned()).or_default();
            self.shared.context.within(Limit::Handles, gates.len())
        })
    }

    fn set_gate(&self, name: &str, open: bool) -> Result<()> {
        self.name_gates([name])?;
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
