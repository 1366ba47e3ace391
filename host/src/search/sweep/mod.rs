//! Fails every message of a probe's run in turn, to find bugs without being told where they are.

mod queue;
mod survey;

use std::collections::BTreeSet;
use std::fs;
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

pub use queue::FaultQueue;
pub use survey::{FaultCandidate, Scope};

use super::Campaign;
use super::finding_rule::{self, FIRST_REPLAYS, Replay, Ruling, replay_until};
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::Rate;
use crate::format::trace::PlantedFault;
use crate::run::{Plan, interrupt};

pub struct Sweep<'a> {
    pub campaign: &'a Campaign<'a>,
    /// The untouched run's.
    pub plan: &'a Plan,
    pub scope: &'a Scope<'a>,
    /// No fault is begun after this.
    pub deadline: Option<Instant>,
}

impl Sweep<'_> {
    /// Runs the plan once with each entry, and repeats a run that fails. What is left of the queue
    /// was not tried.
    pub fn run(&self, queue: &Mutex<FaultQueue>) -> Result<()> {
        let Campaign { job, observer, fail_fast, .. } = *self.campaign;
        let found = Mutex::new(BTreeSet::new());
        let has_time = || self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let try_entry = |faults| {
            let plan = with_faults(self.plan, faults);
            let first = job.run(&plan, observer)?;
            let revealed = self.scope.survey(job, &first)?;
            observer.expect(queue.lock().learn(&first.result, revealed) as u64);
            let Some(failure) = first.result.failure.clone() else {
                return observer.finished(&first).map(|()| false);
            };
            let mut runs = vec![first];
            // With time short, a bug that is a finding already is not worth a repeat.
            let is_known = self.deadline.is_some() && found.lock().contains(&failure.signature);
            let ruling = if is_known {
                Ok(Ruling::Finding)
            } else {
                self.repeat(&plan, &failure, &mut runs)
            };
            let without_repeats = Ruling::without_replays(&job.probe.description, &failure);
            for mut run in runs {
                if run.result.signature() == Some(&failure.signature) {
                    mark(&mut run, ruling.as_ref().unwrap_or(&without_repeats))?;
                }
                observer.finished(&run)?;
            }
            let is_a_finding = ruling? == Ruling::Finding;
            found.lock().extend(is_a_finding.then_some(failure.signature));
            Ok(is_a_finding)
        };
        observer.expect(queue.lock().untried().len() as u64);
        let is_over = || interrupt::requested() || (fail_fast && !found.lock().is_empty());
        // The last runs can reveal more to try.
        while has_time() && !is_over() && !queue.lock().untried().is_empty() {
            let entries = std::iter::from_fn(|| has_time().then(|| queue.lock().take()).flatten());
            self.campaign.each(entries, try_entry)?;
        }
        Ok(())
    }

    /// Repeats the failure in `runs` until it comes back, and adds the repeats to them.
    fn repeat(&self, plan: &Plan, failure: &Failure, runs: &mut Vec<RunFolder>) -> Result<Ruling> {
        let Campaign { job, observer, .. } = *self.campaign;
        let is_enough = |rate: Rate| rate.failures > 0 || rate.runs >= FIRST_REPLAYS;
        let rate = replay_until(is_enough, || {
            observer.expect(1);
            let run = job.run(plan, observer)?;
            let replay =
                Replay::of(&run.result, run.result.signature() == Some(&failure.signature));
            runs.push(run);
            Ok(replay)
        })?;
        finding_rule::rule(&job.probe.description, failure, rate, || {
            let run = job.run_unrendered(&Plan { untraced: true, ..plan.clone() }, observer)?;
            fs::remove_dir_all(&run.dir)?;
            Ok(Replay::untraced(&run.result, runs.first().map(|run| &run.result)))
        })
    }
}

fn mark(run: &mut RunFolder, ruling: &Ruling) -> Result<()> {
    let result = &mut run.result;
    // A failure without the fault says nothing about that fault.
    let confirmed = *ruling == Ruling::Finding && result.faults_fired();
    result.faults.iter_mut().for_each(|fault| fault.confirmed = confirmed);
    result.unconfirmed = *ruling != Ruling::Finding;
    if let Ruling::Unconfirmed(why) = ruling {
        result.warnings.push(format!("the failure is unconfirmed: {why}"));
    }
    run.save()
}

/// A fault that never fires is no error here: the run is counted apart.
pub fn with_faults(untouched: &Plan, faults: Vec<PlantedFault>) -> Plan {
    let mut plan = untouched.clone();
    (plan.trace.faults, plan.requirements.every_fault, plan.survey) = (faults, false, true);
    // A fault may rightly keep a step from its effect.
    (plan.surveys_disk, plan.requirements.effect) = (false, false);
    plan
}
