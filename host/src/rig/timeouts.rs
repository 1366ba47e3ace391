//! The latest waits that ran out. A probe may handle a timeout and go on, so the host learns only
//! from the probe's verdict whether one of them ended the run.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use crate::util::bounded::push_bounded;
use crate::util::text::first_line;

/// Leaves room for a probe that cleans up, with more waits, before it gives its verdict.
const MAX_TIMEOUTS: usize = 64;

#[derive(Default)]
pub struct Timeouts {
    latest: VecDeque<Timeout>,
    /// The wait that the run's verdict is said to stand for.
    decisive: Option<Range<Duration>>,
}

struct Timeout {
    description: String,
    /// When the wait began and ended, on the timeline's clock.
    span: Range<Duration>,
}

impl Timeouts {
    /// Only the first line of `description` is kept, because an SDK adds its source location there.
    pub fn record(&mut self, description: &str, span: Range<Duration>) {
        let description = first_line(description).to_owned();
        // A loop that polls must not push the other timeouts out.
        self.latest.retain(|earlier| earlier.description != description);
        push_bounded(&mut self.latest, Timeout { description, span }, MAX_TIMEOUTS);
    }

    /// The verdict stands for the latest wait that had run out by then.
    pub fn decide_by(&mut self, time: Duration) {
        let timeout = self.latest.iter().rfind(|it| it.span.end <= time);
        self.decisive = self.decisive.take().or(timeout.map(|it| it.span.clone()));
    }

    /// The wait behind a verdict. The WIT also lets a probe name it by its words.
    pub fn behind(&self, message: &str) -> Option<Range<Duration>> {
        let is_quoted =
            |it: &&Timeout| !it.description.is_empty() && message.contains(&it.description);
        self.decisive.clone().or_else(|| Some(self.latest.iter().rfind(is_quoted)?.span.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(span: Range<u64>) -> Range<Duration> {
        Duration::from_secs(span.start)..Duration::from_secs(span.end)
    }

    #[test]
    fn a_verdict_is_a_timeout_only_if_it_passes_on_one_that_happened() {
        let mut timeouts = Timeouts::default();
        timeouts.record("waited 3s for a prompt. Its last screen:\n$", seconds(1..4));
        timeouts.record("", seconds(4..5));

        let passed_on = "cannot log in: waited 3s for a prompt. Its last screen: (lib.rs:3)\n$";
        assert_eq!(timeouts.behind(passed_on), Some(seconds(1..4)));
        assert_eq!(timeouts.behind("expected 1, but saw 2"), None);
        assert_eq!(timeouts.behind("it exited. Its last output:\nwaited 3s for a lock"), None);
        timeouts.decide_by(Duration::from_millis(4_001));
        assert_eq!(timeouts.behind("in other words"), Some(seconds(1..4)));
    }

    #[test]
    fn polling_does_not_hide_an_earlier_timeout() {
        let mut timeouts = Timeouts::default();
        timeouts.record("waited 3s for a reply", seconds(1..4));
        for _ in 0..2 * MAX_TIMEOUTS {
            timeouts.record("waited 0s for an exit", seconds(5..5));
        }
        assert_eq!(timeouts.behind("waited 3s for a reply"), Some(seconds(1..4)));
    }
}
