//! The runs that look for failures.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::effort::count_run;
use super::plans::{Cases, PlanSource, Seeds, first_plan};
use super::state::{Hunt, HuntState};
use super::sweeps::{self, ShortSweep, WithSuggestedSweeps};
use crate::format::folder::{Failure, RunFolder, Verdict};
use crate::format::probe::{Description, HuntMethod};
use crate::format::timeline::{Entry, Event, Outcome};
use crate::format::trace::{ALL_SKIPPED, GeneralCheck, Link};
use crate::report;
use crate::run::{Job, Plan, Supervisor, interrupt};

/// How many times a story may end in error, or in a new failure, before it must pass.
const UNTOUCHED_ERRORS: usize = 2;
const UNTOUCHED_FAILURES: usize = 8;
/// A run may outlast the search by this long, so that a hang which has just begun is still judged.
const GRACE: Duration = Duration::from_secs(90);

impl<'a> HuntState<'a> {
    pub(super) fn schedule_probes(&self) -> Result<()> {
        let Hunt { probes, seed, shard, .. } = *self.hunt;
        let mut probes = Vec::from_iter(probes);
        let is_of_the_disk = |job: &Job| sweeps::scope(job).links == [Link::Disk];
        probes.sort_by_key(|job| (job.probe.description.hunt_method(), is_of_the_disk(job)));
        let mut is_drivable = true;
        for job in probes {
            let Description { name, checks, expects, .. } = &job.probe.description;
            for check in checks.iter().map(ToString::to_string).chain(expects.keys().cloned()) {
                self.effort.lock().held.entry(check).or_default();
            }
            let plays_the_model = checks.contains(&GeneralCheck::HistoryIsValid);
            let plans: Box<dyn PlanSource> = match job.probe.description.hunt_method() {
                HuntMethod::Cases if is_drivable || !plays_the_model => {
                    Box::new(Cases::new(job, seed, shard))
                }
                HuntMethod::Seeds if is_drivable => {
                    let seeds = Seeds::new(job, seed, shard, &self.schedule.lock().tried);
                    Box::new(WithSuggestedSweeps::new(job, seed, seeds))
                }
                HuntMethod::Sweep
                    if is_drivable && let Some(untouched) = self.run_untouched(job)? =>
                {
                    let sweep = ShortSweep::new(job, &untouched, shard)?;
                    fs::remove_dir_all(untouched.dir)?;
                    Box::new(sweep)
                }
                // If the plain story cannot be run, a harder one can only raise false alarms. But a
                // system may lack the disk link, and still drive the program.
                _ => {
                    is_drivable &= is_of_the_disk(job);
                    self.effort.lock().unusable.push(name.clone());
                    continue;
                }
            };
            self.schedule.lock().add_probe(job, plans);
        }
        Ok(())
    }

    /// Makes the run that the schedule chose for its probe with this index.
    pub(super) fn search(&self, probe: usize, job: &'a Job<'a>, plan: Plan) -> Result<()> {
        let Some(mut run) = self.run_to_verdict(job, plan)? else { return Ok(()) };
        let is_a_case = job.probe.description.hunt_method() == HuntMethod::Cases;
        if is_a_case && run.result.message().is_some_and(|it| it.starts_with(ALL_SKIPPED)) {
            // The target lacks what the case needs, so its checks stay untested, but nothing went wrong.
            run.set_outcome(Outcome::Pass);
        } else {
            let is_tried = is_a_case && run.steps.no_effect.is_empty();
            self.effort.lock().tried += usize::from(is_tried || !run.trace.faults.is_empty());
        }
        self.schedule.lock().searched(probe, &run)?;
        self.file_away(job, run)
    }

    /// Runs the story with no fault until it passes, with the bugs that it meets on the way excused.
    fn run_untouched(&self, job: &'a Job<'a>) -> Result<Option<RunFolder>> {
        let (mut errors, mut failures) = (0, 0);
        let plan = sweeps::scope(job).untouched(first_plan(job, self.hunt.seed));
        while errors < UNTOUCHED_ERRORS && failures < UNTOUCHED_FAILURES && !self.is_past_grace() {
            let Some(run) = self.run_to_verdict(job, plan.clone())? else { break };
            match run.result.verdict {
                Verdict::Pass => {
                    count_run(&mut self.effort.lock(), &run);
                    return Ok(Some(run));
                }
                Verdict::Fail => failures += 1,
                Verdict::Error => errors += 1,
            }
            self.file_away(job, run)?;
        }
        Ok(None)
    }

    /// Gives `None` for a run that was cut off by the end of the hunt.
    fn run_to_verdict(&self, job: &Job, mut plan: Plan) -> Result<Option<RunFolder>> {
        plan.trace.known = self.signatures.lock().known().into_iter().collect();
        let left = self.schedule.lock().search_ends().saturating_duration_since(Instant::now());
        let duration = job.probe.description.hunt.as_ref().and_then(|it| it.duration.as_ref());
        if let Some(seconds) = duration.and_then(|name| plan.trace.parameters.get_mut(name)) {
            *seconds = seconds.as_u64().unwrap_or(0).min(left.as_secs().max(1)).into();
        }
        let mut run = job.run_unrendered(&plan, self)?;
        if run.result.verdict == Verdict::Error && self.is_past_grace() {
            return Ok(fs::remove_dir_all(run.dir).map(|()| None)?);
        }
        if let Some(failure) = run.result.failure.clone()
            && self.needs_no_input(job, &run, &failure)?
        {
            run.set_outcome(set_up_error(&failure));
            run.save()?;
        }
        self.hunt.watcher.ran(&run.result);
        Ok(Some(run))
    }

    /// Whether the program fails in this way when it is only started. A start can be slow, so a
    /// failure that came after the first keys may have nothing to do with them.
    fn needs_no_input(&self, job: &Job, run: &RunFolder, failure: &Failure) -> Result<bool> {
        let Description { hunt, gauntlet, .. } = &job.probe.description;
        let (Some(delay), Some(gauntlet)) =
            (hunt.as_ref().and_then(|it| it.delay.clone()), gauntlet)
        else {
            return Ok(false);
        };
        if run.trace.steps.is_empty() || failure.timed_out {
            return Ok(run.trace.steps.is_empty());
        }
        let mut started_ms = 0;
        for entry in run.entries()? {
            let Entry { at_ms, event, .. } = entry?;
            if matches!(event, Event::Step { step, .. } if gauntlet.reset.as_ref() == Some(&step.action))
            {
                started_ms = at_ms as u64;
            }
        }
        let seconds = run.result.duration_ms.saturating_sub(started_ms).div_ceil(1000);
        let mut plan = Plan::replay(run.trace.clone());
        plan.trace.steps.clear();
        plan.trace.parameters.insert(delay, seconds.into());
        let idle = job.run_unrendered(&plan, self)?;
        fs::remove_dir_all(&idle.dir)?;
        Ok(idle.result.signature() == Some(&failure.signature))
    }

    /// Keeps the folder of a run only if its failure or its error is new.
    fn file_away(&self, job: &'a Job<'a>, run: RunFolder) -> Result<()> {
        let is_new_error = count_run(&mut self.effort.lock(), &run);
        if is_new_error { report::render(&run) } else { self.keep_if_new(job, run) }
    }

    fn is_past_grace(&self) -> bool {
        let schedule = self.schedule.lock();
        let end = schedule.hunt_ends().max(schedule.search_ends() + GRACE);
        interrupt::requested() || Instant::now() >= end
    }
}

fn set_up_error(Failure { check, message, .. }: &Failure) -> Outcome {
    Outcome::error(format_args!(
        "the program fails before it gets any input, so it is probably not set up: --expose shows \
         it a folder that it needs, and --file gives it a copy of a file\n{check}: {message}"
    ))
}

impl Supervisor for HuntState<'_> {
    fn carry_on(&self, _: &Path) -> bool {
        !self.is_past_grace()
    }

    fn warn(&self, message: &str) {
        self.hunt.watcher.warn(message);
    }
}
