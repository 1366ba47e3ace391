//! Makes a finding as small as time allows, and measures it. However that ends, the finding stays.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::schedule::UnshrunkFailure;
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::Proof;
use crate::format::probe::Rate;
use crate::search::Event;
use crate::search::replay::{Goal, Replays};
use crate::search::rule::FIRST_REPLAYS;
use crate::search::shrink::files::FileShrink;
use crate::search::shrink::{MEASURE_RUNS, NeverCameBack, Shrink, Shrunk};
use crate::util::text::count;

/// Bad luck can end the shrink of a flaky failure early, so it gets more than one.
const MOST_ATTEMPTS: u32 = 3;
/// A reproduction is made to be shared, so its files get this long even when time is up.
const LEAST_TIME_FOR_FILES: Duration = Duration::from_secs(5);

impl<'a> HuntState<'a> {
    pub(super) fn shrink(&self, mut failure: UnshrunkFailure<'a>) -> Result<()> {
        let UnshrunkFailure { job, name, signature, plan, rate, .. } = &failure;
        let (engine, known, budget) = (self.engine, Some(*rate), self.time_left());
        let other = &|run| self.keep_if_new(job, run);
        let shrunk = Shrink { job, plan, signature, known, engine, budget, other }.run();
        match shrunk {
            Ok(shrunk) => self.write_shrunk(&mut failure, shrunk)?,
            Err(error) => {
                let runs = rate.runs + error.downcast::<NeverCameBack>()?.runs;
                let rarer = Rate { runs, ..*rate };
                self.hunt.store.lock().update(name, |it| it.proof = it.proof.with_rate(rarer))?;
                failure.rate = rarer;
            }
        }
        failure.attempts += 1;
        let is_shrunk = self.hunt.store.lock().finding(&failure.name)?.proof.shrunk;
        if !is_shrunk && failure.attempts < MOST_ATTEMPTS {
            self.schedule.lock().shrink(failure);
        }
        Ok(())
    }

    /// The finding changes only once a run of its smaller form has failed.
    fn write_shrunk(&self, failure: &mut UnshrunkFailure<'a>, shrunk: Shrunk) -> Result<()> {
        let UnshrunkFailure { job, name, signature, .. } = &*failure;
        let Shrunk { plan, best, needs_its_faults, .. } = shrunk;
        let mut rate = best.rate;
        let is_measured = rate.runs >= MEASURE_RUNS && rate.failures > 0;
        if plan.trace == failure.plan.trace && !is_measured {
            return Ok(());
        }
        let job = FileShrink {
            job,
            plan: &plan,
            signature,
            tries: if rate.passes() == 0 { 1 } else { FIRST_REPLAYS },
            engine: self.engine.until(Instant::now() + self.time_left().max(LEAST_TIME_FOR_FILES)),
        }
        .run()?;
        // The runs that got unmeasured steps chosen were lucky by selection, so they are no measure.
        let goal = match is_measured {
            true => Goal::FailureOr(rate.passes_needed().max(FIRST_REPLAYS)),
            false => Goal::Runs(FIRST_REPLAYS),
        };
        let (engine, other) = (self.engine, &|run| self.keep_if_new(&job, run));
        let replayed = Replays { engine, job: &job, plan: plan.clone(), other }
            .of_signature(goal, signature)?;
        if !is_measured {
            rate = replayed.rate;
        }
        let Some(mut run) = replayed.failing else { return Ok(()) };
        let proof = Proof {
            runs: rate.runs,
            reproduced: rate.failures,
            needs_its_faults: needs_its_faults && !plan.trace.faults.is_empty(),
            shrunk: best.exhausted && is_measured,
        };
        let mut store = self.hunt.store.lock();
        let entry = Entry { proof, ..store.entry(name)? };
        store.write(&job, &mut run, entry)?;
        let steps = count(plan.trace.steps.len(), "step");
        self.engine.tell(Event::News(&format!("shrunk      {signature}: {steps}, {rate}")));
        (failure.job, failure.plan, failure.rate) = (job, plan, rate);
        Ok(())
    }

    fn time_left(&self) -> Duration {
        self.schedule.lock().clock.shrinking_ends().saturating_duration_since(Instant::now())
    }
}
