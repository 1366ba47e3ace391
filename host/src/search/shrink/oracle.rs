//! What a shrink asks of the program under test.

use anyhow::Result;

use crate::format::probe::Rate;
use crate::format::trace::{Step, Trace};

/// What one run of a trace showed.
pub enum Trial {
    Reproduced(Reproduced),
    /// A pass, or another failure.
    Not,
    /// It ended in error, so it counts for nothing in a rate.
    Unjudged,
    /// The run was cut off, or never began.
    OutOfTime,
}

/// A run that failed with the same signature.
pub struct Reproduced {
    /// Those that were skipped, or came after the failure, are not among them.
    pub steps: Vec<Step>,
    /// The same, as far as they had an effect.
    pub effective: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Runs may have short waits and other aids.
    Reducing,
    /// Runs are as those of a reproduction.
    Measuring,
}

pub trait Oracle {
    /// How many runs it makes at once.
    fn jobs(&self) -> usize {
        1
    }

    /// Runs all the candidates, at once if it can.
    fn try_all(&mut self, stage: Stage, candidates: &[&Trace]) -> Result<Vec<Trial>>;

    /// The search has a new best.
    fn improved(&mut self, _best: &Trace) {}

    /// Runs a trace so many times, or until `is_settled`. Only the runs that were judged count.
    fn repeat(
        &mut self,
        stage: Stage,
        trace: &Trace,
        mut times: u32,
        is_settled: impl Fn(Rate) -> bool,
    ) -> Result<Rate> {
        let mut rate = Rate::default();
        while times > 0 && !is_settled(rate) {
            let batch = times.min(self.jobs() as u32);
            let trials = self.try_all(stage, &vec![trace; batch as usize])?;
            let is_over = trials.iter().any(|it| matches!(it, Trial::OutOfTime));
            times = if is_over { 0 } else { times - batch };
            rate += rate_of(&trials);
        }
        Ok(rate)
    }

    /// Hands all the runs over at once, since one that passes sleeps while it is watched.
    fn measure(&mut self, trace: &Trace, times: u32) -> Result<Rate> {
        Ok(rate_of(&self.try_all(Stage::Measuring, &vec![trace; times as usize])?))
    }

    /// Whether a trace fails so many times in a row.
    fn always_fails(&mut self, trace: &Trace, times: u32) -> Result<bool> {
        Ok(self.repeat(Stage::Reducing, trace, times, |it| it.passes() > 0)?.failures == times)
    }
}

fn rate_of(trials: &[Trial]) -> Rate {
    let count = |counts: fn(&&Trial) -> bool| trials.iter().filter(counts).count() as u32;
    let failures = count(|it| matches!(it, Trial::Reproduced(_)));
    Rate { failures, runs: failures + count(|it| matches!(it, Trial::Not)) }
}
