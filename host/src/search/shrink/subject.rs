//! A failure that is to be shrunk.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::Rate;
use crate::format::trace::Trace;
use crate::run::Plan;

#[derive(Clone)]
pub struct Subject {
    pub failure: Failure,
    /// It replays the failure with whole waits, and lets steps be skipped.
    pub plan: Plan,
    /// How often it has failed so far, if that was counted.
    pub rate: Option<Rate>,
    /// How long one replay takes.
    pub duration: Duration,
    pub step_times: Vec<Duration>,
    /// How long after the start of its last step it came, if the probe had passed by then.
    pub lateness: Option<Duration>,
}

impl Subject {
    /// `trace` has the steps of `run`.
    pub fn of(run: &RunFolder, trace: Trace, rate: Option<Rate>) -> Result<Self> {
        let mut plan = Plan::repeating(run, trace);
        plan.requirements.every_step = false;
        Ok(Self {
            failure: run.result.failure.clone().context("only a failure can be shrunk")?,
            plan,
            rate,
            duration: Duration::from_millis(run.result.duration_ms),
            step_times: run.steps.times(),
            lateness: run.steps.since_last_step().filter(|_| run.steps.was_watched),
        })
    }
}
