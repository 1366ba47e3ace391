//! Reduces a failing run to the fewest, simplest steps and faults that fail with the same signature.

mod candidates;
pub mod files;
mod search;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;

pub use search::{Best, MEASURE_RUNS};

use self::search::{CONFIRMATIONS, Oracle, Search, Stage, Trial};
use super::{Engine, Event};
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::{OriginalRun, Rate};
use crate::format::trace::Step;
use crate::run::{Job, Plan};
use crate::util::digest::sha256;
use crate::util::text::{count, first_line};

/// The part of the budget that is kept for measuring the result.
const MEASURING_SHARE: f64 = 0.2;

/// No replay of the steps as they were given showed the failure.
#[derive(Debug, thiserror::Error)]
#[error(
    "the failure never came back in {}\n  wanted  fail {signature}\n  last    {last}",
    count(*.tries, "replay")
)]
pub struct NeverCameBack {
    /// How many of the `tries` could be judged.
    pub runs: u32,
    /// The latest other failure that a replay showed.
    pub other: Option<Failure>,
    tries: usize,
    signature: String,
    last: String,
}

pub struct Shrink<'a> {
    /// Its `out` folder is for throw-away runs.
    pub job: &'a Job<'a>,
    pub plan: &'a Plan,
    pub signature: &'a str,
    /// How often the trace has failed so far, if that was counted.
    pub known: Option<Rate>,
    pub engine: Engine<'a>,
    pub budget: Duration,
    /// Takes over the folder of a run that did not reproduce the failure.
    pub other: &'a (dyn Fn(RunFolder) -> Result<()> + Sync),
}

pub struct Shrunk {
    pub plan: Plan,
    pub best: Best,
    /// A run of the best steps, if there was time for one.
    pub original: Option<OriginalRun>,
    /// Whether the failure was seen to go away without each of the faults that are left.
    pub needs_its_faults: bool,
}

impl Shrink<'_> {
    /// Once the failure has come back, this gives the best so far even if an error ends the search.
    pub fn run(&self) -> Result<Shrunk> {
        let gauntlet = self.job.probe.description.gauntlet.as_ref();
        let (plan, began) = (self.plan.clone(), Instant::now());
        let (runs, last_miss, other_failure, reproduced) = Default::default();
        let mut replays =
            Replays { shrink: self, plan, began, runs, last_miss, other_failure, reproduced };
        let tries = self.known.map_or(0, Rate::passes_needed).max(MEASURE_RUNS);
        loop {
            let (steps, runs_before) = (replays.plan.trace.steps.clone(), replays.runs);
            let mut search = Search::new(gauntlet, &mut replays, steps);
            let came_back = search.recall(tries)?;
            if came_back && let Err(error) = search.run(self.known) {
                self.engine.tell(Event::Warning(&format!("the search ended early: {error:#}")));
            }
            let best = search.best;
            if !came_back && replays.runs > runs_before {
                bail!(NeverCameBack {
                    runs: best.rate.runs,
                    other: replays.other_failure.lock().take(),
                    tries: replays.runs - runs_before,
                    signature: self.signature.to_owned(),
                    last: replays.last_miss.lock().trim_end().to_owned(),
                });
            }
            replays.plan.trace = replays.plan.trace.with_steps(best.steps.clone());
            if replays.drop_steps_with_no_effect() {
                continue;
            }
            match replays.drop_a_fault() {
                Ok(Trial::Reproduced(_)) => {}
                trial => {
                    let needs_its_faults = matches!(trial, Ok(Trial::Not));
                    let original = replays.reproduced.lock().remove(&key(&best.steps));
                    let original = original.map(|it| it.original);
                    return Ok(Shrunk { plan: replays.plan, best, original, needs_its_faults });
                }
            }
        }
    }
}

/// Answers the search with real runs.
struct Replays<'a> {
    shrink: &'a Shrink<'a>,
    /// What a candidate's steps are put into.
    plan: Plan,
    began: Instant,
    runs: usize,
    /// How the latest run ended that did not reproduce the failure.
    last_miss: Mutex<String>,
    other_failure: Mutex<Option<Failure>>,
    /// The latest run of each row of steps that has reproduced the failure, by its [`key`].
    reproduced: Mutex<HashMap<String, Reproduced>>,
}

struct Reproduced {
    original: OriginalRun,
    /// Its steps as far as they happened, unless all did.
    effective: Option<Vec<Step>>,
}

fn key(steps: &[Step]) -> String {
    sha256(serde_json::json!(steps).to_string().as_bytes())
}

impl Replays<'_> {
    /// Says whether there were such steps, and the failure comes without them.
    fn drop_steps_with_no_effect(&mut self) -> bool {
        let run = key(&self.plan.trace.steps);
        let effective = self.reproduced.lock().get(&run).and_then(|it| it.effective.clone());
        let confirmed = effective.filter(|steps| self.first_miss(steps).is_none());
        confirmed.map(|steps| self.plan.trace = self.plan.trace.with_steps(steps)).is_some()
    }

    /// Runs the steps until they are confirmed, or else gives the trial that went otherwise.
    fn first_miss(&mut self, steps: &[Step]) -> Option<Result<Vec<Trial>>> {
        let mut trials = (0..CONFIRMATIONS).map(|_| self.repeat(steps, 1));
        trials.find(|trial| !matches!(trial.as_deref(), Ok([Trial::Reproduced(_)])))
    }

    /// Takes out the first fault without which the failure still comes.
    fn drop_a_fault(&mut self) -> Result<Trial> {
        let steps = self.plan.trace.steps.clone();
        for index in 0..self.plan.trace.faults.len() {
            let fault = self.plan.trace.faults.remove(index);
            let Some(miss) = self.first_miss(&steps) else { return Ok(Trial::Reproduced(steps)) };
            self.plan.trace.faults.insert(index, fault);
            if matches!(miss?[..], [Trial::OutOfTime]) {
                return Ok(Trial::OutOfTime);
            }
        }
        Ok(Trial::Not)
    }
}

impl Oracle for Replays<'_> {
    fn jobs(&self) -> usize {
        self.shrink.engine.room()
    }

    fn try_all(&mut self, stage: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
        let Shrink { job, signature, engine, budget, other, .. } = *self.shrink;
        let share = if stage == Stage::Reducing { 1.0 - MEASURING_SHARE } else { 1.0 };
        let engine = engine.until(self.began + budget.mul_f64(share));
        let trials = engine.map(candidates, |steps| {
            let plan =
                Plan { trace: self.plan.trace.with_steps(steps.to_vec()), ..self.plan.clone() };
            let Some(run) = engine.try_run(job, &plan)? else { return Ok(Trial::OutOfTime) };
            let result = &run.result;
            if result.signature() == Some(signature) && result.faults_fired() && result.is_judged()
            {
                fs::remove_dir_all(&run.dir)?;
                let effective = run.steps.effective(&run.trace.steps);
                let effective = Some(effective).filter(|it| *it != run.trace.steps);
                let reproduced = Reproduced { original: OriginalRun::of(&run), effective };
                self.reproduced.lock().insert(key(&run.trace.steps), reproduced);
                return Ok(Trial::Reproduced(run.trace.steps));
            }
            let trial = if result.is_judged() { Trial::Not } else { Trial::Unjudged };
            let ending = result.signature().or(result.message().map(first_line));
            *self.last_miss.lock() = format!("{} {}", result.verdict, ending.unwrap_or_default());
            if result.failure.is_some() {
                self.other_failure.lock().clone_from(&result.failure);
            }
            other(run).map(|()| trial)
        })?;
        self.runs += trials.iter().filter(|trial| !matches!(trial, Trial::OutOfTime)).count();
        Ok(trials)
    }

    fn improved(&mut self, best: &[Step]) {
        self.shrink.engine.tell(Event::Shrunk(best.len()));
    }
}
