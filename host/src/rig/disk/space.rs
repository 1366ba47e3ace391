//! A disk that something else keeps full. A file can use the blocks that it has or has reserved, and
//! gets no new one, not even one that it has just freed.
//!
//! This is how tmpfs and ext4 behave. Names and folders take no space here.

use std::collections::HashMap;
use std::ops::Range;

use cap_std::fs::MetadataExt;
use rangemap::RangeSet;

use super::call::{Answer, Change, Effect, FileId};

const BLOCK: u64 = 4096;

#[derive(Default)]
pub struct Space {
    /// The blocks that `fallocate` has given to each file. `lseek` takes them for holes.
    reserved: HashMap<FileId, RangeSet<u64>>,
}

impl Space {
    /// Notes a call that the kernel is about to make.
    pub fn let_through(&mut self, change: &Change) {
        let Some(file) = &change.file else { return };
        let id = FileId::of(file);
        if file.blocks() == 0 {
            // A new file may have the id of one that is gone.
            self.reserved.remove(&id);
        }
        let freed = match &change.effect {
            Effect::Reserve(bytes) => {
                return self.reserved.entry(id).or_default().insert(blocks_of(bytes));
            }
            Effect::Release(bytes) => bytes.start.div_ceil(BLOCK)..bytes.end / BLOCK,
            Effect::Resize(size) if *size <= file.len() => size.div_ceil(BLOCK)..u64::MAX,
            _ => return,
        };
        if let Some(reserved) = self.reserved.get_mut(&id).filter(|_| !freed.is_empty()) {
            reserved.remove(freed);
        }
    }

    /// What the full disk answers. A write during which it `is_filling` gets half of the new blocks
    /// that it needs, so that a sweep also tries a short write.
    pub fn answer(&self, change: &Change, is_filling: bool) -> Answer {
        let bytes = match &change.effect {
            Effect::Reserve(bytes) if !self.missing(change, bytes).is_empty() => {
                return Answer::Fail(libc::ENOSPC);
            }
            Effect::Write => change.details.span().map(|span| span.range),
            _ => None,
        };
        let Some(bytes) = bytes.filter(|it| !it.is_empty()) else { return Answer::Continue };
        let missing = self.missing(change, &bytes);
        let needed: u64 = missing.iter().map(|blocks| blocks.end - blocks.start).sum();
        let granted = if is_filling { needed / 2 } else { 0 };
        match missing.into_iter().flatten().nth(granted as usize).map(|block| block * BLOCK) {
            None => Answer::Continue,
            Some(end) if end <= bytes.start => Answer::Fail(libc::ENOSPC),
            Some(end) => Answer::WriteAPart(end - bytes.start),
        }
    }

    /// The blocks that these bytes need, and that the file lacks.
    fn missing(&self, change: &Change, bytes: &Range<u64>) -> Vec<Range<u64>> {
        let file = change.file.as_ref().filter(|file| file.blocks() > 0);
        let reserved = file.and_then(|file| self.reserved.get(&FileId::of(file)));
        let (mut owned, needed) = (reserved.cloned().unwrap_or_default(), blocks_of(bytes));
        let stored = change.details.stored(needed.start * BLOCK..bytes.end);
        owned.extend(stored.iter().filter(|it| !it.is_empty()).map(blocks_of));
        owned.gaps(&needed).collect()
    }
}

fn blocks_of(bytes: &Range<u64>) -> Range<u64> {
    bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)
}
