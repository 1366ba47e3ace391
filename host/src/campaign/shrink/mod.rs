//! Reduces a failing run to the fewest, simplest steps that fail with the same signature.

mod candidates;
mod search;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

pub use search::Best;

use self::search::{Oracle, Search, Stage, Trial};
use super::in_parallel;
use crate::run::{Job, Plan, Supervisor, interrupt};
use crate::text::{count, first_line};
use crate::trace::{Step, Trace};

/// The part of the budget that is kept for measuring the result.
const MEASURING_SHARE: f64 = 0.2;

/// Hears how the shrink is getting on.
pub trait Progress: Supervisor {
    fn ran(&self, runs: usize);
    fn improved(&self, steps: usize);
}

pub struct Shrink<'a> {
    /// Its `out` folder is for throw-away runs.
    pub job: &'a Job<'a>,
    pub trace: &'a Trace,
    pub signature: &'a str,
    pub jobs: usize,
    pub budget: Duration,
    pub progress: &'a dyn Progress,
}

impl Shrink<'_> {
    /// Once the failure has come back, this gives the best so far even if an error ends the search.
    pub fn run(&self) -> Result<Best> {
        let gauntlet = self.job.probe.description.gauntlet.as_ref();
        let mut replays =
            Replays { shrink: self, began: Instant::now(), runs: 0, last_miss: Mutex::default() };
        let mut search = Search::new(gauntlet, &mut replays, self.jobs, self.trace.steps.clone());
        let came_back = search.recall()?;
        if came_back && let Err(error) = search.run() {
            self.progress.warn(&format!("the search ended early: {error:#}"));
        }
        let best = search.best;
        ensure!(
            came_back || best.runs == 0,
            "the failure never came back in {}\n  wanted  fail {}\n  last    {}",
            count(best.runs as usize, "replay"),
            self.signature,
            replays.last_miss.lock().trim_end()
        );
        Ok(best)
    }
}

/// Answers the search with real runs.
struct Replays<'a> {
    shrink: &'a Shrink<'a>,
    began: Instant,
    runs: usize,
    /// How the latest run ended that did not reproduce the failure.
    last_miss: Mutex<String>,
}

impl Oracle for Replays<'_> {
    fn try_all(&mut self, stage: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
        let Shrink { job, trace, signature, jobs, budget, progress } = *self.shrink;
        let share = if stage == Stage::Reducing { 1.0 - MEASURING_SHARE } else { 1.0 };
        let deadline = Deadline { at: self.began + budget.mul_f64(share), progress };
        let trials = in_parallel(jobs, candidates.iter(), |steps| {
            if deadline.passed() {
                return Ok(Trial::OutOfTime);
            }
            let mut plan = Plan::replay(trace.clone());
            plan.trace.steps = steps.to_vec();
            let run = job.run_unrendered(&plan, &deadline)?;
            fs::remove_dir_all(&run.dir)?;
            let fired = run.result.faults_fired();
            Ok(match run.result.signature() {
                Some(failed) if failed == signature && fired => Trial::Reproduced(run.trace.steps),
                _ if deadline.passed() => Trial::OutOfTime,
                failed => {
                    let ending = failed.or(run.result.message().map(first_line));
                    *self.last_miss.lock() =
                        format!("{} {}", run.result.verdict, ending.unwrap_or_default());
                    Trial::Not
                }
            })
        });
        let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
        self.runs += trials.iter().filter(|trial| !matches!(trial, Trial::OutOfTime)).count();
        progress.ran(self.runs);
        Ok(trials)
    }

    fn improved(&mut self, best: &[Step]) {
        self.shrink.progress.improved(best.len());
    }
}

struct Deadline<'a> {
    at: Instant,
    progress: &'a dyn Progress,
}

impl Deadline<'_> {
    fn passed(&self) -> bool {
        Instant::now() >= self.at || interrupt::requested()
    }
}

impl Supervisor for Deadline<'_> {
    fn carry_on(&self, _: &Path) -> bool {
        !self.passed()
    }

    fn warn(&self, message: &str) {
        self.progress.warn(message);
    }
}
