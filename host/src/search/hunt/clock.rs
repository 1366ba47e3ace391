//! When each part of a hunt ends.

use std::time::{Duration, Instant};

/// How long a run may go on with its cases after the search has ended.
const WIND_UP: Duration = Duration::from_secs(15);
/// A run begins no case after this long, so that slow cases get spread over the jobs.
const LONGEST_BATCH: Duration = Duration::from_secs(120);
/// How long it may go on after the search, so that a hang which has just begun is still judged.
const GRACE: Duration = Duration::from_secs(90);
/// Shrinking gets half as long as the search, but short hunts find more for their time than long ones.
const LEAST_SHRINKING: Duration = Duration::from_secs(95);
/// What is kept back for measuring the last results of shrinking.
const MEASURING: Duration = Duration::from_secs(10);
/// The least and the most that is kept back for writing the findings down.
const WRITING: (Duration, Duration) = (Duration::from_secs(7), Duration::from_secs(30));

#[derive(Clone, Copy)]
pub struct Clock {
    began: Instant,
    search_began: Instant,
    search: Duration,
    /// The time that confirming has taken from the search, which the search gets back.
    extension: Duration,
}

/// Within what time a hunt with such a search ends.
pub fn longest_time(search: Duration) -> Duration {
    search.saturating_mul(2).max(Duration::from_secs(60))
}

impl Clock {
    pub fn new(began: Instant, search: Duration) -> Self {
        Self { began, search_began: began, search, extension: Duration::ZERO }
    }

    /// The search gets its whole time after the earlier findings were replayed.
    pub fn begin_search(&mut self) {
        self.search_began = Instant::now();
    }

    /// One of so many jobs has confirmed a failure since `began`.
    pub fn extend_search(&mut self, began: Instant, jobs: usize) {
        if began < self.search_ends() {
            self.extension =
                (self.extension + began.elapsed() / jobs.max(1) as u32).min(self.search / 4);
        }
    }

    pub fn can_extend(&self) -> bool {
        self.extension < self.search / 4
    }

    pub fn rechecks_end(&self) -> Instant {
        self.began + self.slack() / 2
    }

    pub fn search_ends(&self) -> Instant {
        (self.search_began + self.search + self.extension).min(self.runs_end())
    }

    /// For a run that begins now.
    pub fn winds_up_after(&self, is_a_batch: bool) -> Duration {
        let end = self.search_ends() + WIND_UP.min(self.slack() / 4);
        let left = end.saturating_duration_since(Instant::now());
        if is_a_batch { left.min(LONGEST_BATCH) } else { left }
    }

    pub fn runs_are_cut_off(&self) -> Instant {
        self.search_ends() + GRACE.min(self.slack() * 3 / 4)
    }

    pub fn shrinking_ends(&self) -> Instant {
        let time = (self.search / 2).max(LEAST_SHRINKING);
        (self.search_began + self.search + time).min(self.runs_end() - MEASURING)
    }

    /// No run of any kind goes on after this.
    pub fn runs_end(&self) -> Instant {
        let whole = longest_time(self.search);
        self.began + whole - (whole / 16).clamp(WRITING.0, WRITING.1)
    }

    fn slack(&self) -> Duration {
        longest_time(self.search) - self.search
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_gets_back_a_jobs_share_of_the_time_that_confirming_took() {
        let mut clock = Clock::new(Instant::now(), Duration::from_secs(600));
        let (search_ends, runs_end) = (clock.search_ends(), clock.runs_end());
        clock.extend_search(Instant::now() - Duration::from_secs(4), 2);
        assert!(clock.search_ends() >= search_ends + Duration::from_secs(2));
        assert_eq!(clock.runs_end(), runs_end);
    }

    #[test]
    fn slow_rechecks_cannot_move_the_end() {
        let began = Instant::now() - Duration::from_secs(45);
        let mut clock = Clock::new(began, Duration::from_secs(20));
        clock.begin_search();
        let ends = [clock.search_ends(), clock.shrinking_ends(), clock.runs_end()];
        assert!(ends.iter().all(|end| *end < began + Duration::from_secs(60)));
    }
}
