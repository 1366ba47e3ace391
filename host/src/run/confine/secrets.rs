//! What a read-only mount does not protect, and must therefore be covered.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The real paths of the Unix sockets that are bound now. One that is bound later, by a relative path
/// or in another network namespace is missed, and so is every named pipe.
pub fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    // The path is the last column, and the only one that may hold a slash or a space.
    let paths = table.split(|byte| *byte == b'\n').filter_map(|row| {
        let start = row.iter().position(|byte| *byte == b'/')?;
        fs::canonicalize(OsStr::from_bytes(&row[start..])).ok()
    });
    let is_socket = |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.file_type().is_socket());
    let mut sockets: Vec<_> = paths.filter(is_socket).collect();
    sockets.sort_unstable();
    sockets.dedup();
    sockets
}

/// What below `folder` is not for everyone to read. The target has the operator's ids, and being
/// root, or in the right group, is enough to read password hashes and private keys.
pub fn private_below(folder: &Path) -> Vec<PathBuf> {
    const OTHERS_MAY_READ: u32 = 0o004;
    let mut private = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        match entry.metadata() {
            Ok(it) if it.mode() & OTHERS_MAY_READ == 0 => private.push(entry.path()),
            Ok(it) if it.is_dir() => private.extend(private_below(&entry.path())),
            _ => {}
        }
    }
    private
}
