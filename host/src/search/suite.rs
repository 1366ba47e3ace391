//! Runs a project's tests: its reproductions, saved live runs and probes.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::engine::Engine;
use super::replay::decide;
use crate::format::folder::{Failure, RunFolder, Verdict};
use crate::format::snapshot::{SnapshotFolder, Snapshots};
use crate::format::suite::TestResult;
use crate::format::target::Known;
use crate::format::timeline::Outcome;
use crate::format::trace::is_listed_as;
use crate::report;
use crate::run::{Job, Plan};

pub struct Test<'a> {
    pub name: String,
    pub path: &'a Path,
    pub job: &'a Job<'a>,
    pub plan: Plan,
    pub known: &'a [Known],
}

/// What `--update` did for one test.
#[derive(Default)]
pub struct Updated {
    pub written: Vec<PathBuf>,
    pub used: Vec<PathBuf>,
}

impl Test<'_> {
    pub fn run(&self, engine: Engine) -> (TestResult, Updated) {
        let (began, mut runs) = (Instant::now(), 0);
        let ran = self.run_until_decided(engine, &mut runs).and_then(|run| {
            let updated = self.update(&run)?;
            Ok((run.result, updated))
        });
        let (run, updated) = match ran {
            Ok((run, updated)) => (Ok(run), updated),
            Err(error) => (Err(format!("{error:#}")), Updated::default()),
        };
        let made_for =
            self.job.probe.file.reproduction.as_ref().and_then(|it| it.signature.as_deref());
        let signature = run.as_ref().ok().and_then(|run| run.signature()).or(made_for);
        let known = signature
            .and_then(|own| self.known.iter().find(|it| is_listed_as(own, &it.signature)))
            .cloned();
        (
            TestResult { name: self.name.clone(), run, runs, duration: began.elapsed(), known },
            updated,
        )
    }

    /// Only a run that does not pass gets a report.
    fn run_until_decided(&self, engine: Engine, runs: &mut u32) -> Result<RunFolder> {
        let mut run;
        (run, *runs) = decide(engine, self.job, &self.plan, self.job.probe.file.passes_needed())?;
        if let Some(Failure { check, message, .. }) = run.result.failure.take_if(|it| it.starved) {
            let why = "a wait ran out while the target was starved of CPU";
            run.set_outcome(Outcome::error(format_args!("{why}\n{check}: {message}")));
            run.save()?;
        }
        if run.result.verdict != Verdict::Pass {
            report::render(&run)?;
        }
        Ok(run)
    }

    /// A run that did not pass may have shown anything, so its screens are not kept.
    fn update(&self, run: &RunFolder) -> Result<Updated> {
        let (folder, mut updated) = (SnapshotFolder::of(self.path), Updated::default());
        if !self.plan.records_snapshots {
            return Ok(updated);
        }
        let stored: Snapshots = folder.read()?.unwrap_or_default();
        if run.result.verdict != Verdict::Pass {
            updated.used.extend(stored.keys().map(|name| folder.file(name)));
            return Ok(updated);
        }
        for compared in &run.snapshots {
            updated.used.push(folder.file(&compared.name));
            if compared.is_recorded && stored.get(&compared.name) != Some(&compared.actual) {
                folder.write(&compared.name, &compared.actual)?;
                updated.written.push(folder.file(&compared.name));
            }
        }
        Ok(updated)
    }
}
