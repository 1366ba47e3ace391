//! Keeps tool calls in the order in which they arrived. rmcp runs its handlers in any order, so the
//! transport reserves a place for each call, and the call's handler fills it.

use std::sync::mpsc::{self, Receiver, Sender};

use rmcp::model::CallToolResult;
use tokio::sync::oneshot;

use super::tools::ToolCall;

pub struct Call {
    pub tool: ToolCall,
    /// The call is cancelled once the other end is dropped.
    pub result: oneshot::Sender<CallToolResult>,
}

pub struct Queue(Sender<Receiver<Call>>);

/// One that is dropped unfilled is skipped.
#[derive(Clone)]
pub struct Place(Sender<Call>);

impl Queue {
    /// The iterator waits for each call in turn, and ends when the queue is dropped.
    pub fn new() -> (Self, impl Iterator<Item = Call>) {
        let (sender, places) = mpsc::channel();
        (Self(sender), places.into_iter().filter_map(|place| place.recv().ok()))
    }

    pub fn reserve(&self) -> Place {
        let (place, reserved) = mpsc::channel();
        let _ = self.0.send(reserved);
        Place(place)
    }
}

impl Place {
    /// If nobody takes calls any more, the call is dropped, and its handler sees that.
    pub fn fill(&self, call: Call) {
        let _ = self.0.send(call);
    }
}
