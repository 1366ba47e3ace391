//! Makes a finding as small as time allows, and measures it. However that ends, the finding stays.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::describe::effective_trace;
use super::schedule::UnshrunkFailure;
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::Proof;
use crate::format::folder::RunFolder;
use crate::format::probe::Rate;
use crate::run::{Job, Plan};
use crate::search::replay::{Goal, Replays};
use crate::search::rule::FIRST_REPLAYS;
use crate::search::shrink::files::FileShrink;
use crate::search::shrink::{Best, NeverCameBack, Shrink, Shrunk, Subject};
use crate::search::{Event, discard};
use crate::util::text::count;

/// Bad luck can end the shrink of a flaky failure early, so it gets more than one.
const MOST_VAIN_ATTEMPTS: u32 = 2;
/// A reproduction is made to be shared, so its files get this long even when time is up.
const LEAST_TIME_FOR_FILES: Duration = Duration::from_secs(5);

impl<'a> HuntState<'a> {
    pub(super) fn shrink(&self, mut failure: UnshrunkFailure<'a>) -> Result<()> {
        let UnshrunkFailure { job, name, subject, .. } = &failure;
        if !self.hunt.store.lock().is_unshrunk(name) {
            return Ok(());
        }
        let (engine, reducing_ends) = (self.engine, self.schedule.lock().turn_ends());
        // A shrink holds other crashes back until it ends, which may be when time is up.
        let other = &|run: RunFolder| match run.result.crash {
            Some(_) => self.keep_late_if_new(job, run),
            None => self.keep_if_new(job, run),
        };
        let before = subject.plan.trace.clone();
        let is_in_the_way = &|| self.schedule.lock().has_a_long_finding();
        match (Shrink { job, subject, engine, reducing_ends, is_in_the_way, other }).run() {
            Ok(shrunk) => self.write_shrunk(&mut failure, shrunk)?,
            Err(error) => {
                let (runs, mut store) =
                    (error.downcast::<NeverCameBack>()?.runs, self.hunt.store.lock());
                if !store.is_unshrunk(name) {
                    return Ok(());
                }
                let mut rate = store.finding(name)?.proof.rate();
                rate += Rate { failures: 0, runs };
                store.update(name, |it| it.proof = it.proof.with_rate(rate))?;
                failure.subject.rate = Some(rate);
            }
        }
        failure.attempts += 1;
        failure.vain_attempts += u32::from(failure.subject.plan.trace == before);
        let is_unshrunk = self.hunt.store.lock().is_unshrunk(&failure.name);
        if is_unshrunk && failure.vain_attempts < MOST_VAIN_ATTEMPTS {
            self.schedule.lock().shrink(failure);
        }
        Ok(())
    }

    /// The finding changes only once a run of its smaller form has failed.
    fn write_shrunk(&self, failure: &mut UnshrunkFailure<'a>, shrunk: Shrunk) -> Result<()> {
        let Shrunk { best: Best { trace, rate, is_finished }, aids, run } = shrunk;
        let mut plan = Plan { trace, ..failure.subject.plan.clone() };
        if rate.failures == 0 && aids.is_none() {
            return Ok(());
        } else if rate.failures == 0 {
            plan.aids = aids;
        }
        let Some((job, mut run)) = self.with_fewest_files(failure, plan, rate, run)? else {
            return Ok(());
        };
        let needs_its_faults = is_finished && !run.trace.faults.is_empty();
        let proof = Proof { needs_its_faults, shrunk: is_finished, aids, ..Proof::default() };
        let signature = run.result.signature().unwrap_or_default().to_owned();
        self.signatures.lock().claim(&signature);
        let mut store = self.hunt.store.lock();
        if !store.is_unshrunk(&failure.name) {
            return discard(run);
        } else if let Some(name) = store.merge(&failure.name, &signature)? {
            let earlier = &failure.subject.failure.signature;
            self.engine.tell(Event::News(&format!("{:12}{earlier}, with {signature}", "merged")));
            failure.name = name;
        }
        let stored = store.finding(&failure.name)?;
        let is_shorter = stored.steps.len() < run.steps.effective(&run.trace.steps).len();
        if stored.proof.reproduced > 0 && (stored.proof.shrunk || is_shorter) {
            failure.vain_attempts = MOST_VAIN_ATTEMPTS;
            return discard(run);
        }
        let entry = Entry { proof: proof.with_rate(rate), ..store.entry(&failure.name)? };
        let finding = store.write(&job, &mut run, entry)?;
        let what = if is_finished { "shrunk" } else { "shrinking" };
        let (signature, steps) = (&finding.failure.signature, count(finding.steps.len(), "step"));
        self.engine.tell(Event::News(&format!("{what:12}{signature}: {steps}, {rate}")));
        (failure.job, failure.subject) =
            (job, Subject::of(&run, effective_trace(&run), Some(rate))?);
        Ok(())
    }

    /// Gives the job that has those, and a run of it that failed. `run` is one with all the files.
    fn with_fewest_files(
        &self,
        UnshrunkFailure { job: whole, subject, .. }: &UnshrunkFailure<'a>,
        plan: Plan,
        rate: Rate,
        run: Option<RunFolder>,
    ) -> Result<Option<(Job<'a>, RunFolder)>> {
        let moved = run.as_ref().and_then(|it| it.result.failure.clone());
        let signature = &moved.as_ref().unwrap_or(&subject.failure).signature;
        let ends = self.schedule.lock().turn_ends().max(Instant::now() + LEAST_TIME_FOR_FILES);
        let tries = if rate.passes() == 0 { 1 } else { FIRST_REPLAYS };
        let engine = self.engine.until(ends);
        let job = FileShrink { job: whole, plan: &plan, signature, tries, engine }.run()?;
        if run.is_none() || job.target.source != whole.target.source {
            let goal = Goal::FailureOr(rate.passes_needed().max(FIRST_REPLAYS));
            let replays = Replays { engine: self.engine, job: &job, plan, other: &discard };
            if let Some(smaller) = replays.of_signature(goal, signature)?.failing {
                return run.map_or(Ok(()), discard).map(|()| Some((job, smaller)));
            }
        }
        Ok(run.map(|run| (whole.clone(), run)))
    }
}
