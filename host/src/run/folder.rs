//! Makes a run's folder, with what is known before the run begins.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::format::folder::RunFolder;
use crate::format::trace::Trace;
use crate::util::digest::random_hex;
use crate::util::state_folder;

/// Other builds of a probe can have the same size.
const MOST_COPIES_COMPARED: usize = 20;

/// Makes a folder in `out` that no other run has. The file is its lock against `probehost clean`.
pub fn create(out: &Path, plan: &Trace, probe: &[u8], target: &str) -> Result<(PathBuf, File)> {
    let create = || -> Result<_> {
        state_folder::create_all(out)?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
        loop {
            let folder = out.join(format!("{}-{}-{now}-{}", plan.probe, plan.seed, random_hex(4)));
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => created?,
            }
            let lock = File::open(&folder)?;
            lock.lock()?;
            write_probe(out, &folder, &plan.probe, probe)
                .and_then(|()| fs::write(folder.join(RunFolder::TARGET), target))
                .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
            return Ok((folder, lock));
        }
    };
    create().with_context(|| {
        format!("cannot make a run folder in {} (choose another with --out)", out.display())
    })
}

/// Saves space with a hard link to an earlier run's copy, if there is one.
fn write_probe(out: &Path, folder: &Path, name: &str, code: &[u8]) -> io::Result<()> {
    let file = folder.join(RunFolder::PROBE);
    let mut copies = fs::read_dir(out)?
        .flatten()
        .filter(|run| run.file_name().to_string_lossy().starts_with(name))
        .map(|run| run.path().join(RunFolder::PROBE))
        .filter(|copy| {
            copy.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == code.len() as u64)
        })
        .take(MOST_COPIES_COMPARED);
    let is_linked = copies.any(|copy| {
        fs::read(&copy).is_ok_and(|it| it == code) && fs::hard_link(copy, &file).is_ok()
    });
    if is_linked { Ok(()) } else { fs::write(file, code) }
}

/// Whether a probehost is still writing this run folder.
pub fn is_in_progress(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|lock| lock.try_lock_shared().is_err())
}
