//! A failure that is to be shrunk.

use std::time::Duration;

use anyhow::{Context, Result};

use super::approach::Conditions;
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::{Description, Rate};
use crate::format::trace::Trace;
use crate::run::Plan;

/// A replay may be slower than the run that failed, by this factor and this time.
const MARGIN: (f64, Duration) = (1.5, Duration::from_millis(50));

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

    /// Most candidates pass, so one is watched only for as long as the failure took to come.
    pub(super) fn candidate(&self, probe: &Description, trace: &Trace, by: Conditions) -> Plan {
        let Conditions { patience, aids } = by;
        let (trace, watches_on) = (trace.clone(), false);
        let mut plan = Plan { trace, watches_on, patience, aids, ..self.plan.clone() };
        plan.brief_watch = self.lateness.map(|it| it.mul_f64(MARGIN.0) + MARGIN.1);
        let parameter = probe.hunt.as_ref().and_then(|it| it.patience.clone());
        plan.patience_parameter = parameter.filter(|_| !patience.is_whole());
        plan
    }
}
