//! One folder of the cache. It counts only once its stamp is written, so an interrupted fetch
//! leaves nothing that a later one would trust.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

use super::npm::Spec;
use crate::format::document;
use crate::util::cache::{self, Cache};
use crate::util::digest;

/// What an entry's content looked like when it was made.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stamp {
    Program { size: u64, modified: SystemTime, sha256: String },
    Folder { bytes: u64 },
}

impl Stamp {
    fn of(content: &Path) -> Result<Self> {
        let metadata = fs::metadata(content)?;
        if metadata.is_dir() {
            return Ok(Self::Folder { bytes: bytes_below(content)? });
        }
        let sha256 = digest::sha256_of_file(content)?;
        Ok(Self::Program { size: metadata.len(), modified: metadata.modified()?, sha256 })
    }

    fn fits(&self, content: &Path) -> Result<bool> {
        let metadata = fs::metadata(content)?;
        Ok(match self {
            Self::Folder { bytes } => bytes_below(content)? == *bytes,
            // Hashing hundreds of megabytes is left for when the file looks touched.
            Self::Program { size, modified, sha256 } => {
                metadata.len() == *size
                    && metadata.permissions().mode() & 0o100 != 0
                    && (metadata.modified()? == *modified
                        || digest::sha256_of_file(content)? == *sha256)
            }
        })
    }
}

pub fn bytes_below(folder: &Path) -> io::Result<u64> {
    let bytes = |entry: fs::DirEntry| {
        if entry.file_type()?.is_dir() {
            bytes_below(&entry.path())
        } else {
            Ok(entry.metadata()?.len())
        }
    };
    fs::read_dir(folder)?.map(|entry| bytes(entry?)).sum()
}

fn is_intact(content: &Path) -> bool {
    let check = || {
        serde_json::from_slice::<Stamp>(&fs::read(content.with_file_name(cache::STAMP))?)?
            .fits(content)
    };
    check().unwrap_or(false)
}

/// The path of the file or folder `name` in the entry for `spec`. If it is not there, `make` gets an
/// empty folder, and says where in that it put it.
pub fn get_or_make(
    cache: &Cache,
    spec: Spec,
    name: impl AsRef<Path>,
    make: impl FnOnce(&Path) -> Result<PathBuf>,
) -> Result<PathBuf> {
    let stem = document::file_stem(spec.package);
    let entry =
        cache.folder(cache::RELEASES)?.join(format!("{}@{}", stem.trim_matches('-'), spec.version));
    let content = entry.join(name);
    if is_intact(&content) {
        // `clean --unused-for` goes by this. A cache that cannot be written is of use all the same.
        let _ = File::open(entry.join(cache::STAMP))
            .and_then(|stamp| stamp.set_modified(SystemTime::now()));
        return Ok(content);
    }

    if entry.is_file() {
        fs::remove_file(&entry)?;
    }
    fs::create_dir_all(&entry).with_context(|| format!("cannot create {}", entry.display()))?;
    let spinner = spinner()?;
    let lock = File::open(&entry)?;
    if lock.try_lock().is_err() {
        announce(&spinner, format!("waiting for another probehost to fetch {spec}"));
        lock.lock()?;
    }
    if !is_intact(&content) {
        for left_over in fs::read_dir(&entry)?.flatten().map(|file| file.path()) {
            // Best effort: an npm that outlived an interrupted fetch may still be writing there.
            let _ = fs::remove_dir_all(&left_over).or_else(|_| fs::remove_file(&left_over));
        }
        announce(&spinner, format!("fetching {spec}"));
        let partial = tempfile::tempdir_in(&entry)?;
        fs::rename(make(partial.path())?, &content)?;
        document::write_json(&entry.join(cache::STAMP), &Stamp::of(&content)?)?;
    }
    Ok(content)
}

fn spinner() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}")?;
    let bar = ProgressBar::new_spinner().with_style(style);
    bar.enable_steady_tick(Duration::from_millis(100));
    Ok(bar.with_finish(indicatif::ProgressFinish::AndClear))
}

/// Beside the spinner on a terminal, and as a plain line elsewhere.
fn announce(spinner: &ProgressBar, message: String) {
    if spinner.is_hidden() {
        let _ = writeln!(io::stderr(), "{message}");
    }
    spinner.set_message(message);
}
