//! What all runs of a command have in common: the probe, the target, its binary and the settings.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::format::folder::Failure;
use crate::format::limits::Limits;
use crate::format::probe::{Description, ProbeFile, Reproduction, TargetSource, shipped};
use crate::format::target::{Binary, Target, TargetInfo};
use crate::format::trace::Trace;
use crate::util::cache::{self, Cache};
use crate::util::digest;
use crate::wasm::{Artifact, Runtime};

pub const DEFAULT_TIMEOUT: &str = "5m";

/// A probe that is compiled, and has described itself.
pub struct LoadedProbe {
    pub file: ProbeFile,
    pub sha256: String,
    pub description: Description,
    /// Only a run's worker needs the machine code, so none of it stays in memory here.
    pub compiled: Artifact,
}

impl LoadedProbe {
    /// Unlike a name on the command line, this is never a file in the working folder.
    pub fn shipped(name: &str, limits: &Limits, cache: &Cache) -> Result<Self> {
        let code = shipped::find(name).with_context(|| format!("{name} is not shipped"))?.to_vec();
        Self::load(ProbeFile { code, reproduction: None }, Path::new(name), limits, cache)
    }

    pub fn accepts(&self, isolation: Isolation) -> Result<()> {
        let Description { name, needs_isolation, .. } = &self.description;
        ensure!(
            !needs_isolation || isolation != Isolation::Off,
            "the keys that {name} presses can run any command, so it does not run with --isolation off"
        );
        Ok(())
    }

    /// `path` names the file in errors.
    pub fn load(file: ProbeFile, path: &Path, limits: &Limits, cache: &Cache) -> Result<Self> {
        let sha256 = digest::sha256(&file.code);
        let named = |problem: anyhow::Error| {
            let sentence = format!("{} {problem:#}", path.display());
            if problem.is::<cache::Unwritable>() {
                problem.context(path.display().to_string())
            } else {
                anyhow::anyhow!(sentence)
            }
        };
        let compiled = Runtime::new()?.compile(&file.code, &sha256, cache).map_err(named)?;
        let description = compiled
            .describe(limits)
            .and_then(|json| Description::parse(&json))
            .context("cannot describe itself")
            .map_err(named)?;
        if let Some(reproduction) = &file.reproduction {
            description
                .check_trace(&reproduction.trace)
                .context("holds a reproduction that it cannot replay")
                .map_err(named)?;
        }
        Ok(Self { file, sha256, description, compiled: compiled.unload() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Isolation {
    /// Use namespaces where they are available, and warn where they are not
    Auto,
    /// Refuse to run without namespaces
    Required,
    /// Run the target as you, with your files and network
    Off,
}

#[derive(Clone)]
pub struct Settings {
    pub isolation: Isolation,
    pub expose: Vec<PathBuf>,
    pub limits: Limits,
    pub timeout: Duration,
    pub label: Option<String>,
    /// The folder in which run folders are made.
    pub out: PathBuf,
}

/// How the operator named the probe and the target.
#[derive(Clone)]
pub struct Names {
    pub probe: String,
    /// The value of `--target`, if the probe's own choice will not do.
    pub target: Option<String>,
    /// Those of `--file`, and what follows `--`.
    pub files: Vec<PathBuf>,
    pub command: Vec<String>,
}

#[derive(Clone)]
pub struct Job<'a> {
    pub probe: &'a LoadedProbe,
    pub target: &'a Target,
    pub binary: Binary,
    pub settings: Settings,
    pub cache: &'a Cache,
    pub names: Names,
    /// Whether namespaces are unavailable. The first run settles it, so that a campaign which
    /// began confined can never go on unconfined.
    pub(super) unconfinable: OnceLock<bool>,
}

impl<'a> Job<'a> {
    pub fn new(
        probe: &'a LoadedProbe,
        target: &'a Target,
        binary: Binary,
        settings: Settings,
        cache: &'a Cache,
        names: Names,
    ) -> Self {
        Self { probe, target, binary, settings, cache, names, unconfinable: OnceLock::new() }
    }

    /// What to pack with the probe, so that it replays this failure.
    pub fn reproduction(&self, failure: &Failure, trace: Trace) -> Reproduction {
        let source = TargetSource::of(self.target.built_in, &self.target.source);
        Reproduction::new(Some(failure), self.target_info(), source, trace)
    }

    pub fn target_info(&self) -> TargetInfo {
        TargetInfo { name: self.target.name.clone(), version: self.binary.version.clone() }
    }
}
