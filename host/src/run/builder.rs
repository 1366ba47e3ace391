//! The one place where a [`Job`] is made.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::{Job, LoadedProbe, Names, Settings};
use crate::format::probe::Reproduction;
use crate::format::target::Target;
use crate::target::{Binary, Project, Stored};
use crate::util::cache::Cache;
use crate::util::text::shell_line;

/// What all jobs of one command share. They differ in their probe and their binary.
pub struct JobBuilder {
    pub cache: Cache,
    /// The target as the operator gave it, with the copies that `--file` made.
    pub target: Arc<Target>,
    pub stored: Arc<Stored>,
    pub settings: Settings,
    names: Names,
    unconfined_because: Arc<OnceLock<Option<String>>>,
}

impl JobBuilder {
    pub fn new(cache: Cache, target: Target, settings: Settings, mut names: Names) -> Self {
        let (stored, target) = (Arc::new(target.stored()), target.into());
        if !names.command.is_empty() {
            names.command.clone_from(&stored.command_line);
        }
        Self { cache, target, stored, settings, names, unconfined_because: Arc::default() }
    }

    /// Loads a shipped probe. Unlike a name on the command line, this is never a file.
    pub fn shipped(&self, name: &str) -> Result<LoadedProbe> {
        LoadedProbe::shipped(name, &self.settings.limits, &self.cache)
    }

    /// `name` stands for the probe in the commands that repeat a run.
    ///
    /// A reproduction is replayed with the files that it carries, overlaid by those of `--file`.
    pub fn job<'a>(
        &'a self,
        probe: &'a LoadedProbe,
        name: &str,
        binary: &Binary,
    ) -> Result<Job<'a>> {
        probe.accepts(self.settings.isolation)?;
        let mut job = Job {
            probe,
            target: Arc::clone(&self.target),
            stored: Arc::clone(&self.stored),
            binary: binary.clone(),
            settings: self.settings.clone(),
            cache: &self.cache,
            names: Names { probe: name.to_owned(), ..self.names.clone() },
            warnings: Vec::new(),
            unconfined_because: Arc::clone(&self.unconfined_because),
            program_version: Arc::default(),
        };
        if let Some(source) = probe.file.reproduction.as_ref().and_then(Reproduction::target_file) {
            let unusable = || format!("cannot use the files that {name} carries");
            let (carried, given) =
                (Project::of(source).with_context(unusable)?, self.target.project()?);
            job.warnings.extend(carried.outdated(&given).into_iter().map(outdated_warning));
            job = job.with_project(carried.overlaid_by(given)).with_context(unusable)?;
        }
        Ok(job)
    }
}

fn outdated_warning(path: &str) -> String {
    format!(
        "this ran on the reproduction's copy of {path}, which differs from yours; to test yours, add {}",
        shell_line(["--file", path])
    )
}
