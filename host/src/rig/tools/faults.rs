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

/// What the faults so far have made of the server.
#[derive(Clone, Default)]
pub(super) struct Health {
    pub refuses: bool,
    pub stalls: bool,
    /// Breaks the exchanges that are open.
    pub cut: CancellationToken,
    /// A session is known only while this stays the same.
    pub era: u32,
}

impl Health {
    pub fn suffer(&mut self, fault: Fault) {
        if matches!(fault, Fault::Refuse | Fault::Stall | Fault::Heal | Fault::Restart) {
            (self.refuses, self.stalls) = (fault == Fault::Refuse, fault == Fault::Stall);
        }
        if matches!(fault, Fault::Cut | Fault::Restart) {
            std::mem::take(&mut self.cut).cancel();
        }
        self.era += u32::from(matches!(fault, Fault::ForgetSessions | Fault::Restart));
    }
}
