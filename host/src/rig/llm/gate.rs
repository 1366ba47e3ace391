//! A named point at which replies wait for the probe, so that it never has to race them.

use std::collections::BTreeMap;

use serde::Serialize;
use tokio::sync::oneshot;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct GateStatus {
    pub open: bool,
    pub reached: usize,
    pub waiting: usize,
    pub hung_up: usize,
}

#[derive(Default)]
pub(super) struct Gate {
    open: bool,
    reached: usize,
    hung_up: usize,
    /// By request. Dropping a sender lets its reply go on.
    held: BTreeMap<u32, oneshot::Sender<()>>,
}

impl Gate {
    /// Returns a channel that closes when the reply may go on, or `None` if the gate is open.
    pub fn reach(&mut self, request: u32) -> Option<oneshot::Receiver<()>> {
        self.reached += 1;
        (!self.open).then(|| {
            let (sender, released) = oneshot::channel();
            self.held.insert(request, sender);
            released
        })
    }

    /// Opening releases the held replies at once, so closing the gate again cannot hold them.
    pub fn set_open(&mut self, open: bool) {
        self.open = open;
        if open {
            self.held.clear();
        }
    }

    pub fn hang_up(&mut self, request: u32) {
        self.hung_up += usize::from(self.held.remove(&request).is_some());
    }

    pub fn status(&self) -> GateStatus {
        let Self { open, reached, hung_up, .. } = *self;
        GateStatus { open, reached, hung_up, waiting: self.held.len() }
    }
}
