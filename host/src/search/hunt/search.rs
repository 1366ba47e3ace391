//! The runs that look for failures.

use std::time::Instant;

use anyhow::Result;

use super::effort::count_run;
use super::state::HuntState;
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::Description;
use crate::format::timeline::{Entry, Event, Outcome};
use crate::report;
use crate::run::{Job, Plan};
use crate::search::agenda::Batch;
use crate::search::{self, Engine, discard};

impl<'a> HuntState<'a> {
    /// Keeps the folder of a run only if its failure or its error is new.
    pub(super) fn search(&self, batch: Batch) -> Result<()> {
        let job = &self.hunt.probes[batch.probe];
        let run = self.run_to_verdict(job, &batch)?;
        // Cases that go back into the queue are to find this failure known.
        let is_new = run.as_ref().is_some_and(|run| self.claim(job, run));
        let counts = {
            let agenda = &mut self.schedule.lock().agenda;
            agenda.settle(batch.clone(), run.as_ref())?;
            agenda.ledger.counts()
        };
        self.engine.tell(search::Event::Counted(counts));
        self.save_now_and_then()?;
        let Some(run) = run else { return Ok(()) };
        if count_run(&mut self.effort.lock(), &run) {
            let page = self.hunt.store.lock().page.clone();
            return report::render_in_hunt(&run, &page);
        }
        if is_new { self.queue(job, run, Some(batch)) } else { discard(run) }
    }

    /// Gives `None` for a run that was cut off by the end of the hunt.
    fn run_to_verdict(&self, job: &Job, batch: &Batch) -> Result<Option<RunFolder>> {
        let (clock, mut plan) = (self.schedule.lock().clock, batch.plan.clone());
        let known = &|| self.signatures.lock().known();
        plan.trace.known = known();
        plan.winds_up_after = Some(clock.winds_up_after(batch.cases.len() > 1));
        let left = clock.search_ends().saturating_duration_since(Instant::now());
        let duration = job.probe.description.hunt.as_ref().and_then(|it| it.duration.as_ref());
        if let Some(seconds) = duration.and_then(|name| plan.trace.parameters.get_mut(name)) {
            *seconds = seconds.as_u64().unwrap_or(0).min(left.as_secs().max(1)).into();
        }
        let engine = self.engine.until(clock.runs_are_cut_off()).knowing(known);
        let Some(mut run) = engine.try_run(job, &plan)? else { return Ok(None) };
        if let Some(failure) = run.result.failure.clone()
            && needs_no_input(self.engine, job, &run, &failure)?
        {
            run.set_outcome(set_up_error(&failure));
            run.save()?;
        }
        Ok(Some(run))
    }
}

/// Whether the program fails in this way when it is only started. A start can be slow, so a
/// failure that came after the first keys may have nothing to do with them.
fn needs_no_input(engine: Engine, job: &Job, run: &RunFolder, failure: &Failure) -> Result<bool> {
    let Description { hunt, gauntlet, .. } = &job.probe.description;
    let (Some(delay), Some(gauntlet)) = (hunt.as_ref().and_then(|it| it.delay.clone()), gauntlet)
    else {
        return Ok(false);
    };
    if run.trace.steps.is_empty() || failure.timed_out {
        return Ok(run.trace.steps.is_empty());
    }
    let mut started_ms = 0;
    for entry in run.entries()? {
        let Entry { at_ms, event, .. } = entry?;
        if matches!(event, Event::Step { step, .. } if gauntlet.reset.as_ref() == Some(&step.action))
        {
            started_ms = at_ms as u64;
        }
    }
    let seconds = run.result.duration_ms.saturating_sub(started_ms).div_ceil(1000);
    let mut plan = Plan::replay(run.trace.clone());
    plan.trace.steps.clear();
    plan.trace.parameters.insert(delay, seconds.into());
    let Some(idle) = engine.try_run(job, &plan)? else { return Ok(false) };
    let fails_alike = idle.result.signature() == Some(&failure.signature);
    discard(idle).map(|()| fails_alike)
}

fn set_up_error(Failure { check, message, .. }: &Failure) -> Outcome {
    Outcome::error(format_args!(
        "the program fails before it gets any input, so it is probably not set up: --expose shows \
         it a folder that it needs, and --file gives it a copy of a file\n{check}: {message}"
    ))
}
