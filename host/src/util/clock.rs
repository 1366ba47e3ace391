//! Time as this process lives it. A laptop's lid, a VM's migration or SIGSTOP stops the target too,
//! so the time that they take must not count against it.
//!
//! A thread reads the clock at a steady beat. A much longer gap between two readings therefore means
//! that the process did not run.

use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const BEAT: Duration = Duration::from_millis(50);
/// The most that one gap between two readings counts for.
const LONGEST_GAP: Duration = Duration::from_millis(200);

static CLOCK: LazyLock<Mutex<Clock>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(BEAT);
            now();
        }
    });
    Mutex::new(Clock::new(Instant::now()))
});

struct Clock {
    last_read: Instant,
    lived: Duration,
    longest_pause: Duration,
}

impl Clock {
    fn new(at: Instant) -> Self {
        Self { last_read: at, lived: Duration::ZERO, longest_pause: Duration::ZERO }
    }

    fn read(&mut self, at: Instant) -> Duration {
        let gap = at - std::mem::replace(&mut self.last_read, at);
        self.lived += gap.min(LONGEST_GAP);
        self.longest_pause = self.longest_pause.max(gap.saturating_sub(LONGEST_GAP));
        self.lived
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
    fn beats_count_in_full_and_a_pause_hardly_at_all() {
        let (began, pause) = (Instant::now(), Duration::from_secs(8));
        let mut clock = Clock::new(began);
        assert_eq!(clock.read(began + BEAT), BEAT);
        assert_eq!(clock.read(began + BEAT + pause), BEAT + LONGEST_GAP);
        assert_eq!(clock.longest_pause, pause - LONGEST_GAP);
    }
}
