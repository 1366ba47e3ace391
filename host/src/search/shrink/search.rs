//! The search for the smallest steps that still fail in the same way, on a target that is not
//! deterministic.
//!
//! A candidate is taken only once it has reproduced twice, and at first it gets no second chance.
//! If the result then turns out to fail only sometimes, there are two possible causes:
//!
//! - Shrinking traded a sure way to the bug for a race. Then an earlier best is steady, and the
//!   search goes on from there, asking more of each candidate.
//! - The bug itself comes and goes. Then good candidates were dropped by chance, and the search
//!   goes on more patiently.

use std::collections::HashSet;

use anyhow::Result;

use super::candidates::candidates;
use crate::format::probe::Rate;
use crate::format::trace::{Gauntlet, Step};

pub(super) const CONFIRMATIONS: u32 = 2;
/// How many runs in a row make steps steady, once a result has turned out not to be.
const STEADY_RUNS: u32 = 4;
/// How many earlier bests are tried before the bug itself is taken to come and go.
const MOST_STEPS_BACK: usize = 3;
/// How many runs measure the result.
pub const MEASURE_RUNS: u32 = 10;
/// The most tries that a candidate gets for each confirmation.
const MOST_PATIENCE: u32 = 8;
const LONG_ROW: usize = 12;

/// What one run of some steps showed.
pub enum Trial {
    /// It failed with the same signature, after these steps.
    Reproduced(Vec<Step>),
    /// A pass, or another failure.
    Not,
    /// It ended in error, so it counts for nothing in a rate.
    Unjudged,
    /// The run was cut off, or never began.
    OutOfTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reducing,
    Measuring,
}

pub trait Oracle {
    /// How many runs it makes at once.
    fn jobs(&self) -> usize {
        1
    }

    /// Runs all the candidates, at once if it can.
    fn try_all(&mut self, stage: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>>;

    fn repeat(&mut self, steps: &[Step], times: u32) -> Result<Vec<Trial>> {
        self.try_all(Stage::Measuring, &vec![steps; times as usize])
    }

    /// The search has a new best.
    fn improved(&mut self, _best: &[Step]) {}
}

/// The best steps so far, and how often they reproduced in replays.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    pub steps: Vec<Step>,
    pub rate: Rate,
    /// Whether no smaller candidate is left, as opposed to time having run out.
    pub exhausted: bool,
}

impl Best {
    fn untried(steps: Vec<Step>) -> Self {
        Self { steps, rate: Rate::default(), exhausted: false }
    }
}

enum Round {
    Confirmed(Best),
    AllDropped,
    OutOfTime,
}

/// What a candidate must show.
#[derive(Clone, Copy)]
struct Criterion {
    confirmations: u32,
    /// The tries that it gets for each confirmation.
    patience: u32,
}

impl Criterion {
    const QUICK: Self = Self { confirmations: CONFIRMATIONS, patience: 1 };
    const STEADY: Self = Self { confirmations: STEADY_RUNS, patience: 1 };

    /// Enough tries that a candidate which fails at this rate is seldom missed.
    fn patient(rate: Rate) -> Self {
        let patience = (3 * rate.runs).div_ceil(rate.failures.max(1)).min(MOST_PATIENCE);
        Self { patience, ..Self::QUICK }
    }
}

pub struct Search<'a, O> {
    gauntlet: Option<&'a Gauntlet>,
    oracle: &'a mut O,
    pub best: Best,
    /// The bests before it, oldest first.
    earlier: Vec<Best>,
    /// The candidates that are not worth another run.
    tried: HashSet<String>,
}

impl<'a, O: Oracle> Search<'a, O> {
    pub fn new(gauntlet: Option<&'a Gauntlet>, oracle: &'a mut O, steps: Vec<Step>) -> Self {
        let (earlier, tried) = Default::default();
        Self { gauntlet, oracle, best: Best::untried(steps), earlier, tried }
    }

    /// Replays the steps as they are, up to `tries` times, and says whether the failure came back.
    /// If not, no smaller steps are worth a run.
    pub fn recall(&mut self, mut tries: u32) -> Result<bool> {
        while self.best.rate.failures == 0 && tries > 0 {
            let batch = tries.min(self.oracle.jobs() as u32);
            tries -= batch;
            let trials = self.oracle.repeat(&self.best.steps, batch)?;
            self.best.rate += tally(&trials);
            if trials.iter().any(|trial| matches!(trial, Trial::OutOfTime)) {
                break;
            }
        }
        Ok(self.best.rate.failures > 0)
    }

    /// `known` is how often the steps have failed so far.
    pub fn run(&mut self, known: Option<Rate>) -> Result<()> {
        let mut criterion =
            known.filter(|it| it.is_flaky()).map_or(Criterion::QUICK, Criterion::patient);
        loop {
            self.reduce(criterion)?;
            self.measure()?;
            let Best { rate, exhausted, .. } = self.best;
            if rate.passes() == 0 {
                return Ok(());
            }
            if criterion.patience == 1 && self.step_back()? {
                criterion = Criterion::STEADY;
                continue;
            }
            let patient = Criterion::patient(rate);
            if !exhausted || rate.failures == 0 || patient.patience <= criterion.patience {
                return Ok(());
            }
            criterion = patient;
            self.tried.clear();
        }
    }

    /// Goes back to the latest earlier best that is steady, and says whether there was one.
    fn step_back(&mut self) -> Result<bool> {
        for _ in 0..MOST_STEPS_BACK {
            let Some(mut earlier) = self.earlier.pop() else { break };
            let missing = STEADY_RUNS.saturating_sub(earlier.rate.runs);
            let rate = tally(&self.oracle.repeat(&earlier.steps, missing)?);
            if rate.failures == missing {
                earlier.rate += rate;
                self.best = earlier;
                self.oracle.improved(&self.best.steps);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reduce(&mut self, criterion: Criterion) -> Result<()> {
        let key = |steps: &[Step]| serde_json::json!(steps).to_string();
        let gauntlet = self.gauntlet;
        // Most of a long row of keys goes bit by bit. To try the bold guesses again after each bit
        // would take the square of its length, so the search goes on from `place` and then round.
        let smaller = |steps: &[Step], place: usize| {
            let all = gauntlet.map(|it| candidates(it, steps)).unwrap_or_default();
            let mut all = Vec::from_iter(all.into_iter().enumerate());
            if gauntlet.is_some_and(|it| it.guided) && steps.len() > LONG_ROW && place < all.len() {
                all.rotate_left(place);
            }
            all.into_iter()
        };
        let mut open = smaller(&self.best.steps, 0);
        self.best.exhausted = false;
        loop {
            let fresh = open.by_ref().filter(|(_, steps)| self.tried.insert(key(steps)));
            let (places, batch): (Vec<_>, Vec<_>) = fresh.take(self.oracle.jobs()).unzip();
            if batch.is_empty() {
                self.best.exhausted = true;
                return Ok(());
            }
            match self.try_batch(batch, criterion)? {
                Round::Confirmed(better) => {
                    self.earlier.push(std::mem::replace(&mut self.best, better));
                    self.oracle.improved(&self.best.steps);
                    open = smaller(&self.best.steps, places[0]);
                }
                Round::AllDropped => {}
                Round::OutOfTime => return Ok(()),
            }
        }
    }

    /// Runs a batch of candidates until one is confirmed or all have used up their tries.
    fn try_batch(&mut self, batch: Vec<Vec<Step>>, criterion: Criterion) -> Result<Round> {
        let mut open: Vec<_> = batch.into_iter().map(Best::untried).collect();
        while !open.is_empty() {
            let steps: Vec<_> = open.iter().map(|candidate| &candidate.steps[..]).collect();
            let trials = self.oracle.try_all(Stage::Reducing, &steps)?;
            let out_of_time = trials.iter().any(|trial| matches!(trial, Trial::OutOfTime));
            for (candidate, trial) in open.iter_mut().zip(trials) {
                candidate.rate.runs += 1;
                if let Trial::Reproduced(ran) = trial {
                    candidate.rate.failures += 1;
                    // Steps that were skipped, or came after the failure, go for free.
                    candidate.steps = ran;
                }
            }
            let confirmed = open.iter().filter(|it| it.rate.failures >= criterion.confirmations);
            if let Some(best) = confirmed.min_by_key(|candidate| candidate.steps.len()) {
                return Ok(Round::Confirmed(best.clone()));
            }
            if out_of_time {
                return Ok(Round::OutOfTime);
            }
            open.retain(|it| it.rate.runs < criterion.patience * (it.rate.failures + 1));
        }
        Ok(Round::AllDropped)
    }

    /// Counts afresh, because the runs that got a candidate chosen were lucky by selection.
    fn measure(&mut self) -> Result<()> {
        let rate = tally(&self.oracle.repeat(&self.best.steps, MEASURE_RUNS)?);
        if rate.runs >= self.best.rate.runs.min(MEASURE_RUNS) {
            self.best.rate = rate;
        }
        Ok(())
    }
}

/// Only the runs that were judged count.
fn tally(trials: &[Trial]) -> Rate {
    let count = |wanted: fn(&&Trial) -> bool| trials.iter().filter(wanted).count() as u32;
    let failures = count(|it| matches!(it, Trial::Reproduced(_)));
    Rate { failures, runs: failures + count(|it| matches!(it, Trial::Not)) }
}
