//! How long a failure of every request lasts, and whether the agent's retries were within bounds.

use std::time::Duration;

/// No agent that backs off or gives up sends this many requests.
const MAX_REQUESTS: usize = 30;
/// An outage lasts at least this long, so that a short first pause does not pass for patience.
const SHORTEST: Duration = Duration::from_secs(8);
/// An agent that pauses this long between two tries has backed off.
const LONG_PAUSE: Duration = Duration::from_secs(2);
/// So has one whose pauses have grown by this factor twice in a row, to half of that.
const GROWTH: f64 = 1.4;

/// The times of the requests that have met the failure.
#[derive(Default)]
pub struct Retries(Vec<Duration>);

impl Retries {
    /// Says whether a request at this time meets the failure too.
    pub fn meets_the_outage(&mut self, now: Duration) -> bool {
        let is_over = |first: &Duration| now >= *first + SHORTEST && self.has_backed_off(now);
        let lasts = self.0.len() < MAX_REQUESTS && !self.0.first().is_some_and(is_over);
        self.0.extend(lasts.then_some(now));
        lasts
    }

    /// What it sent, if that was too much.
    pub fn excess(&self) -> Option<String> {
        let seconds = (*self.0.get(MAX_REQUESTS - 1)? - self.0[0]).as_secs_f64();
        Some(format!("It sent {MAX_REQUESTS} requests in {seconds:.1} s."))
    }

    fn has_backed_off(&self, now: Duration) -> bool {
        let later = self.0.iter().skip(1).chain([&now]);
        let pauses = Vec::from_iter(self.0.iter().zip(later).map(|(before, at)| *at - *before));
        let grows = |three: &[Duration]| {
            three[2] >= LONG_PAUSE / 2 && three.windows(2).all(|it| it[1] >= it[0].mul_f64(GROWTH))
        };
        pauses.iter().any(|pause| *pause >= LONG_PAUSE) || pauses.windows(3).any(grows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an agent that keeps these pauses, over and over, sends too much.
    fn is_too_eager(pauses_ms: &[u64]) -> bool {
        let (mut retries, mut now) = (Retries::default(), Duration::ZERO);
        let mut pauses = pauses_ms.iter().cycle().copied().map(Duration::from_millis);
        while retries.meets_the_outage(now) {
            now += pauses.next().unwrap();
        }
        retries.excess().is_some()
    }

    #[test]
    fn a_short_pause_that_never_grows_is_no_backing_off() {
        for pauses in [&[0][..], &[300], &[1000], &[1900], &[300, 300, 300, 1200]] {
            assert!(is_too_eager(pauses), "{pauses:?}");
        }
    }

    #[test]
    fn a_long_or_a_growing_pause_is() {
        for pauses in [&[2000][..], &[200, 400, 800, 1600], &[500, 1000, 2000, 4000, 8000]] {
            assert!(!is_too_eager(pauses), "{pauses:?}");
        }
    }
}
