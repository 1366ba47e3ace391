//! The messages between probehost and a run's processes: each is one line of JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::folder::Manifest;
use crate::format::probe::OriginalRun;
use crate::format::snapshot::Snapshots;
use crate::format::timeline::Outcome;
use crate::format::trace::{Gauntlet, GeneralCheck};
use crate::target::Binary;

/// The error of a run that was stopped from outside.
pub const INTERRUPTED: &str = "the run was interrupted";

/// What a run must have done for its pass to count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PassRequirements {
    /// No step may be skipped.
    pub every_step: bool,
    /// Not all may be.
    pub some_step: bool,
    /// Every planted fault must fire.
    pub every_fault: bool,
    /// The steps must reach the program: each of them with `every_step`, and otherwise some.
    pub effect: bool,
    /// A TUI may end by itself only as it did in the original run, whatever the probe allows.
    pub no_new_exit: bool,
}

impl Default for PassRequirements {
    fn default() -> Self {
        Self {
            every_step: false,
            some_step: true,
            every_fault: true,
            effect: false,
            no_new_exit: false,
        }
    }
}

/// A run that takes commands on a socket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    /// A listening socket, which the run's processes inherit.
    pub listener: RawFd,
    /// It ends after this long with no command.
    pub idle: Duration,
    /// If set, the run's own probe takes none, and this one takes over if that fails.
    pub successor: Option<KeepAliveProbe>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepAliveProbe {
    pub compiled: PathBuf,
    pub gauntlet: Option<Gauntlet>,
    pub parameters: BTreeMap<String, Value>,
}

/// All that a run's processes need to know.
#[derive(Serialize, Deserialize)]
pub struct RunSpec {
    pub manifest: Manifest,
    pub gauntlet: Option<Gauntlet>,
    pub requirements: PassRequirements,
    pub watches_on: bool,
    pub winds_up_after: Option<Duration>,
    pub original: Option<OriginalRun>,
    pub survey: bool,
    pub surveys_disk: bool,
    pub untraced: bool,
    pub snapshots: Snapshots,
    pub records_snapshots: bool,
    /// No probe runs. The program is asked for its version, which the reply gives.
    pub asks_only_for_version: bool,
    pub live: Option<Live>,
    /// The general checks that the probe or the operator asked for.
    pub checks: BTreeSet<GeneralCheck>,
    /// The target file's text.
    pub target: String,
    /// The texts to mask in the evidence.
    pub secrets: Vec<String>,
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
