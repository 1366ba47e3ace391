//! `probehost clean`. It removes files by the names that probehost gives them, so anything that a
//! person put beside them stays, and so does its folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use regex::Regex;

use super::Result;
use super::output::{count, print};
use crate::cache::{self, Cache};
use crate::evidence::RunFolder;
use crate::run::{Scratch, is_in_progress};

const RUN_FILE: &str = r"^((result|proof|trace|run)\.json|timeline\.jsonl|(report|summary)\.html|probe\.wasm|target\.toml|server\.log|[\w-]+\.cast|\.tmp\w{6})$";
const SCREENSHOT: &str = r"^\d+-[\w-]*\.png$";
const PAGE: &str = r"^(summary|compare)-[0-9a-f]{8}\.html$";
const COMPILED: &str = r"^([0-9a-f]{64}-[0-9a-f]{16}\.(cwasm|sha256)|\.tmp\w{6})$";
const RELEASE: &str = r"^[\w-]+@\d+\.\d+\.\d+";

pub fn clean(out: &Path) -> Result<()> {
    let (mut removed, mut running) = (0, 0);
    for folder in children(out, "")?.into_iter().filter(|folder| !folder.is_symlink()) {
        if is_in_progress(&folder) {
            running += 1;
        } else if RunFolder::open(&folder).is_ok() {
            remove_files(&folder.join("screenshots"), SCREENSHOT)?;
            remove_files(&folder, RUN_FILE)?;
            removed += 1;
        }
    }
    remove_files(out, PAGE)?;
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
    remove_files(&cache.folder(cache::COMPILED)?, COMPILED)?;
    let releases = cache.folder(cache::RELEASES)?;
    for release in children(&releases, RELEASE)? {
        fs::remove_dir_all(&release)
            .with_context(|| format!("cannot remove {}", release.display()))?;
    }
    let _ = fs::remove_dir(releases);
    Ok(print(format_args!("emptied the cache {}", cache.root().display()))?)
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

/// Removes the matching files, and then the folder if nothing else is in it.
fn remove_files(folder: &Path, pattern: &str) -> anyhow::Result<()> {
    for file in children(folder, pattern)? {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}
