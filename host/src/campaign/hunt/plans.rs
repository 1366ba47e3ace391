//! The ways in which a hunt chooses a probe's next run.

use std::iter;

use anyhow::Result;

use crate::campaign::Shard;
use crate::format::folder::RunFolder;
use crate::format::trace::{Step, Trace};
use crate::run::{Job, Plan};

pub trait PlanSource: Send {
    fn next(&mut self) -> Option<Plan>;

    fn learn(&mut self, _job: &Job, _run: &RunFolder) -> Result<()> {
        Ok(())
    }

    /// How many runs it still has planned. Seeds never run out, and are not counted.
    fn untried(&self) -> usize;
}

pub fn first_plan(job: &Job, seed: u64) -> Plan {
    let description = &job.probe.description;
    Plan::seeded(Trace::new(&description.name, seed, description.defaults()))
}

struct Plans<I>(I);

impl<I: Iterator<Item = Plan> + Send> PlanSource for Plans<I> {
    fn next(&mut self) -> Option<Plan> {
        self.0.next()
    }

    fn untried(&self) -> usize {
        self.0.size_hint().1.unwrap_or(0)
    }
}

/// Each step of the probe's story alone, since a failure would hide the steps after it.
pub fn cases(job: &Job, seed: u64, shard: Shard) -> Box<dyn PlanSource> {
    let story = job.probe.description.gauntlet.iter().flat_map(|gauntlet| &gauntlet.story);
    let alone = |step: &Step| replaying(&first_plan(job, seed), vec![step.clone()]);
    Box::new(Plans(Vec::from_iter(shard.take(story).map(alone)).into_iter()))
}

pub fn seeds(job: &Job, first: u64, shard: Shard) -> Box<dyn PlanSource> {
    let plan = first_plan(job, first);
    let seeds = iter::successors(Some(first), |seed| Some(seed.wrapping_add(1)));
    Box::new(Plans(shard.take(seeds).map(move |seed| {
        let mut plan = plan.clone();
        plan.trace.seed = seed;
        plan
    })))
}

pub fn replaying(plan: &Plan, steps: Vec<Step>) -> Plan {
    let mut trace = plan.trace.clone();
    trace.steps = steps;
    Plan::replay(trace)
}
