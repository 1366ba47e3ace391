//! Answers a shrink with real runs.

use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::Shrink;
use super::approach::Conditions;
use super::oracle::{Oracle, Reproduced, Stage, Trial};
use super::places::{Places, may_be_the_same};
use super::reduce::FEW_STEPS;
use super::subject::Subject;
use crate::format::folder::{Failure, RunFolder};
use crate::format::trace::{Step, Trace};
use crate::run::Plan;
use crate::search::{Event, discard};
use crate::util::text::first_line;

/// A candidate that takes so many times as long as the latest that failed, and so much more, has run
/// into something else, such as a hang.
const SLOWEST: (u32, Duration) = (3, Duration::from_secs(2));

pub struct Replays<'a> {
    shrink: &'a Shrink<'a>,
    conditions: Conditions,
    /// Whether it has come down from many steps to a few.
    has_done_enough: bool,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    /// What counts as the failure. With aids, it is the crash that those first gave.
    pub signature: Option<String>,
    places: Places,
    /// How long the latest run took that showed it.
    duration: Duration,
    /// One run for each trace that failed while it was measured.
    pub failing: Vec<(Trace, RunFolder)>,
    pub runs: usize,
    /// How the latest run with no aids ended that did not show the failure.
    pub last_miss: String,
    pub other_failure: Option<Failure>,
}

impl<'a> Replays<'a> {
    pub fn new(shrink: &'a Shrink<'a>) -> Self {
        Self {
            shrink,
            conditions: Conditions::default(),
            has_done_enough: false,
            seen: Mutex::default(),
        }
    }

    pub fn begin(&mut self, conditions: Conditions) {
        let (subject, seen) = (self.shrink.subject, self.seen.get_mut());
        seen.signature = conditions.aids.is_none().then(|| subject.failure.signature.clone());
        (seen.duration, self.conditions) = (subject.duration, conditions);
        self.has_done_enough = false;
    }

    fn try_one(&self, stage: Stage, trace: &Trace) -> Result<Trial> {
        let Shrink { job, subject, engine, reducing_ends, .. } = *self.shrink;
        if stage == Stage::Measuring {
            let plan = Plan { trace: trace.clone(), ..subject.plan.clone() };
            let run = engine.try_run(job, &plan)?;
            return run.map_or(Ok(Trial::OutOfTime), |run| self.judge(stage, trace, run));
        }
        if self.has_done_enough && (self.shrink.is_in_the_way)() {
            return Ok(Trial::OutOfTime);
        }
        let (engine, probe) = (engine.until(reducing_ends), &job.probe.description);
        let waits = trace.steps.iter().map(Step::wait).sum::<Duration>();
        let gives_up = Instant::now() + self.seen.lock().duration * SLOWEST.0 + SLOWEST.1 + waits;
        let is_guided = probe.gauntlet.as_ref().is_some_and(|it| it.guided);
        let own = if is_guided { engine.until(gives_up) } else { engine };
        match own.try_run(job, &self.conditions.plan(subject, probe, trace))? {
            Some(run) => self.judge(stage, trace, run),
            None if engine.has_stopped() => Ok(Trial::OutOfTime),
            None => Ok(Trial::Not),
        }
    }

    fn judge(&self, stage: Stage, trace: &Trace, run: RunFolder) -> Result<Trial> {
        let (wanted, result, mut seen) =
            (&self.shrink.subject.failure, &run.result, self.seen.lock());
        let is_plain = stage == Stage::Measuring || self.conditions == Conditions::default();
        seen.runs += usize::from(is_plain);
        let has_moved = seen.places.include(self.shrink.subject, trace, &run);
        let failure = result.failure.as_ref().filter(|it| it.check == wanted.check);
        let is_same = |it: &Failure| match stage {
            Stage::Measuring => it.signature == wanted.signature,
            Stage::Reducing => it.signature == *seen.signature.get_or_insert(it.signature.clone()),
        };
        if (failure.is_some_and(is_same) || has_moved)
            && result.faults_fired()
            && result.is_judged()
        {
            let (steps, effective) =
                (run.trace.steps.clone(), run.steps.effective(&run.trace.steps));
            seen.duration = Duration::from_millis(result.duration_ms);
            if stage == Stage::Measuring && seen.failing.iter().all(|(it, _)| it != trace) {
                seen.failing.push((trace.clone(), run));
            } else {
                drop(seen);
                discard(run)?;
            }
            return Ok(Trial::Reproduced(Reproduced { steps, effective }));
        }
        let trial = if result.is_judged() { Trial::Not } else { Trial::Unjudged };
        if is_plain {
            let ending = result.signature().or(result.message().map(first_line));
            seen.last_miss = format!("{} {}", result.verdict, ending.unwrap_or_default());
            seen.other_failure = result.failure.clone().or(seen.other_failure.take());
        }
        // Aids and short waits can cause a failure, but short waits cause no crash.
        let is_own = is_plain || (result.crash.is_some() && self.conditions.aids.is_none());
        let (spare, is_news) = match is_own && may_be_the_same(self.shrink.subject, &run) {
            true => (seen.places.hold(run), false),
            false => (Some(run), is_own),
        };
        drop(seen);
        spare.map_or(Ok(()), |run| self.pass_on(run, is_news)).map(|()| trial)
    }

    /// Passes on the crashes elsewhere that have not turned out to be the subject's.
    pub fn release(&self) -> Result<()> {
        let (held, are_other_bugs) = self.seen.lock().places.release();
        held.into_iter().try_for_each(|run| self.pass_on(run, are_other_bugs))
    }

    fn pass_on(&self, run: RunFolder, is_news: bool) -> Result<()> {
        if is_news { (self.shrink.other)(run) } else { discard(run) }
    }
}

impl Oracle for Replays<'_> {
    fn jobs(&self) -> usize {
        self.shrink.engine.room()
    }

    fn try_all(&mut self, stage: Stage, candidates: &[&Trace]) -> Result<Vec<Trial>> {
        self.shrink.engine.map(candidates, |trace| self.try_one(stage, trace))
    }

    fn improved(&mut self, best: &Trace) {
        let Subject { plan, failure, .. } = self.shrink.subject;
        // A hang is too slow to measure twice.
        self.has_done_enough = best.steps.len() <= FEW_STEPS
            && plan.trace.steps.len() > FEW_STEPS
            && !failure.timed_out;
        self.shrink.engine.tell(Event::Shrunk(best.steps.len()));
    }
}
