//! File access that stays safe in a folder which the target can change at any moment. `cap-std`
//! keeps every operation below the root. This module makes sure that none can block, and gives
//! readable errors.

use std::ffi::CString;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use nix::errno::Errno;

use crate::rig::{Error, Result};
use crate::util::regular_file::not_a_file;
pub use crate::util::regular_file::open;

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// Refuses a path that plainly leaves the workspace, whether or not its folders exist.
pub fn inside(path: &str) -> Result<PathBuf> {
    let depth = Path::new(path).components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.map(|_| Path::new(".").join(path).components().collect()).ok_or_else(|| outside(path))
}

fn outside(path: &str) -> Error {
    Error::Denied(format!("`{path}` leads outside the workspace, where a probe has no file access"))
}

/// Turns the failure to do `verb` to `path` into the error that the probe gets.
pub fn explain(verb: &str, path: &str) -> impl Fn(io::Error) -> Error {
    move |error| {
        let message = format!("cannot {verb} `{path}`: {error}");
        match error.kind() {
            // The refusals of `cap-std` are the ones with no error number.
            ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(path),
            ErrorKind::NotFound => Error::NotFound(message),
            ErrorKind::InvalidInput
            | ErrorKind::InvalidFilename
            | ErrorKind::IsADirectory
            | ErrorKind::NotADirectory => Error::Invalid(message),
            _ => Error::Other(message),
        }
    }
}

/// Gives `None` for something that does not exist.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Where the links at the end of a path lead. Nothing need be there.
pub fn follow_links(root: &Dir, path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !optional(root.symlink_metadata(&path))?.is_some_and(|entry| entry.is_symlink()) {
            return Ok(path);
        }
        path = path.with_file_name(root.read_link(&path)?);
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

pub fn ensure_folder(root: &Dir, path: &Path) -> io::Result<Dir> {
    // Opening comes first, as creating would report a link that leaves the root as "exists".
    optional(root.open_dir(path))?
        .map_or_else(|| root.create_dir_all(path).and_then(|()| root.open_dir(path)), Ok)
}

pub fn create_pipe(root: &Dir, path: &Path) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(not_a_file)?;
    let (folder, name) = (ensure_folder(root, parent)?, CString::new(name.as_encoded_bytes())?);
    // SAFETY: the folder is open, and the name ends with a zero.
    Errno::result(unsafe { libc::mkfifoat(folder.as_raw_fd(), name.as_ptr(), 0o600) })?;
    Ok(())
}

/// Replaces a file in one step, so that a target which watches it never reads half of it.
pub fn replace(root: &Dir, path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = follow_links(root, path)?;
    let old = optional(root.metadata(&path))?;
    let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(not_a_file)?;
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(not_a_file());
    }
    let folder = ensure_folder(root, parent)?;
    let temporary = format!(".probehost-{:016x}", getrandom::u64().map_err(io::Error::other)?);
    let mut file = folder.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
    let finish = || {
        file.write_all(contents)?;
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        // A script that is still open for writing cannot be run.
        drop(file);
        folder.rename(&temporary, &folder, name)
    };
    finish().inspect_err(|_| {
        // The first error is the one to report.
        let _ = folder.remove_file(&temporary);
    })
}
