//! The link between the target and its files: fill the disk, fail one call, or kill the program in
//! the middle of a save.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::bindings::wit::disk;
use crate::encode::{Object, parse, to_json};

/// The calls with which the target changes files in the workspace.
#[derive(Clone, Copy, Debug)]
pub struct Disk(());

impl Disk {
    pub(crate) fn new() -> Self {
        Self(())
    }

    /// Intercepts those calls, so that faults can be armed. Call it before any program starts.
    #[track_caller]
    pub fn watch(&self) -> Result<()> {
        Ok(disk::watch()?)
    }

    /// Arms a fault that fires once.
    #[track_caller]
    pub fn arm(&self, trigger: Trigger) -> Result<()> {
        Ok(disk::arm(&to_json(&trigger))?)
    }

    /// The faults that have fired, oldest first. A probe that is swept on the disk must look at these,
    /// or its own failures are errors.
    #[track_caller]
    pub fn faults(&self) -> Result<Vec<Fired>> {
        parse(&disk::faults())
    }

    /// Gives a full disk room, disarms every trigger, and makes the check `file-survives`.
    #[track_caller]
    pub fn heal(&self) -> Result<()> {
        Ok(disk::heal()?)
    }

    /// Whether the target has saved these bytes in any file. It is false while the disk is not watched.
    pub fn holds(&self, bytes: impl AsRef<[u8]>) -> bool {
        disk::holds(bytes.as_ref())
    }
}

/// What happens at a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// This write takes a part, if it can, and later ones get ENOSPC.
    DiskFull,
    /// This call alone gets EIO.
    IoError,
    /// The program gets KILL just before the call.
    Kill,
}

/// A kind of call that changes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Call {
    /// Opening it for writing.
    Open,
    /// Writing or copying into it.
    Write,
    /// Changing its length.
    Truncate,
    /// `fsync` or `fdatasync`.
    Sync,
    /// Giving another file its name.
    Rename,
    /// Making it as a hard or a symbolic link.
    Link,
    /// Removing it.
    Remove,
}

/// A fault, and the call at which it fires.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Trigger(Object);

impl Trigger {
    /// At the next write of any file.
    pub fn new(fault: Fault) -> Self {
        Self(Object::default().with("action", fault))
    }

    /// At another kind of call.
    pub fn call(self, call: Call) -> Self {
        Self(self.0.with("call", call))
    }

    /// Only on the files that a glob such as `project/*.txt` matches, or that are below such a folder.
    pub fn path(self, glob: &str) -> Self {
        Self(self.0.with("path", glob))
    }

    /// Lets this many matching calls pass first.
    pub fn skip(self, calls: u32) -> Self {
        Self(self.0.with("skip", calls))
    }
}

/// A fault that has fired.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Fired {
    /// What happened.
    pub action: Fault,
    /// At which call.
    pub call: Call,
    /// On which file of the workspace.
    pub path: String,
}
