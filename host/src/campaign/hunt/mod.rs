//! A hunt shares its time between several probes, and turns each new signature into a finding.
//!
//! A signature that has been seen goes into the `known` of every later run, which then only warns of
//! it and goes on. So an easy bug hides no other.

mod grounds;
mod prove;
mod schedule;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

pub use grounds::Method;

use self::grounds::{ShortSweep, first_plan};
use self::schedule::{Schedule, Task};
use super::{Shard, in_parallel};
use crate::evidence::findings::{Effort, Findings};
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::run::{Job, Plan, Supervisor, interrupt};

/// How many times the story may end in error, or in a new failure, before it must pass.
const UNTOUCHED_ERRORS: usize = 2;
const UNTOUCHED_FAILURES: usize = 8;

/// Hears how the hunt is getting on.
pub trait Watcher: Supervisor {
    fn ran(&self, result: &RunResult);
    /// A finding is new, has changed, or has gone.
    fn tell(&self, news: &str);
}

pub struct Hunt<'a> {
    /// Any probe that is swept comes first.
    pub probes: &'a [(Job<'a>, Method)],
    /// The reproductions of an earlier hunt.
    pub earlier: &'a [Job<'a>],
    pub findings: &'a Mutex<Findings>,
    pub search: Duration,
    pub seed: u64,
    pub shard: Shard,
    pub jobs: usize,
    pub watcher: &'a dyn Watcher,
}

/// A hunt under way.
struct Party<'a> {
    hunt: &'a Hunt<'a>,
    began: Instant,
    schedule: Mutex<Schedule<'a>>,
    signatures: Mutex<BTreeMap<String, Standing>>,
    effort: Mutex<Effort>,
}

/// What is known of a signature.
#[derive(Default)]
struct Standing {
    /// It is a finding, or is being looked into.
    is_taken: bool,
    /// How many times it was seen, and then did not come back steadily.
    disappointments: u32,
}

impl Standing {
    /// A bug that one way reaches only by luck may have a surer way, but not one worth the whole hunt.
    const MOST_DISAPPOINTMENTS: u32 = 2;

    fn is_known(&self) -> bool {
        self.is_taken || self.disappointments >= Self::MOST_DISAPPOINTMENTS
    }
}

impl Hunt<'_> {
    /// Whatever ends it, the findings' folder is whole.
    pub fn run(&self) -> Result<()> {
        let began = Instant::now();
        let party = Party {
            hunt: self,
            began,
            schedule: Mutex::new(Schedule::new(began, self.search, self.jobs)),
            signatures: Mutex::default(),
            effort: Mutex::default(),
        };
        let hunted = party.go();
        let mut effort = party.effort.into_inner();
        for plot in &party.schedule.lock().plots {
            effort.untried += plot.ground.untried();
            effort
                .unusable
                .extend(plot.is_given_up().then(|| plot.job.probe.description.name.clone()));
        }
        effort.duration_ms = began.elapsed().as_millis() as u64;
        hunted.and(self.findings.lock().close(effort))
    }
}

impl<'a> Party<'a> {
    fn go(&self) -> Result<()> {
        let Hunt { probes, earlier, seed, shard, jobs, .. } = *self.hunt;
        in_parallel(jobs, earlier.iter(), |job| self.recheck(job))
            .into_iter()
            .collect::<Result<()>>()?;
        let mut is_drivable = true;
        for (job, method) in probes {
            let ground = match method {
                Method::EachStep => grounds::each_step(job, seed, shard),
                Method::Seeds if is_drivable => grounds::seeds(job, seed, shard),
                Method::Sweep if let Some(untouched) = self.untouched(job)? => {
                    let sweep = ShortSweep::new(job, &untouched, shard)?;
                    fs::remove_dir_all(untouched.dir)?;
                    Box::new(sweep)
                }
                // If the plain story cannot be told, a random one can only raise false alarms.
                Method::Seeds | Method::Sweep => {
                    is_drivable = false;
                    self.effort.lock().unusable.push(job.probe.description.name.clone());
                    continue;
                }
            };
            self.schedule.lock().add(job, ground);
        }
        in_parallel(jobs, 0..jobs, |_| self.work()).into_iter().collect()
    }

    /// Runs the story until it passes, with the bugs that it meets on the way excused.
    fn untouched(&self, job: &'a Job<'a>) -> Result<Option<RunFolder>> {
        let (mut errors, mut failures) = (0, 0);
        while errors < UNTOUCHED_ERRORS && failures < UNTOUCHED_FAILURES && !self.is_over() {
            let run = self.search(job, Plan { survey: true, ..first_plan(job, self.hunt.seed) })?;
            match run.result.verdict {
                Verdict::Pass => return Ok(Some(run)),
                Verdict::Fail => failures += 1,
                Verdict::Error => errors += 1,
            }
            self.judge(job, run)?;
        }
        Ok(None)
    }

    fn work(&self) -> Result<()> {
        while !self.is_over() {
            let task = self.schedule.lock().next();
            match task {
                Some(Task::Search { plot, job, plan }) => {
                    let began = Instant::now();
                    let run = self.search(job, *plan)?;
                    let mut schedule = self.schedule.lock();
                    schedule.searched(plot, began.elapsed(), run.result.verdict != Verdict::Error);
                    schedule.plots[plot].ground.learn(job, &run)?;
                    drop(schedule);
                    self.judge(job, run)?;
                }
                Some(Task::Shrink(suspect)) => self.shrink(*suspect)?,
                None => break,
            }
        }
        Ok(())
    }

    fn search(&self, job: &Job, mut plan: Plan) -> Result<RunFolder> {
        let signatures = self.signatures.lock();
        plan.trace.known =
            signatures.iter().filter(|(_, it)| it.is_known()).map(|(it, _)| it.clone()).collect();
        drop(signatures);
        // A probe that goes on for a set time should not outlast the search.
        let left = self.schedule.lock().search_ends.saturating_duration_since(Instant::now());
        if let Some(seconds) = plan.trace.parameters.get_mut("seconds") {
            *seconds = seconds.as_u64().unwrap_or(0).min(left.as_secs().max(1)).into();
        }
        let run = job.run_unrendered(&plan, self)?;
        if !self.is_over() {
            let effort = &mut *self.effort.lock();
            *effort.runs.entry(run.result.probe.clone()).or_default() += 1;
            effort.steps += u64::from(run.result.steps);
            self.hunt.watcher.ran(&run.result);
        }
        Ok(run)
    }

    /// Follows up what is new in a run, and removes the folder of any other.
    fn judge(&self, job: &'a Job<'a>, run: RunFolder) -> Result<()> {
        let is_deliberate =
            |found: &&str| job.target.deliberate.iter().any(|it| it.signature == *found);
        if run.result.signature().filter(|it| !is_deliberate(it)).is_some_and(|it| self.take(it)) {
            return self.confirm(job, run);
        }
        let is_first = !self.is_over() && self.effort.lock().count_error(&run.result);
        if is_first { crate::evidence::render(&run) } else { Ok(fs::remove_dir_all(run.dir)?) }
    }

    /// Says whether the signature is new, and makes it known.
    fn take(&self, signature: &str) -> bool {
        let mut signatures = self.signatures.lock();
        let standing = signatures.entry(signature.to_owned()).or_default();
        let is_new = !standing.is_known();
        standing.is_taken |= is_new;
        is_new
    }

    fn time_left(&self) -> Duration {
        self.schedule.lock().hunt_ends.saturating_duration_since(Instant::now())
    }

    fn is_over(&self) -> bool {
        interrupt::requested() || self.time_left().is_zero()
    }
}

impl Supervisor for Party<'_> {
    fn carry_on(&self, _: &Path) -> bool {
        !self.is_over()
    }

    fn warn(&self, message: &str) {
        self.hunt.watcher.warn(message);
    }
}
