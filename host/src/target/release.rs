//! Fetches a release with `npm pack`, once. An entry counts only when its stamp is written, so an
//! interrupted fetch leaves nothing that a later one would trust.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

use super::Release;
use super::child::end_with_this_thread;
use crate::cache::{self, Cache};
use crate::digest;
use crate::document;

/// What the binary looked like when it was unpacked.
#[derive(Serialize, Deserialize)]
struct Stamp {
    size: u64,
    modified: SystemTime,
    sha256: String,
}

/// The path of the release's binary in the cache.
pub fn fetch(source: &Release, version: &str, cache: &Cache) -> Result<PathBuf> {
    // Anything else would be a tag, a range or a URL to npm, and mean another build tomorrow.
    let exact = regex::Regex::new(r"^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$")?;
    ensure!(
        exact.is_match(version),
        "`{version}` is not an exact release such as {}",
        source.default
    );
    let platform = format!("{OS}-{ARCH}");
    let package = source
        .npm
        .get(&platform)
        .with_context(|| format!("the target lists no release for {platform}; use --bin"))?;
    let spec = format!("{package}@{version}");
    let entry = cache
        .folder(cache::RELEASES)?
        .join(format!("{}@{version}", document::file_stem(package).trim_matches('-')));
    let binary = entry.join(source.path.file_name().context("[release] path names no file")?);
    if is_intact(&binary) {
        return Ok(binary);
    }

    if entry.is_file() {
        fs::remove_file(&entry)?;
    }
    fs::create_dir_all(&entry).with_context(|| format!("cannot create {}", entry.display()))?;
    let progress = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{spinner} {msg} {elapsed}")?);
    progress.enable_steady_tick(Duration::from_millis(100));
    let announce = |message: String| {
        if progress.is_hidden() {
            let _ = writeln!(io::stderr(), "{message}");
        }
        progress.set_message(message);
    };
    let lock = File::open(&entry)?;
    if lock.try_lock().is_err() {
        announce(format!("waiting for another probehost to fetch {spec}"));
        lock.lock()?;
    }
    let fetched = if is_intact(&binary) {
        Ok(())
    } else {
        download(&spec, &source.path, &entry, &binary, announce)
    };
    progress.finish_and_clear();
    fetched.map(|()| binary)
}

fn is_intact(binary: &Path) -> bool {
    let check = || -> Result<bool> {
        let stamp: Stamp = serde_json::from_slice(&fs::read(binary.with_file_name(cache::STAMP))?)?;
        let metadata = fs::metadata(binary)?;
        // Hashing hundreds of megabytes is left for when the file looks touched.
        Ok(metadata.len() == stamp.size
            && metadata.permissions().mode() & 0o100 != 0
            && (metadata.modified()? == stamp.modified
                || digest::sha256_of_file(binary)? == stamp.sha256))
    };
    check().unwrap_or(false)
}

fn download(
    spec: &str,
    inside: &Path,
    entry: &Path,
    binary: &Path,
    announce: impl Fn(String),
) -> Result<()> {
    for left_over in fs::read_dir(entry)?.flatten().map(|file| file.path()) {
        // Best effort: an npm that outlived an interrupted fetch may still be writing there.
        let _ = fs::remove_dir_all(&left_over).or_else(|_| fs::remove_file(&left_over));
    }
    let partial = tempfile::tempdir_in(entry)?;
    announce(format!("fetching {spec}"));
    let tarball = npm_pack(spec, partial.path())?;
    announce(format!("unpacking {spec}"));
    let unpacked = partial.path().join("binary");
    unpack(&tarball, inside, &unpacked)
        .with_context(|| format!("cannot unpack {spec}; try again, or pass a binary with --bin"))?;
    fs::rename(&unpacked, binary)?;
    let metadata = fs::metadata(binary)?;
    let sha256 = digest::sha256_of_file(binary)?;
    let stamp = Stamp { size: metadata.len(), modified: metadata.modified()?, sha256 };
    document::write_json(&entry.join(cache::STAMP), &stamp)
}

fn npm_pack(spec: &str, folder: &Path) -> Result<PathBuf> {
    let output = end_with_this_thread(&mut Command::new("npm"))
        .args(["pack", "--ignore-scripts", "--loglevel=error", "--fetch-retries=1"])
        .args(["--fetch-retry-mintimeout=1000", "--", spec])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            anyhow!(
                "fetching {spec} needs npm ({error}); install Node.js, or pass a binary with --bin"
            )
        })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        if complaint.contains("ETARGET") || complaint.contains("E404") {
            let package = spec.rsplit_once('@').map_or(spec, |(package, _)| package);
            bail!(
                "the release {spec} does not exist; `npm view {package} versions` lists those that do"
            );
        }
        let lines: Vec<_> = complaint.lines().take(4).collect();
        bail!(
            "npm could not fetch {spec}; check the network, or pass a binary with --bin\n{}",
            lines.join("\n")
        );
    }
    let files = fs::read_dir(folder)?.flatten().map(|file| file.path());
    let mut tarballs = files.filter(|path| path.extension().is_some_and(|end| end == "tgz"));
    tarballs.next().with_context(|| format!("npm wrote no tarball for {spec}"))
}

fn unpack(tarball: &Path, inside: &Path, to: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(tarball)?));
    for member in archive.entries()? {
        let mut member = member?;
        if member.path()? == inside {
            let mut file = File::create_new(to)?;
            io::copy(&mut member, &mut file)?;
            file.set_permissions(fs::Permissions::from_mode(0o755))?;
            // The stamp vouches for these bytes even after a power cut.
            return Ok(file.sync_all()?);
        }
    }
    bail!("it holds no {}", inside.display())
}
