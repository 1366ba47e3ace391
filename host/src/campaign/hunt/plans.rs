//! The ways in which a hunt chooses a probe's next run.

use std::collections::BTreeMap;
use std::iter;

use anyhow::Result;

use crate::campaign::Shard;
use crate::campaign::sweep::{self, FaultQueue, Scope};
use crate::format::folder::RunFolder;
use crate::format::trace::{Link, PlantedFault, Step, Trace};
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

fn replaying(plan: &Plan, steps: Vec<Step>) -> Plan {
    let mut trace = plan.trace.clone();
    trace.steps = steps;
    Plan::replay(trace)
}

/// A sweep in which each run replays two steps: the one in which the fault is injected, and the final
/// check. That is several times as quick as the whole story, and what it finds is small already.
pub struct ShortSweep {
    plan: Plan,
    story: Vec<Step>,
    queue: FaultQueue,
    /// How many steps had begun when the untouched run met each fault.
    steps: BTreeMap<PlantedFault, usize>,
}

impl ShortSweep {
    pub fn new(job: &Job, untouched: &RunFolder, shard: Shard) -> Result<Self> {
        let candidates = Self::scope(job).survey(job, untouched)?;
        Ok(Self {
            plan: first_plan(job, untouched.trace.seed),
            story: untouched.trace.steps.clone(),
            queue: FaultQueue::new(&candidates, shard),
            steps: candidates.into_iter().map(|it| (it.fault, it.step)).collect(),
        })
    }

    fn scope(job: &Job) -> Scope<'static> {
        let named = job.probe.description.hunt.as_ref().map(|hunt| hunt.links.clone());
        let every_link = || vec![Link::EveryTui, Link::Model, Link::Mcp];
        Scope { links: named.filter(|it| !it.is_empty()).unwrap_or_else(every_link), only: None }
    }
}

impl PlanSource for ShortSweep {
    fn next(&mut self) -> Option<Plan> {
        let faults = self.queue.take()?;
        let faulted = self.steps.get(faults.first()?).copied();
        let is_kept =
            |(number, _): &(usize, _)| Some(*number) == faulted || *number == self.story.len();
        let steps = (1..).zip(&self.story).filter(is_kept).map(|(_, step)| step.clone());
        // A probe that is no gauntlet has no steps to leave out.
        let plan = match self.story.is_empty() {
            true => self.plan.clone(),
            false => replaying(&self.plan, steps.collect()),
        };
        Some(sweep::with_faults(&plan, faults))
    }

    fn learn(&mut self, job: &Job, run: &RunFolder) -> Result<()> {
        self.queue.learn(&run.result, Self::scope(job).survey(job, run)?);
        Ok(())
    }

    fn untried(&self) -> usize {
        self.queue.untried().len()
    }
}
