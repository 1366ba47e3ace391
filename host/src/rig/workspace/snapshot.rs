//! A consistent copy of a SQLite database that is in use.
//!
//! SQLite opens files by name and takes locks, so on the original it would follow the target's
//! links and could change the target's timing. The copy takes no lock, and checks itself instead.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use sha2::{Digest, Sha256};

use super::Workspace;
use super::files::{self, explain, inside, optional};
use crate::format::limits::Limit;
use crate::rig::{Error, Result};
use crate::util::clock::Stopwatch;

const DEADLINE: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(2);
/// The header of a write-ahead log, which changes whenever the log starts afresh.
const HEADER_BYTES: u64 = 32;

impl Workspace {
    /// Copies the database at `path` into `folder`, and gives the copy's name.
    pub(super) fn snapshot(&self, path: &str, folder: &Path) -> Result<PathBuf> {
        let failed = explain("query", path);
        let source = files::follow_links(&self.root, &inside(path)?).map_err(&failed)?;
        let (copy, watch) = (folder.join("snapshot"), Stopwatch::start());
        while watch.elapsed() < DEADLINE {
            match self.copy_database(&source, &copy) {
                Ok(true) => return Ok(copy),
                Ok(false) => self.context.pause(RETRY_AFTER)?,
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    return Err(self.context.exceed(Limit::Workspace));
                }
                Err(error) => return Err(failed(error)),
            };
        }
        Err(Error::Other(format!(
            "cannot query `{path}`: it was in the middle of a write for {}",
            humantime::format_duration(DEADLINE)
        )))
    }

    /// Says whether the copy is consistent.
    fn copy_database(&self, source: &Path, copy: &Path) -> io::Result<bool> {
        let (log, log_copy) = (with_suffix(source, "-wal"), with_suffix(copy, "-wal"));
        let header = self.header(&log)?;
        self.copy_file(source, copy)?;
        if !header.is_empty() {
            // Until the log starts afresh it only grows, and holds every page that was written to
            // the database meanwhile. So a busy writer seldom forces a second try.
            let copied = optional(self.copy_file(&log, &log_copy))?.is_some();
            return Ok(copied && self.header(&log)? == header);
        }
        optional(std::fs::remove_file(log_copy))?;
        // Contents are compared because two writes can share a modification time.
        let is_same = |source: &Path, copy: &Path| -> io::Result<bool> {
            Ok(optional(self.open_bounded(source))?.map(digest).transpose()?
                == Some(digest(File::open(copy)?)?))
        };
        // A rollback journal that begins with anything but zero belongs to an unfinished commit.
        let (journal, journal_copy) =
            (with_suffix(source, "-journal"), with_suffix(copy, "-journal"));
        if self.header(&journal)?.first().is_none_or(|&byte| byte == 0) {
            return is_same(source, copy);
        }
        let is_whole = optional(self.copy_file(&journal, &journal_copy))?.is_some()
            && is_same(source, copy)?
            && is_same(&journal, &journal_copy)?;
        if is_whole {
            roll_back(copy, &journal_copy)?;
        }
        optional(std::fs::remove_file(journal_copy))?;
        Ok(is_whole)
    }

    /// Empty if the file is missing.
    fn header(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut header = Vec::new();
        if let Some(file) = optional(files::open(&self.root, path))? {
            file.take(HEADER_BYTES).read_to_end(&mut header)?;
        }
        Ok(header)
    }

    fn copy_file(&self, source: &Path, copy: &Path) -> io::Result<u64> {
        io::copy(&mut self.open_bounded(source)?, &mut File::create(copy)?)
    }

    /// A sparse file costs the target nothing, but its copy would fill the disk.
    fn open_bounded(&self, path: &Path) -> io::Result<io::Take<File>> {
        let file = files::open(&self.root, path)?;
        let length = file.metadata()?.len();
        if length > self.context.limits.get(Limit::Workspace) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(file.take(length))
    }
}

/// Undoes an unfinished commit in a copy, as the program's next start would in the original.
fn roll_back(database: &Path, journal: &Path) -> io::Result<()> {
    // A journal's last bytes can name another file, which SQLite would then delete.
    File::options().append(true).open(journal)?.write_all(&[0; 8])?;
    let read = Connection::open(database)
        .and_then(|it| it.pragma_query(None, "schema_version", |_| Ok(())));
    read.map_err(io::Error::other)
}

fn with_suffix(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn digest(file: impl Read) -> io::Result<[u8; 32]> {
    let (mut reader, mut hasher) = (BufReader::new(file), Sha256::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hasher.finalize().into())
}
