//! The reproductions in a hunt's folder. People commit them, so one that was there when the hunt
//! began is rewritten only for a real change, and never for the worse.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::describe::{default_severity, links};
use crate::format::findings::{Finding, Proof, Status};
use crate::format::folder::Failure;
use crate::format::probe::{Pair, ProbeFile, Reproduction};
use crate::format::trace::{Step, Trace};
use crate::report::bug_report::Wording;
use crate::run::Job;
use crate::target::Project;

/// The reproductions that were there when the hunt began, by the names of their findings.
#[derive(Default)]
pub(super) struct Saved(BTreeMap<String, Earlier>);

struct Earlier {
    reproduction: Reproduction,
    is_rewritten: bool,
}

/// How a pair's `.wasm` compared with its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wasm {
    Current,
    Missing,
    Outdated,
}

/// Of two reproductions of one bug, the lesser is the better.
#[derive(PartialEq, PartialOrd)]
pub(super) struct Cost {
    never_came_back: bool,
    steps: usize,
}

impl Cost {
    pub fn of(finding: &Finding, trace: &Trace) -> Self {
        Self { never_came_back: finding.proof.reproduced == 0, steps: trace.steps.len() }
    }
}

impl Saved {
    /// Notes the reproduction that `job` runs, and makes the other file of its pair if need be.
    pub fn take_up(&mut self, name: &str, pair: &Pair, job: &Job) -> Result<Wasm> {
        let (probe, limits) = (&job.probe.file, &job.settings.limits);
        let reproduction = reproduction_of(probe, name)?.clone();
        if !pair.text.exists() && probe.is_shipped() {
            probe.save(&reproduction, &pair.text)?;
        }
        self.0.insert(name.to_owned(), Earlier { reproduction, is_rewritten: false });
        let wasm = match pair.wasm.exists() {
            false => Wasm::Missing,
            true if pair.has_drifted(limits) => Wasm::Outdated,
            true => return Ok(Wasm::Current),
        };
        // Loading adapts the steps to today's probe, and the pair must agree as it is stored.
        write_wasm(job, reproduction_of(&ProbeFile::find(&pair.text, limits)?, name)?, pair)?;
        Ok(wasm)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The reproduction as it was, unless this hunt has replaced it.
    pub fn untouched(&self, name: &str) -> Option<&Reproduction> {
        self.0.get(name).filter(|it| !it.is_rewritten).map(|it| &it.reproduction)
    }

    pub fn write(&mut self, name: &str, pair: &Pair, job: &Job, new: &Reproduction) -> Result<()> {
        let chosen = match self.0.get_mut(name) {
            None => new,
            Some(earlier) if has_really_changed(&earlier.reproduction, new) => {
                earlier.is_rewritten = true;
                new
            }
            // Shrinking has led back to the steps that it had.
            Some(earlier) if earlier.is_rewritten => &earlier.reproduction,
            Some(_) => return Ok(()),
        };
        // The text counts, so it comes first.
        if job.probe.file.is_shipped() {
            job.probe.file.save(chosen, &pair.text)?;
        }
        write_wasm(job, chosen, pair)
    }
}

fn reproduction_of<'a>(probe: &'a ProbeFile, name: &str) -> Result<&'a Reproduction> {
    probe.reproduction.as_ref().with_context(|| format!("{name}.wasm holds no finding"))
}

fn write_wasm(job: &Job, reproduction: &Reproduction, pair: &Pair) -> Result<()> {
    let mut reproduction = reproduction.clone();
    reproduction.add_target_file(&job.target)?;
    job.probe.file.save(&reproduction, &pair.wasm)
}

/// The seed, the timing, the build and where in it a crash now is are no change.
fn has_really_changed(earlier: &Reproduction, new: &Reproduction) -> bool {
    let has_another_rate = match (earlier.rate, new.rate) {
        (Some(earlier), Some(new)) => earlier.really_differs_from(new),
        (earlier, new) => earlier != new,
    };
    let files = |it: &Reproduction| {
        it.target_file().and_then(|text| Project::of(text).ok()).map_or(0, |it| it.parts().len())
    };
    let untimed = |it: &Reproduction| {
        Vec::from_iter(it.trace.steps.iter().map(|step| Step { wait_ms: 0, ..step.clone() }))
    };
    has_another_rate
        || untimed(earlier) != untimed(new)
        || earlier.trace.faults != new.trace.faults
        || files(new) < files(earlier)
}

/// What the reproduction that `job` runs says of its finding. A replay that fails tells the rest.
pub(super) fn finding_in_file(name: &str, job: &Job) -> Result<Finding> {
    let Reproduction { check, signature, found_on, trace, rate, may_shrink, .. } =
        reproduction_of(&job.probe.file, name)?.clone();
    let (probe, signature) = (&job.probe.description, signature.unwrap_or_else(|| check.clone()));
    let message = signature.strip_prefix(&format!("{check}: ")).unwrap_or(&signature).to_owned();
    let failure = Failure { check, message, signature, timed_out: false, starved: false };
    let proof = Proof { shrunk: !may_shrink, ..Proof::default() };
    let wording = Wording { program: &found_on.name, failure: &failure, probe, trace: &trace };
    let (title, expected) = (wording.title(), wording.expectation());
    Ok(Finding {
        name: name.to_owned(),
        title,
        // A hunt gives no rate to a failure that it does not count.
        status: if rate.is_some() { Status::Unchecked } else { Status::Unconfirmed },
        note: rate.is_none().then(|| "no replay of its file has been seen to fail".to_owned()),
        known: None,
        below_fail_on: false,
        has_text: true,
        severity: probe
            .severity(&failure.check, &failure.signature)
            .unwrap_or(default_severity(&failure)),
        probe: trace.probe.clone(),
        links: links(&trace),
        found_on,
        program_version: None,
        expected,
        failure,
        left_out: Vec::new(),
        steps: Vec::from_iter(
            probe.gauntlet.iter().flat_map(|it| trace.steps.iter().map(|step| it.words(step))),
        ),
        proof: proof.with_rate(rate.unwrap_or_default()),
        passes: 0,
        found_after_ms: 0,
        command: job.command(),
        evidence: None,
    })
}
