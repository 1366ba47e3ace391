//! `probehost clean`. It removes files by the names that probehost gives them, so anything that a
//! person put beside them stays, and so does its folder.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::Context;
use bytesize::ByteSize;
use regex::Regex;

use super::Result;
use super::output::print;
use crate::format::folder::RunFolder;
use crate::format::target::bytes_below;
use crate::run::{Scratch, is_in_progress};
use crate::util::cache::{self, Cache};
use crate::util::text::count;

/// `PROBE-SEED-DATE-TIME-RANDOM`. A run that someone renamed is one that they mean to keep.
const RUN: &str = r"-\d+-\d{8}-\d{6}-[0-9a-f]{4}$";
const RUN_FILE: &str = r"^((result|proof|trace|run)\.json|(timeline|model)\.jsonl|(report|summary)\.html|probe\.wasm|target\.toml|server\.log|[\w-]+\.cast|\.tmp\w{6})$";
const SCREENSHOT: &str = r"^(\d+-[\w-]*\.png|\.tmp\w{6})$";
const LOG: &str = r"^\d+-[\w-]*\.log$";
const PAGE: &str = r"^(summary|compare)-[0-9a-f]{8}\.html$";
const COMPILED: &str = r"^([0-9a-f]{64}-[0-9a-f]{16}\.(cwasm|sha256)|\.tmp\w{6})$";
const RELEASE: &str = r"^[\w-]+@\d+\.\d+\.\d+";
const LIVE: &str = r"^[\w-]+\.(lock|log|out|run|sock)$";
const SCRIPTS: &str = r"^[0-9a-f]{16}$";
const TEMPORARY: &str = r"^\.tmp\w{6}$";

pub fn clean(out: &Path) -> Result<()> {
    let (mut removed, mut running) = (0, 0);
    // A run locks its folder before it writes the probe there, so look in the other order.
    let is_run = |folder: &PathBuf| !folder.is_symlink() && folder.join(RunFolder::PROBE).exists();
    for folder in children(out, RUN)?.into_iter().filter(is_run) {
        if is_in_progress(&folder) {
            running += 1;
        } else {
            empty(&folder.join("screenshots"), SCREENSHOT)?;
            empty(&folder.join("logs"), LOG)?;
            remove_each(last_screens(&folder)?, fs::remove_file)?;
            empty(&folder, RUN_FILE)?;
            removed += 1;
        }
    }
    remove_each(children(out, PAGE)?, fs::remove_file)?;
    print(format_args!("removed {} from {}", count(removed, "run"), out.display()))?;
    if running > 0 {
        print(format_args!("kept {} in progress", count(running, "run")))?;
    }
    print(format_args!(
        "removed {}",
        count(Scratch::remove_all_abandoned()?, "abandoned temporary folder")
    ))?;

    let Some(cache) = Cache::open_exclusive()? else {
        return Ok(print("kept the cache, which a running probehost is using")?);
    };
    let [compiled, releases, temporary] =
        [cache::COMPILED, cache::RELEASES, cache::TEMPORARY].map(|name| cache.root().join(name));
    empty(&compiled, COMPILED)?;
    empty(&cache.root().join(cache::LIVE), LIVE)?;
    remove_each(children(&cache.root().join(cache::SCRIPTS), SCRIPTS)?, fs::remove_dir_all)?;
    remove_each(children(&temporary, TEMPORARY)?, fs::remove_dir_all)?;
    for release in children(&releases, RELEASE)? {
        if release.join(cache::STAMP).exists() {
            remove_each(vec![release], fs::remove_dir_all)?;
        } else {
            // A fetch that was cut short, or a folder of someone else's.
            remove_each(children(&release, TEMPORARY)?, fs::remove_dir_all)?;
            let _ = fs::remove_dir(release);
        }
    }
    let _ = [releases, temporary, cache.root().join(cache::SCRIPTS)].map(fs::remove_dir);
    Ok(print(format_args!("emptied the cache {}", cache.root().display()))?)
}

/// Removes only the releases that no run has used for this long.
pub fn clean_releases(unused_for: Duration) -> Result<()> {
    let Some(cache) = Cache::open_exclusive()? else {
        return Ok(print("kept the cache, which a running probehost is using")?);
    };
    let (mut removed, mut kept, mut freed) = (0, 0, 0);
    for release in children(&cache.root().join(cache::RELEASES), RELEASE)? {
        let Ok(used) = fs::metadata(release.join(cache::STAMP)).and_then(|stamp| stamp.modified())
        else {
            continue;
        };
        if !used.elapsed().is_ok_and(|since| since >= unused_for) {
            kept += 1;
            continue;
        }
        let bytes = bytes_below(&release)?;
        print(format_args!(
            "removed {}, {}",
            release.file_name().unwrap_or_default().display(),
            ByteSize(bytes)
        ))?;
        remove_each(vec![release], fs::remove_dir_all)?;
        (removed, freed) = (removed + 1, freed + bytes);
    }
    Ok(print(format_args!(
        "freed {} in {}, and kept {kept}",
        ByteSize(freed),
        count(removed, "release")
    ))?)
}

/// A text file is probehost's only if it has a recording of the same name.
fn last_screens(run: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let screens = children(run, r"\.cast$")?.into_iter().map(|it| it.with_extension("txt"));
    Ok(screens.filter(|screen| screen.is_file()).collect())
}

/// What a folder holds under names that match. A missing folder holds nothing.
fn children(folder: &Path, pattern: &str) -> anyhow::Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let pattern = Regex::new(pattern)?;
    let entries = fs::read_dir(folder)
        .with_context(|| format!("cannot read {}", folder.display()))?
        .flatten();
    Ok(entries
        .filter(|entry| pattern.is_match(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect())
}

/// Removes the matching files, and then the folder if nothing else is in it. A link is left alone.
fn empty(folder: &Path, pattern: &str) -> anyhow::Result<()> {
    if !folder.is_symlink() {
        remove_each(children(folder, pattern)?, fs::remove_file)?;
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn remove_each(paths: Vec<PathBuf>, remove: fn(PathBuf) -> io::Result<()>) -> anyhow::Result<()> {
    paths.into_iter().try_for_each(|path| {
        remove(path.clone()).with_context(|| format!("cannot remove {}", path.display()))
    })
}
