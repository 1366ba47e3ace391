//! The ways in which a hunt chooses a probe's next run.

use std::collections::HashSet;
use std::iter;

use anyhow::Result;

use crate::format::findings::Tried;
use crate::format::folder::{RunFolder, Verdict};
use crate::format::trace::{Step, Trace};
use crate::run::{Job, Plan};
use crate::search::Shard;

/// Each gives first what earlier hunts have not tried, and then what they tried longest ago.
pub trait PlanSource: Send {
    fn next(&mut self, tried: &Tried) -> Option<Plan>;

    /// One of its runs has ended.
    fn learn(&mut self, job: &Job, run: &RunFolder, tried: &mut Tried) -> Result<()>;

    /// How many of its faults and cases are still to be tried on this build.
    fn untried(&self, tried: &Tried) -> usize;
}

pub fn first_plan(job: &Job, seed: u64) -> Plan {
    let description = &job.probe.description;
    Plan::seeded(Trace::new(&description.name, seed, description.defaults()))
}

pub fn replaying(plan: &Plan, steps: Vec<Step>) -> Plan {
    let mut trace = plan.trace.clone();
    trace.steps = steps;
    Plan::replay(trace)
}

/// Each step of the probe's story alone, since a failure would hide the steps after it.
pub struct Cases {
    plan: Plan,
    steps: Vec<Step>,
}

impl Cases {
    pub fn new(job: &Job, seed: u64, shard: Shard) -> Self {
        let story = job.probe.description.gauntlet.iter().flat_map(|gauntlet| &gauntlet.story);
        Self { plan: first_plan(job, seed), steps: shard.take(story).cloned().collect() }
    }
}

fn name_of(case: &Step) -> String {
    let arguments = case.arguments.iter().map(|(name, value)| format!(" {name}={value}"));
    case.action.clone() + &String::from_iter(arguments).replace('"', "")
}

impl PlanSource for Cases {
    fn next(&mut self, tried: &Tried) -> Option<Plan> {
        let recency = |step: &Step| tried.recency(&self.plan.trace.probe, &name_of(step));
        let first = (0..self.steps.len()).min_by_key(|index| recency(&self.steps[*index]))?;
        Some(replaying(&self.plan, vec![self.steps.remove(first)]))
    }

    fn learn(&mut self, _: &Job, run: &RunFolder, tried: &mut Tried) -> Result<()> {
        let cases = run.manifest.plan.steps.iter();
        cases.for_each(|case| tried.add_case(&run.result.probe, name_of(case)));
        Ok(())
    }

    fn untried(&self, tried: &Tried) -> usize {
        self.steps.iter().filter(|it| !tried.has_case(&self.plan.trace.probe, &name_of(it))).count()
    }
}

/// One seed after another, apart from those that have run on this build.
pub struct Seeds {
    plan: Plan,
    seeds: Box<dyn Iterator<Item = u64> + Send>,
}

impl Seeds {
    pub fn new(job: &Job, first: u64, shard: Shard, tried: &Tried) -> Self {
        let plan = first_plan(job, first);
        let done = HashSet::<u64>::from_iter(tried.seeds(&plan.trace.probe).iter().copied());
        let seeds = iter::successors(Some(first), |seed| Some(seed.wrapping_add(1)));
        Self { plan, seeds: Box::new(shard.take(seeds).filter(move |seed| !done.contains(seed))) }
    }

    pub fn next(&mut self) -> Option<Plan> {
        let mut plan = self.plan.clone();
        plan.trace.seed = self.seeds.next()?;
        Some(plan)
    }

    /// A seed that failed has more to give, once its failure is known.
    pub fn learn(run: &RunFolder, tried: &mut Tried) {
        if run.result.verdict == Verdict::Pass {
            tried.add_seed(&run.result.probe, run.result.seed);
        }
    }
}
