//! `probehost report`, and the summary that ends every campaign.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::output::{plain, print, say};
use super::{Result, usage};
use crate::evidence::findings::{Finding, Findings, Record, Remark, distinct};
use crate::evidence::{self, Group, Summary, SweepTable, write_hunt_junit, write_junit};
use crate::format::folder::{Manifest, RunFolder, RunResult};
use crate::run::is_in_progress;
use crate::util::text::{count, shell_line};

/// How far below a given folder runs are looked for. CI artefacts add a level or two.
const DEPTH: usize = 4;
const SEEDS_SHOWN: usize = 20;

pub fn report(dirs: &[PathBuf], page: Option<PathBuf>, junit: Option<PathBuf>) -> Result<()> {
    let (mut results, mut seen) = (Vec::new(), BTreeSet::new());
    let page = page.unwrap_or_else(|| dirs[0].join("summary.html"));
    // A folder that cannot be read is told of below.
    let hunts =
        dirs.iter().flat_map(|dir| folders_with(Findings::RECORD, dir, DEPTH).unwrap_or_default());
    let hunts =
        hunts.map(|dir| Findings::open(&dir)).collect::<anyhow::Result<Vec<_>>>().map_err(usage)?;
    if !hunts.is_empty() {
        let hunts = Vec::from_iter(&hunts);
        evidence::write_hunt_page(&hunts, &page)?;
        junit.iter().try_for_each(|file| write_hunt_junit(&hunts, file))?;
        return Ok(print(hunt_summary(&hunts, &page))?);
    }
    for dir in dirs {
        let folders = folders_with(Manifest::FILE, dir, DEPTH)
            .with_context(|| format!("cannot read {}", dir.display()))
            .map_err(usage)?;
        if folders.is_empty() {
            return Err(usage(anyhow!("{} holds no run folder", dir.display())));
        }
        for folder in folders {
            if is_in_progress(&folder) {
                say(format_args!("note: left out {}, which is still running", folder.display()));
            } else if seen.insert(fs::canonicalize(&folder)?) {
                results.push(complete(&folder)?);
            }
        }
    }
    results.sort_by(|a, b| (&a.probe, a.seed, &a.dir).cmp(&(&b.probe, b.seed, &b.dir)));
    evidence::write_summary_page(&results, &page)?;
    junit.iter().try_for_each(|file| write_junit(&results, file))?;
    if results.iter().any(|result| !result.faults.is_empty()) {
        print(plain(&SweepTable::of(&results).to_string()))?;
    }
    Ok(print(summary(&results, &page))?)
}

/// Opens a run folder, and renders what is missing because the run was killed.
fn complete(folder: &Path) -> Result<RunResult> {
    let run = RunFolder::open(folder).map_err(usage)?;
    if !folder.join(RunFolder::REPORT).exists() {
        evidence::render(&run)?;
    }
    if !folder.join(RunFolder::RESULT).exists() {
        run.save()?;
    }
    Ok(run.result)
}

fn folders_with(file: &str, dir: &Path, depth: usize) -> std::io::Result<Vec<PathBuf>> {
    if dir.join(file).exists() {
        return Ok(vec![dir.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if depth > 0 && entry.file_type()?.is_dir() {
            found.extend(folders_with(file, &entry.path(), depth - 1)?);
        }
    }
    Ok(found)
}

pub fn hunt_summary(hunts: &[&Findings], page: &Path) -> String {
    let found = distinct(hunts);
    let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
    let runs = efforts().flat_map(|effort| effort.runs.values()).sum();
    let there = found.iter().filter(|(_, finding)| finding.is_there()).count();
    let mut lines = vec![format!("{} in {}", count(there, "finding"), count(runs, "run"))];
    for (hunt, finding) in found {
        let Finding { status, failure, steps, proof, .. } = finding;
        lines.push(format!("  {:12}{}", status.to_string(), failure.signature));
        let (file, steps) = (hunt.path(finding, "md"), count(steps.len(), "step"));
        lines.push(format!(
            "{:14}{steps}, failed {} of {}: {}",
            "",
            proof.reproduced,
            proof.runs,
            file.display()
        ));
    }
    for Findings { dir, record: Record { effort, .. }, .. } in hunts {
        for (kind, remarks) in [("set aside", &effort.doubts), ("error", &effort.errors)] {
            for Remark { text, times, evidence } in remarks {
                lines.push(format!("  {kind:12}{text}"));
                lines.push(format!(
                    "{:14}{}: {}",
                    "",
                    count(*times, "run"),
                    dir.join(evidence).display()
                ));
            }
        }
        lines.extend(
            effort
                .unusable
                .iter()
                .map(|probe| format!("  left out    {probe}, which could not be run")),
        );
    }
    let untried: usize = efforts().map(|effort| effort.untried).sum();
    lines.extend((untried > 0).then(|| {
        format!("  untried     {untried} of the faults and acts; a longer --for gets further")
    }));
    lines.push(format!("  page        {}", page.display()));
    plain(&lines.join("\n"))
}

pub fn summary(results: &[RunResult], page: &Path) -> String {
    let summary = Summary::of(results);
    let Summary { runs, passed, failed, errored, unfired, .. } = summary;
    let unfired = if unfired > 0 {
        format!(", {unfired} with a fault that never fired")
    } else {
        String::new()
    };
    let mut lines = vec![format!(
        "{}: {passed} passed, {failed} failed, {errored} in error{unfired}",
        count(runs, "run")
    )];
    let group = |kind: &str, group: &Group| {
        let seeds: Vec<_> = group.seeds.iter().take(SEEDS_SHOWN).map(u64::to_string).collect();
        let more = if group.seeds.len() > SEEDS_SHOWN { ", …" } else { "" };
        format!(
            "  {kind:8}{}: {}, seeds {}{more}",
            group.name,
            count(group.runs.len(), "run"),
            seeds.join(", ")
        )
    };
    for failure in &summary.failures {
        lines.push(group("failed", failure));
        let cause = failure.signature.strip_prefix(&format!("{}: ", failure.name));
        lines.extend(cause.map(|cause| format!("          {cause}")));
    }
    lines.extend(summary.errors.iter().map(|error| group("error", error)));
    lines.extend(summary.warnings.iter().map(|warning| group("warning", warning)));
    lines.extend(
        summary
            .repeats
            .iter()
            .filter(|repeat| repeat.faults.is_none())
            .map(|repeat| format!("  repeat  {repeat}")),
    );
    let reached = summary.coverage.iter().filter(|(_, count)| **count > 0);
    lines.extend(reached.map(|(point, count)| format!("  covered {point} {count}")));
    lines.extend(summary.unreached.iter().map(|point| format!("  never reached {point}")));
    lines.push(format!("  summary {}", page.display()));
    let shortest =
        results.iter().filter(|result| result.failure.is_some()).min_by_key(|result| result.steps);
    lines.extend(shortest.map(|result| format!("  shrink  {}", shrink_command(&result.dir))));
    plain(&lines.join("\n"))
}

pub fn shrink_command(folder: &Path) -> String {
    shell_line(["probehost", "shrink", &folder.display().to_string(), "-o", "repro.wasm"])
}
