//! The part of a file that a failed write has left out, until the program makes up for it.

use std::mem;
use std::ops::Range;

use super::call::Span;
use super::faults::Fired;

#[derive(Clone)]
pub struct Gap {
    pub fault: Fired,
    /// The start of what the failed write was to write.
    pub data: Vec<u8>,
    /// The number of that write among the run's calls.
    pub made_at: u64,
    /// Where `data` belongs.
    offset: u64,
    missing: Range<u64>,
    /// The file is written from front to back, and not page by page as a database is.
    is_stream: bool,
    /// Nothing else has been written to the file since.
    is_latest: bool,
}

impl Gap {
    /// `written` bytes of the write went through. `is_rewritten` says that the save began with an
    /// empty file.
    pub fn new(
        span: &Span,
        written: u64,
        data: Vec<u8>,
        is_rewritten: bool,
        fault: Fired,
        made_at: u64,
    ) -> Self {
        let Range { start, end } = span.range;
        let (missing, is_stream) = (start + written..end, is_rewritten || !span.is_positional);
        Self { fault, data, made_at, offset: start, missing, is_stream, is_latest: true }
    }

    /// The gap as a copy of the file has it, where no write can make up for it.
    pub fn in_a_copy(&self) -> Self {
        Self { missing: 0..0, is_latest: false, ..self.clone() }
    }

    /// Takes a later write that succeeds, and says whether the file now lacks nothing.
    pub fn is_closed_by(&mut self, written: Range<u64>, data: impl FnOnce() -> Vec<u8>) -> bool {
        let is_next = mem::take(&mut self.is_latest);
        if is_next && self.is_stream && written.start == self.missing.start {
            // A failed write does not move the position, so only the data tells a second try from a
            // program that writes on.
            let due = self.data.iter().skip((written.start - self.offset) as usize);
            if due.zip(data()).any(|(due, got)| *due != got) {
                return false;
            }
            (self.missing.start, self.is_latest) = (written.end, true);
            return self.missing.is_empty();
        }
        // A database that turns to another page is rolling back, and may never use this one.
        let has_turned_away = is_next && !self.is_stream && written.start != self.missing.end;
        has_turned_away || (!self.missing.is_empty() && written.contains(&self.missing.start))
    }
}
