//! Fails every message of a probe's run in turn, to find bugs without being told where they are.

mod queue;
mod survey;

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

pub use queue::FaultQueue;
pub use survey::{FaultCandidate, Scope};

use super::Campaign;
use crate::format::folder::RunFolder;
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
    /// Runs the plan once with each entry, and once more where that fails. What is left of the queue
    /// was not tried.
    pub fn run(&self, queue: &Mutex<FaultQueue>) -> Result<()> {
        let Campaign { job, observer, fail_fast, .. } = *self.campaign;
        let confirmed = Mutex::new(BTreeSet::new());
        let has_time = || self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let attack = |faults| {
            let plan = with_faults(self.plan, faults);
            let first = job.run(&plan, observer)?;
            let revealed = self.scope.survey(job, &first)?;
            observer.expect(queue.lock().learn(&first.result, revealed) as u64);
            // With time short, a bug that is confirmed already is not worth a repeat.
            let is_news =
                |found: &&str| self.deadline.is_none() || !confirmed.lock().contains(*found);
            let Some(found) = finding(&first).filter(is_news).filter(|_| !interrupt::requested())
            else {
                return observer.finished(&first).map(|()| false);
            };
            observer.expect(1);
            let repeat = job.run(&plan, observer)?;
            let came_back = finding(&repeat) == Some(found);
            confirmed.lock().extend(came_back.then(|| found.to_owned()));
            for mut run in [first, repeat] {
                run.result.faults.iter_mut().for_each(|fault| fault.confirmed = came_back);
                run.save()?;
                observer.finished(&run)?;
            }
            Ok(came_back)
        };
        observer.expect(queue.lock().untried().len() as u64);
        let is_over = || interrupt::requested() || (fail_fast && !confirmed.lock().is_empty());
        // The last runs can reveal more to try.
        while has_time() && !is_over() && !queue.lock().untried().is_empty() {
            let entries = std::iter::from_fn(|| has_time().then(|| queue.lock().take()).flatten());
            self.campaign.each(entries, attack)?;
        }
        Ok(())
    }
}

/// A fault that never fires is no error here: the run is counted apart.
pub fn with_faults(untouched: &Plan, faults: Vec<PlantedFault>) -> Plan {
    let mut plan = untouched.clone();
    (plan.trace.faults, plan.requirements.every_fault, plan.survey) = (faults, false, true);
    plan
}

/// The signature of what the fault broke. A failure without the fault says nothing about it.
fn finding(run: &RunFolder) -> Option<&str> {
    run.result.signature().filter(|_| run.result.faults_fired())
}
