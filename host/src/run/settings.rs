//! What the operator chose for a command's runs, besides the probe and the target.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::format::folder::{Manifest, RunFolder};
use crate::format::limits::Limits;
use crate::format::target::Target;
use crate::target::Stored;

pub const DEFAULT_TIMEOUT: &str = "5m";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Isolation {
    /// Use namespaces. Where there are none, run only shipped probes and your own sources
    Auto,
    /// Refuse to run without namespaces
    Required,
    /// Run the target as you, with your files and network
    Off,
}

/// Writes a finished run's pictures and pages.
pub type Render = fn(&RunFolder) -> Result<()>;

#[derive(Clone)]
pub struct Settings {
    pub isolation: Isolation,
    pub expose: Vec<PathBuf>,
    pub limits: Limits,
    pub timeout: Duration,
    pub label: Option<String>,
    /// The folder in which run folders are made.
    pub out: PathBuf,
    pub render: Render,
}

impl Settings {
    /// Those with which a stored run was made.
    pub fn of_run(run: &Manifest, render: Render, out: PathBuf) -> Self {
        Self {
            isolation: if run.isolation == "none" { Isolation::Off } else { Isolation::Auto },
            expose: run.expose.clone(),
            limits: run.limits.clone(),
            timeout: Duration::from_millis(run.timeout_ms),
            label: None,
            out,
            render,
        }
    }
}

/// How the operator named the probe and the target.
#[derive(Clone, Default)]
pub struct Names {
    pub probe: String,
    /// The value of `--target`, if the probe's own choice will not do.
    pub target: Option<String>,
    /// The values of `--file`.
    pub files: Vec<PathBuf>,
    /// What follows `--`, without its secrets.
    pub command: Vec<String>,
}

impl Names {
    /// For a reproduction of `run`, whose stored target is `stored`. The operator's own files are
    /// named only where they hold something that the stored target lacks.
    pub fn for_replay(run: &RunFolder, stored: &Target) -> Self {
        let (manifest, left_out) = (&run.manifest, &stored.left_out);
        let needs_target = !manifest.has_built_in_target() && stored.command_line.is_empty();
        let original = manifest.given_target.clone().filter(|_| !left_out.variables.is_empty());
        let Stored { needs_files, command_line: command, .. } = stored.stored();
        let copy = || run.dir.join(RunFolder::TARGET).display().to_string();
        Self {
            probe: String::new(),
            target: needs_target.then(|| original.unwrap_or_else(copy)),
            files: if needs_files { manifest.given_files.clone() } else { Vec::new() },
            command,
        }
    }
}
