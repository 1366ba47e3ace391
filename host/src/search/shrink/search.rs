//! Reduces a trace and measures the result, on a target that is not deterministic.
//!
//! At first a candidate is replayed once. If the result then turns out to fail only sometimes, there
//! are two possible causes:
//!
//! - Shrinking traded a sure way to the bug for a race. Then an earlier best is steady, and the
//!   search goes on from there, asking more of each candidate.
//! - The bug itself comes and goes. Then good candidates were dropped by chance, and the search
//!   goes on more patiently.

use anyhow::Result;

use super::oracle::{Oracle, Stage};
use super::reduce::{FEW_STEPS, reduce};
use super::trials::{Criterion, PROMPT_TRIES, Stop, Trials};
use crate::format::probe::Rate;
use crate::format::trace::{Gauntlet, Trace};
use crate::search::FIRST_REPLAYS;

/// How many runs measure the result.
pub const MEASURE_RUNS: u32 = 10;
/// A few steps that fail once in so many runs are better than many that always do.
const MOST_RUNS_FOR_A_FAILURE: u32 = 10;

/// How many runs it takes to know something of a trace.
#[derive(Clone, Copy)]
pub struct Runs {
    /// That it always fails.
    always: u32,
    /// That it never does.
    never: u32,
    /// That it is no use to step back to.
    no_use: u32,
}

impl Runs {
    pub const USUAL: Self = Self { always: MEASURE_RUNS, never: 30, no_use: 6 };
    pub const OF_WHAT_NEVER_CAME_BACK: Self = Self { never: MEASURE_RUNS, ..Self::USUAL };
    /// Each replay of a hang waits for many seconds.
    pub const OF_A_HANG: Self = Self { always: FIRST_REPLAYS, never: FIRST_REPLAYS, no_use: 1 };
}

/// The best trace so far, and how often it failed in replays.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    pub trace: Trace,
    pub rate: Rate,
    /// Whether no smaller candidate is left, and there was time to measure it.
    pub is_finished: bool,
}

pub struct Search<'a, O> {
    pub gauntlet: Option<&'a Gauntlet>,
    pub oracle: &'a mut O,
    /// A trace is measured only once, or the luckier of two rates would be kept.
    pub measured: Vec<(Trace, Rate)>,
    pub runs: Runs,
    /// What ended it early, apart from time.
    pub error: Option<anyhow::Error>,
}

impl<O: Oracle> Search<'_, O> {
    /// For runs whose failures are in all stages the program's own.
    pub fn run_until_steady(&mut self, trace: Trace) -> Result<Best> {
        let (short, earlier) = self.reduce_and_measure(trace, Criterion::ONCE)?;
        if !short.rate.is_flaky() || !short.is_finished {
            return self.step_back(short, &earlier);
        }
        let Rate { failures, runs } = short.rate;
        let Some(steady) = self.latest_steady(&earlier)? else {
            let start = self.step_back(short, &earlier)?;
            let patient = self.run(start.trace.clone(), Criterion::patient(start.rate))?;
            return Ok(if patient.rate.failures > 0 { patient } else { start });
        };
        self.oracle.improved(steady);
        let steady = self.run(steady.clone(), Criterion::STEADY)?;
        let is_too_long =
            steady.trace.steps.len() > FEW_STEPS && MOST_RUNS_FOR_A_FAILURE * failures >= runs;
        Ok(if is_too_long || steady.rate.failures == 0 { short } else { steady })
    }

    /// For runs whose failures come only sometimes, or may be due to short waits.
    pub fn run_or_step_back(&mut self, trace: Trace, criterion: Criterion) -> Result<Best> {
        let (short, earlier) = self.reduce_and_measure(trace, criterion)?;
        self.step_back(short, &earlier)
    }

    /// A result that never fails was taken by mistake, so the latest best that does fail takes its place.
    fn step_back(&mut self, short: Best, earlier: &[Trace]) -> Result<Best> {
        if short.rate.failures > 0 || short.rate.runs == 0 {
            return Ok(short);
        }
        let failing = latest(earlier, |trace| {
            let rate = self.oracle.measure(trace, self.runs.no_use)?;
            Ok((rate.failures > 0).then(|| Best { trace: trace.clone(), rate, is_finished: false }))
        })?;
        let Some(mut best) = failing else { return Ok(short) };
        if best.trace.steps.len() <= FEW_STEPS {
            self.measured.push((best.trace.clone(), best.rate));
            let (rate, is_measured) = self.measure(&best.trace)?;
            (best.rate, best.is_finished) = (rate, is_measured && short.is_finished);
        }
        Ok(best)
    }

    pub fn run(&mut self, trace: Trace, criterion: Criterion) -> Result<Best> {
        Ok(self.reduce_and_measure(trace, criterion)?.0)
    }

    /// Also gives the bests before it, oldest first.
    fn reduce_and_measure(&mut self, trace: Trace, by: Criterion) -> Result<(Best, Vec<Trace>)> {
        let mut trials = Trials::new(self.oracle, trace, by);
        let stop = reduce(self.gauntlet, &mut trials).err();
        let (Trials { best: trace, earlier, .. }, is_exhausted) = (trials, stop.is_none());
        match stop.map(anyhow::Error::downcast) {
            Some(Ok(Stop::NoFailure)) => {
                return Ok((
                    Best {
                        trace,
                        rate: Rate { failures: 0, runs: PROMPT_TRIES },
                        is_finished: false,
                    },
                    earlier,
                ));
            }
            Some(Err(error)) => self.error = Some(error),
            Some(Ok(Stop::OutOfTime)) | None => {}
        }

        // Many steps are slow to replay, and a later shrink will replace them.
        let is_worth_measuring = is_exhausted || trace.steps.len() <= FEW_STEPS;
        let (rate, is_measured) = match is_worth_measuring {
            true => self.measure(&trace)?,
            false => (
                self.oracle
                    .repeat(Stage::Measuring, &trace, self.runs.always, |it| it.failures > 0)?,
                false,
            ),
        };
        Ok((Best { trace, rate, is_finished: is_exhausted && is_measured }, earlier))
    }

    /// Also says whether there was time for that. The runs that got a candidate chosen were lucky by
    /// selection, so they do not count.
    fn measure(&mut self, trace: &Trace) -> Result<(Rate, bool)> {
        let known = self.measured.extract_if(.., |(it, _)| it == trace).last();
        let (mut rate, Runs { always, never, .. }) =
            (known.map(|it| it.1).unwrap_or_default(), self.runs);
        let needed = |rate: Rate| match (rate.failures, rate.passes()) {
            (_, 0) => always,
            (0, passes) if passes >= MEASURE_RUNS.min(never) => never,
            _ => MEASURE_RUNS,
        };
        let mut asked = 0;
        while asked < needed(rate) {
            asked = needed(rate);
            rate += self.oracle.measure(trace, asked.saturating_sub(rate.runs))?;
        }
        self.measured.push((trace.clone(), rate));
        Ok((rate, rate.runs >= needed(rate)))
    }

    fn latest_steady<'t>(&mut self, bests: &'t [Trace]) -> Result<Option<&'t Trace>> {
        let times = Criterion::STEADY.confirmations;
        latest(bests, |trace| Ok(self.oracle.always_fails(trace, times)?.then_some(trace)))
    }
}

/// Each best is a part of the one before it, so those that pass the test come first.
fn latest<'t, T>(
    mut bests: &'t [Trace],
    mut test: impl FnMut(&'t Trace) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let mut found = None;
    while let (earlier, [middle, later @ ..]) = bests.split_at(bests.len() / 2) {
        (found, bests) = match test(middle)? {
            None => (found, earlier),
            passed => (passed, later),
        };
    }
    Ok(found)
}
