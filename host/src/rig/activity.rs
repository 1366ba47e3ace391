//! The one place where the probe's thread blocks, so that one call can wake or stop any wait.

use std::future::Future;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::timeouts::Timeouts;
use super::{Error, Result};
use crate::format::timeline::Outcome;
use crate::util::clock::Stopwatch;

#[derive(Clone, Default)]
pub struct Activity(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    halted: CancellationToken,
    timeouts: Mutex<Timeouts>,
}

#[derive(Default)]
struct State {
    count: u64,
    outcome: Option<Outcome>,
    /// A halt is certain, but its message is still being put together.
    halting: bool,
    /// How many checks are under way whose failure must come before the probe's verdict.
    deferrals: usize,
    /// The outcome that any halt will have.
    pinned_outcome: Option<Outcome>,
    abandoned: Option<String>,
    /// The run was halted for something that the probe did, so its backtrace is worth showing.
    probe_was_stopped: bool,
    /// The thread whose waits fail at once.
    cancelled: Option<ThreadId>,
}

/// See [`Activity::defer_verdict`].
pub struct Deferral<'a>(&'a Shared);

impl Drop for Deferral<'_> {
    fn drop(&mut self) {
        self.0.state.lock().deferrals -= 1;
        self.0.changed.notify_all();
    }
}

impl State {
    fn end_with(&mut self, outcome: Outcome) {
        self.outcome.get_or_insert(self.pinned_outcome.clone().unwrap_or(outcome));
    }
}

impl Activity {
    /// Says that something happened. Call it after the change can be seen.
    pub fn bump(&self) {
        self.0.state.lock().count += 1;
        self.0.changed.notify_all();
    }

    /// How many things have happened.
    pub fn count(&self) -> u64 {
        self.0.state.lock().count
    }

    /// Ends the run and every wait. The first outcome stands.
    pub fn halt(&self, outcome: Outcome) {
        self.0.state.lock().end_with(outcome);
        self.0.changed.notify_all();
        self.0.halted.cancel();
    }

    /// Makes each wait of `thread` fail in place of blocking, and lets the run go on. `None` ends that.
    pub fn cancel_waits(&self, thread: Option<ThreadId>) {
        self.0.state.lock().cancelled = thread;
        self.bump();
    }

    /// Sets the outcome that any later halt will have, and lets the run go on.
    pub fn pin_outcome(&self, outcome: Outcome) {
        self.0.state.lock().pinned_outcome = Some(outcome);
    }

    /// Ends the run because the probe went over a limit, so that its backtrace is worth showing.
    pub fn stop_probe(&self, reason: String) {
        let mut state = self.0.state.lock();
        state.probe_was_stopped |= state.outcome.is_none();
        state.end_with(Outcome::error(&reason));
        drop(state);
        self.halt(Outcome::error(reason));
    }

    pub fn probe_was_stopped(&self) -> bool {
        self.0.state.lock().probe_was_stopped
    }

    /// Says that a halt will follow, so that the probe's own verdict cannot come first.
    pub fn announce_halt(&self) {
        self.0.state.lock().halting = true;
    }

    /// Holds the probe's verdict back for as long as the result lives.
    pub fn defer_verdict(&self) -> Deferral<'_> {
        self.0.state.lock().deferrals += 1;
        Deferral(&self.0)
    }

    /// Ends the run with the probe's verdict, unless it is halted within `lag` or is about to be.
    pub fn conclude(&self, verdict: Outcome, lag: Duration) {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while_for(&mut state, |state| state.outcome.is_none(), lag);
        self.0.changed.wait_while(&mut state, |it| it.deferrals > 0 && it.outcome.is_none());
        if !state.halting {
            drop(state);
            self.halt(verdict);
        }
    }

    /// Ends the run because its evidence cannot be saved. This overrides even an earlier outcome.
    pub fn abandon(&self, reason: String) {
        self.0.state.lock().abandoned.get_or_insert(reason.clone());
        self.halt(Outcome::error(reason));
    }

    pub fn abandoned(&self) -> Option<String> {
        self.0.state.lock().abandoned.clone()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.0.state.lock().outcome.clone()
    }

    pub fn timeouts(&self) -> MutexGuard<'_, Timeouts> {
        self.0.timeouts.lock()
    }

    /// Fails once the run has been halted.
    pub fn ensure_running(&self) -> Result<()> {
        if self.0.state.lock().outcome.is_some() { Err(Error::Halted) } else { Ok(()) }
    }

    /// Completes once the run has been halted.
    pub fn halted(&self) -> impl Future<Output = ()> + use<> {
        self.0.halted.clone().cancelled_owned()
    }

    /// Calls `look` now and after each bump until it finds something. Gives `None` if a last look
    /// at the deadline finds nothing.
    pub fn wait_until<T>(
        &self,
        timeout: Duration,
        mut look: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        let watch = Stopwatch::start();
        loop {
            self.ensure_running()?;
            let (seen, left) = (self.count(), watch.left_of(timeout));
            let found = look();
            if found.is_some() || left.is_none() {
                return Ok(found);
            }
            if self.0.state.lock().cancelled == Some(thread::current().id()) {
                return Err(Error::Other("the step was cancelled".to_owned()));
            }
            let unchanged = |state: &mut State| state.count == seen && state.outcome.is_none();
            let left = watch.left_of(timeout).unwrap_or_default();
            self.0.changed.wait_while_for(&mut self.0.state.lock(), unchanged, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOREVER: Duration = Duration::from_secs(600);

    #[test]
    fn a_bump_during_a_look_is_not_missed() {
        let activity = Activity::default();
        let found = activity.wait_until(FOREVER, || {
            let count = activity.count();
            activity.bump();
            (count == 1).then_some("seen")
        });
        assert_eq!(found, Ok(Some("seen")));
    }

    #[test]
    fn a_pass_does_not_overtake_an_announced_halt() {
        let activity = Activity::default();
        activity.announce_halt();
        activity.conclude(Outcome::Pass, Duration::ZERO);
        activity.halt(Outcome::error("crashed"));
        assert_eq!(activity.outcome(), Some(Outcome::error("crashed")));
    }

    #[test]
    fn a_halt_ends_a_wait_and_the_first_outcome_stands() {
        let activity = Activity::default();
        let waited = activity.wait_until(FOREVER, || {
            activity.halt(Outcome::error("first"));
            activity.halt(Outcome::Pass);
            None::<()>
        });
        assert_eq!(waited, Err(Error::Halted));
        assert_eq!(activity.outcome(), Some(Outcome::error("first")));
    }
}
