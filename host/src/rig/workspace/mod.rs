//! The run's own files. The target can plant links and pipes here at any moment, and the host is
//! not confined as the target is, so every access goes through one handle on the root.
//!
//! `wit/workspace.wit` documents the behaviour of each method.

mod changes;
mod files;
mod git;
mod logs;
mod query;
mod snapshot;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use changes::Changes;
use files::{explain, inside};

use super::{Context, Error, Result, parse_options};
use crate::format::limits::Limit;
use crate::format::timeline::FileChange;

pub struct Workspace {
    context: Context,
    root: Dir,
    private: PathBuf,
    written: AtomicUsize,
    changes: Mutex<Changes>,
}

/// What is at a path, without following a link at its end.
#[derive(Debug, PartialEq, Serialize)]
pub struct Stat {
    kind: &'static str,
    mode: u32,
    links: u64,
}

impl Workspace {
    /// `private` is a folder for scratch files that the target cannot see. It is made on first use.
    pub fn open(
        context: &Context,
        root: &Path,
        private: &Path,
        has_private_files: bool,
    ) -> Result<Self> {
        let root = Dir::open_ambient_dir(root, ambient_authority()).map_err(|error| {
            Error::Other(format!("cannot open the workspace {}: {error}", root.display()))
        })?;
        let (written, changes) = (AtomicUsize::new(0), Changes::new(has_private_files).into());
        Ok(Self { context: context.clone(), root, private: private.to_owned(), written, changes })
    }

    /// Makes a change for the probe, and puts it on the timeline if it succeeds.
    pub fn noting(
        &self,
        path: &str,
        change: FileChange,
        make: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        make(self).map(|()| self.changes.lock().record(&self.context.timeline, path, change))
    }

    pub fn write_and_note(&self, path: &str, contents: &[u8]) -> Result<()> {
        let change = self.changes.lock().of_writing(path, contents);
        self.noting(path, change, |it| it.write(path, contents))
    }

    pub fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        let file = inside(path)?;
        self.spend(path.len() + contents.len())?;
        files::replace(&self.root, &file, contents).map_err(explain("write", path))
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = files::open(&self.root, &inside(path)?).map_err(explain("read", path))?;
        let max_bytes = self.context.limits.get(Limit::HttpBody).saturating_add(1);
        let mut contents = Vec::new();
        file.take(max_bytes).read_to_end(&mut contents).map_err(explain("read", path))?;
        self.context.within(Limit::HttpBody, contents.len())?;
        Ok(contents)
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> Result<()> {
        if mode > 0o777 {
            return Err(Error::Invalid(format!("the mode {mode} is not one such as 0o755")));
        }
        let file = files::open(&self.root, &inside(path)?);
        file.and_then(|it| it.set_permissions(fs::Permissions::from_mode(mode)))
            .map_err(explain("change the mode of", path))
    }

    pub fn stat(&self, path: &str) -> Result<Stat> {
        let entry = self.root.symlink_metadata(inside(path)?).map_err(explain("inspect", path))?;
        let kind = match entry.file_type() {
            kind if kind.is_file() => "file",
            kind if kind.is_dir() => "folder",
            kind if kind.is_symlink() => "symlink",
            _ => "other",
        };
        Ok(Stat { kind, mode: entry.mode() & 0o7777, links: entry.nlink() })
    }

    /// `target` is relative to the link's folder.
    pub fn create_symlink(&self, path: &str, target: &str) -> Result<()> {
        let link = inside(path)?;
        inside(&link.with_file_name(target).to_string_lossy())?;
        self.spend(path.len() + target.len())?;
        self.root.symlink(target, link).map_err(explain("create", path))
    }

    pub fn create_hard_link(&self, path: &str, existing: &str) -> Result<()> {
        let (link, file) = (inside(path)?, inside(existing)?);
        self.spend(path.len())?;
        let link_to_file = || {
            let file = files::follow_links(&self.root, &file)?;
            files::open(&self.root, &file)?;
            self.root.hard_link(file, &self.root, link)
        };
        link_to_file().map_err(explain(&format!("link `{path}` to"), existing))
    }

    pub fn create_pipe(&self, path: &str) -> Result<()> {
        let pipe = inside(path)?;
        self.spend(path.len())?;
        files::create_pipe(&self.root, &pipe).map_err(explain("create", path))
    }

    pub fn create_folder(&self, path: &str) -> Result<()> {
        let folder = inside(path)?;
        self.spend(path.len())?;
        files::ensure_folder(&self.root, &folder).map(drop).map_err(explain("create", path))
    }

    pub fn list_folder(&self, path: &str) -> Result<Vec<String>> {
        let (mut names, mut bytes) = (Vec::new(), 0);
        for entry in self.root.read_dir(inside(path)?).map_err(explain("list", path))? {
            let entry = entry.map_err(explain("list", path))?;
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            let name = format!("{}{slash}", entry.file_name().display());
            bytes += name.len();
            self.context.within(Limit::HttpBody, bytes)?;
            names.push(name);
        }
        names.sort();
        Ok(names)
    }

    /// A link is removed itself, and what it points to stays.
    pub fn remove(&self, path: &str) -> Result<()> {
        let entry = inside(path)?;
        if entry.file_name().is_none() {
            return Err(Error::Denied(format!(
                "cannot remove `{path}`: name a file or folder inside the workspace"
            )));
        }
        let remove = || {
            if self.root.symlink_metadata(&entry)?.is_dir() {
                self.root.remove_dir_all(&entry)
            } else {
                self.root.remove_file(&entry)
            }
        };
        remove().map_err(explain("remove", path))
    }

    pub fn merge_json(&self, path: &str, patch: &Value) -> Result<()> {
        let mut document = match self.read(path).map(String::from_utf8) {
            Ok(Ok(text)) => {
                parse_options(&format!("JSON in `{path}`"), text.trim_start_matches('\u{feff}'))?
            }
            Ok(Err(_)) => return Err(Error::Invalid(format!("`{path}` is not UTF-8 text"))),
            Err(Error::NotFound(_)) => Value::Null,
            Err(error) => return Err(error),
        };
        merge(&mut document, patch);
        self.write(path, format!("{document:#}\n").as_bytes())
    }

    /// Names count as well as contents, or empty files would be free.
    fn spend(&self, bytes: usize) -> Result<()> {
        let before = self.written.fetch_add(bytes, Ordering::Relaxed);
        self.context.within(Limit::Workspace, before + bytes)
    }

    fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        let create = || -> io::Result<_> {
            fs::create_dir_all(&self.private)?;
            tempfile::tempdir_in(&self.private)
        };
        create().map_err(|error| {
            Error::Other(format!("cannot make a folder in {}: {error}", self.private.display()))
        })
    }
}

/// RFC 7396. `json_patch::merge` reorders the keys when it deletes one, and in some configuration
/// files their order matters.
fn merge(document: &mut Value, patch: &Value) {
    match (document, patch) {
        (Value::Object(keys), Value::Object(changes)) => {
            for (key, change) in changes {
                if change.is_null() {
                    keys.shift_remove(key);
                } else {
                    merge(keys.entry(key).or_insert(Value::Null), change);
                }
            }
        }
        (document, Value::Object(_)) => {
            *document = Value::Object(serde_json::Map::new());
            merge(document, patch);
        }
        (document, _) => *document = patch.clone(),
    }
}
