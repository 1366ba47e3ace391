//! The messages between probehost and a run's processes: each is one line of JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::format::folder::Manifest;
use crate::format::snapshot::Snapshots;
use crate::format::timeline::Outcome;
use crate::format::trace::{Gauntlet, GeneralCheck};
use crate::target::Binary;

/// The error of a run that was stopped from outside.
pub const INTERRUPTED: &str = "the run was interrupted";

/// All that a run's processes need to know.
#[derive(Serialize, Deserialize)]
pub struct RunSpec {
    /// As it is stored. Its trace has lost any secrets, so the run follows that of `plan`.
    pub manifest: Manifest,
    pub plan: Plan,
    pub gauntlet: Option<Gauntlet>,
    pub snapshots: Snapshots,
    /// No probe runs. The program is asked for its version, which the reply gives.
    pub asks_only_for_version: bool,
    /// The general checks that the probe or the operator asked for.
    pub checks: BTreeSet<GeneralCheck>,
    /// The target file's text.
    pub target: String,
    /// The texts to mask in the evidence.
    pub secrets: Vec<String>,
    pub has_private_files: bool,
    /// What the target lacks because it was not stored, and how to give it.
    pub missing: Option<String>,
    /// The check that the probe failed, if it is a reproduction.
    pub expected_check: Option<String>,
    /// For the run's result.
    pub warnings: Vec<String>,
    pub binary: Binary,
    /// The probe's native code, in the cache.
    pub compiled: PathBuf,
    /// The run folder.
    pub folder: PathBuf,
    pub scratch: PathBuf,
    pub confined: bool,
    /// What a confined target may read, besides the system's folders.
    pub readable: Vec<PathBuf>,
    /// What it may not read, even below a system folder.
    pub hidden: Vec<PathBuf>,
    /// The machine's Unix sockets, which a read-only mount would leave open. The launcher lists them.
    #[serde(skip)]
    pub sockets: Vec<PathBuf>,
}

impl RunSpec {
    pub fn receive() -> Result<Self> {
        let mut line = String::new();
        io::stdin().read_line(&mut line)?;
        serde_json::from_str(&line).context("the launcher was told nothing about its run")
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The steps are over, and the run will mostly sleep until it has finished.
    Watching,
    Finished(Outcome),
    Version(Option<String>),
    /// Namespaces are unavailable, for this reason. Nothing was started or written.
    Unconfinable(String),
}

impl Reply {
    pub fn send(&self) {
        // If probehost has died, nobody is left to tell.
        let _ = writeln!(io::stdout(), "{}", serde_json::json!(self));
    }
}
