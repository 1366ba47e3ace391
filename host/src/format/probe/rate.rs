//! How often a failure shows, and what that says of a row of passes.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::util::text::count;

/// A bug is taken to be absent once it would pass as often with no more than this chance.
const DOUBT: f64 = 0.01;
const MOST_PASSES: u32 = 100;
/// Two measures of one rate are this many standard errors apart in one of 100 cases.
const MOST_NOISE: f64 = 2.576;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub failures: u32,
    pub runs: u32,
}

impl Rate {
    pub fn passes(self) -> u32 {
        self.runs.saturating_sub(self.failures)
    }

    /// Whether fewer than nine in ten runs fail.
    pub fn is_flaky(self) -> bool {
        u64::from(self.failures) * 10 < u64::from(self.runs) * 9
    }

    /// Whether chance is unlikely to explain the difference (a two-proportion z-test), or only one of
    /// the two has ever failed.
    pub fn really_differs_from(self, other: Self) -> bool {
        let [(a, m), (b, n)] = [self, other].map(|it| (f64::from(it.failures), f64::from(it.runs)));
        let pooled = (a + b) / (m + n);
        let standard_error = (pooled * (1.0 - pooled) * (1.0 / m + 1.0 / n)).sqrt();
        (self.failures == 0) != (other.failures == 0)
            || (a / m - b / n).abs() > MOST_NOISE * standard_error
    }

    /// The chance that the bug is there and yet passes so many times in a row. It allows for how
    /// little a few runs say of the true rate (Laplace's rule of succession).
    pub fn chance_of_passing(self, times: u32) -> f64 {
        let (passes, runs) = (f64::from(self.passes()), f64::from(self.runs));
        (0..times).map(f64::from).map(|run| (passes + 1.0 + run) / (runs + 2.0 + run)).product()
    }

    /// How many passes in a row make it unlikely that the bug is there.
    pub fn passes_needed(self) -> u32 {
        let is_enough = |times: &u32| self.chance_of_passing(*times) <= DOUBT;
        (1..MOST_PASSES).find(is_enough).unwrap_or(MOST_PASSES)
    }
}

impl AddAssign for Rate {
    fn add_assign(&mut self, more: Self) {
        (self.failures, self.runs) = (self.failures + more.failures, self.runs + more.runs);
    }
}

/// As in "4 of 10 replays".
impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} of {}", self.failures, count(self.runs as usize, "replay"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rarer_failure_needs_more_passes() {
        let needed = |runs, failures| Rate { runs, failures }.passes_needed();
        assert_eq!(needed(5, 5), 4);
        assert!(needed(20, 20) < needed(20, 10) && needed(20, 10) < needed(20, 2));
    }

    #[test]
    fn noise_is_no_change_of_a_rate() {
        let rate = |(failures, runs)| Rate { failures, runs };
        let differs = |(a, b)| rate(a).really_differs_from(rate(b));
        let noise = [((10, 10), (9, 10)), ((4, 10), (5, 10)), ((5, 5), (10, 10)), ((0, 0), (0, 5))];
        assert_eq!(noise.map(differs), [false; 4]);
        let real = [((10, 10), (4, 10)), ((2, 10), (9, 10)), ((0, 5), (1, 10)), ((0, 0), (5, 5))];
        assert_eq!(real.map(differs), [true; 4]);
    }

    #[test]
    fn nine_in_ten_is_steady_and_fewer_is_flaky() {
        let is_flaky = |failures, runs| Rate { failures, runs }.is_flaky();
        assert!(!is_flaky(9, 10) && !is_flaky(1, 1));
        assert!(is_flaky(8, 10) && is_flaky(4, 5) && is_flaky(0, 5));
    }
}
