//! What all parts of the rig share.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::disk::Disk;
use super::fault_points::FaultPoints;
use super::process_table::ProcessTable;
use super::{Activity, Error, Patience, Result};
use crate::format::limits::{Limit, Limits};
use crate::format::timeline::{Event, Outcome, Timeline};
use crate::format::trace::{GeneralCheck, is_listed_as, signature};
use crate::util::clock;

const POLL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Context {
    pub timeline: Timeline,
    pub activity: Activity,
    pub limits: Limits,
    /// Where the parts run their sockets. The probe's thread is not one of its threads.
    pub runtime: Handle,
    pub seed: u64,
    pub patience: Patience,
    /// The general checks that fail this run.
    pub checks: Arc<BTreeSet<GeneralCheck>>,
    /// The signatures that the target gives on purpose, each with the reason. They fail nothing.
    pub deliberate: Arc<BTreeMap<String, String>>,
    /// Nor do those of other findings, which a hunt adds to while the run goes on.
    pub known: Arc<Mutex<BTreeSet<String>>>,
    /// The checks that have been put to the test in the current case.
    pub checked: Arc<Mutex<BTreeSet<String>>>,
    pub process_table: ProcessTable,
    pub fault_points: FaultPoints,
    pub disk: Disk,
}

impl Context {
    pub fn asks_for(&self, check: GeneralCheck) -> bool {
        self.checks.contains(&check)
    }

    /// Notes that a check has been put to the test.
    pub fn checked(&self, check: String) {
        if self.checked.lock().insert(check.clone()) {
            self.timeline.record(Event::Checked { check });
        }
    }

    /// The same for a general check, if the run asks for it.
    pub fn made(&self, check: GeneralCheck) {
        if self.asks_for(check) {
            self.checked(check.to_string());
        }
    }

    /// Fails the run if it asks for this check, and otherwise only warns.
    pub fn fail_check(&self, check: GeneralCheck, cause: &str, message: &str) {
        if self.counts(check, cause, message) {
            self.fail(check, cause, message);
        }
    }

    /// Whether such a failure would end the run with the usual waits, and so is worth a costly message.
    pub fn would_report(&self, check: GeneralCheck, cause: &str) -> bool {
        let signature = signature(&check.to_string(), Some(cause), "");
        let is_excused =
            self.reason_for(&signature).is_some() || self.known.lock().contains(&signature);
        self.asks_for(check) && !is_excused && self.patience.is_whole()
    }

    fn counts(&self, check: GeneralCheck, cause: &str, message: &str) -> bool {
        if !self.asks_for(check) {
            self.timeline.warn(format!("--check {check} would fail: {message}"));
        }
        self.asks_for(check) && !self.excuses(&check.to_string(), cause)
    }

    /// The same for a failure that is only a wait that ran out, which starvation could explain.
    pub fn fail_wait(&self, check: GeneralCheck, cause: &str, message: &str, waited: Duration) {
        if self.counts(check, cause, message) && self.activity.outcome().is_none() {
            self.note_timeout(waited, "");
            self.activity.timeouts().decide_by(self.timeline.elapsed());
            self.fail(check, cause, message);
        }
    }

    /// Fails the run, whatever it asks for or excuses.
    pub fn fail(&self, check: GeneralCheck, cause: &str, message: &str) {
        // The first outcome stands, so only the first may give its cause.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        if self.activity.outcome().is_none() {
            self.timeline
                .record(Event::Cause { check: check.to_string(), cause: cause.to_owned() });
            if matches!(check, GeneralCheck::StaysResponsive | GeneralCheck::IdlesQuietly) {
                self.timeline.record(Event::TimedOut { check: check.to_string(), starved: false });
            }
            self.activity
                .halt(Outcome::Fail { check: check.to_string(), message: message.to_owned() });
        }
    }

    /// Whether such a failure is known or deliberate. If so, the run's result says that it happened.
    pub fn excuses(&self, check: &str, cause: &str) -> bool {
        let signature = signature(check, Some(cause), "");
        let (reason, known) = match self.reason_for(&signature) {
            Some(reason) => (reason, false),
            None if self.known.lock().contains(&signature) => ("it is another finding", true),
            None => return false,
        };
        let check = check.to_owned();
        self.timeline.record(Event::Excused { check, signature: signature.clone(), known });
        self.timeline.warn(format!("went on past `{signature}`: {reason}"));
        true
    }

    /// Why the target lists such a failure as deliberate, if it does.
    fn reason_for(&self, signature: &str) -> Option<&str> {
        let entry = self.deliberate.iter().find(|(listed, _)| is_listed_as(signature, listed));
        entry.map(|(_, reason)| reason.as_str())
    }

    /// Ends the run in error if `amount` is above the limit.
    pub fn within(&self, limit: Limit, amount: usize) -> Result<()> {
        if amount as u64 <= self.limits.get(limit) { Ok(()) } else { Err(self.exceed(limit)) }
    }

    /// Ends the run in error, naming the limit.
    pub fn exceed(&self, limit: Limit) -> Error {
        let reached = self.limits.reached(limit);
        // The rig's own tasks go over a limit because of the target, whatever the probe is doing.
        if tokio::task::try_id().is_some() {
            self.activity.halt(Outcome::error(reached));
        } else {
            self.activity.stop_probe(reached);
        }
        Error::Halted
    }

    /// The error for a wait for `what` that has just run out.
    pub fn timeout(&self, waited: Duration, what: impl Display) -> Error {
        let description = format!("waited {} for {what}", humantime::format_duration(waited));
        self.note_timeout(waited, &description);
        Error::Timeout(description)
    }

    /// Records that a wait has just run out.
    pub fn note_timeout(&self, waited: Duration, description: &str) {
        let now = self.timeline.elapsed();
        self.activity.timeouts().record(description, now.saturating_sub(waited)..now);
    }

    /// [`Activity::wait_until`], where finding nothing is a timeout that names `what`.
    pub fn wait_for<T>(
        &self,
        what: impl Display,
        timeout: Duration,
        look: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        self.activity.wait_until(timeout, look)?.ok_or_else(|| self.timeout(timeout, what))
    }

    /// Polls for a condition that causes no activity, and says whether it came true in time.
    pub fn poll(&self, timeout: Duration, mut holds: impl FnMut() -> bool) -> Result<bool> {
        let watch = clock::Stopwatch::start();
        loop {
            let left = watch.left_of(timeout);
            if holds() {
                return Ok(true);
            }
            let Some(left) = left else { return Ok(false) };
            self.pause(left.min(POLL))?;
        }
    }

    /// Lets time pass, unless the run is halted.
    pub fn pause(&self, time: Duration) -> Result<()> {
        self.activity.wait_until(time, || None::<()>).map(drop)
    }

    /// Blocks the probe's thread on a future until it completes, times out or the run is halted.
    pub fn block_on<T>(
        &self,
        what: impl Display,
        timeout: Duration,
        future: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.activity.halted() => Err(Error::Halted),
                result = future => result,
                () = clock::sleep(timeout) => Err(self.timeout(timeout, what)),
            }
        })
    }
}
