//! Replays one trace for a hunt, and keeps a run that shows its failure.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::state::HuntState;
use crate::format::folder::{Failure, RunFolder, RunResult};
use crate::format::probe::Rate;
use crate::run::{Job, Plan};
use crate::search::finding_rule::{self, FIRST_REPLAYS, Replay, Ruling, replay_until};
use crate::util::text::first_line;

/// Once a failure has come back, its first replays go on for no longer than this. Shrinking
/// measures a slow one later.
const FIRST_REPLAYS_TIME: Duration = Duration::from_secs(10);

pub struct Replays<'s, 'a> {
    state: &'s HuntState<'a>,
    job: &'s Job<'a>,
    plan: Plan,
    /// The first replay that failed in the way that was looked for.
    pub failing: Option<RunFolder>,
    /// How the latest replay ended that said nothing about that failure.
    pub obstacle: Option<String>,
}

impl<'s, 'a> Replays<'s, 'a> {
    pub fn new(state: &'s HuntState<'a>, job: &'s Job<'a>, plan: Plan) -> Self {
        Self { state, job, plan, failing: None, obstacle: None }
    }

    /// The replays that every failure gets, however little time is left.
    pub fn first(&mut self, signature: &str) -> Result<Rate> {
        let began = Instant::now();
        let is_enough = |rate: Rate| {
            rate.runs >= FIRST_REPLAYS
                || (rate.failures > 0 && began.elapsed() > FIRST_REPLAYS_TIME)
        };
        self.until(is_enough, |result| with_signature(result, signature))
    }

    pub fn until(
        &mut self,
        is_enough: impl Fn(Rate) -> bool,
        judge: impl Fn(&RunResult) -> Replay,
    ) -> Result<Rate> {
        replay_until(is_enough, || {
            let run = self.job.run_unrendered(&self.plan, self.state.hunt.watcher)?;
            let replay = judge(&run.result);
            if replay == Replay::Unjudged {
                self.obstacle = run.result.message().map(|it| first_line(it).to_owned());
            }
            // Failures whose signature differs each time must not keep the hunt going for ever.
            let has_time = Instant::now() < self.state.schedule.lock().hunt_ends();
            match replay {
                Replay::Failed if self.failing.is_none() => self.failing = Some(run),
                Replay::Passed | Replay::Unjudged if has_time => {
                    self.state.keep_if_new(self.job, run)?;
                }
                _ => fs::remove_dir_all(run.dir)?,
            }
            Ok(replay)
        })
    }

    /// With no tracer, a crash may be known only by how `failing` ended.
    pub fn rule(&self, failure: &Failure, rate: Rate) -> Result<Ruling> {
        let untraced = Plan { untraced: true, ..self.plan.clone() };
        finding_rule::rule(&self.job.probe.description, failure, rate, || {
            let run = self.job.run_unrendered(&untraced, self.state.hunt.watcher)?;
            fs::remove_dir_all(&run.dir)?;
            let traced = self.failing.as_ref().map(|run| &run.result);
            Ok(Replay::untraced(&run.result, traced))
        })
    }
}

pub fn with_signature(result: &RunResult, signature: &str) -> Replay {
    Replay::of(result, result.signature() == Some(signature))
}
