//! What a series of runs has in common: the probe, the target, its binary and the settings.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{LoadedProbe, Names, Settings};
use crate::format::folder::Failure;
use crate::format::probe::{OriginalRun, Reproduction, TargetSource};
use crate::format::target::{Target, TargetInfo};
use crate::format::trace::Trace;
use crate::target::{Binary, Project, Stored};
use crate::util::cache::Cache;

/// [`super::JobBuilder`] makes one.
#[derive(Clone)]
pub struct Job<'a> {
    pub probe: &'a LoadedProbe,
    /// It may hold secrets. What is written down comes from `stored`.
    pub target: Arc<Target>,
    pub stored: Arc<Stored>,
    pub binary: Binary,
    pub settings: Settings,
    pub cache: &'a Cache,
    pub names: Names,
    /// Every run's result has these.
    pub(super) warnings: Vec<String>,
    /// Why namespaces are unavailable, if they are. A command's first run settles it, so that a
    /// campaign which began confined can never go on unconfined.
    pub(super) unconfined_because: Arc<OnceLock<Option<String>>>,
    pub(super) program_version: Arc<OnceLock<Option<String>>>,
}

impl Job<'_> {
    /// The same job, with these copies in place of its own.
    pub fn with_project(&self, project: Project) -> Result<Self> {
        let target = self.target.with_project(project)?;
        if target.source == self.target.source {
            return Ok(self.clone());
        }
        Ok(Self { stored: target.stored().into(), target: target.into(), ..self.clone() })
    }

    /// The same job, whose commands name a reproduction of it. That file carries the copies, so
    /// they have `--file` only for what is private in them.
    pub fn saved_as(&self, reproduction: &Path) -> Self {
        let mut job = self.clone();
        job.names.probe = reproduction.display().to_string();
        if !job.stored.needs_files {
            job.names.files.clear();
        }
        job
    }

    /// What to pack with the probe, so that it replays this failure.
    pub fn reproduction(
        &self,
        failure: &Failure,
        trace: Trace,
        original: Option<OriginalRun>,
    ) -> Reproduction {
        let source = TargetSource::of(self.target.built_in, &self.stored.text);
        let mut reproduction = Reproduction::new(Some(failure), self.target_info(), source, trace);
        reproduction.original = original;
        reproduction
    }

    /// The target without its private files and secrets.
    pub fn stored_target(&self) -> Result<Target> {
        let mut stored = Target::parse(&self.stored.text)?;
        stored.built_in = self.target.built_in;
        Ok(stored)
    }

    pub fn target_info(&self) -> TargetInfo {
        TargetInfo { name: self.target.name.clone(), version: self.binary.version.clone() }
    }
}
