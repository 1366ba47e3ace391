//! Measures the space that the target's files take.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use ignore::WalkBuilder;

/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;

#[derive(Default)]
pub struct Usage {
    pub bytes: u64,
    /// The file that takes the most, by its path in the workspace.
    pub largest: PathBuf,
    largest_bytes: u64,
    /// A file counts once, however many names it has and however often it is open.
    counted: HashSet<(u64, u64)>,
}

impl Usage {
    /// Files come and go meanwhile, so one that cannot be read is skipped.
    pub fn below(workspace: &Path) -> Self {
        let mut usage = Self::default();
        for entry in WalkBuilder::new(workspace).standard_filters(false).build().flatten() {
            if let (Ok(path), Ok(metadata)) =
                (entry.path().strip_prefix(workspace), entry.metadata())
            {
                usage.add(path, &metadata);
            }
        }
        usage
    }

    /// A sparse file counts for what it holds. An empty one counts too, since it takes an inode.
    pub fn add(&mut self, path: &Path, file: &Metadata) {
        if file.nlink() != 1 && !self.counted.insert((file.dev(), file.ino())) {
            return;
        }
        let bytes = file.blocks().max(1) * BLOCK_BYTES;
        self.bytes += bytes;
        if bytes > self.largest_bytes {
            (self.largest, self.largest_bytes) = (path.to_owned(), bytes);
        }
    }

    pub fn describe(&self, writer: Option<String>) -> String {
        let (writer, file) = (writer.as_deref().unwrap_or("the target"), self.largest.display());
        let (total, own) = (ByteSize(self.bytes), ByteSize(self.largest_bytes));
        format!("{writer} filled the workspace to {total}, of which {file} has {own}")
    }
}
