//! What a hunt's next free job does: confirm a failure, search with the probe that has had the least
//! time, or once the search is over, shrink the most severe finding.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::plans::PlanSource;
use crate::format::findings::Tried;
use crate::format::folder::{Failure, RunFolder, Verdict};
use crate::format::probe::Rate;
use crate::format::trace::Severity;
use crate::run::{Job, Plan};

/// About how many runs it takes to measure a failure, and to shrink it for each of its steps.
const RUNS_TO_MEASURE: u32 = 13;
const RUNS_FOR_A_STEP: u32 = 4;
/// A probe is given up after this many errors in a row, or fewer if no run of it was ever judged.
const MOST_ERRORS: u32 = 5;
const MOST_FIRST_ERRORS: u32 = 3;

pub struct Schedule<'a> {
    began: Instant,
    search: Duration,
    /// The time that confirming has taken from the search, which the search gets back.
    lent: Duration,
    /// How many tasks are in progress.
    pub running: usize,
    pub tried: Tried,
    probes: Vec<ScheduledProbe<'a>>,
    seen: VecDeque<SeenFailure<'a>>,
    unshrunk: Vec<UnshrunkFailure<'a>>,
}

struct ScheduledProbe<'a> {
    job: &'a Job<'a>,
    plans: Box<dyn PlanSource>,
    usage: Usage,
}

#[derive(Default)]
struct Usage {
    runs: u32,
    judged: u32,
    errors_in_a_row: u32,
    in_progress: u32,
    spent: Duration,
}

/// A run that failed with a new signature.
pub struct SeenFailure<'a> {
    pub job: Job<'a>,
    pub run: RunFolder,
    pub failure: Failure,
    pub found_after: Duration,
}

/// A finding that is in the store, and is still to be shrunk.
pub struct UnshrunkFailure<'a> {
    pub job: Job<'a>,
    pub name: String,
    pub signature: String,
    /// Its trace is the smallest so far.
    pub plan: Plan,
    pub rate: Rate,
    pub severity: Severity,
    /// How many shrinks of this hunt have left it unfinished.
    pub attempts: u32,
    /// How long one replay takes.
    pub duration: Duration,
}

pub enum Task<'a> {
    Search { probe: usize, job: &'a Job<'a>, plan: Box<Plan> },
    Confirm(Box<SeenFailure<'a>>),
    Shrink(Box<UnshrunkFailure<'a>>),
}

/// How long a hunt may go on after a search of this length.
pub fn proving_time(search: Duration) -> Duration {
    search / 2
}

impl<'a> Schedule<'a> {
    pub fn new(search: Duration, tried: Tried) -> Self {
        Self {
            began: Instant::now(),
            search,
            lent: Duration::ZERO,
            running: 0,
            tried,
            probes: Vec::new(),
            seen: VecDeque::new(),
            unshrunk: Vec::new(),
        }
    }

    /// The search gets its whole time, however long the earlier findings took to replay.
    pub fn start_clock(&mut self) {
        self.began = Instant::now();
    }

    pub fn end_now(&mut self) {
        (self.search, self.lent) = (Duration::ZERO, Duration::ZERO);
    }

    pub fn search_ends(&self) -> Instant {
        self.began + self.search + self.lent
    }

    /// When shrinking ends.
    pub fn hunt_ends(&self) -> Instant {
        self.search_ends().max(self.began + self.search + proving_time(self.search))
    }

    /// One of the running jobs has confirmed a failure since `began`.
    pub fn give_back(&mut self, began: Instant) {
        if began < self.search_ends() {
            self.lent += began.elapsed() / self.running.max(1) as u32;
        }
    }

    pub fn add_probe(&mut self, job: &'a Job<'a>, plans: Box<dyn PlanSource>) {
        self.probes.push(ScheduledProbe { job, plans, usage: Usage::default() });
    }

    pub fn confirm(&mut self, failure: SeenFailure<'a>) {
        self.seen.push_back(failure);
    }

    pub fn shrink(&mut self, failure: UnshrunkFailure<'a>) {
        self.unshrunk.push(failure);
    }

    /// A failure is confirmed at once, until that has taken half of the time for proving. It is
    /// confirmed even when time is up, so that none is lost.
    pub fn next(&mut self, is_interrupted: bool) -> Option<Task<'a>> {
        let is_searching = !is_interrupted && Instant::now() < self.search_ends();
        let may_confirm = !self.seen.is_empty() && self.lent < proving_time(self.search) / 2;
        let has_time = !is_interrupted && Instant::now() < self.hunt_ends();
        let task = (is_searching && !may_confirm)
            .then(|| self.next_search())
            .flatten()
            .or_else(|| self.seen.pop_front().map(|failure| Task::Confirm(failure.into())))
            .or_else(|| has_time.then(|| self.next_shrink()).flatten());
        self.running += usize::from(task.is_some());
        task
    }

    /// A run that [`Task::Search`] asked for has ended.
    pub fn searched(&mut self, probe: usize, run: &RunFolder) -> Result<()> {
        let ScheduledProbe { job, plans, usage } = &mut self.probes[probe];
        let time = Duration::from_millis(run.result.duration_ms);
        usage.add(time, run.result.verdict != Verdict::Error);
        plans.learn(job, run, &mut self.tried)
    }

    pub fn untried(&self) -> usize {
        self.probes.iter().map(|probe| probe.plans.untried(&self.tried)).sum()
    }

    /// The names of the probes whose runs only, or at last, ended in error.
    pub fn unusable(&self) -> impl Iterator<Item = String> {
        let unusable = self.probes.iter().filter(|probe| probe.usage.is_unusable());
        unusable.map(|probe| probe.job.probe.description.name.clone())
    }

    fn next_search(&mut self) -> Option<Task<'a>> {
        let mut probes = Vec::from_iter(self.probes.iter_mut().enumerate());
        probes.retain(|(_, it)| !it.usage.is_given_up());
        // A probe whose runs fit the time that is left goes first, so that the shortest hunt has one.
        let fits = |job: &Job| job.probe.description.hunt.iter().any(|it| it.duration.is_some());
        probes.sort_by_key(|(_, ScheduledProbe { job, usage, .. })| {
            (usage.time_with_runs_in_progress(), usage.in_progress, !fits(job))
        });
        probes.into_iter().find_map(|(probe, it)| {
            let plan = it.plans.next(&self.tried)?;
            it.usage.in_progress += 1;
            Some(Task::Search { probe, job: it.job, plan: plan.into() })
        })
    }

    fn next_shrink(&mut self) -> Option<Task<'a>> {
        let priority =
            |index: &usize| (self.unshrunk[*index].severity, self.unshrunk[*index].work());
        let first = (0..self.unshrunk.len()).min_by_key(priority)?;
        Some(Task::Shrink(self.unshrunk.remove(first).into()))
    }
}

impl UnshrunkFailure<'_> {
    /// About how long shrinking it takes. A failure that seldom shows needs more tries.
    fn work(&self) -> Duration {
        let runs = RUNS_TO_MEASURE + RUNS_FOR_A_STEP * self.plan.trace.steps.len() as u32;
        self.duration * runs * if self.rate.is_flaky() { 4 } else { 1 }
    }
}

impl Usage {
    fn add(&mut self, time: Duration, was_judged: bool) {
        self.errors_in_a_row = if was_judged { 0 } else { self.errors_in_a_row + 1 };
        self.judged += u32::from(was_judged);
        self.runs += 1;
        self.in_progress -= 1;
        self.spent += time;
    }

    fn time_with_runs_in_progress(&self) -> Duration {
        self.spent + self.spent * self.in_progress / self.runs.max(1)
    }

    fn is_given_up(&self) -> bool {
        self.errors_in_a_row >= if self.judged == 0 { MOST_FIRST_ERRORS } else { MOST_ERRORS }
    }

    fn is_unusable(&self) -> bool {
        self.is_given_up() || (self.runs > 0 && self.judged == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_gets_back_a_jobs_share_of_the_time_that_confirming_took() {
        let minutes = |count: u64| Duration::from_secs(60 * count);
        let mut schedule = Schedule::new(minutes(10), Tried::default());
        let (search_ends, hunt_ends) = (schedule.search_ends(), schedule.hunt_ends());
        schedule.running = 2;
        schedule.give_back(Instant::now() - Duration::from_secs(4));
        assert!(schedule.search_ends() >= search_ends + Duration::from_secs(2));
        assert_eq!(schedule.hunt_ends(), hunt_ends);
        assert_eq!(hunt_ends - search_ends, minutes(5));
    }

    fn usage(judged: &[bool]) -> Usage {
        let mut usage = Usage { in_progress: judged.len() as u32, ..Usage::default() };
        judged.iter().for_each(|it| usage.add(Duration::ZERO, *it));
        usage
    }

    #[test]
    fn a_probe_is_unusable_if_it_was_never_judged_or_keeps_ending_in_error() {
        assert!(usage(&[false]).is_unusable() && !usage(&[false]).is_given_up());
        assert!(usage(&[true, false, false, false, false, false]).is_unusable());
        assert!(!usage(&[false, false, true, false, false, false]).is_unusable());
        assert!(!usage(&[]).is_unusable());
    }
}
