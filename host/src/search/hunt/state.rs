//! What a hunt is given, and what its jobs share while it runs.

use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::clock::Clock;
use super::schedule::{Schedule, SeenFailure};
use super::signatures::Signatures;
use super::store::Store;
use crate::format::findings::SearchStats;
use crate::format::folder::RunFolder;
use crate::format::trace::is_listed_as;
use crate::run::Job;
use crate::search::agenda::{Agenda, Batch};
use crate::search::sources::ProbeCases;
use crate::search::{Engine, Event, Scope, Shard, discard};

/// How much of its ledger a hunt can lose by being killed.
const SAVE_EVERY: Duration = Duration::from_secs(10);

pub struct Hunt<'a> {
    pub probes: &'a [Job<'a>],
    /// The findings of earlier hunts: each one's name, and the job that runs its reproduction.
    pub earlier: &'a [(String, Job<'a>)],
    pub store: &'a Mutex<Store>,
    pub search: Duration,
    pub seed: u64,
    pub shard: Shard,
    pub engine: Engine<'a>,
}

pub(super) struct HuntState<'a> {
    pub hunt: &'a Hunt<'a>,
    /// It stops at the hunt's very end.
    pub engine: Engine<'a>,
    pub began: Instant,
    pub schedule: Mutex<Schedule<'a>>,
    pub signatures: Mutex<Signatures>,
    pub effort: Mutex<SearchStats>,
    saved: Mutex<Instant>,
}

impl<'a> HuntState<'a> {
    pub fn new(hunt: &'a Hunt<'a>) -> Self {
        let mut ledger = hunt.store.lock().findings.record.ledger().cloned().unwrap_or_default();
        let are_all_late = hunt.probes.iter().all(|job| job.probe.description.hunt().late);
        let cases = |job: &Job| {
            let mut description = job.probe.description.clone();
            description.hunt.iter_mut().for_each(|it| it.late &= !are_all_late);
            let (scope, ledger) = (Scope::new(job, Vec::new(), None), ledger.of(&description.name));
            ProbeCases::new(&description, scope, hunt.seed, hunt.shard, ledger)
        };
        let (probes, began) = (hunt.probes.iter().map(cases).collect(), Instant::now());
        let clock = Clock::new(began, hunt.search);
        Self {
            hunt,
            engine: hunt.engine.until(clock.runs_end()),
            began,
            schedule: Schedule::new(clock, Agenda::new(probes, ledger)).into(),
            signatures: Mutex::default(),
            effort: Mutex::default(),
            saved: began.into(),
        }
    }

    /// Says whether a run failed in a new way, which is then the caller's to queue.
    pub fn claim(&self, job: &Job, run: &RunFolder) -> bool {
        run.result.failure.as_ref().is_some_and(|failure| match &failure.signature {
            it if job.target.deliberate.iter().any(|own| is_listed_as(it, &own.signature)) => false,
            it if failure.starved => self.signatures.lock().claim_starved(it),
            it => self.signatures.lock().claim(it),
        })
    }

    pub fn queue(&self, job: &Job<'a>, run: RunFolder, batch: Option<Batch>) -> Result<()> {
        let Some(failure) = run.result.failure.clone() else { return discard(run) };
        self.engine.tell(Event::News(&format!("{:12}{}", "seen", failure.signature)));
        let (job, found_after) = (job.clone(), self.began.elapsed());
        self.schedule.lock().confirm(SeenFailure { job, run, failure, found_after, batch });
        Ok(())
    }

    /// Replays can run into other bugs. Failures whose signature differs each time must not keep the
    /// hunt going to its very end.
    pub fn keep_if_new(&self, job: &Job<'a>, run: RunFolder) -> Result<()> {
        let has_time = Instant::now() < self.schedule.lock().clock.shrinking_ends();
        if has_time { self.keep_late_if_new(job, run) } else { discard(run) }
    }

    pub fn keep_late_if_new(&self, job: &Job<'a>, run: RunFolder) -> Result<()> {
        if self.claim(job, &run) { self.queue(job, run, None) } else { discard(run) }
    }

    pub fn save_now_and_then(&self) -> Result<()> {
        let Some(mut saved) = self.saved.try_lock().filter(|it| it.elapsed() >= SAVE_EVERY) else {
            return Ok(());
        };
        *saved = Instant::now();
        let ledger = self.schedule.lock().agenda.ledger.clone();
        self.hunt.store.lock().save_ledger(ledger)
    }
}
