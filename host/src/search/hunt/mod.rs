//! A hunt tries the cases of several probes, and turns each new signature into a finding.
//!
//! It first replays the findings that are in its folder (`recheck`). Then each job asks `schedule` for
//! a task: to make a run (`search`), to replay a failure (`confirm`), or to `shrink` a finding. `store`
//! keeps the folder up to date at every change.

mod clock;
mod confirm;
mod describe;
mod effort;
mod recheck;
mod saved;
mod schedule;
mod screens;
mod search;
mod shrink;
mod signatures;
mod state;
mod store;
mod upgrade;

use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

pub use clock::longest_time;
pub use state::Hunt;
pub use store::{Store, Tolerance};
pub use upgrade::open;

use self::schedule::Task;
use self::state::HuntState;
use crate::run::interrupt;

impl Hunt<'_> {
    /// Whatever ends it, the findings' folder is whole.
    pub fn run(&self) -> Result<()> {
        let state = HuntState::new(self);
        let hunted = state.run();
        let (mut ledger, mut effort);
        effort = state.effort.into_inner();
        (ledger, effort.unusable) = state.schedule.into_inner().agenda.close();
        effort.duration_ms = state.began.elapsed().as_millis() as u64;
        ledger.duration_ms += effort.duration_ms;
        effort.unfinished = match &hunted {
            Err(error) => Some(format!("the hunt ended early: {error:#}")),
            Ok(()) => interrupt::requested().then(|| "the hunt was interrupted".to_owned()),
        };
        hunted.and(self.store.lock().close(effort, ledger))
    }
}

impl<'a> HuntState<'a> {
    fn run(&self) -> Result<()> {
        self.engine.map(self.hunt.earlier, |(name, job)| self.recheck(name, job))?;
        self.schedule.lock().clock.begin_search();
        // An error ends the search, but whatever has been seen by then is still written down.
        let first_error = Mutex::new(None);
        let next =
            || self.schedule.lock().next(self.engine.has_stopped() || first_error.lock().is_some());
        self.engine.work(next, |task| {
            if let Err(error) = self.perform(task) {
                first_error.lock().get_or_insert(error);
            }
            Ok(())
        })?;
        first_error.into_inner().map_or(Ok(()), Err)
    }

    fn perform(&self, task: Task<'a>) -> Result<()> {
        let (began, confirms) = (Instant::now(), matches!(task, Task::Confirm(_)));
        let done = match task {
            Task::Search(batch) => self.search(*batch),
            Task::Confirm(failure) => self.confirm(*failure),
            Task::Shrink(failure) => {
                let (name, done) = (failure.name.clone(), self.shrink(*failure));
                self.schedule.lock().shrinking.remove(&name);
                done
            }
        };
        let schedule = &mut *self.schedule.lock();
        if confirms {
            schedule.clock.extend_search(began, schedule.running);
        }
        schedule.running -= 1;
        done
    }
}
