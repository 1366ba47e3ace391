//! `run.json`, which is written before the run begins.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::limits::Limits;
use crate::target::{Origin, TargetInfo};
use crate::trace::Trace;

/// What was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The version of probehost that made the run.
    pub probehost: String,
    pub probe_sha256: String,
    /// The probe's own summary.
    pub summary: String,
    /// The coverage points that the probe declares.
    pub coverage: Vec<String>,
    /// The probe's name, the seed, the parameters and any faults. For a replay, the whole trace.
    pub plan: Trace,
    pub replay: bool,
    /// How many steps were planned, for a gauntlet.
    pub steps: Option<u32>,
    pub target: TargetInfo,
    pub origin: Origin,
    pub isolation: String,
    pub expose: Vec<PathBuf>,
    pub limits: Limits,
    pub timeout_ms: u64,
    pub label: Option<String>,
    /// A shell command that runs this again.
    pub again: String,
}

impl Manifest {
    pub const FILE: &str = "run.json";
    pub const VERSION: u32 = 2;
}
