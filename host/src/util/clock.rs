//! A clock that stops while this process is paused. A closed laptop, a VM migration or SIGSTOP
//! pauses the target too, so that time must not count against it.
//!
//! A thread reads the clock at a fixed interval. A much longer gap between two readings therefore
//! means that the process did not run.

use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const TICK: Duration = Duration::from_millis(50);
/// The most that one gap between two readings counts for.
const MAX_GAP: Duration = Duration::from_millis(200);

static CLOCK: LazyLock<Mutex<Clock>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(TICK);
            now();
        }
    });
    Mutex::new(Clock::new(Instant::now()))
});

struct Clock {
    last_read: Instant,
    running_time: Duration,
    longest_pause: Duration,
}

impl Clock {
    fn new(at: Instant) -> Self {
        Self { last_read: at, running_time: Duration::ZERO, longest_pause: Duration::ZERO }
    }

    fn read(&mut self, at: Instant) -> Duration {
        let gap = at - std::mem::replace(&mut self.last_read, at);
        self.running_time += gap.min(MAX_GAP);
        self.longest_pause = self.longest_pause.max(gap.saturating_sub(MAX_GAP));
        self.running_time
    }
}

fn now() -> Duration {
    CLOCK.lock().read(Instant::now())
}

/// The longest stretch that the clock has left out.
pub fn longest_pause() -> Duration {
    CLOCK.lock().longest_pause
}

#[derive(Clone, Copy)]
pub struct Stopwatch(Duration);

impl Stopwatch {
    pub fn start() -> Self {
        Self(now())
    }

    pub fn elapsed(self) -> Duration {
        now() - self.0
    }

    /// What is left of `period`, unless it is over.
    pub fn left_of(self, period: Duration) -> Option<Duration> {
        period.checked_sub(self.elapsed()).filter(|left| !left.is_zero())
    }
}

pub async fn sleep(period: Duration) {
    let watch = Stopwatch::start();
    while let Some(left) = watch.left_of(period) {
        tokio::time::sleep(left).await;
    }
}

/// [`Receiver::recv_timeout`] on this clock.
pub fn receive<T>(receiver: &Receiver<T>, timeout: Duration) -> Result<T, RecvTimeoutError> {
    let watch = Stopwatch::start();
    while let Some(left) = watch.left_of(timeout) {
        match receiver.recv_timeout(left) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return received,
        }
    }
    Err(RecvTimeoutError::Timeout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_count_in_full_and_a_pause_hardly_at_all() {
        let (began, pause) = (Instant::now(), Duration::from_secs(8));
        let mut clock = Clock::new(began);
        assert_eq!(clock.read(began + TICK), TICK);
        assert_eq!(clock.read(began + TICK + pause), TICK + MAX_GAP);
        assert_eq!(clock.longest_pause, pause - MAX_GAP);
    }
}
