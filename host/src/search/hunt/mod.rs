//! A hunt shares its time between several probes, and turns each new signature into a finding.
//!
//! It first replays the findings that are in its folder (`recheck`). Then each job asks `schedule` for
//! a task: to make a run (`search`), to replay a failure (`confirm`), or to `shrink` a finding. `store`
//! keeps the folder up to date at every change.

mod confirm;
mod describe;
mod effort;
mod plans;
mod recheck;
mod replays;
mod schedule;
mod screens;
mod search;
mod shrink;
mod signatures;
mod state;
mod store;
mod sweeps;
mod upgrade;

use std::time::{Duration, Instant};

use anyhow::Result;

pub use schedule::proving_time;
pub use state::{Hunt, Watcher};
pub use store::Store;
pub use upgrade::open;

use self::schedule::Task;
use self::state::HuntState;
use super::parallel::in_parallel;
use crate::run::interrupt;

const LOOK_FOR_ROOM: Duration = Duration::from_millis(100);

impl Hunt<'_> {
    /// Whatever ends it, the findings' folder is whole.
    pub fn run(&self) -> Result<()> {
        let (began, state) = (Instant::now(), HuntState::new(self));
        let hunted = state.run();
        let mut effort = state.effort.into_inner();
        let schedule = state.schedule.into_inner();
        effort.untried = schedule.untried();
        effort.unusable.extend(schedule.unusable());
        effort.duration_ms = began.elapsed().as_millis() as u64;
        effort.unfinished = match &hunted {
            Err(error) => Some(format!("the hunt ended early: {error:#}")),
            Ok(()) => interrupt::requested().then(|| "the hunt was interrupted".to_owned()),
        };
        hunted.and(self.store.lock().close(effort, schedule.tried))
    }
}

impl<'a> HuntState<'a> {
    fn run(&self) -> Result<()> {
        let Hunt { earlier, jobs, .. } = *self.hunt;
        let rechecks =
            in_parallel(jobs.least(), earlier.iter(), |(name, job)| self.recheck(name, job));
        rechecks.into_iter().collect::<Result<()>>()?;
        self.schedule.lock().start_clock();
        let scheduled = self.schedule_probes();
        // Whatever has been seen by now is still written down.
        let worked = in_parallel(jobs.most(), 0..jobs.most(), |_| self.work());
        scheduled.and(worked.into_iter().collect())
    }

    fn work(&self) -> Result<()> {
        while let Some(task) = self.next_task() {
            let (began, confirms) = (Instant::now(), matches!(task, Task::Confirm(_)));
            let done = match task {
                Task::Search { probe, job, plan } => self.search(probe, job, *plan),
                Task::Confirm(failure) => self.confirm(*failure),
                Task::Shrink(failure) => self.shrink(*failure),
            };
            let mut schedule = self.schedule.lock();
            if confirms {
                schedule.give_back(began);
            }
            if done.is_err() {
                schedule.end_now();
            }
            schedule.running -= 1;
            self.progress.notify_all();
            done?;
        }
        Ok(())
    }

    /// Waits for a task, and for room to do it. Gives `None` once no more can come.
    fn next_task(&self) -> Option<Task<'a>> {
        let mut schedule = self.schedule.lock();
        loop {
            if schedule.running < self.hunt.jobs.limit(schedule.running) {
                let task = schedule.next(interrupt::requested());
                if task.is_some() || schedule.running == 0 {
                    return task;
                }
            }
            self.progress.wait_for(&mut schedule, LOOK_FOR_ROOM);
        }
    }
}
