//! Tries candidates, and keeps the smallest trace that has failed so far.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::oracle::{Oracle, Reproduced, Stage, Trial};
use crate::format::probe::Rate;
use crate::format::trace::{Step, Trace};
use crate::util::digest::sha256;

/// The most tries that a candidate gets for each confirmation.
const MOST_PATIENCE: u32 = 8;

/// A long trace is slow to replay, so it is replayed as it is only once so many candidates have missed.
pub const LONG_TRACE: usize = 500;
const MISSES_BEFORE_DOUBT: usize = 16;
/// How many tries a trace gets that is expected to fail each time.
pub const PROMPT_TRIES: u32 = 2;

/// Why a reduction ends early, if not for an error.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the time for shrinking ran out")]
    OutOfTime,
    #[error("the trace itself does not fail")]
    NoFailure,
}

/// What a candidate must show.
#[derive(Clone, Copy, PartialEq)]
pub struct Criterion {
    pub confirmations: u32,
    /// The tries that it gets for each confirmation.
    patience: u32,
    /// How often all candidates may miss, before a trace of many steps is left as it is.
    rounds: u32,
}

impl Criterion {
    pub const ONCE: Self = Self { confirmations: 1, patience: 1, rounds: 1 };
    pub const STEADY: Self = Self { confirmations: 4, ..Self::ONCE };
    /// For many steps that fail only sometimes. Another candidate is as good a try as the same again.
    pub const IN_ROUNDS: Self = Self { rounds: 4, ..Self::ONCE };

    /// Enough tries that a candidate which fails at this rate is seldom missed. It must fail twice, so
    /// that the rate does not dwindle with each step that goes.
    pub fn patient(rate: Rate) -> Self {
        let patience = (3 * rate.runs).div_ceil(rate.failures.max(1)).clamp(1, MOST_PATIENCE);
        Self { confirmations: 2, patience, rounds: 1 }
    }
}

pub struct Trials<'a, O> {
    pub oracle: &'a mut O,
    pub best: Trace,
    /// The steps of `best` that had an effect in its latest run.
    pub effective: Vec<Step>,
    /// The bests before it, oldest first.
    pub earlier: Vec<Trace>,
    criterion: Criterion,
    /// Whether `best` is yet to be seen to fail.
    is_unproven: bool,
    /// The candidates that are not worth another run.
    tried: HashSet<String>,
    /// How many rounds have begun since `best` was taken.
    rounds: u32,
}

fn key(trace: &Trace) -> String {
    sha256(&serde_json::to_vec(&(&trace.steps, &trace.faults)).expect("it is plain data"))
}

impl<'a, O: Oracle> Trials<'a, O> {
    pub fn new(oracle: &'a mut O, best: Trace, criterion: Criterion) -> Self {
        let (effective, tried) = (best.steps.clone(), HashSet::from([key(&best)]));
        let is_unproven = criterion == Criterion::ONCE && best.steps.len() > LONG_TRACE;
        Self {
            oracle,
            best,
            effective,
            earlier: Vec::new(),
            criterion,
            is_unproven,
            tried,
            rounds: 1,
        }
    }

    /// Gives every candidate another try, if the criterion has one left.
    pub fn begin_a_round(&mut self) -> bool {
        let has_one = self.rounds < self.criterion.rounds;
        if has_one {
            (self.tried, self.rounds) = (HashSet::from([key(&self.best)]), self.rounds + 1);
        }
        has_one
    }

    /// Takes the first candidate that fails, and gives its place.
    pub fn first_of(
        &mut self,
        candidates: impl IntoIterator<Item = Trace>,
    ) -> Result<Option<usize>> {
        let mut candidates = candidates.into_iter().enumerate();
        loop {
            let fresh = candidates.by_ref().filter(|(_, it)| !self.tried.contains(&key(it)));
            let (places, batch): (Vec<_>, Vec<_>) = fresh.take(self.oracle.jobs()).unzip();
            if batch.is_empty() {
                return Ok(None);
            } else if let Some(index) = self.try_batch(&batch)?.iter().position(|fails| *fails) {
                return Ok(Some(places[index]));
            }
        }
    }

    /// Says of each candidate whether it fails, and takes the first that does.
    pub fn try_batch(&mut self, batch: &[Trace]) -> Result<Vec<bool>> {
        let Criterion { confirmations, patience, .. } = self.criterion;
        let keys = Vec::from_iter(batch.iter().map(key));
        let mut tallies = Vec::from_iter(batch.iter().map(|_| (Rate::default(), None)));
        let mut open =
            Vec::from_iter((0..batch.len()).filter(|it| !self.tried.contains(&keys[*it])));
        let mut has_time = true;
        while has_time && !open.is_empty() {
            let traces = Vec::from_iter(open.iter().map(|index| &batch[*index]));
            for (index, trial) in open.iter().zip(self.oracle.try_all(Stage::Reducing, &traces)?) {
                let (rate, latest) = &mut tallies[*index];
                rate.runs += 1;
                has_time &= !matches!(trial, Trial::OutOfTime);
                if let Trial::Reproduced(run) = trial {
                    (rate.failures, *latest) = (rate.failures + 1, Some(run));
                }
            }
            open.retain(|index| {
                let (Rate { failures, runs }, _) = tallies[*index];
                failures < confirmations && runs < patience * (failures + 1)
            });
        }
        let mut verdicts = Vec::new();
        for ((candidate, key), (rate, run)) in batch.iter().zip(keys).zip(tallies) {
            let run = run.filter(|_| rate.failures >= confirmations);
            let (fails, is_first) = (run.is_some(), !verdicts.contains(&true));
            if !fails || is_first {
                self.tried.insert(key);
            }
            run.filter(|_| is_first).into_iter().for_each(|run| self.take(candidate, run));
            verdicts.push(fails);
        }
        ensure!(has_time, Stop::OutOfTime);
        if self.tried.len() > MISSES_BEFORE_DOUBT && std::mem::take(&mut self.is_unproven) {
            let rate = self
                .oracle
                .repeat(Stage::Reducing, &self.best, PROMPT_TRIES, |it| it.failures > 0)?;
            ensure!(rate.failures > 0, Stop::NoFailure);
        }
        Ok(verdicts)
    }

    fn take(&mut self, candidate: &Trace, Reproduced { steps, effective }: Reproduced) {
        self.earlier.push(std::mem::replace(&mut self.best, candidate.with_steps(steps)));
        (self.effective, self.is_unproven, self.rounds) = (effective, false, 1);
        self.tried.insert(key(&self.best));
        self.oracle.improved(&self.best);
    }
}
