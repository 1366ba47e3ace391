//! `run.json`, which is written before the run begins.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::format::limits::Limits;
use crate::format::target::{Origin, PROJECT_FILE, Target, TargetInfo};
use crate::format::trace::Trace;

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
    /// Version 1 lacks it; see [`Self::has_built_in_target`].
    #[serde(default)]
    pub built_in_target: Option<bool>,
    /// The values of `--target` and `--file`, where `shrink` finds what the stored target left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_target: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given_files: Vec<PathBuf>,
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
    pub const VERSION: u32 = 3;

    /// Whether its target was the working folder's, which all of a project's tests share.
    pub fn has_shared_target(&self) -> bool {
        self.given_target.as_deref() == Some(PROJECT_FILE)
    }

    /// In version 1, only the command that runs it again tells of a target file.
    pub fn has_built_in_target(&self) -> bool {
        self.built_in_target.unwrap_or_else(|| {
            let words = shlex::split(&self.again).unwrap_or_default();
            let flag = words.iter().skip_while(|word| *word != "--target").nth(1);
            !flag.is_some_and(|name| Target::is_file_name(name))
                && Target::named_by_probe(Some(&self.target.name)).is_ok()
        })
    }
}
