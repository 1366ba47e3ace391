//! What a hunt's next free job does: search on the ground that has had the least time, or shrink.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::grounds::Ground;
use crate::format::folder::RunFolder;
use crate::run::{Job, Plan};

/// About how many runs it takes to measure a failure, and to shrink it for each of its steps.
const RUNS_TO_MEASURE: u32 = 13;
const RUNS_FOR_A_STEP: u32 = 4;
/// A ground is given up after this many errors in a row.
const MOST_ERRORS: u32 = 5;

pub struct Schedule<'a> {
    /// When the search ends, and when all work does.
    pub search_ends: Instant,
    pub hunt_ends: Instant,
    jobs: u32,
    pub plots: Vec<Plot<'a>>,
    pub suspects: VecDeque<Suspect<'a>>,
}

pub struct Plot<'a> {
    pub job: &'a Job<'a>,
    pub ground: Box<dyn Ground>,
    pub errors_in_a_row: u32,
    runs: u32,
    in_progress: u32,
    spent: Duration,
}

/// A failure that has come back once, and is still to be shrunk.
pub struct Suspect<'a> {
    pub job: &'a Job<'a>,
    /// Its evidence is in the findings' folder.
    pub run: RunFolder,
    pub found_after: Duration,
}

pub enum Task<'a> {
    Search { plot: usize, job: &'a Job<'a>, plan: Box<Plan> },
    Shrink(Box<Suspect<'a>>),
}

impl<'a> Schedule<'a> {
    pub fn new(began: Instant, search: Duration, jobs: usize) -> Self {
        let (search_ends, hunt_ends) = (began + search, began + search + search / 2);
        Self {
            search_ends,
            hunt_ends,
            jobs: jobs as u32,
            plots: Vec::new(),
            suspects: VecDeque::new(),
        }
    }

    pub fn add(&mut self, job: &'a Job<'a>, ground: Box<dyn Ground>) {
        let (errors_in_a_row, runs, in_progress, spent) = Default::default();
        self.plots.push(Plot { job, ground, errors_in_a_row, runs, in_progress, spent });
    }

    /// Shrinking waits for the search's end, as far as the time after that will do for it.
    pub fn next(&mut self) -> Option<Task<'a>> {
        let work = |Suspect { run, .. }: &Suspect| {
            Duration::from_millis(run.result.duration_ms)
                * (RUNS_TO_MEASURE + RUNS_FOR_A_STEP * run.result.steps)
        };
        let backlog: Duration = self.suspects.iter().map(work).sum();
        let may_search = Instant::now() < self.search_ends
            && backlog <= (self.hunt_ends - self.search_ends) * self.jobs;
        let search = may_search.then(|| self.next_search()).flatten();
        search.or_else(|| self.suspects.pop_front().map(|suspect| Task::Shrink(suspect.into())))
    }

    pub fn searched(&mut self, plot: usize, time: Duration, was_judged: bool) {
        let plot = &mut self.plots[plot];
        plot.errors_in_a_row = if was_judged { 0 } else { plot.errors_in_a_row + 1 };
        (plot.runs, plot.in_progress, plot.spent) =
            (plot.runs + 1, plot.in_progress - 1, plot.spent + time);
    }

    fn next_search(&mut self) -> Option<Task<'a>> {
        let mut plots = Vec::from_iter(self.plots.iter_mut().enumerate());
        plots.sort_by_key(|(_, it)| {
            (it.spent + it.spent * it.in_progress / it.runs.max(1), it.in_progress)
        });
        plots.into_iter().filter(|(_, it)| !it.is_given_up()).find_map(|(plot, it)| {
            let plan = it.ground.next()?;
            it.in_progress += 1;
            Some(Task::Search { plot, job: it.job, plan: plan.into() })
        })
    }
}

impl Plot<'_> {
    pub fn is_given_up(&self) -> bool {
        self.errors_in_a_row >= MOST_ERRORS
    }
}
