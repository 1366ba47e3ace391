//! The `evidence` limit, in shares, so that a flood of one kind costs the others nothing.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::format::limits::{Limit, Limits};

#[derive(Clone, Copy)]
pub enum Share {
    Recordings,
    /// Requests, responses and notes.
    Traffic,
    Model,
    ServerLog,
    /// The files that the target's `logs` names.
    LogFiles,
}

impl Share {
    pub fn bytes(self, limits: &Limits) -> u64 {
        let sixteenths = match self {
            Self::Recordings => 8,
            Self::Traffic | Self::Model => 3,
            Self::ServerLog | Self::LogFiles => 1,
        };
        limits.get(Limit::Evidence) / 16 * sixteenths
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Recordings => "the recordings",
            Self::Traffic => "the traffic",
            Self::Model => "the model's requests and replies",
            Self::ServerLog => "the server's log",
            Self::LogFiles => "the log files",
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Capacity {
    Enough,
    JustExhausted,
    Exhausted,
}

#[derive(Default)]
pub(super) struct Budget([AtomicU64; 5]);

impl Budget {
    pub fn spend(&self, share: Share, bytes: usize, limits: &Limits) -> Capacity {
        let before = self.0[share as usize].fetch_add(bytes as u64, Ordering::Relaxed);
        match share.bytes(limits) {
            limit if before + bytes as u64 <= limit => Capacity::Enough,
            limit if before <= limit => Capacity::JustExhausted,
            _ => Capacity::Exhausted,
        }
    }
}
