//! Finds where a verdict changes in a row of releases, for a probe that may fail only sometimes.

use std::ops::Range;

use anyhow::Result;

/// A release is called good once a bad one would pass as often with no more than this chance.
const DOUBT: f64 = 0.01;
const MOST_RUNS: u32 = 100;

/// How often the probe failed on the release that is known to be bad.
#[derive(Clone, Copy)]
pub struct Rate {
    pub runs: u32,
    pub failed: u32,
}

impl Rate {
    /// The chance that a bad release passes so many times in a row. It allows for how little a few
    /// runs say of the true rate (Laplace's rule of succession).
    pub fn chance_of_passing(self, times: u32) -> f64 {
        (0..times)
            .map(|run| {
                f64::from(self.runs - self.failed + 1 + run) / f64::from(self.runs + 2 + run)
            })
            .product()
    }

    pub fn passes_needed(self) -> u32 {
        (1..MOST_RUNS).find(|times| self.chance_of_passing(*times) <= DOUBT).unwrap_or(MOST_RUNS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// It does as the first release does.
    First,
    Last,
    /// It could not be judged.
    Skipped,
}

/// The last release of `count` that does as the first, to the first that does as the last. Any
/// between them were skipped. The ends are taken as known.
pub fn search(count: usize, mut judge: impl FnMut(usize) -> Result<Side>) -> Result<Range<usize>> {
    let (mut change, mut skipped) = (0..count - 1, Vec::new());
    loop {
        let open = (change.start + 1..change.end).filter(|index| !skipped.contains(index));
        let Some(index) = open.min_by_key(|index| (2 * index).abs_diff(change.start + change.end))
        else {
            return Ok(change);
        };
        match judge(index)? {
            Side::First => change.start = index,
            Side::Last => change.end = index,
            Side::Skipped => skipped.push(index),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_change_is_found_in_few_steps_and_around_what_is_skipped() {
        for first_changed in 1..60 {
            let side = |index| if index < first_changed { Side::First } else { Side::Last };
            let mut judged = 0;
            let found = search(60, |index| Ok(side(index)).inspect(|_| judged += 1)).unwrap();
            assert!(found == (first_changed - 1..first_changed) && judged <= 6);

            let is_broken = |index: &usize| (20..30).contains(index);
            let found =
                search(60, |index| Ok(if is_broken(&index) { Side::Skipped } else { side(index) }))
                    .unwrap();
            assert_eq!(
                found,
                if (20..=30).contains(&first_changed) {
                    19..30
                } else {
                    first_changed - 1..first_changed
                }
            );
        }
    }

    #[test]
    fn a_rarer_failure_needs_more_passes() {
        let needed = |runs, failed| Rate { runs, failed }.passes_needed();
        assert_eq!(needed(5, 5), 4);
        assert!(needed(20, 20) < needed(20, 10) && needed(20, 10) < needed(20, 2));
    }
}
