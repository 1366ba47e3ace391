//! A run's temporary folder. It is outside the operator's repository, because agents walk up from
//! their working folder and would read that repository's configuration.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

use crate::util::digest::random_hex;

/// The target's files.
pub const WORKSPACE: &str = "workspace";
/// Where a confined target finds them, the same in every run.
pub const CONFINED_WORKSPACE: &str = "/probe";
/// The worker's own files, which a confined target cannot see.
pub const PRIVATE: &str = "private";
/// Where a confined target's root is put together.
pub const ROOT: &str = "root";

const PREFIX: &str = "probehost-";
/// Proves that probehost made a folder.
const MARKER: &str = "probehost-scratch";
/// At this depth, even the longest names make a path that is short enough for Linux.
const DEEPEST: usize = 10;

/// A scratch folder in use. It is locked until it is dropped, which removes it.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn fresh_path() -> io::Result<PathBuf> {
        Ok(fs::canonicalize(env::temp_dir())?.join(format!("{PREFIX}{}", random_hex(12))))
    }

    pub fn create(path: &Path) -> Result<Self> {
        let create = || -> io::Result<Self> {
            DirBuilder::new().mode(0o700).create(path)?;
            let scratch = Self { path: path.to_owned(), _lock: File::open(path)? };
            scratch._lock.lock()?;
            File::create_new(path.join(MARKER))?;
            for folder in ["home", "project", "tmp"] {
                fs::create_dir_all(path.join(WORKSPACE).join(folder))?;
            }
            fs::create_dir(path.join(PRIVATE))?;
            fs::create_dir(path.join(ROOT))?;
            Ok(scratch)
        };
        create()
            .with_context(|| format!("cannot create the run's temporary folder {}", path.display()))
    }

    /// Removes a scratch folder whose launcher was killed. Says whether it was one.
    pub fn remove_if_abandoned(path: &Path) -> bool {
        let mine = fs::symlink_metadata(path)
            .is_ok_and(|it| it.is_dir() && it.uid() == nix::unistd::geteuid().as_raw());
        let abandoned = mine
            && path.join(MARKER).exists()
            && File::open(path).is_ok_and(|it| it.try_lock().is_ok());
        abandoned && remove(path).is_ok()
    }

    /// Removes every abandoned scratch folder, and counts them.
    pub fn remove_all_abandoned() -> io::Result<usize> {
        let entries = fs::read_dir(env::temp_dir())?.flatten();
        let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
        Ok(ours.filter(|entry| Self::remove_if_abandoned(&entry.path())).count())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is left for `probehost clean`.
        let _ = remove(&self.path);
    }
}

/// Makes symbolic links in a workspace, wherever the target's files have not taken the place.
pub fn link(scratch: &Path, links: &[(PathBuf, PathBuf)]) -> Result<()> {
    for (path, destination) in links {
        let link = scratch.join(WORKSPACE).join(path);
        if !link.exists() {
            link.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| symlink(destination, &link))
                .with_context(|| format!("cannot link {}", path.display()))?;
        }
    }
    Ok(())
}

fn remove(scratch: &Path) -> io::Result<()> {
    let top = fs::read_dir(scratch)?.flatten();
    let top = top.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut trees: Vec<_> = top.map(|entry| entry.path()).collect();
    while let Some(tree) = trees.pop() {
        remove_tree(&tree, 0, &mut |deep| {
            let moved = scratch.join(random_hex(16));
            fs::rename(deep, &moved).map(|()| trees.push(moved))
        })?;
    }
    // The marker goes last, so that `probehost clean` can take up a removal that was cut short.
    fs::remove_dir_all(scratch)
}

/// A target can leave folders that nobody may enter, nested deeper than a path, a stack or the table
/// of open files reaches. So each is unlocked, and the deep ones are moved to the top.
fn remove_tree(
    folder: &Path,
    depth: usize,
    move_to_top: &mut dyn FnMut(&Path) -> io::Result<()>,
) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    if depth == DEEPEST {
        return move_to_top(folder);
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_tree(&entry.path(), depth + 1, move_to_top)?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
