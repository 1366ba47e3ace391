//! What the probe's thread shares with the tasks that serve MCP clients.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use rmcp::model::{CallToolResult, JsonObject};
use rmcp::{Peer, RoleServer};
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::faults::{Fault, FaultState};
use crate::format::timeline::Lane;
use crate::format::trace::{FaultAction, Link, Place};
use crate::rig::{Context, Error, Result};

pub const PATH: &str = "/mcp";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Call {
    pub id: u32,
    pub tool: String,
    pub arguments: JsonObject,
}

pub(super) struct Shared {
    pub context: Context,
    pub stop: CancellationToken,
    pub state: Mutex<State>,
    pub faults: watch::Sender<FaultState>,
}

#[derive(Default)]
pub(super) struct State {
    pub offered: BTreeMap<String, OfferedTool>,
    pub last_call: u32,
    pub planted_faults: u32,
    /// A call that the probe has ended is forgotten.
    pub calls: BTreeMap<u32, CallState>,
    /// The clients that have listed the tools, and so must hear of a new one.
    pub listeners: Vec<Peer<RoleServer>>,
}

pub(super) struct OfferedTool {
    pub listing: rmcp::model::Tool,
    pub pending: VecDeque<Call>,
}

pub(super) enum CallState {
    Open(mpsc::UnboundedSender<Update>),
    Cancelled,
}

/// What the probe tells a caller.
pub(super) enum Update {
    Progress { done: f64, total: Option<f64>, message: String },
    Result(Box<CallToolResult>),
}

impl Shared {
    pub fn apply(&self, fault: Fault) {
        self.context.timeline.note(Lane::Fault, format!("mcp: {fault}"));
        self.faults.send_modify(|faults| faults.apply(fault));
    }

    /// Reports that a call reached a fault point, and returns the fault planted there, if any.
    pub fn pass(&self, place: Place) -> Option<FaultAction> {
        let fault = self.context.fault_points.pass(&Link::Mcp, "POST", PATH, &place.to_string());
        fault.inspect(|_| self.state.lock().planted_faults += 1)
    }

    pub fn note(&self, words: &str, text: &str) {
        let text = self.context.timeline.short_excerpt(text);
        let colon = if text.is_empty() { "" } else { ": " };
        self.context.timeline.note(Lane::Tool, format!("{words}{colon}{text}"));
    }
}

impl State {
    /// Gives `None` for a call that has ended.
    pub fn call(&self, id: u32) -> Result<Option<&CallState>> {
        if !(1..=self.last_call).contains(&id) {
            return Err(Error::Invalid(format!("there is no tool call {id}")));
        }
        Ok(self.calls.get(&id))
    }
}
