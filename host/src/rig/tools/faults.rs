//! The ways in which the tool server can be made to fail.

use std::fmt;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Refuse,
    Stall,
    Heal,
    Cut,
    ForgetSessions,
    Restart,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// The effect of all faults so far.
#[derive(Clone, Default)]
pub(super) struct FaultState {
    pub refuses: bool,
    pub stalls: bool,
    /// Breaks the exchanges that are open.
    pub cut: CancellationToken,
    /// Ends the calls that are open.
    pub restarted: CancellationToken,
    /// The server forgets its sessions whenever this changes.
    pub session_epoch: u32,
}

impl FaultState {
    pub fn apply(&mut self, fault: Fault) {
        if matches!(fault, Fault::Refuse | Fault::Stall | Fault::Heal | Fault::Restart) {
            (self.refuses, self.stalls) = (fault == Fault::Refuse, fault == Fault::Stall);
        }
        if matches!(fault, Fault::Cut | Fault::Restart) {
            std::mem::take(&mut self.cut).cancel();
        }
        if fault == Fault::Restart {
            std::mem::take(&mut self.restarted).cancel();
        }
        self.session_epoch += u32::from(matches!(fault, Fault::ForgetSessions | Fault::Restart));
    }
}
