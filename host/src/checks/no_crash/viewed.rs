//! Tells a crash report that a program has only shown from a file.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;
use memchr::memmem;

const MOST_FILES: usize = 10_000;
/// In all files together.
const MOST_BYTES: u64 = 64 << 20;

/// A file in the project or on the command line that holds `report`. One that has changed since the
/// program started does not count, because the program may have logged its own crash there.
pub fn source_of(
    report: &str,
    workspace: &Path,
    command: &[String],
    started: SystemTime,
) -> Option<PathBuf> {
    let named = command.iter().skip(1).map(PathBuf::from).filter(|path| path.is_absolute());
    let project = WalkBuilder::new(workspace.join("project")).standard_filters(false).build();
    let mut files = named.chain(project.flatten().map(|it| it.into_path())).take(MOST_FILES);
    let (report, mut bytes_left) = (letters_and_digits(report.as_bytes()), MOST_BYTES);
    let source = files.find(|path| {
        let is_older = fs::symlink_metadata(path)
            .is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|time| time <= started));
        let mut bytes = Vec::new();
        if is_older && let Ok(file) = File::open(path) {
            bytes_left -= file.take(bytes_left).read_to_end(&mut bytes).unwrap_or(0) as u64;
        }
        memmem::find(&letters_and_digits(&bytes), &report).is_some()
    })?;
    Some(source.strip_prefix(workspace).unwrap_or(&source).to_owned())
}

/// A viewer may wrap lines and expand tabs.
fn letters_and_digits(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(u8::is_ascii_alphanumeric).collect()
}
