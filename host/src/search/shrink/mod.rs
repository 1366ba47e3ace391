//! Reduces a failing run to the fewest, simplest steps and faults that fail with the same signature.
//!
//! `approach` lists the conditions under which the failure may come soonest or most surely. Under the
//! first that works, `search` has `reduce` try the `candidates`, and then measures the result.

mod approach;
mod candidates;
pub mod files;
mod oracle;
mod places;
mod reduce;
mod replays;
mod search;
mod subject;
mod task;
#[cfg(test)]
mod tests;
mod trials;

use anyhow::{Result, bail};

pub use reduce::FEW_STEPS;
pub use search::{Best, MEASURE_RUNS};
pub use subject::Subject;
pub use task::Shrink;

use self::approach::{Approach, Conditions, Expectation, approaches};
use self::oracle::{Oracle, Stage};
use self::replays::{Replays, Seen};
use self::search::{Runs, Search};
use self::trials::Criterion;
use super::{Event, FIRST_REPLAYS, discard};
use crate::format::folder::{Failure, RunFolder};
use crate::format::probe::Rate;
use crate::format::trace::Aids;
use crate::util::text::count;

/// No replay of the steps as they were given showed the failure.
#[derive(Debug, thiserror::Error)]
#[error(
    "the failure never came back in {}\n  wanted  fail {signature}\n  last    {last}",
    count(*.tries, "replay")
)]
pub struct NeverCameBack {
    /// How many replays of all the steps could be judged.
    pub runs: u32,
    /// The latest other failure that a replay showed.
    pub other: Option<Failure>,
    tries: usize,
    signature: String,
    last: String,
}

pub struct Shrunk {
    pub best: Best,
    /// Those with which the best trace fails steadily, if it was found with any.
    pub aids: Aids,
    /// A replay of the best trace that failed, unless none has. Its folder is the caller's. A crash on
    /// overwritten memory may have another signature in it.
    pub run: Option<RunFolder>,
}

impl Shrink<'_> {
    /// Once the failure has come back, this gives the best so far even if an error ends the search.
    pub fn run(&self) -> Result<Shrunk> {
        let mut replays = Replays::new(self);
        let shrunk = self.try_approaches(&mut replays);
        let shrunk = replays.release().and(shrunk);
        let mut failing = replays.seen.into_inner().failing;
        let shrunk = shrunk.map(|(best, aids)| {
            let place = failing.iter().position(|(trace, _)| *trace == best.trace);
            Shrunk { run: place.map(|it| failing.swap_remove(it).1), best, aids }
        });
        failing.into_iter().try_for_each(|(_, run)| discard(run)).and(shrunk)
    }

    fn try_approaches(&self, replays: &mut Replays) -> Result<(Best, Aids)> {
        let Subject { failure, plan, rate: known, .. } = self.subject;
        // The replays of the trace as it was given.
        let mut as_given = Rate::default();
        let has_failed = |as_given: Rate| as_given.failures + known.map_or(0, |it| it.failures) > 0;
        let has_time = || !self.engine.until(self.reducing_ends).has_stopped();
        // Where short waits have led astray: the latest best that fails with whole ones.
        let mut proven = None::<Best>;
        for mut approach in approaches(&self.job.probe.description, self.subject) {
            if let Some(Best { trace, .. }) = &proven {
                approach.trace = trace.clone();
            }
            let Approach { trace, conditions, expects } = &approach;
            replays.begin(*conditions);
            let rate = recall(replays, &approach)?;
            if *conditions == Conditions::default() && *trace == plan.trace {
                as_given += rate;
            }
            if !expects.is_met_by(rate) {
                continue;
            }
            let best = self.search(replays, &approach, rate)?;
            let (is_own, is_aided) = (conditions.can_show(failure), !conditions.aids.is_none());
            let is_long = best.trace.steps.len() > FEW_STEPS && !best.is_finished;
            let is_same = replays.seen.get_mut().signature.as_ref() == Some(&failure.signature);
            let is_best_there_is = is_aided && is_same && !has_failed(as_given);
            if best.rate.failures > 0 && is_long && !is_own && !is_aided {
                proven = Some(best);
            } else if best.rate.failures > 0 || (best.rate.runs == 0 && is_own) || is_best_there_is
            {
                return Ok((best, conditions.aids));
            }
        }
        if let Some(proven) = proven {
            return Ok((proven, Aids::default()));
        }
        let Seen { runs: tries, last_miss, other_failure, .. } = replays.seen.get_mut();
        if as_given.failures == 0 && *tries > 0 && (has_time() || !has_failed(as_given)) {
            let (signature, last) = (failure.signature.clone(), last_miss.trim_end().to_owned());
            let (runs, other, tries) = (as_given.runs, other_failure.take(), *tries);
            bail!(NeverCameBack { runs, other, tries, signature, last });
        }
        Ok((
            Best { trace: plan.trace.clone(), rate: as_given, is_finished: false },
            Aids::default(),
        ))
    }

    /// `recalled` is how often the approach's trace has just failed.
    fn search(&self, replays: &mut Replays, approach: &Approach, recalled: Rate) -> Result<Best> {
        let Subject { failure, plan, rate, .. } = self.subject;
        let known = rate.filter(|it| it.failures > 0 && it.runs >= FIRST_REPLAYS);
        let mut search = Search {
            gauntlet: self.job.probe.description.gauntlet.as_ref(),
            oracle: replays,
            measured: Vec::from_iter(known.map(|rate| (plan.trace.clone(), rate))),
            runs: match rate {
                _ if failure.timed_out => Runs::OF_A_HANG,
                Some(Rate { failures: 0, .. }) => Runs::OF_WHAT_NEVER_CAME_BACK,
                _ => Runs::USUAL,
            },
            error: None,
        };
        let Approach { trace, conditions, expects } = approach;
        let best =
            if *expects == Expectation::Rare && trace.steps.len() > FEW_STEPS && !failure.timed_out
            {
                search.run_or_step_back(trace.clone(), Criterion::IN_ROUNDS)
            } else if *expects == Expectation::Rare {
                let rate = rate.filter(|it| it.failures > 0 && it.is_flaky()).unwrap_or(recalled);
                search.run(trace.clone(), Criterion::patient(rate))
            } else if conditions.can_show(failure) {
                search.run_until_steady(trace.clone())
            } else if conditions.aids.is_none() {
                search.run_or_step_back(trace.clone(), Criterion::ONCE)
            } else {
                search.run(trace.clone(), Criterion::ONCE)
            };
        if let Some(error) = search.error {
            self.engine.tell(Event::Warning(&format!("the search ended early: {error:#}")));
        }
        best
    }
}

/// Replays an approach's trace as it is, until that has shown what is expected or cannot.
fn recall(replays: &mut Replays, Approach { trace, expects, .. }: &Approach) -> Result<Rate> {
    replays.repeat(Stage::Reducing, trace, expects.tries(), |rate| expects.is_settled_by(rate))
}
