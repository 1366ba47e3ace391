//! What a failed run says of its finding.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::checks;
use crate::format::findings::{Finding, Proof, Status};
use crate::format::folder::{Failure, RunFolder};
use crate::format::target::Origin;
use crate::format::trace::{GeneralCheck, Link, Severity, Trace};
use crate::report::bug_report::{self, OwnFolders, Source, Story, Wording};
use crate::run::Job;

/// What the run says with its probe's description and its target.
pub fn describe(job: &Job, run: &RunFolder) -> Result<Finding> {
    let (plain, probe, target) = (finding_of(run)?, &job.probe.description, job.stored_target()?);
    let (failure, trace) = (&plain.failure, &effective_trace(run));
    let wording = Wording { program: &target.name, failure, probe, trace };
    Ok(Finding {
        title: wording.title(),
        severity: probe.severity(&failure.check, &failure.signature).unwrap_or(plain.severity),
        program_version: job.program_version(),
        expected: wording.expectation(),
        left_out: target.left_out.files.iter().chain(&target.left_out.variables).cloned().collect(),
        ..plain
    })
}

pub fn write_report(job: &Job, finding: &Finding, run: &RunFolder, to: &Path) -> Result<()> {
    let program = match &job.binary.origin {
        Origin::Bin(path) | Origin::Dev(path) => Some(path),
        Origin::None | Origin::Release(_) => None,
    };
    let named = program.into_iter().chain(&job.settings.expose).chain(&job.names.files).cloned();
    let paths = named.chain(job.names.target.iter().map(Into::into)).collect();
    let source = Source {
        run,
        target: &job.stored_target()?,
        probe: &job.probe.description,
        command: job.saved_as(format!("{}.wasm", finding.name).as_ref()).command(),
        own_folders: OwnFolders { working: env::current_dir().ok(), home: env::home_dir(), paths },
    };
    bug_report::write(finding, &source, to)
}

/// All that needs neither the probe's description nor the target.
pub fn finding_of(run: &RunFolder) -> Result<Finding> {
    let failure = run.result.failure.clone().context("a finding needs a failure")?;
    let general = GeneralCheck::from_str(&failure.check, false).map(GeneralCheck::holds_when);
    Ok(Finding {
        name: Finding::name_for(&run.result.target.name, &failure),
        title: bug_report::harm(&run.result.target.name, &failure),
        status: Status::New,
        note: None,
        known: None,
        below_fail_on: false,
        has_text: false,
        severity: default_severity(&failure),
        probe: run.result.probe.clone(),
        links: links(&effective_trace(run)),
        found_on: run.result.target.clone(),
        program_version: None,
        expected: general.unwrap_or(&run.manifest.summary).to_owned(),
        failure,
        left_out: Vec::new(),
        steps: Story::of(run, None)?.in_words(),
        proof: Proof::default(),
        passes: 0,
        found_after_ms: 0,
        command: run.manifest.again.clone(),
        evidence: None,
    })
}

/// For a check of which its probe says nothing.
pub fn default_severity(failure: &Failure) -> Severity {
    checks::severity(&failure.check, &failure.signature).unwrap_or(Severity::Major)
}

/// A run's trace, without the faults that never fired.
pub fn effective_trace(run: &RunFolder) -> Trace {
    let mut trace = run.trace.clone();
    let mut fired = run.result.faults.iter().map(|fault| fault.fired);
    trace.faults.retain(|_| fired.next() == Some(true));
    trace
}

pub fn links(trace: &Trace) -> Vec<Link> {
    let mut links = Vec::from_iter(trace.faults.iter().map(|fault| fault.link.clone()));
    links.sort();
    links.dedup();
    links
}
