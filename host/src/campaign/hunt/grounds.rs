//! Where a hunt looks: each ground is one probe, and a way to choose its next run.

use std::collections::BTreeMap;
use std::iter;

use anyhow::Result;

use crate::campaign::Shard;
use crate::campaign::sweep::{self, FaultQueue, Scope};
use crate::format::folder::RunFolder;
use crate::format::trace::{Link, PlantedFault, Step, Trace};
use crate::run::{Job, Plan};

pub trait Ground: Send {
    fn next(&mut self) -> Option<Plan>;

    fn learn(&mut self, _job: &Job, _run: &RunFolder) -> Result<()> {
        Ok(())
    }

    /// How many runs it still has planned. Seeds never run out, and are not counted.
    fn untried(&self) -> usize;
}

/// How a hunt uses a probe.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Each step of its story alone, since a failure would hide the steps after it.
    EachStep,
    /// Its story untouched, and then each fault on the model's and the MCP server's links.
    Sweep,
    Seeds,
}

pub fn first_plan(job: &Job, seed: u64) -> Plan {
    let description = &job.probe.description;
    Plan::seeded(Trace::new(&description.name, seed, description.defaults()))
}

struct Plans<I>(I);

impl<I: Iterator<Item = Plan> + Send> Ground for Plans<I> {
    fn next(&mut self) -> Option<Plan> {
        self.0.next()
    }

    fn untried(&self) -> usize {
        self.0.size_hint().1.unwrap_or(0)
    }
}

pub fn each_step(job: &Job, seed: u64, shard: Shard) -> Box<dyn Ground> {
    let story = job.probe.description.gauntlet.iter().flat_map(|gauntlet| &gauntlet.story);
    let alone = |step: &Step| replaying(&first_plan(job, seed), vec![step.clone()]);
    Box::new(Plans(Vec::from_iter(shard.take(story).map(alone)).into_iter()))
}

pub fn seeds(job: &Job, first: u64, shard: Shard) -> Box<dyn Ground> {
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

/// A sweep whose runs take only the step in which their fault strikes, and the story's last one.
/// That is several times as quick, and what it finds is small already.
pub struct ShortSweep {
    plan: Plan,
    story: Vec<Step>,
    queue: FaultQueue,
    /// How many steps had begun when the untouched run met each fault.
    steps: BTreeMap<PlantedFault, usize>,
}

impl ShortSweep {
    pub fn new(job: &Job, untouched: &RunFolder, shard: Shard) -> Result<Self> {
        let candidates = Self::scope().survey(job, untouched)?;
        Ok(Self {
            plan: first_plan(job, untouched.trace.seed),
            story: untouched.trace.steps.clone(),
            queue: FaultQueue::new(&candidates, shard),
            steps: candidates.into_iter().map(|it| (it.fault, it.step)).collect(),
        })
    }

    fn scope() -> Scope<'static> {
        Scope { links: vec![Link::Model, Link::Mcp], only: None }
    }
}

impl Ground for ShortSweep {
    fn next(&mut self) -> Option<Plan> {
        let faults = self.queue.take()?;
        let struck = self.steps.get(faults.first()?).copied();
        let is_kept =
            |(number, _): &(usize, _)| Some(*number) == struck || *number == self.story.len();
        let steps = (1..).zip(&self.story).filter(is_kept).map(|(_, step)| step.clone());
        Some(sweep::with_faults(&replaying(&self.plan, steps.collect()), faults))
    }

    fn learn(&mut self, job: &Job, run: &RunFolder) -> Result<()> {
        self.queue.learn(&run.result, Self::scope().survey(job, run)?);
        Ok(())
    }

    fn untried(&self) -> usize {
        self.queue.untried().len()
    }
}
