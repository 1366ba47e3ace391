//! A rectangle of cells, so that text which shares a row with something else can be read alone.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};

/// Some rows and columns of a screen. It may reach past the screen's edges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub(super) rows: Range<u16>,
    pub(super) columns: Range<u16>,
}

impl Region {
    /// Any ranges will do: `Region::new(2.., 10..=20)`.
    pub fn new(rows: impl RangeBounds<u16>, columns: impl RangeBounds<u16>) -> Self {
        Self { rows: half_open(rows), columns: half_open(columns) }
    }

    /// The whole screen.
    pub fn all() -> Self {
        Self::new(.., ..)
    }

    /// Whether it holds a cell.
    pub fn contains(&self, row: u16, column: u16) -> bool {
        self.rows.contains(&row) && self.columns.contains(&column)
    }

    pub(super) fn intersect(&self, other: &Self) -> Self {
        let common = |a: &Range<u16>, b: &Range<u16>| a.start.max(b.start)..a.end.min(b.end);
        Self {
            rows: common(&self.rows, &other.rows),
            columns: common(&self.columns, &other.columns),
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = |range: &Range<u16>| match range.end {
            u16::MAX => format!("{}..", range.start),
            end => format!("{}..{end}", range.start),
        };
        write!(out, "rows {}, columns {}", words(&self.rows), words(&self.columns))
    }
}

fn half_open(range: impl RangeBounds<u16>) -> Range<u16> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => u16::MAX,
    };
    start..end
}
