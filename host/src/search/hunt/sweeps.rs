//! The sweeps of a hunt: of a probe's own story, and of the stories that a seeded probe suggests.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use super::plans::{PlanSource, Seeds, first_plan, replaying};
use crate::format::findings::Tried;
use crate::format::folder::{RunFolder, Verdict};
use crate::format::timeline::Event;
use crate::format::trace::{Link, PlantedFault, Step};
use crate::run::{Job, Plan};
use crate::search::Shard;
use crate::search::sweep::{self, FaultCandidate, FaultQueue, Scope};

/// Of the messages on the disk, it admits only those of the project's files.
static NOT_THE_PROGRAMS_OWN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^/|^project/").expect("the pattern is valid"));

pub fn scope(job: &Job) -> Scope<'static> {
    let named = job.probe.description.hunt.as_ref().map(|hunt| hunt.links.clone());
    let usual = || vec![Link::EveryTui, Link::Model, Link::Mcp];
    Scope { links: named.filter(|it| !it.is_empty()).unwrap_or_else(usual), only: None }
}

/// A sweep in which each run replays only the steps that its fault needs. That is several times as
/// quick as the whole story, and what it finds is small already.
pub struct ShortSweep {
    plan: Plan,
    /// Whether a story's last step is a final check, which every run then takes.
    ends_with_a_check: bool,
    queue: FaultQueue,
    /// The story in which each fault was met, and how many of its steps had begun by then.
    origins: BTreeMap<PlantedFault, (Arc<[Step]>, usize)>,
}

impl ShortSweep {
    pub fn new(job: &Job, untouched: &RunFolder, shard: Shard) -> Result<Self> {
        let candidates = scope(job).survey(job, untouched)?;
        let queue = FaultQueue::new(&candidates, shard);
        let mut sweep =
            Self { ends_with_a_check: true, queue, ..Self::empty(job, untouched.trace.seed) };
        sweep.note_origins(untouched, candidates);
        Ok(sweep)
    }

    fn empty(job: &Job, seed: u64) -> Self {
        let gauntlet = job.probe.description.gauntlet.as_ref();
        Self {
            plan: first_plan(job, seed),
            ends_with_a_check: gauntlet.is_some_and(|it| it.last.is_some()),
            queue: FaultQueue::default(),
            origins: BTreeMap::new(),
        }
    }

    fn note_origins(&mut self, untouched: &RunFolder, candidates: Vec<FaultCandidate>) {
        let story = Arc::<[Step]>::from(&*untouched.trace.steps);
        for FaultCandidate { fault, step, .. } in candidates {
            self.origins.entry(fault).or_insert_with(|| (Arc::clone(&story), step));
        }
    }
}

fn name_of(faults: &[PlantedFault]) -> String {
    Vec::from_iter(faults.iter().map(PlantedFault::to_string)).join(", and ")
}

impl PlanSource for ShortSweep {
    fn next(&mut self, tried: &Tried) -> Option<Plan> {
        let faults =
            self.queue.take_by(|it| tried.recency(&self.plan.trace.probe, &name_of(it)))?;
        let first = faults.first()?;
        let (story, faulted) = self.origins.get(first)?;
        // What a disk fault can destroy is what the earlier steps have saved or typed.
        let from = if first.link == Link::Disk { 1 } else { *faulted };
        let is_kept = |(number, _): &(usize, _)| {
            (from..=*faulted).contains(number) || (self.ends_with_a_check && *number == story.len())
        };
        let steps = (1..).zip(story.iter()).filter(is_kept).map(|(_, step)| step.clone());
        // A probe that is no gauntlet has no steps to leave out.
        let plan = match story.is_empty() {
            true => self.plan.clone(),
            false => replaying(&self.plan, steps.collect()),
        };
        Some(sweep::with_faults(&plan, faults))
    }

    fn learn(&mut self, job: &Job, run: &RunFolder, tried: &mut Tried) -> Result<()> {
        tried.add_case(&run.result.probe, name_of(&run.trace.faults));
        self.queue.learn(&run.result, scope(job).survey(job, run)?);
        Ok(())
    }

    fn untried(&self, tried: &Tried) -> usize {
        let entries = self.queue.untried().iter();
        entries.filter(|it| !tried.has_case(&self.plan.trace.probe, &name_of(it))).count()
    }
}

/// Seeds, and sweeps of what their runs suggest. The sweeps get at most half of the time.
pub struct WithSuggestedSweeps {
    seeds: Seeds,
    scope: Scope<'static>,
    sweep: ShortSweep,
    suggested: Vec<Vec<Step>>,
    /// The suggestions that have not had their untouched run yet.
    waiting: VecDeque<Vec<Step>>,
    /// How much longer the seeds have run than the sweeps.
    lead_ms: i64,
}

impl WithSuggestedSweeps {
    pub fn new(job: &Job, seed: u64, seeds: Seeds) -> Self {
        Self {
            seeds,
            scope: Scope { only: Some(&NOT_THE_PROGRAMS_OWN), ..scope(job) },
            sweep: ShortSweep::empty(job, seed),
            suggested: Vec::new(),
            waiting: VecDeque::new(),
            lead_ms: 0,
        }
    }
}

impl PlanSource for WithSuggestedSweeps {
    fn next(&mut self, tried: &Tried) -> Option<Plan> {
        let mut swept = || match self.waiting.pop_front() {
            Some(steps) => Some(self.scope.untouched(replaying(&self.sweep.plan, steps))),
            None => self.sweep.next(tried),
        };
        (self.lead_ms > 0).then(&mut swept).flatten().or_else(|| self.seeds.next())
    }

    fn learn(&mut self, job: &Job, run: &RunFolder, tried: &mut Tried) -> Result<()> {
        let time = run.result.duration_ms as i64;
        self.lead_ms += if run.manifest.replay { -time } else { time };
        if !run.manifest.replay {
            Seeds::learn(run, tried);
            for entry in run.entries()? {
                if let Event::SweepSuggested { steps } = entry?.event
                    && !self.suggested.contains(&steps)
                {
                    self.suggested.push(steps.clone());
                    self.waiting.push_back(steps);
                }
            }
        } else if !run.trace.faults.is_empty() {
            self.sweep.learn(job, run, tried)?;
        } else if run.result.verdict == Verdict::Pass {
            let candidates = self.scope.survey(job, run)?;
            self.sweep.queue.add(&candidates);
            self.sweep.note_origins(run, candidates);
        }
        Ok(())
    }

    fn untried(&self, tried: &Tried) -> usize {
        self.waiting.len() + self.sweep.untried(tried)
    }
}
