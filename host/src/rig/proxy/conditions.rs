//! The faults that apply to bytes, whatever protocol they are in.

use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};

use serde::Deserialize;

/// The state of the whole wire. The default is a healthy one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    pub refuse: bool,
    /// Towards the server.
    pub up: Flow,
    /// Towards the TUI.
    pub down: Flow,
}

/// The state of one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub latency_ms: u32,
    pub jitter_ms: u32,
    pub bytes_per_second: Option<NonZeroU64>,
    pub slice_bytes: Option<NonZeroUsize>,
    pub blackhole: bool,
    pub close_after_bytes: Option<u64>,
    pub close_delay_ms: u32,
}

impl Flow {
    pub(super) fn is_delayed(&self) -> bool {
        self.latency_ms > 0 || self.jitter_ms > 0
    }

    fn describe(&self, direction: &str) -> Option<String> {
        let lasting = |ms: u32, what: &str| (ms > 0).then(|| format!("{what} {ms} ms"));
        let faults = [
            self.blackhole.then(|| "blackhole".to_owned()),
            lasting(self.latency_ms, "latency of"),
            lasting(self.jitter_ms, "jitter of up to"),
            self.bytes_per_second.map(|rate| format!("{rate} bytes a second")),
            self.slice_bytes.map(|size| format!("{size}-byte slices")),
            self.close_after_bytes.map(|count| format!("close after {count} bytes")),
            lasting(self.close_delay_ms, "closes late by"),
        ];
        let faults: Vec<String> = faults.into_iter().flatten().collect();
        (!faults.is_empty()).then(|| format!("{} {direction}", faults.join(", ")))
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut faults = Vec::new();
        faults.extend(self.refuse.then(|| "new connections are refused".to_owned()));
        if self.up == self.down {
            faults.extend(self.up.describe("in both directions"));
        } else {
            faults.extend(self.up.describe("towards the server"));
            faults.extend(self.down.describe("towards the TUI"));
        }
        if faults.is_empty() { f.write_str("none") } else { f.write_str(&faults.join("; ")) }
    }
}
