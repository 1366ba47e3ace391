//! Reads a timeline one entry at a time, also while it is still being written.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::event::{Entry, Event, FILE, VERSION};
use crate::format::document;

/// Ends at the last whole line, so one that a kill or a full disk cut short is left out. After its
/// end it yields again once more has been written.
pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    line: Vec<u8>,
    lines_read: usize,
}

pub fn read(folder: &Path) -> Result<Reader> {
    let path = folder.join(FILE);
    let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Reader { path, file: BufReader::new(file), line: Vec::new(), lines_read: 0 })
}

impl Reader {
    fn next_entry(&mut self) -> Result<Option<Entry>> {
        self.file.read_until(b'\n', &mut self.line)?;
        if !self.line.ends_with(b"\n") {
            return Ok(None);
        }
        self.lines_read += 1;
        let entry: Entry = serde_json::from_slice(&std::mem::take(&mut self.line))?;
        if let Event::Begin { version } = entry.event {
            document::require_version(version, VERSION)?;
        }
        Ok(Some(entry))
    }
}

impl Iterator for Reader {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.next_entry();
        let place = || format!("cannot use {}, line {}", self.path.display(), self.lines_read);
        entry.with_context(place).transpose()
    }
}
