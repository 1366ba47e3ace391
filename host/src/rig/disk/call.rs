//! An intercepted system call, and what the host makes of it. Paths are in the workspace.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

use std::path::PathBuf;

use crate::format::trace::DiskCall;

pub enum Call<'a> {
    Change(Change<'a>),
    Read(PathBuf),
    /// A way to write that goes around the link. `what` follows "the disk link cannot see".
    Unseen {
        path: Option<PathBuf>,
        what: &'static str,
    },
}

pub struct Change<'a> {
    pub call: DiskCall,
    pub path: PathBuf,
    /// The old name of a rename.
    pub from: Option<PathBuf>,
    /// An `open` that must create its file, as for a temporary one.
    pub is_exclusive: bool,
    /// Fetches what a write would write, as far as that is in the caller's memory.
    pub data: &'a dyn Fn() -> Vec<u8>,
}

pub enum Answer {
    Continue,
    /// With this error number.
    Fail(i32),
    /// What a disk does that fills during the write.
    WriteAPart,
    Kill,
}
