//! Replays a failure: to isolate it, to measure its rate, and to decide that it is gone.

use std::fs;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::engine::Engine;
use super::rule::{self, Replay, Ruling};
use crate::format::folder::{Failure, RunFolder, RunResult, Verdict};
use crate::format::probe::Rate;
use crate::run::{Job, Plan};
use crate::util::text::first_line;

/// Replaying ends after this many that could not be judged.
const MOST_UNJUDGED: u32 = 3;
const MOST_TRIES_TO_ISOLATE: u32 = 30;

#[derive(Clone, Copy)]
pub enum Goal {
    /// So many judged runs.
    Runs(u32),
    /// A failure, or else so many passes.
    FailureOr(u32),
}

/// Replays until the goal is met, or errors or the engine's deadline end that. `replay` gives `None`
/// if it was cut off.
pub fn replay_until(
    engine: Engine,
    goal: Goal,
    replay: impl Fn() -> Result<Option<Replay>> + Sync,
) -> Result<Rate> {
    #[derive(Default)]
    struct Tally {
        rate: Rate,
        unjudged: u32,
        going_on: u32,
    }
    let tally = Mutex::new(Tally::default());
    let next = || {
        let Tally { rate, unjudged, going_on } = &mut *tally.lock();
        let wanted = match goal {
            Goal::Runs(runs) => runs,
            Goal::FailureOr(_) if rate.failures > 0 => 0,
            // The first runs are the likeliest to settle it, so few go on at once until some have passed.
            Goal::FailureOr(passes) => passes.min((2 * rate.runs).max(1)),
        };
        let is_wanted = rate.runs + *going_on < wanted && *unjudged < MOST_UNJUDGED;
        (is_wanted && !engine.has_stopped()).then(|| *going_on += 1)
    };
    engine.work(next, |()| {
        let replay = replay()?;
        let Tally { rate, unjudged, going_on } = &mut *tally.lock();
        *going_on -= 1;
        *unjudged += u32::from(replay == Some(Replay::Unjudged));
        rate.runs += u32::from(matches!(replay, Some(Replay::Failed | Replay::Passed)));
        rate.failures += u32::from(replay == Some(Replay::Failed));
        Ok(())
    })?;
    Ok(tally.into_inner().rate)
}

/// The fewest of the cases of a run that were seen to be enough for its failure, which came in the
/// last of them. `shows` makes one replay.
pub fn isolate<T: Clone>(
    cases: &[T],
    mut shows: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    // What a case breaks often shows only in the next.
    for alone in cases.rchunks(1).take(2) {
        if shows(alone)? {
            return Ok(alone.to_vec());
        }
    }
    let (mut kept, mut size, mut tries) = (cases.to_vec(), cases.len(), 0);
    while size > 1 && kept.len() > 1 {
        let mut index = 0;
        size = size.min(kept.len()).div_ceil(2);
        while index < kept.len() && kept.len() > size && tries < MOST_TRIES_TO_ISOLATE {
            let rest = [&kept[..index], kept.get(index + size..).unwrap_or_default()].concat();
            tries += 1;
            if shows(&rest)? { kept = rest } else { index += size }
        }
        // If not even all of them show it, it comes and goes, and its own case is the best guess.
        if tries <= 2 && kept.len() == cases.len() && !shows(cases)? {
            let last = &cases[cases.len() - 1..];
            for _ in 1..rule::FIRST_REPLAYS {
                if shows(last)? {
                    return Ok(last.to_vec());
                }
            }
            break;
        }
    }
    Ok(kept)
}

/// The replays of one plan. Their folders go, apart from the first that shows the failure.
pub struct Replays<'a> {
    pub engine: Engine<'a>,
    pub job: &'a Job<'a>,
    pub plan: Plan,
    /// Takes over the folder of a run that ended in another way.
    pub other: &'a (dyn Fn(RunFolder) -> Result<()> + Sync),
}

#[derive(Default)]
pub struct Replayed {
    pub rate: Rate,
    pub failing: Option<RunFolder>,
    /// How the latest replay ended that said nothing about the failure.
    pub obstacle: Option<String>,
}

impl Replayed {
    pub fn add(&mut self, more: Self) -> Result<()> {
        self.rate += more.rate;
        self.obstacle = more.obstacle.or(self.obstacle.take());
        match &mut self.failing {
            Some(_) => return more.failing.map_or(Ok(()), discard),
            failing => *failing = more.failing,
        }
        Ok(())
    }
}

/// Runs a plan until it does not pass, or has passed so many times. Gives the run that decided it,
/// unrendered, and how many were made.
pub fn decide(engine: Engine, job: &Job, plan: &Plan, passes: u32) -> Result<(RunFolder, u32)> {
    let decisive = Mutex::new(None::<RunFolder>);
    let rate = replay_until(engine, Goal::FailureOr(passes), || {
        let run = engine.run_unrendered(job, plan)?;
        let has_passed = |run: &RunFolder| run.result.verdict == Verdict::Pass;
        let replay = if has_passed(&run) { Replay::Passed } else { Replay::Failed };
        let decisive = &mut *decisive.lock();
        let spare = if decisive.as_ref().is_none_or(has_passed) {
            decisive.replace(run)
        } else {
            Some(run)
        };
        spare.map_or(Ok(()), discard).map(|()| Some(replay))
    })?;
    let is_decided = rate.failures > 0 || rate.runs >= passes;
    let run = decisive.into_inner().filter(|_| is_decided);
    Ok((run.context("it was interrupted after too few passes")?, rate.runs))
}

pub fn discard(run: RunFolder) -> Result<()> {
    Ok(fs::remove_dir_all(run.dir)?)
}

impl Replays<'_> {
    pub fn of_signature(&self, goal: Goal, signature: &str) -> Result<Replayed> {
        self.until(goal, |result| Replay::of(result, result.signature() == Some(signature)))
    }

    pub fn until(
        &self,
        goal: Goal,
        judge: impl Fn(&RunResult) -> Replay + Sync,
    ) -> Result<Replayed> {
        let replayed = Mutex::new(Replayed::default());
        let rate = replay_until(self.engine, goal, || {
            let Some(run) = self.engine.try_run(self.job, &self.plan)? else { return Ok(None) };
            let replay = judge(&run.result);
            if replay == Replay::Unjudged {
                replayed.lock().obstacle = run.result.message().map(|it| first_line(it).to_owned());
            }
            if replay != Replay::Failed {
                (self.other)(run)?;
            } else if let failing @ None = &mut replayed.lock().failing {
                *failing = Some(run);
            } else {
                discard(run)?;
            }
            Ok(Some(replay))
        })?;
        Ok(Replayed { rate, ..replayed.into_inner() })
    }

    /// `traced` is a run that showed the failure. With no tracer, a crash may be known only by how
    /// that ended.
    pub fn rule(
        &self,
        failure: &Failure,
        rate: Rate,
        traced: Option<&RunResult>,
    ) -> Result<Ruling> {
        rule::rule(&self.job.probe.description, failure, rate, |passes| {
            let plan = Plan { untraced: true, ..self.plan.clone() };
            let untraced = Replays { plan, other: &discard, ..*self };
            let replayed =
                untraced.until(Goal::FailureOr(passes), |it| Replay::untraced(it, traced))?;
            replayed.failing.map_or(Ok(()), discard).map(|()| replayed.rate)
        })
    }
}
