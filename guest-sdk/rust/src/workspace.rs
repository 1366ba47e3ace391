//! The run's own files, through which a probe configures the target and sees what it stored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::wit::workspace;
use crate::encode::{parse, to_json};
use crate::{Error, ErrorKind, Observation, Result};

/// A folder made for the run, which begins with `home/`, `project/`, `tmp/` and the target's
/// starting files. Paths are relative to it, and cannot leave it.
#[derive(Clone, Debug)]
pub struct Workspace(());

/// What [`Workspace::stat`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Stat {
    /// What it is.
    pub kind: FileKind,
    /// Its permissions, such as `0o755`.
    pub mode: u32,
    /// How many names it has.
    pub links: u64,
}

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Symlink,
    /// A pipe, a socket or a device.
    Other,
}

impl Workspace {
    pub(crate) fn new() -> Self {
        Self(())
    }

    /// Fills in the target's placeholders. `{workspace}/PATH` is a file's name as the target sees it.
    #[track_caller]
    pub fn expand(&self, template: &str) -> Result<String> {
        Ok(workspace::expand(template)?)
    }

    /// Creates or replaces a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(workspace::write(path, contents.as_ref())?)
    }

    /// A file's bytes.
    #[track_caller]
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(workspace::read(path)?)
    }

    /// A file's text, which must be UTF-8.
    #[track_caller]
    pub fn read_text(&self, path: &str) -> Result<String> {
        match String::from_utf8(self.read(path)?) {
            Ok(text) => Ok(text),
            Err(cause) => Err(Error::unjudged(format!("{path} is not text: {cause}"))),
        }
    }

    /// Whether a file holds exactly these bytes, for a check. One that does not exist is no error.
    #[track_caller]
    pub fn holds(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<Observation> {
        Ok(match self.read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Observation::Unmet(format!("{path} does not exist"))
            }
            read => {
                let found = read?;
                let otherwise = format!("{path} holds {:?}", String::from_utf8_lossy(&found));
                Observation::that(found == contents.as_ref(), otherwise)
            }
        })
    }

    /// Sets a file's permissions, such as `0o755`. Later writes keep them.
    #[track_caller]
    pub fn set_mode(&self, path: &str, mode: u32) -> Result<()> {
        Ok(workspace::set_mode(path, mode)?)
    }

    /// What is at a path. A symlink at its end is not followed.
    #[track_caller]
    pub fn stat(&self, path: &str) -> Result<Stat> {
        parse(&workspace::stat(path)?)
    }

    /// Makes `path` a symlink to `target`, which is relative to the link's folder.
    #[track_caller]
    pub fn create_symlink(&self, path: &str, target: &str) -> Result<()> {
        Ok(workspace::create_symlink(path, target)?)
    }

    /// Makes `path` a second name of a file. [`write`](Self::write) parts the two again.
    #[track_caller]
    pub fn create_hard_link(&self, path: &str, existing: &str) -> Result<()> {
        Ok(workspace::create_hard_link(path, existing)?)
    }

    /// Makes a named pipe.
    #[track_caller]
    pub fn create_pipe(&self, path: &str) -> Result<()> {
        Ok(workspace::create_pipe(path)?)
    }

    /// Creates a folder, and those above it.
    #[track_caller]
    pub fn create_folder(&self, path: &str) -> Result<()> {
        Ok(workspace::create_folder(path)?)
    }

    /// The sorted names in a folder. Those of folders end in `/`.
    #[track_caller]
    pub fn list_folder(&self, path: &str) -> Result<Vec<String>> {
        Ok(workspace::list_folder(path)?)
    }

    /// Removes a file, or a folder with all that it holds.
    #[track_caller]
    pub fn remove(&self, path: &str) -> Result<()> {
        Ok(workspace::remove(path)?)
    }

    /// Applies a JSON merge patch (RFC 7396) to a file, which need not exist yet.
    #[track_caller]
    pub fn merge_json(&self, path: &str, patch: impl Serialize) -> Result<()> {
        Ok(workspace::merge_json(path, &serde_json::to_string(&patch)?)?)
    }

    /// Makes a folder a git repository with one commit of what it holds.
    #[track_caller]
    pub fn init_git(&self, path: &str) -> Result<()> {
        Ok(workspace::init_git(path)?)
    }

    /// Runs one reading statement on a snapshot of a SQLite database. Each row is read as an object
    /// with a key for each column.
    #[track_caller]
    pub fn query<Row: DeserializeOwned>(
        &self,
        path: &str,
        sql: &str,
        parameters: &[Value],
    ) -> Result<Vec<Row>> {
        parse(&workspace::query(path, sql, &to_json(&parameters))?)
    }
}
