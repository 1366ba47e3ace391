//! Many runs of one job: seeds and repeats, a sweep, a shrink, or a hunt with all of them. A suite
//! runs many jobs.

pub mod bisect;
mod finding_rule;
pub mod hunt;
mod jobs;
mod parallel;
mod seeds;
pub mod shrink;
pub mod suite;
pub mod sweep;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

pub use jobs::{Jobs, Slot};
pub use seeds::{Seeds, Shard};

use self::finding_rule::{Replay, replay_until};
use self::parallel::in_parallel;
use crate::format::folder::{RunFolder, Verdict};
use crate::format::probe::Rate;
use crate::run::{Job, Plan, Supervisor, interrupt};

/// Hears of each run as soon as its evidence is on disk.
pub trait Observer: Supervisor {
    /// This many more runs are planned.
    fn expect(&self, runs: u64);

    /// An error ends the campaign.
    fn finished(&self, run: &RunFolder) -> Result<()>;
}

pub struct Campaign<'a> {
    pub job: &'a Job<'a>,
    /// How many runs go on at once.
    pub jobs: usize,
    /// Start no more runs after a failure.
    pub fail_fast: bool,
    pub observer: &'a dyn Observer,
}

impl Campaign<'_> {
    pub fn run(&self, plans: impl Iterator<Item = Plan> + Send) -> Result<()> {
        self.each(plans, |plan| {
            let run = self.job.run(&plan, self.observer)?;
            self.observer.finished(&run)?;
            Ok(run.result.verdict == Verdict::Fail)
        })
    }

    /// Repeats a reproduction that fails only sometimes, until it fails or its bug is unlikely to be
    /// there. `known` is the rate at which it failed when it was made.
    pub fn run_until_it_fails(&self, plan: &Plan, known: Rate) -> Result<Rate> {
        let is_enough = |rate: Rate| rate.failures > 0 || rate.runs >= known.passes_needed();
        replay_until(is_enough, || {
            self.observer.expect(1);
            let run = self.job.run(plan, self.observer)?;
            self.observer.finished(&run)?;
            Ok(Replay::of(&run.result, true))
        })
    }

    /// Does `work`, which says whether it found a failure, for each item until there is cause to stop.
    fn each<T: Send>(
        &self,
        items: impl Iterator<Item = T> + Send,
        work: impl Fn(T) -> Result<bool> + Sync,
    ) -> Result<()> {
        let stop = AtomicBool::new(false);
        let items = items.take_while(|_| !stop.load(Relaxed) && !interrupt::requested());
        let done = in_parallel(self.jobs, items, |item| {
            let failed = work(item);
            stop.fetch_or(
                failed.as_ref().map_or(true, |failed| *failed && self.fail_fast),
                Relaxed,
            );
            failed.map(drop)
        });
        done.into_iter().collect()
    }
}
