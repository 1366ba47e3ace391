//! Tells a screen on which something is happening from one that is only waiting. A spinner never
//! stops, so a few cells that keep changing do not count.

use std::collections::HashMap;
use std::time::Duration;

use crate::report::picture::cells;
use crate::screen::{Frame, Span, Style};

/// How much of an idle stretch is shown.
const IDLE_AFTER: Duration = Duration::from_millis(1000);
/// The most cells that spinners change at once.
const SPINNER_CELLS: usize = 24;
/// A cell is spinning once it has changed this often, with no long rest in between. Text that
/// appears and is replaced or removed stays below this.
const SPINNER_CHANGES: u32 = 4;
const SPINNER_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct IdleDetector {
    rows: Vec<Vec<Span>>,
    /// For each row and column, its latest change and how many have come in a row.
    changes: HashMap<(usize, usize), (Duration, u32)>,
    active_at: Duration,
}

impl IdleDetector {
    pub fn observe(&mut self, frame: &Frame, now: Duration) {
        let changed = changed_cells(&self.rows, &frame.rows);
        let mut active = changed.len() > SPINNER_CELLS;
        if active {
            self.changes.clear();
        } else {
            for place in changed {
                let (at, count) = self.changes.entry(place).or_default();
                *count = if now.saturating_sub(*at) > SPINNER_TIMEOUT { 1 } else { *count + 1 };
                *at = now;
                active |= *count < SPINNER_CHANGES;
            }
        }
        if active {
            self.mark_active(now);
        }
        self.rows.clone_from(&frame.rows);
    }

    pub fn mark_active(&mut self, now: Duration) {
        self.active_at = now;
    }

    pub fn is_idle(&self, now: Duration) -> bool {
        now >= self.active_at + IDLE_AFTER
    }
}

fn changed_cells(before: &[Vec<Span>], after: &[Vec<Span>]) -> Vec<(usize, usize)> {
    let mut changed = Vec::new();
    for (row, spans) in after.iter().enumerate() {
        let old = before.get(row).map_or(&[][..], Vec::as_slice);
        if old != spans {
            let mut old = columns(old);
            let differing = columns(spans).enumerate().filter(|(_, new)| old.next() != Some(*new));
            changed.extend(differing.map(|(column, _)| (row, column)));
        }
    }
    changed
}

fn columns(spans: &[Span]) -> impl Iterator<Item = (&str, Style)> {
    spans.iter().flat_map(|span| {
        cells(span).flat_map(|(text, width)| std::iter::repeat_n((text, span.style), width))
    })
}
