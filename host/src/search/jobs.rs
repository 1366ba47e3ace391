//! How many runs go on at once. A program under test sleeps for much of its run, so by default there
//! are as many as keep the cores nearly busy.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::parallel::in_parallel;
use crate::util::machine;

const MOST_CORES: usize = 8;
const MOST_JOBS_FOR_A_CORE: usize = 8;
/// The others are for runs that only sleep.
const THREADS_FOR_A_JOB: usize = 2;
/// The rest is for bursts, so that no target is starved.
const BUSY_SHARE: f64 = 0.85;
const SAMPLE_EVERY: Duration = Duration::from_millis(250);
/// The weight of the latest sample in the average.
const SMOOTHING: f64 = 0.2;

pub struct Jobs {
    least: usize,
    most: usize,
    cores: usize,
    gauge: Mutex<Gauge>,
}

struct Gauge {
    sampled: Instant,
    /// The CPU time of the whole machine, so that other work on it counts too.
    cpu: Option<Duration>,
    /// How many cores one job keeps busy, on average.
    demand: Option<f64>,
    limit: usize,
}

/// One item's place among those that may go on at once.
pub struct Slot<'a> {
    jobs: &'a Jobs,
    running: &'a Mutex<usize>,
    has_ended: &'a Condvar,
    is_held: AtomicBool,
}

impl Slot<'_> {
    /// Waits for a place, unless it has one.
    pub fn take(&self) {
        if !self.is_held.swap(true, Relaxed) {
            let mut others = self.running.lock();
            while *others >= self.jobs.limit(*others) {
                self.has_ended.wait_for(&mut others, SAMPLE_EVERY);
            }
            *others += 1;
        }
    }

    /// Lets another item begin, if there is memory for both.
    pub fn free_while_asleep(&self) {
        if machine::has_spare_memory() {
            self.free();
        }
    }

    fn free(&self) {
        if self.is_held.swap(false, Relaxed) {
            *self.running.lock() -= 1;
            self.has_ended.notify_one();
        }
    }
}

impl Jobs {
    /// Exactly so many, or with none, as many as fit.
    pub fn new(wanted: Option<NonZeroUsize>) -> Self {
        let cores = available_parallelism().map_or(1, usize::from).min(MOST_CORES);
        match wanted.map(usize::from) {
            Some(jobs) => Self::between(jobs, jobs, cores),
            None => Self::between(cores, cores * MOST_JOBS_FOR_A_CORE, cores),
        }
    }

    /// For one of these jobs to share out: itself, and by default any cores that are idle.
    pub fn within_one(&self) -> Self {
        Self::between(1, if self.is_fixed() { 1 } else { self.most }, self.cores)
    }

    fn between(least: usize, most: usize, cores: usize) -> Self {
        let (sampled, cpu) = (Instant::now(), machine::cpu_time());
        Self {
            least,
            most,
            cores,
            gauge: Gauge { sampled, cpu, demand: None, limit: least }.into(),
        }
    }

    pub fn least(&self) -> usize {
        self.least
    }

    pub fn most(&self) -> usize {
        self.most
    }

    /// How many may go on now, given how many have since the last call.
    pub fn limit(&self, running: usize) -> usize {
        let gauge = &mut *self.gauge.lock();
        let time = gauge.sampled.elapsed();
        if !self.is_fixed() && time >= SAMPLE_EVERY {
            let before = std::mem::replace(&mut gauge.cpu, machine::cpu_time());
            gauge.sampled = Instant::now();
            if let Some((now, before)) = gauge.cpu.zip(before).filter(|_| running > 0) {
                let latest = now.saturating_sub(before).div_duration_f64(time) / running as f64;
                let demand = gauge.demand.get_or_insert(latest);
                *demand += SMOOTHING * (latest - *demand);
                gauge.limit = self.fitting(*demand, running, machine::has_spare_memory());
            }
        }
        gauge.limit
    }

    /// Maps items, as many at once as may go on. Keeps their order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl Iterator<Item = T> + Send,
        work: impl Fn(T, &Slot) -> R + Sync,
    ) -> Vec<R> {
        let (running, has_ended) = (Mutex::new(0), Condvar::new());
        let threads = if self.is_fixed() { self.most } else { self.most * THREADS_FOR_A_JOB };
        in_parallel(threads, items, |item| {
            let is_held = AtomicBool::new(false);
            let slot = Slot { jobs: self, running: &running, has_ended: &has_ended, is_held };
            slot.take();
            let result = work(item, &slot);
            slot.free();
            result
        })
    }

    fn is_fixed(&self) -> bool {
        self.least == self.most
    }

    /// It grows slowly, since a start is the busiest part of a run.
    fn fitting(&self, demand: f64, running: usize, has_spare_memory: bool) -> usize {
        let growth = if has_spare_memory { self.cores.div_ceil(2) } else { 0 };
        let fitting = (BUSY_SHARE * self.cores as f64 / demand) as usize;
        fitting.min(running + growth).clamp(self.least, self.most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_sleep_make_room_for_more_while_there_is_memory() {
        let jobs = Jobs::between(2, 16, 2);
        assert_eq!([0.1, 0.4, 1.0].map(|demand| jobs.fitting(demand, 4, true)), [5, 4, 2]);
        assert_eq!([jobs.fitting(0.0, 16, true), jobs.fitting(0.1, 4, false)], [16, 4]);
    }

    #[test]
    fn a_number_that_was_asked_for_stands() {
        let jobs = Jobs::new(NonZeroUsize::new(3));
        assert_eq!([jobs.fitting(0.0, 3, true), jobs.fitting(9.0, 3, true)], [3, 3]);
        assert_eq!(jobs.within_one().most(), 1);
    }
}
