//! Reads a findings folder of an earlier version.
//!
//! In version 1, findings have no severity, probe or links, and the failures that did not come back
//! steadily are run folders in `set-aside/`. Version 2 has `tried` in place of the ledgers.
//! Neither has titles.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::describe::{default_severity, effective_trace, finding_of, links};
use crate::format::document;
use crate::format::findings::{CaseOutcome, Finding, Findings, Ledger, Status};
use crate::format::folder::{Manifest, RunFolder};
use crate::format::probe::{ProbeFile, Reproduction, TargetSource};
use crate::format::target::Target;
use crate::report::bug_report;
use crate::search::shrink::MEASURE_RUNS;
use crate::util::text::shell_line;

const SET_ASIDE: &str = "set-aside";

/// Opens a folder of any version, and writes nothing.
pub fn open(dir: &Path) -> Result<Findings> {
    let mut findings = Findings::open(dir)?;
    match findings.record.version {
        1 => from_version_1(&mut findings),
        2 => from_version_2(&mut findings),
        _ => Ok(()),
    }
    .with_context(|| format!("cannot use {}", dir.display()))?;
    for finding in findings.record.findings.iter_mut().filter(|it| it.title.is_empty()) {
        finding.title = bug_report::harm(&finding.found_on.name, &finding.failure);
    }
    Ok(findings)
}

/// It does not say what became of a fault or a case, so only their order is taken over.
fn from_version_2(Findings { dir, record }: &mut Findings) -> Result<()> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(default)]
        tried: BTreeMap<String, Tried>,
    }
    #[derive(Deserialize)]
    struct Tried {
        build: String,
        cases: BTreeMap<String, BTreeMap<String, u64>>,
        /// Those that passed.
        seeds: BTreeMap<String, Vec<u64>>,
    }
    let stored: Stored = serde_json::from_str(&document::read_text(&dir.join(Findings::RECORD))?)?;
    for (target, Tried { build, cases, seeds }) in stored.tried {
        let mut ledger = Ledger { build, ..Ledger::default() };
        cases.into_iter().for_each(|(probe, order)| ledger.of(&probe).order = order);
        for (probe, seeds) in seeds {
            let held = CaseOutcome::Held { checks: Default::default() };
            ledger
                .of(&probe)
                .cases
                .extend(seeds.iter().map(|it| (format!("seed {it}"), held.clone())));
        }
        record.ledgers.insert(target, ledger);
    }
    Ok(())
}

fn from_version_1(Findings { dir, record }: &mut Findings) -> Result<()> {
    for finding in &mut record.findings {
        finding.severity = default_severity(&finding.failure);
        finding.proof.shrunk = finding.proof.runs >= MEASURE_RUNS;
        // Its owner may have deleted the evidence and kept the reproduction.
        if let Ok(run) = RunFolder::open(&dir.join(&finding.name)) {
            (finding.probe, finding.links) = (run.result.probe, links(&run.trace));
        }
    }
    let set_aside = dir.join(SET_ASIDE);
    let entries = set_aside.exists().then(|| fs::read_dir(&set_aside)).transpose()?;
    let mut names = Vec::new();
    for entry in entries.into_iter().flatten() {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| set_aside.join(name).join(Manifest::FILE).exists());
    names.sort();
    for name in names {
        let finding = unconfirmed(dir, format!("{SET_ASIDE}/{name}"))?;
        if record.findings.iter().all(|other| other.name != finding.name) {
            record.findings.push(finding);
        }
    }
    Ok(())
}

fn unconfirmed(dir: &Path, evidence: String) -> Result<Finding> {
    let run = RunFolder::open(&dir.join(&evidence))?;
    let [probe, trace, target] = [RunFolder::PROBE, RunFolder::TRACE, RunFolder::TARGET]
        .map(|file| run.dir.join(file).display().to_string());
    Ok(Finding {
        status: Status::Unconfirmed,
        note: Some("an earlier release set it aside; a hunt into this folder replays it".into()),
        command: shell_line(["probehost", "run", &probe, "--trace", &trace, "--target", &target]),
        evidence: Some(evidence),
        ..finding_of(&run)?
    })
}

/// Gives each failure that was set aside a reproduction, so that a hunt replays it like any other.
pub(super) fn pack_set_aside(findings: &Findings) -> Result<()> {
    for finding in findings.record.findings.iter().filter(|it| it.evidence.is_some()) {
        let run = RunFolder::open(&findings.evidence(finding))?;
        let target = Target::load(&run.dir.join(RunFolder::TARGET))?;
        let source = TargetSource::of(run.manifest.has_built_in_target(), &target.stored().text);
        let (found_on, trace) = (finding.found_on.clone(), effective_trace(&run));
        let reproduction = Reproduction::new(Some(&finding.failure), found_on, source, trace);
        let probe = ProbeFile::find(&run.dir.join(RunFolder::PROBE), &run.manifest.limits)?;
        document::write_whole(&findings.file(finding, "wasm"), &probe.packed_with(&reproduction))?;
    }
    Ok(())
}
