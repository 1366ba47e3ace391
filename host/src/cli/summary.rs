//! `probehost report`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::output::{plain, print, say};
use super::{Result, usage};
use crate::format::findings::Findings;
use crate::format::folder::{Manifest, RunFolder, RunResult};
use crate::report::{self, Summary, SweepTable, views};
use crate::run::is_in_progress;
use crate::search::hunt;

/// How far below a given folder runs are looked for. CI artefacts add a level or two.
const DEPTH: usize = 4;

pub fn report(dirs: &[PathBuf], page: Option<PathBuf>, junit: Option<PathBuf>) -> Result<()> {
    let page = page.unwrap_or_else(|| dirs[0].join("summary.html"));
    let (hunts, mut results) = open_all(dirs)?;
    results.sort_by(|a, b| (&a.probe, a.seed, &a.dir).cmp(&(&b.probe, b.seed, &b.dir)));
    let of_hunts = (!hunts.is_empty()).then(|| Summary::of_hunts(&Vec::from_iter(&hunts)));
    let of_runs =
        (hunts.is_empty() || !results.is_empty()).then(|| Summary::of_runs(&results, &[]));
    let all = Vec::from_iter(of_hunts.iter().chain(&of_runs));
    views::html::write(&all, &page)?;
    junit.iter().try_for_each(|file| views::junit::write(&all, file))?;
    if let [Summary { matrix: Some(matrix), .. }] = all[..] {
        // Stdout holds the table alone, so that it can be piped into a README.
        print(views::markdown::table(matrix, Path::new(".")))?;
        say(format_args!("page  {}", page.display()));
        return Ok(());
    }
    for summary in all {
        if !summary.grids.is_empty() {
            print(plain(&SweepTable::of(&results).to_string()))?;
        }
        print(views::text::of(summary, &page))?;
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
