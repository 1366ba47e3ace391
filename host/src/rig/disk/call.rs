//! An intercepted system call, and what the host makes of it. Paths are in the workspace.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

use std::ops::Range;
use std::path::PathBuf;

use cap_std::fs::{Metadata, MetadataExt};

use crate::format::trace::DiskCall;

pub enum Call<'a> {
    Change(Box<Change<'a>>),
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
    /// The file that it opens, writes, truncates or removes, as that is before the call.
    pub file: Option<Metadata>,
    pub effect: Effect,
    pub details: &'a dyn Details,
}

/// What a call does to the bytes of its file.
#[derive(PartialEq)]
pub enum Effect {
    None,
    Write,
    /// To this size. A file that is created gets the size 0.
    Resize(u64),
    Reserve(Range<u64>),
    Release(Range<u64>),
}

/// What takes more system calls to find out, and matters only once a fault has fired.
pub trait Details {
    /// Gives `None` for a write that will fail anyway, or whose length nobody knows yet.
    fn span(&self) -> Option<Span>;
    /// The start of what a write would write. It is empty if the data comes from a pipe.
    fn data(&self) -> Vec<u8>;
    /// The parts of the file that are no holes, as far as they touch `within`.
    fn stored(&self, within: Range<u64>) -> Vec<Range<u64>>;
}

/// Where a write would go.
pub struct Span {
    pub range: Range<u64>,
    /// The call names its offset, as `pwrite` does.
    pub is_positional: bool,
    /// The file that it copies from.
    pub source: Option<FileId>,
}

/// It stays the same when the file is renamed or linked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino())
    }
}

#[derive(Clone, Copy)]
pub enum Answer {
    Continue,
    /// With this error number.
    Fail(i32),
    /// Only this many bytes of the write have room.
    WriteAPart(u64),
    Kill,
}
