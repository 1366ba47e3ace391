//! Tools that the host serves over MCP at `{mcp_url}`. A call stays open until the probe ends it,
//! which holds the target at a known point for as long as a story needs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bindings::wit::tools;
use crate::encode::{millis, parse};
use crate::error::waited;
use crate::{DEFAULT_TIMEOUT, Result};

/// The host's tool server. Offer tools before the target connects.
#[derive(Clone, Debug)]
pub struct Tools(());

impl Tools {
    pub(crate) fn new() -> Self {
        Self(())
    }

    /// Makes the server fail, or stop failing.
    #[track_caller]
    pub fn inject(&self, fault: Fault) -> Result<()> {
        Ok(tools::inject(json!(fault).as_str().unwrap_or_default())?)
    }

    /// How many faults a sweep or a trace has planted in calls so far.
    pub fn planted_faults(&self) -> u32 {
        tools::planted_faults()
    }

    /// Offers a tool that takes any object.
    #[track_caller]
    pub fn offer(&self, name: &str, description: &str) -> Result<Tool> {
        self.offer_with_schema(name, description, json!({"type": "object"}))
    }

    /// Offers a tool whose arguments a JSON Schema describes.
    #[track_caller]
    pub fn offer_with_schema(&self, name: &str, description: &str, schema: Value) -> Result<Tool> {
        let tool = json!({"name": name, "description": description, "input_schema": schema});
        tools::offer(&tool.to_string())?;
        Ok(Tool { name: name.to_owned(), timeout: DEFAULT_TIMEOUT })
    }
}

/// What [`Tools::inject`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// New requests have their connection closed.
    Refuse,
    /// New requests wait.
    Stall,
    /// Ends a refusal or a stall.
    Heal,
    /// The open streams break. The calls on them go on, but their results are lost.
    Cut,
    /// A request in an earlier session gets a 404.
    ForgetSessions,
    /// `Cut`, `ForgetSessions` and `Heal` at once. It cancels every call.
    Restart,
}

/// A tool on offer.
#[derive(Clone, Debug)]
pub struct Tool {
    name: String,
    timeout: Duration,
}

impl Tool {
    /// The same tool, with another limit on its waits and those of its calls.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// Takes the oldest call that was not taken yet, or fails `tool-is-called`.
    #[track_caller]
    pub fn next_call(&self) -> Result<Call> {
        let call = waited("tool-is-called", tools::next_call(&self.name, millis(self.timeout)))?;
        Ok(Call { timeout: self.timeout, ..parse(&call)? })
    }
}

/// An open call. Acting on one that has ended or was cancelled gives an error of kind `Gone`.
#[derive(Clone, Debug, Deserialize)]
pub struct Call {
    id: u32,
    /// What the caller passed.
    pub arguments: Value,
    #[serde(skip)]
    timeout: Duration,
}

impl Call {
    /// Reports progress. The caller hears of it only if it asked to.
    #[track_caller]
    pub fn progress(&self, done: f64, total: Option<f64>, message: &str) -> Result<()> {
        Ok(tools::progress(self.id, done, total, message)?)
    }

    /// Ends the call with a result.
    #[track_caller]
    pub fn finish(&self, text: &str) -> Result<()> {
        Ok(tools::finish(self.id, text)?)
    }

    /// Ends the call with a tool error.
    #[track_caller]
    pub fn fail(&self, message: &str) -> Result<()> {
        Ok(tools::fail(self.id, message)?)
    }

    /// Whether the caller has given up on it.
    #[track_caller]
    pub fn is_cancelled(&self) -> Result<bool> {
        Ok(tools::is_cancelled(self.id)?)
    }

    /// Waits until the caller gives up on it, or fails `tool-is-cancelled`.
    #[track_caller]
    pub fn wait_for_cancel(&self) -> Result<()> {
        waited("tool-is-cancelled", tools::wait_for_cancel(self.id, millis(self.timeout)))
    }
}
