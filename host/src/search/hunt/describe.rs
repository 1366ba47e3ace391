//! What a failed run says of its finding.

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::checks;
use crate::format::findings::{Finding, Proof, Status};
use crate::format::folder::{Failure, RunFolder};
use crate::format::timeline::Event;
use crate::format::trace::{GeneralCheck, Link, Severity, Trace};

/// All that needs neither the probe's description nor the target.
pub fn finding_of(run: &RunFolder) -> Result<Finding> {
    let failure = run.result.failure.clone().context("a finding needs a failure")?;
    let general = GeneralCheck::from_str(&failure.check, false).map(GeneralCheck::holds_when);
    Ok(Finding {
        name: Finding::name_for(&run.result.target.name, &failure),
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
        started_as: None,
        files: Vec::new(),
        left_out: Vec::new(),
        steps: steps_in_words(run)?,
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

/// Only what happened: a step that had no effect would mislead.
fn steps_in_words(run: &RunFolder) -> Result<Vec<String>> {
    let mut steps: Vec<String> = Vec::new();
    for entry in run.entries()? {
        match entry?.event {
            Event::Step { number, words, .. } => match run.steps.no_effect.get(&number) {
                Some(instead) => steps.extend(instead.as_ref().map(|(_, words)| words.clone())),
                None => steps.push(words),
            },
            Event::FaultFired { index } if let Some(fault) = run.trace.faults.get(index) => {
                match steps.last_mut() {
                    Some(step) => *step += &format!("; {}", fault.in_plain_words()),
                    None => steps.push(fault.in_plain_words()),
                }
            }
            _ => {}
        }
    }
    Ok(steps)
}
