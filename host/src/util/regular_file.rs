//! Reads a file in a folder where another program may have put a pipe or a device in its place.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

/// Opens a regular file for reading. Opening a pipe in the usual way would wait for a writer.
pub fn open(root: &Dir, path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = root.open_with(path, OpenOptions::new().read(true).custom_flags(flags))?;
    if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(not_a_file()) }
}

pub fn not_a_file() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "it is not a regular file")
}
