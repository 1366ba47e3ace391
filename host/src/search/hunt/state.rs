//! What a hunt is given, and what its jobs share while it runs.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use super::schedule::{Schedule, SeenFailure};
use super::signatures::Signatures;
use super::store::Store;
use crate::format::findings::Effort;
use crate::format::folder::{RunFolder, RunResult};
use crate::run::{Job, Supervisor};
use crate::search::{Jobs, Shard};

/// Hears how the hunt is getting on.
pub trait Watcher: Supervisor {
    fn ran(&self, result: &RunResult);
    /// A finding is new, has changed, or has gone.
    fn tell(&self, news: &str);
}

pub struct Hunt<'a> {
    pub probes: &'a [Job<'a>],
    /// The findings of earlier hunts: each one's name, and the job that runs its reproduction.
    pub earlier: &'a [(String, Job<'a>)],
    pub store: &'a Mutex<Store>,
    pub search: Duration,
    pub seed: u64,
    pub shard: Shard,
    pub jobs: &'a Jobs,
    pub watcher: &'a dyn Watcher,
}

pub(super) struct HuntState<'a> {
    pub hunt: &'a Hunt<'a>,
    pub began: Instant,
    pub schedule: Mutex<Schedule<'a>>,
    /// Tells idle jobs that a task has ended.
    pub progress: Condvar,
    pub signatures: Mutex<Signatures>,
    pub effort: Mutex<Effort>,
}

impl<'a> HuntState<'a> {
    pub fn new(hunt: &'a Hunt<'a>) -> Self {
        Self {
            hunt,
            began: Instant::now(),
            schedule: Mutex::new(Schedule::new(hunt.search, hunt.store.lock().tried().clone())),
            progress: Condvar::new(),
            signatures: Mutex::default(),
            effort: Mutex::default(),
        }
    }

    /// Queues a run to be confirmed if it failed in a new way, and otherwise removes its folder.
    pub fn keep_if_new(&self, job: &Job<'a>, run: RunFolder) -> Result<()> {
        let is_deliberate = |it: &str| job.target.deliberate.iter().any(|own| own.signature == it);
        let failure = run.result.failure.clone().filter(|it| !is_deliberate(&it.signature));
        match failure.filter(|it| self.signatures.lock().claim(&it.signature)) {
            Some(failure) => {
                let found_after = self.began.elapsed();
                let seen = SeenFailure { job: job.clone(), run, failure, found_after };
                self.schedule.lock().confirm(seen);
                Ok(())
            }
            None => Ok(fs::remove_dir_all(run.dir)?),
        }
    }
}
