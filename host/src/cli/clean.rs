//! `probehost clean`. It removes files by the names that probehost gives them, so anything that a
//! person put beside them stays, and so does its folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;

use super::Result;
use super::output::print;
use crate::format::folder::{RunFolder, remove_run};
use crate::run::{Scratch, is_in_progress};
use crate::target::bytes_below;
use crate::util::cache::{self, Cache};
use crate::util::files::{children, empty, remove_each};
use crate::util::text::count;

/// `PROBE-SEED-DATE-TIME-RANDOM`. A run that someone renamed is one that they mean to keep.
const RUN: &str = r"-\d+-\d{8}-\d{6}-[0-9a-f]{4}$";
const PAGE: &str = r"^(summary|compare|test)-[0-9a-f]{8}\.html$";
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
            remove_run(&folder)?;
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
