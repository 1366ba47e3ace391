//! When a failure is a finding. Hunts and sweeps share this rule.
//!
//! Replays measure how often a failure shows, and do not decide whether it exists. Only two kinds of
//! failure stay unconfirmed: a wait that ran out once and never again, and a crash that comes only
//! under the tracer.

use anyhow::Result;

use crate::format::folder::{Failure, RunResult, Verdict};
use crate::format::probe::Rate;
use crate::format::trace::GeneralCheck;
use crate::run::interrupt;

/// A failure gets this many replays to come back, however little time is left.
pub const FIRST_REPLAYS: u32 = 5;
/// Replaying ends after this many that could not be judged.
const MOST_UNJUDGED: u32 = 3;
/// The tracer is blamed only after this many passes without it, or more for a rare crash.
const FEWEST_UNTRACED_PASSES: u32 = 20;

/// What one replay says of a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replay {
    Failed,
    Passed,
    Unjudged,
}

impl Replay {
    /// `is_wanted` says whether the run failed in the way that is looked for.
    pub fn of(result: &RunResult, is_wanted: bool) -> Self {
        match result.verdict {
            Verdict::Error => Self::Unjudged,
            Verdict::Fail if is_wanted => Self::Failed,
            Verdict::Fail | Verdict::Pass => Self::Passed,
        }
    }

    /// Without the tracer less of a crash is seen, so any sign of the `traced` one counts.
    pub fn untraced(result: &RunResult, traced: Option<&RunResult>) -> Self {
        match traced.is_some_and(|traced| result.confirms_crash(traced)) {
            true => Self::Failed,
            false => Self::of(result, true),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Finding,
    /// With the reason.
    Unconfirmed(String),
    /// Too few replays could be judged.
    Undecided,
}

impl Ruling {
    pub fn without_replays(failure: &Failure) -> Self {
        if failure.timed_out { Self::Undecided } else { Self::Finding }
    }
}

/// Replays until the rate so far is enough, or errors or an interrupt end that.
pub fn replay_until(
    is_enough: impl Fn(Rate) -> bool,
    mut replay: impl FnMut() -> Result<Replay>,
) -> Result<Rate> {
    let (mut rate, mut unjudged) = (Rate::default(), 0);
    while !is_enough(rate) && unjudged < MOST_UNJUDGED && !interrupt::requested() {
        match replay()? {
            Replay::Failed => (rate.failures, rate.runs) = (rate.failures + 1, rate.runs + 1),
            Replay::Passed => rate.runs += 1,
            Replay::Unjudged => unjudged += 1,
        }
    }
    Ok(rate)
}

/// `rate` is that of the failure's replays so far. `untraced` makes one more with no tracer.
pub fn rule(
    failure: &Failure,
    rate: Rate,
    untraced: impl FnMut() -> Result<Replay>,
) -> Result<Ruling> {
    if rate.failures == 0 {
        return Ok(match failure.timed_out {
            false => Ruling::Finding,
            true if rate.runs < FIRST_REPLAYS => Ruling::Undecided,
            true => Ruling::Unconfirmed(format!("a wait ran out once, and then in {rate}")),
        });
    }
    if failure.check != GeneralCheck::NoCrash.to_string() {
        return Ok(Ruling::Finding);
    }
    let needed = rate.passes_needed().max(FEWEST_UNTRACED_PASSES);
    let without = replay_until(|it| it.failures > 0 || it.runs >= needed, untraced)?;
    Ok(if without.passes() < needed {
        Ruling::Finding
    } else {
        Ruling::Unconfirmed(format!(
            "it crashed in {rate} under probehost's tracer, but in {without} without it"
        ))
    })
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::Replay::*;
    use super::*;

    fn failure(check: &str, timed_out: bool) -> Failure {
        let json = serde_json::json!({"check": check, "message": "", "timed_out": timed_out});
        serde_json::from_value(json).unwrap()
    }

    /// Gives these outcomes, and then the last one for ever.
    fn replays(outcomes: &[Replay]) -> impl FnMut() -> Result<Replay> {
        let mut next = outcomes.iter();
        move || Ok(*next.next().or(outcomes.last()).expect("no replay was expected"))
    }

    fn ruling(failure: &Failure, failures: u32, runs: u32, untraced: &[Replay]) -> Ruling {
        rule(failure, Rate { failures, runs }, replays(untraced)).unwrap()
    }

    #[test]
    fn hard_evidence_is_a_finding_even_if_it_never_comes_back() {
        assert_eq!(ruling(&failure("no-crash", false), 0, 5, &[]), Ruling::Finding);
        assert_eq!(ruling(&failure("history-is-valid", false), 0, 0, &[]), Ruling::Finding);
    }

    #[test]
    fn a_wait_is_a_finding_once_it_has_come_back() {
        let wait = failure("agent-recovers", true);
        assert_eq!(ruling(&wait, 1, 5, &[]), Ruling::Finding);
        assert!(matches!(ruling(&wait, 0, 5, &[]), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&wait, 0, 4, &[]), Ruling::Undecided);
    }

    #[test]
    fn a_crash_is_the_tracers_only_if_it_keeps_passing_without_it() {
        let crash = failure("no-crash", false);
        assert!(matches!(ruling(&crash, 5, 5, &[Passed]), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&crash, 5, 5, &[Passed, Passed, Failed]), Ruling::Finding);
        assert_eq!(ruling(&crash, 5, 5, &[Passed, Unjudged]), Ruling::Finding);
    }

    #[test]
    fn a_replay_that_ends_in_error_is_no_pass() {
        let rate = |outcomes| replay_until(|it| it.runs >= 5, replays(outcomes)).unwrap();
        assert_eq!(rate(&[Unjudged, Failed, Passed]), Rate { failures: 1, runs: 5 });
        assert_eq!(rate(&[Passed, Unjudged]), Rate { failures: 0, runs: 1 });
        assert!(replay_until(|_| false, || bail!("the disk is full")).is_err());
    }
}
