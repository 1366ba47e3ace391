//! How many runs go on at once. A program under test sleeps for much of its run, so by default there
//! are as many as keep the cores nearly busy.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use crate::util::machine;

const MOST_CORES: usize = 8;
const MOST_JOBS_FOR_A_CORE: usize = 8;
/// The rest is for bursts, so that no target is starved.
const BUSY_SHARE: f64 = 0.85;
const SAMPLE_EVERY: Duration = Duration::from_millis(250);
/// The weight of the latest sample in the average.
const SMOOTHING: f64 = 0.2;

pub struct Jobs {
    least: usize,
    most: usize,
    cores: usize,
    limit: usize,
    running: usize,
    /// Those of the running jobs that only sleep until their run ends.
    asleep: usize,
    sample: Sample,
    /// How many cores one job keeps busy, on average.
    demand: Option<f64>,
}

struct Sample {
    began: Instant,
    /// The CPU time of the whole machine, so that other work on it counts too.
    cpu: Option<Duration>,
    /// The time of all jobs that were awake, up to `counted`.
    work: Duration,
    counted: Instant,
    peak: usize,
}

impl Sample {
    fn begin() -> Self {
        let (now, cpu) = (Instant::now(), machine::cpu_time());
        Self { began: now, cpu, work: Duration::ZERO, counted: now, peak: 0 }
    }
}

impl Jobs {
    /// Exactly so many, or with none, as many as fit.
    pub fn new(wanted: Option<NonZeroUsize>) -> Self {
        let cores = machine::cores().min(MOST_CORES);
        let (least, most) = match wanted.map(usize::from) {
            Some(jobs) => (jobs, jobs),
            None => (cores, cores * MOST_JOBS_FOR_A_CORE),
        };
        let sample = Sample::begin();
        Self { least, most, cores, limit: least, running: 0, asleep: 0, sample, demand: None }
    }

    /// How many more may begin now.
    pub fn room(&mut self) -> usize {
        if self.least == self.most {
            return self.most.saturating_sub(self.running);
        }
        self.measure();
        let is_free = self.asleep > 0 && machine::has_spare_memory();
        let free = if is_free { self.asleep.min(self.most) } else { 0 };
        (self.limit + free).saturating_sub(self.running)
    }

    pub fn change(&mut self, running: isize, asleep: isize) {
        self.count_work();
        self.running = self.running.saturating_add_signed(running);
        self.asleep = self.asleep.saturating_add_signed(asleep);
    }

    fn count_work(&mut self) {
        let (awake, sample) = (self.running.saturating_sub(self.asleep), &mut self.sample);
        let since = std::mem::replace(&mut sample.counted, Instant::now());
        sample.work += (sample.counted - since) * awake as u32;
        sample.peak = sample.peak.max(awake);
    }

    fn measure(&mut self) {
        if self.sample.began.elapsed() < SAMPLE_EVERY {
            return;
        }
        self.count_work();
        let Sample { cpu, work, peak, .. } = std::mem::replace(&mut self.sample, Sample::begin());
        if let Some((now, before)) = self.sample.cpu.zip(cpu).filter(|_| work >= SAMPLE_EVERY / 2) {
            let latest = now.saturating_sub(before).div_duration_f64(work);
            let demand = self.demand.map_or(latest, |it| it + SMOOTHING * (latest - it));
            self.demand = Some(demand);
            self.limit = self.fitting(demand, peak, machine::has_spare_memory());
        }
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
        let jobs = Jobs { least: 2, most: 16, cores: 2, ..Jobs::new(None) };
        assert_eq!([0.1, 0.4, 1.0].map(|demand| jobs.fitting(demand, 4, true)), [5, 4, 2]);
        assert_eq!([jobs.fitting(0.0, 16, true), jobs.fitting(0.1, 4, false)], [16, 4]);
    }
}
