//! What a hunt's next free job does: the first pass, then confirm a failure, then search on, and once
//! the search is over, shrink the most severe finding. A long finding does not wait for that.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::clock::Clock;
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::Rate;
use crate::format::trace::Severity;
use crate::run::Job;
use crate::search::agenda::{Agenda, Batch};
use crate::search::shrink::{FEW_STEPS, MEASURE_RUNS, Subject};
use crate::util::machine;

/// About how many runs it takes to shrink a failure, for each of its steps.
const RUNS_FOR_A_STEP: u32 = 4;

pub struct Schedule<'a> {
    pub clock: Clock,
    pub agenda: Agenda,
    /// How many tasks are in progress.
    pub running: usize,
    /// The findings that are being shrunk, by name, with the steps that they had.
    pub shrinking: BTreeMap<String, usize>,
    has_searched: bool,
    seen: VecDeque<SeenFailure<'a>>,
    unshrunk: Vec<UnshrunkFailure<'a>>,
}

/// A run that failed with a new signature.
pub struct SeenFailure<'a> {
    pub job: Job<'a>,
    pub run: RunFolder,
    pub failure: Failure,
    pub found_after: Duration,
    /// The cases of the run, if it was one of the search.
    pub batch: Option<Batch>,
}

/// A finding that is in the store, and is still to be shrunk.
pub struct UnshrunkFailure<'a> {
    pub job: Job<'a>,
    pub name: String,
    /// Its trace is the smallest so far.
    pub subject: Subject,
    pub severity: Severity,
    /// How many shrinks of this hunt have left it unfinished, and how many of those as it was.
    pub attempts: u32,
    pub vain_attempts: u32,
}

pub enum Task<'a> {
    Search(Box<Batch>),
    Confirm(Box<SeenFailure<'a>>),
    Shrink(Box<UnshrunkFailure<'a>>),
}

impl<'a> Schedule<'a> {
    pub fn new(clock: Clock, agenda: Agenda) -> Self {
        let (shrinking, seen, unshrunk) = Default::default();
        Self { clock, agenda, running: 0, shrinking, has_searched: false, seen, unshrunk }
    }

    pub fn confirm(&mut self, failure: SeenFailure<'a>) {
        self.seen.push_back(failure);
    }

    pub fn shrink(&mut self, failure: UnshrunkFailure<'a>) {
        self.unshrunk.retain(|it| it.name != failure.name || it.steps() < failure.steps());
        if self.unshrunk.iter().all(|it| it.name != failure.name) {
            self.unshrunk.push(failure);
        }
    }

    /// A failure is handed out even when time is up, so that none is lost.
    pub fn next(&mut self, has_stopped: bool) -> Option<Task<'a>> {
        let now = Instant::now();
        let is_searching = !has_stopped && (now < self.clock.search_ends() || !self.has_searched);
        let may_confirm =
            !self.seen.is_empty() && self.clock.can_extend() && !self.agenda.is_in_first_pass();
        let may_shrink = !has_stopped && now < self.clock.shrinking_ends();
        // Each replay of a shrink waits for the one before, so it needs time more than it needs jobs.
        let must_shrink = may_shrink
            && self.has_a_long_finding()
            && 2 * self.shrinking.len() < self.running
            && !self.agenda.is_in_first_pass();
        let batch =
            (is_searching && !may_confirm && !must_shrink).then(|| self.agenda.next()).flatten();
        self.has_searched |= batch.is_some();
        let task = batch
            .map(|batch| Task::Search(batch.into()))
            .or_else(|| self.seen.pop_front().map(|failure| Task::Confirm(failure.into())))
            .or_else(|| may_shrink.then(|| self.next_shrink()).flatten());
        self.running += usize::from(task.is_some());
        task
    }

    /// Whether one of more than a few steps waits to be shrunk.
    pub fn has_a_long_finding(&self) -> bool {
        self.unshrunk.iter().any(|it| !it.is_short() && !self.shrinking.contains_key(&it.name))
    }

    /// Until when one shrink may reduce, so that those which wait get their turn too.
    pub fn turn_ends(&self) -> Instant {
        let (now, end) = (Instant::now(), self.clock.shrinking_ends());
        let turns = self.unshrunk.len().div_ceil(self.running.max(1)) as u32 + 1;
        now + end.saturating_duration_since(now) / turns
    }

    /// Few steps for each finding matter more than the very fewest for one.
    fn next_shrink(&mut self) -> Option<Task<'a>> {
        let priority = |index: &usize| {
            let it = &self.unshrunk[*index];
            (it.is_short(), it.attempts, it.severity, it.work())
        };
        let long_ones = self.shrinking.values().filter(|steps| **steps > FEW_STEPS).count();
        let has_spare_core = long_ones < machine::cores();
        let is_free = |index: &usize| {
            let it = &self.unshrunk[*index];
            !self.shrinking.contains_key(&it.name) && (has_spare_core || !it.is_short())
        };
        let first = (0..self.unshrunk.len()).filter(is_free).min_by_key(priority)?;
        let first = self.unshrunk.remove(first);
        self.shrinking.insert(first.name.clone(), first.steps());
        Some(Task::Shrink(first.into()))
    }
}

impl UnshrunkFailure<'_> {
    fn steps(&self) -> usize {
        self.subject.plan.trace.steps.len()
    }

    fn is_short(&self) -> bool {
        self.steps() <= FEW_STEPS
    }

    /// About how long shrinking it takes. A failure that seldom shows needs more tries.
    fn work(&self) -> Duration {
        let Subject { duration, rate, .. } = &self.subject;
        let runs = MEASURE_RUNS + RUNS_FOR_A_STEP * self.steps() as u32;
        *duration * runs * if rate.is_some_and(Rate::is_flaky) { 4 } else { 1 }
    }
}
