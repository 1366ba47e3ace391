//! When a failure is a finding. Hunts and sweeps share this rule.
//!
//! Hard evidence is a finding at once, unless it is a crash that comes only under the tracer. Any other
//! failure must come back, in a run that had the CPU time that it asked for.

use anyhow::Result;

use crate::format::folder::{Failure, RunResult, Verdict};
use crate::format::probe::{Description, Rate};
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
            _ if !result.is_judged() => Self::Unjudged,
            Verdict::Fail if is_wanted => Self::Failed,
            _ => Self::Passed,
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
    pub fn without_replays(probe: &Description, failure: &Failure) -> Self {
        if failure.starved {
            Self::Unconfirmed("a wait ran out while the target was starved of CPU".to_owned())
        } else if probe.is_hard_evidence(&failure.check) && !failure.timed_out {
            Self::Finding
        } else {
            Self::Undecided
        }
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
    probe: &Description,
    failure: &Failure,
    rate: Rate,
    untraced: impl FnMut() -> Result<Replay>,
) -> Result<Ruling> {
    if rate.failures == 0 {
        let what = if failure.timed_out { "a wait ran out" } else { "it was seen" };
        return Ok(match Ruling::without_replays(probe, failure) {
            Ruling::Undecided if rate.runs >= FIRST_REPLAYS => {
                Ruling::Unconfirmed(format!("{what} once, and then in {rate}"))
            }
            ruling => ruling,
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
        let probe = r#"{"version": 2, "name": "p", "summary": "", "hard_evidence": ["bytes"]}"#;
        let probe = Description::parse(probe).unwrap();
        rule(&probe, failure, Rate { failures, runs }, replays(untraced)).unwrap()
    }

    #[test]
    fn hard_evidence_is_a_finding_even_if_it_never_comes_back() {
        assert_eq!(ruling(&failure("no-crash", false), 0, 5, &[]), Ruling::Finding);
        assert_eq!(ruling(&failure("history-is-valid", false), 0, 0, &[]), Ruling::Finding);
        assert_eq!(ruling(&failure("bytes", false), 0, 5, &[]), Ruling::Finding);
    }

    #[test]
    fn a_guess_from_the_screen_must_come_back() {
        let guess = failure("repaint-matches", false);
        assert!(matches!(ruling(&guess, 0, 5, &[]), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&guess, 1, 5, &[]), Ruling::Finding);
    }

    #[test]
    fn a_starved_wait_counts_only_if_it_comes_back_unstarved() {
        let starved = Failure { starved: true, ..failure("no-orphans", true) };
        assert!(matches!(ruling(&starved, 0, 0, &[]), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&starved, 1, 1, &[]), Ruling::Finding);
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
