//! `probehost report`, and the summary that ends every campaign.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::hunt_summary::hunt_summary;
use super::output::{plain, print, say};
use super::{Result, usage};
use crate::format::findings::Findings;
use crate::format::folder::{Manifest, RunFolder, RunResult};
use crate::report::{
    self, Group, Matrix, Summary, SweepTable, Untried, write_hunt_junit, write_junit,
};
use crate::run::is_in_progress;
use crate::search::hunt;
use crate::util::text::{count, shell_line};

/// How far below a given folder runs are looked for. CI artefacts add a level or two.
const DEPTH: usize = 4;
const SEEDS_SHOWN: usize = 20;

pub fn report(dirs: &[PathBuf], page: Option<PathBuf>, junit: Option<PathBuf>) -> Result<()> {
    let page = page.unwrap_or_else(|| dirs[0].join("summary.html"));
    let (hunts, mut results) = open_all(dirs)?;
    let hunts = Vec::from_iter(&hunts);
    results.sort_by(|a, b| (&a.probe, a.seed, &a.dir).cmp(&(&b.probe, b.seed, &b.dir)));
    if hunts.is_empty() {
        report::write_summary_page(&results, &Untried::default(), &page)?;
        junit.iter().try_for_each(|file| write_junit(&results, file))?;
    } else {
        report::write_hunt_page(&hunts, &results, &page)?;
        junit.iter().try_for_each(|file| write_hunt_junit(&hunts, &results, file))?;
        match Matrix::of(&hunts) {
            // Stdout holds the table alone, so that it can be piped into a README.
            Some(matrix) if results.is_empty() => {
                print(plain(&matrix.markdown(Path::new("."))))?;
                say(format_args!("page  {}", page.display()));
            }
            _ => print(hunt_summary(&hunts, &page))?,
        }
    }
    if results.iter().any(|result| !result.faults.is_empty()) {
        print(plain(&SweepTable::of(&results).to_string()))?;
    }
    if hunts.is_empty() || !results.is_empty() {
        print(summary(&results, &page))?;
    }
    Ok(())
}

/// Each hunt below these folders once, and each run that belongs to none.
fn open_all(dirs: &[PathBuf]) -> Result<(Vec<Findings>, Vec<RunResult>)> {
    let (mut hunts, mut results, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for dir in dirs {
        let folders = hunts_and_runs(dir, DEPTH)
            .with_context(|| format!("cannot read {}", dir.display()))
            .map_err(usage)?;
        if folders.is_empty() {
            return Err(usage(anyhow!("{} holds no run folder, and no hunt", dir.display())));
        }
        for folder in folders {
            if !seen.insert(fs::canonicalize(&folder)?) {
                continue;
            } else if folder.join(Findings::RECORD).exists() {
                hunts.push(hunt::open(&folder).map_err(usage)?);
            } else if is_in_progress(&folder) {
                say(format_args!("note: left out {}, which is still running", folder.display()));
            } else {
                results.push(complete(&folder)?);
            }
        }
    }
    Ok((hunts, results))
}

/// Opens a run folder, and renders what is missing because the run was killed.
fn complete(folder: &Path) -> Result<RunResult> {
    let run = RunFolder::open(folder).map_err(usage)?;
    if !folder.join(RunFolder::REPORT).exists() {
        report::render(&run)?;
    }
    if !folder.join(RunFolder::RESULT).exists() {
        run.save()?;
    }
    Ok(run.result)
}

fn hunts_and_runs(dir: &Path, depth: usize) -> std::io::Result<Vec<PathBuf>> {
    if [Findings::RECORD, Manifest::FILE].iter().any(|file| dir.join(file).exists()) {
        return Ok(vec![dir.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if depth > 0 && entry.file_type()?.is_dir() {
            found.extend(hunts_and_runs(&entry.path(), depth - 1)?);
        }
    }
    Ok(found)
}

pub fn summary(results: &[RunResult], page: &Path) -> String {
    let summary = Summary::of(results);
    let Summary { runs, passed, failed, errored, unfired, .. } = summary;
    let unfired = if unfired > 0 {
        format!(", {unfired} with a fault that never fired")
    } else {
        String::new()
    };
    let unconfirmed = match results.iter().filter(|result| result.unconfirmed).count() {
        0 => String::new(),
        runs => format!(" ({runs} unconfirmed)"),
    };
    let mut lines = vec![format!(
        "{}: {passed} passed, {failed} failed{unconfirmed}, {errored} in error{unfired}",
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
