//! The only pool of jobs. Every command that makes runs hands it tasks, and hears its events.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use super::jobs::Jobs;
use crate::format::findings::Counts;
use crate::format::folder::{RunFolder, Verdict};
use crate::run::{Job, Plan, Supervisor, interrupt};

/// Room and deadlines also come with no task ending.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

thread_local! {
    /// A task's thread holds a job, which the tasks that it hands out in turn can use.
    static HOLDS_A_JOB: Cell<bool> = const { Cell::new(false) };
}

pub enum Event<'a> {
    /// So many more runs are to come.
    Planned(u64),
    /// Comes every few milliseconds while the run that writes this folder goes on.
    Running(&'a Path),
    /// A run that is a result of the command has its evidence on disk.
    Finished(&'a RunFolder),
    /// A run that was only a means has ended.
    Tried,
    /// A shrink is down to so many steps.
    Shrunk(usize),
    /// What a hunt's ledger now says.
    Counted(Counts),
    /// A finding is new, has changed, or has gone.
    News(&'a str),
    Warning(&'a str),
}

pub struct Pool {
    jobs: Mutex<Jobs>,
    has_changed: Condvar,
}

/// A handle on the pool, with its own deadline.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pool: &'a Pool,
    listener: &'a (dyn Fn(Event) -> Result<()> + Sync),
    deadline: Option<Instant>,
    known: &'a (dyn Fn() -> BTreeSet<String> + Sync),
}

impl Pool {
    pub fn new(jobs: Option<NonZeroUsize>) -> Self {
        Self { jobs: Jobs::new(jobs).into(), has_changed: Condvar::new() }
    }

    /// An error of the listener's ends the work.
    pub fn engine<'a>(&'a self, listener: &'a (dyn Fn(Event) -> Result<()> + Sync)) -> Engine<'a> {
        Engine { pool: self, listener, deadline: None, known: &BTreeSet::new }
    }
}

impl<'a> Engine<'a> {
    /// The same, with runs cut off by then at the latest.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline: Some(self.deadline.map_or(deadline, |it| it.min(deadline))), ..self }
    }

    /// The same, with runs that go on past a signature from the moment that it is `known`.
    pub fn knowing(self, known: &'a (dyn Fn() -> BTreeSet<String> + Sync)) -> Self {
        Self { known, ..self }
    }

    pub fn has_stopped(&self) -> bool {
        interrupt::requested() || self.deadline.is_some_and(|it| Instant::now() >= it)
    }

    pub fn emit(&self, event: Event) -> Result<()> {
        (self.listener)(event)
    }

    /// For an event that the work can do without.
    pub fn tell(&self, event: Event) {
        let _ = self.emit(event);
    }

    /// How many tasks of the caller's could go on at once.
    pub fn room(&self) -> usize {
        (self.pool.jobs.lock().room() + usize::from(HOLDS_A_JOB.get())).max(1)
    }

    /// Asks for a task whenever a job is free, until there is none while none is going on. After an
    /// error it begins no more.
    pub fn work<T: Send>(
        &self,
        mut next: impl FnMut() -> Option<T>,
        perform: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let (Pool { jobs, has_changed }, has_own_job) = (self.pool, HOLDS_A_JOB.get());
        let (going_on, outcome) = (AtomicUsize::new(0), Mutex::new(Ok(())));
        let extra = |others: usize| isize::from(others > 0 || !has_own_job);
        let run = |task| {
            HOLDS_A_JOB.set(true);
            let _ended = OnDrop(|| {
                let mut jobs = jobs.lock();
                jobs.change(-extra(going_on.fetch_sub(1, Relaxed) - 1), 0);
                has_changed.notify_all();
            });
            if let Err(error) = perform(task) {
                let mut outcome = outcome.lock();
                *outcome = std::mem::replace(&mut *outcome, Ok(())).and(Err(error));
            }
        };
        thread::scope(|scope| {
            let mut jobs = jobs.lock();
            loop {
                let others = going_on.load(Relaxed);
                let may_begin = (jobs.room() > 0 || others == 0) && outcome.lock().is_ok();
                match may_begin.then(&mut next).flatten() {
                    Some(task) => {
                        jobs.change(extra(going_on.fetch_add(1, Relaxed)), 0);
                        scope.spawn(|| run(task));
                    }
                    None if others == 0 => break,
                    None => drop(has_changed.wait_for(&mut jobs, LOOK_AGAIN)),
                }
            }
        });
        outcome.into_inner()
    }

    /// Keeps the order of the items.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        perform: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (mut items, results) = (items.into_iter().enumerate().fuse(), Mutex::new(Vec::new()));
        let keep = |(index, item)| perform(item).map(|it| results.lock().push((index, it)));
        self.work(|| items.next(), keep)?;
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Makes a result of each plan. With `fail_fast`, none is begun after a failure.
    pub fn run_all(
        &self,
        job: &Job,
        plans: impl Iterator<Item = Plan>,
        fail_fast: bool,
    ) -> Result<()> {
        let is_over = AtomicBool::new(false);
        let plans = plans.take_while(|_| !is_over.load(Relaxed) && !self.has_stopped());
        let run = |plan| {
            let run = self.run(job, &plan)?;
            is_over.fetch_or(fail_fast && run.result.verdict == Verdict::Fail, Relaxed);
            self.emit(Event::Finished(&run))
        };
        self.map(plans, run).map(drop)
    }

    /// A run with its pictures and report.
    pub fn run(&self, job: &Job, plan: &Plan) -> Result<RunFolder> {
        job.run(plan, &self.supervisor())
    }

    pub fn run_unrendered(&self, job: &Job, plan: &Plan) -> Result<RunFolder> {
        job.run_unrendered(plan, &self.supervisor())
    }

    /// A run that is only a means. There is none if the deadline or an interrupt comes first.
    pub fn try_run(&self, job: &Job, plan: &Plan) -> Result<Option<RunFolder>> {
        if self.has_stopped() {
            return Ok(None);
        }
        let run = self.run_unrendered(job, plan)?;
        if run.result.verdict == Verdict::Error && self.has_stopped() {
            return Ok(fs::remove_dir_all(run.dir).map(|()| None)?);
        }
        self.emit(Event::Tried).map(|()| Some(run))
    }

    fn supervisor(&self) -> RunSupervisor<'_> {
        RunSupervisor { engine: *self, is_asleep: AtomicBool::new(false) }
    }
}

struct RunSupervisor<'a> {
    engine: Engine<'a>,
    is_asleep: AtomicBool,
}

impl Supervisor for RunSupervisor<'_> {
    fn carry_on(&self, folder: &Path) -> bool {
        self.engine.tell(Event::Running(folder));
        !self.engine.has_stopped()
    }

    fn known(&self) -> BTreeSet<String> {
        (self.engine.known)()
    }

    fn watching(&self) {
        self.is_asleep.store(true, Relaxed);
        self.engine.pool.jobs.lock().change(0, 1);
        self.engine.pool.has_changed.notify_all();
    }

    fn warn(&self, message: &str) {
        self.engine.tell(Event::Warning(message));
    }
}

impl Drop for RunSupervisor<'_> {
    fn drop(&mut self) {
        self.engine.pool.jobs.lock().change(0, -isize::from(*self.is_asleep.get_mut()));
    }
}

/// So that a task that panics leaves nobody waiting.
struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
