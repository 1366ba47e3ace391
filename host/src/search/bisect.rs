//! Finds where a verdict changes in a row of releases, for a probe that may fail only sometimes.

use std::ops::Range;

use anyhow::Result;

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
            let is_hidden = (20..=30).contains(&first_changed);
            assert_eq!(found, if is_hidden { 19..30 } else { first_changed - 1..first_changed });
        }
    }
}
