//! Tools served over MCP, so that the probe can hold the application in the middle of a call.
//!
//! `wit/tools.wit` documents the behaviour of each method.

mod faults;
mod serve;
mod state;
mod stdio;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Deserialize;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::faults::Fault;
pub use self::state::Call;
use self::state::{CallState, OfferedTool, Shared, Update};
use super::endpoint::{self, Endpoint};
use super::{Context, Error, Result};
use crate::format::limits::Limit;

/// A tool to offer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    name: String,
    description: Option<String>,
    input_schema: Option<JsonObject>,
}

/// Serves until it is dropped, which ends the calls that are still open.
pub struct Tools {
    shared: Arc<Shared>,
    endpoint: Endpoint,
}

impl Tools {
    pub fn start(context: &Context) -> Result<Self> {
        let shared = Arc::new(Shared {
            context: context.clone(),
            stop: CancellationToken::new(),
            state: Mutex::default(),
            faults: watch::Sender::default(),
        });
        let router = serve::router(shared.clone());
        Ok(Self { endpoint: Endpoint::start(context, router, shared.stop.clone())?, shared })
    }

    pub fn address(&self) -> SocketAddr {
        self.endpoint.address()
    }

    /// Begins to serve over stdio too, and gives the script that a client starts as its server.
    pub fn serve_stdio(&self) -> Result<String> {
        let (address, listener) = endpoint::listen(&self.shared.context)?;
        self.shared.context.runtime.spawn(stdio::accept(listener, Arc::clone(&self.shared)));
        Ok(stdio::script(address))
    }

    pub fn offer(&self, Tool { name, description, input_schema }: Tool) -> Result<()> {
        let invalid = |why: &str| Err(Error::Invalid(format!("cannot offer `{name}`: {why}")));
        let mut state = self.shared.state.lock();
        let mut schema = input_schema.unwrap_or_default();
        if name.is_empty() {
            return invalid("a tool needs a name");
        } else if state.offered.contains_key(&name) {
            return invalid("that name is taken");
        } else if *schema.entry("type").or_insert("object".into()) != "object" {
            // Clients would reject the whole list of tools.
            return invalid("the `type` of `input_schema` must be `object`");
        }
        self.shared.context.within(Limit::Handles, state.offered.len() + 1)?;
        // Some clients refuse a schema for an object that lacks this key.
        schema.entry("properties").or_insert(JsonObject::new().into());
        self.shared.note(&format!("tool `{name}` offered"), "");
        let description = description.map(Into::into);
        let listing = rmcp::model::Tool::new_with_raw(name.clone(), description, schema);
        state.offered.insert(name, OfferedTool { listing, pending: VecDeque::new() });
        for client in state.listeners.clone() {
            let tell = async move { client.notify_tool_list_changed().await.is_ok() };
            self.shared.context.runtime.spawn(tell);
        }
        Ok(())
    }

    pub fn inject(&self, fault: Fault) {
        self.shared.apply(fault);
    }

    pub fn planted_faults(&self) -> u32 {
        self.shared.state.lock().planted_faults
    }

    pub fn offers_any(&self) -> bool {
        !self.shared.state.lock().offered.is_empty()
    }

    pub fn next_call(&self, tool: &str, timeout: Duration) -> Result<Call> {
        let look = || match self.shared.state.lock().offered.get_mut(tool) {
            Some(offered) => offered.pending.pop_front().map(Ok),
            None => Some(Err(Error::Invalid(format!("no tool `{tool}` is offered")))),
        };
        self.shared.context.wait_for(format_args!("a call of the tool `{tool}`"), timeout, look)?
    }

    pub fn progress(&self, call: u32, done: f64, total: Option<f64>, message: &str) -> Result<()> {
        if !done.is_finite() || total.is_some_and(|total| !total.is_finite()) {
            return Err(Error::Invalid("progress must be given in finite numbers".to_owned()));
        }
        let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
        let update = Update::Progress { done, total, message: message.to_owned() };
        self.send(call, update, &format!("has done {done}{of_total}"), message)
    }

    pub fn finish(&self, call: u32, text: &str) -> Result<()> {
        let result = CallToolResult::success(vec![ContentBlock::text(text)]);
        self.send(call, Update::Result(result.into()), "finished", text)
    }

    pub fn fail(&self, call: u32, message: &str) -> Result<()> {
        let result = CallToolResult::error(vec![ContentBlock::text(message)]);
        self.send(call, Update::Result(result.into()), "failed", message)
    }

    pub fn is_cancelled(&self, call: u32) -> Result<bool> {
        Ok(matches!(self.shared.state.lock().call(call)?, Some(CallState::Cancelled)))
    }

    pub fn wait_for_cancel(&self, call: u32, timeout: Duration) -> Result<()> {
        let what = format_args!("tool call {call} to be cancelled");
        self.shared.context.wait_for(what, timeout, || {
            self.is_cancelled(call).map(|cancelled| cancelled.then_some(())).transpose()
        })?
    }

    fn send(&self, call: u32, update: Update, verb: &str, text: &str) -> Result<()> {
        let gone = |how: &str| Error::Gone(format!("tool call {call} {how}"));
        let mut state = self.shared.state.lock();
        let ends = matches!(update, Update::Result(_));
        match state.call(call)? {
            Some(CallState::Open(caller)) => {
                self.shared.note(&format!("call {call} {verb}"), text);
                caller.send(update).map_err(|_| gone("lost its caller"))?;
            }
            Some(CallState::Cancelled) => return Err(gone("was cancelled")),
            None => return Err(gone("has ended")),
        }
        if ends {
            state.calls.remove(&call);
        }
        self.shared.context.activity.bump();
        Ok(())
    }
}
