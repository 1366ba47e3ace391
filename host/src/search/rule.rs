//! When a failure is a finding. Hunts and sweeps share this rule.
//!
//! Hard evidence is a finding at once, unless it is a crash that comes only under the tracer. Any other
//! failure must come back, in a run that had the CPU time that it asked for.

use anyhow::Result;

use crate::format::folder::{Failure, RunResult, Verdict};
use crate::format::probe::{Description, Rate};
use crate::format::trace::GeneralCheck;

/// A failure gets this many replays to come back.
pub const FIRST_REPLAYS: u32 = 5;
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

/// `rate` is that of the failure's replays so far. `untraced` replays it with no tracer, until it
/// shows or has passed so many times.
pub fn rule(
    probe: &Description,
    failure: &Failure,
    rate: Rate,
    untraced: impl FnOnce(u32) -> Result<Rate>,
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
    let without = untraced(needed)?;
    Ok(if without.failures > 0 || without.runs < needed {
        Ruling::Finding
    } else {
        Ruling::Unconfirmed(format!(
            "it crashed in {rate} under probehost's tracer, but in {without} without it"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(check: &str, timed_out: bool) -> Failure {
        let json = serde_json::json!({"check": check, "message": "", "timed_out": timed_out});
        serde_json::from_value(json).unwrap()
    }

    fn ruling(failure: &Failure, failures: u32, runs: u32, untraced: Option<(u32, u32)>) -> Ruling {
        let probe = r#"{"version": 2, "name": "p", "summary": "", "hard_evidence": ["bytes"]}"#;
        let probe = Description::parse(probe).unwrap();
        let untraced = |_| Ok(untraced.map(|(failures, runs)| Rate { failures, runs }).unwrap());
        rule(&probe, failure, Rate { failures, runs }, untraced).unwrap()
    }

    #[test]
    fn hard_evidence_is_a_finding_even_if_it_never_comes_back() {
        assert_eq!(ruling(&failure("no-crash", false), 0, 5, None), Ruling::Finding);
        assert_eq!(ruling(&failure("history-is-valid", false), 0, 0, None), Ruling::Finding);
        assert_eq!(ruling(&failure("bytes", false), 0, 5, None), Ruling::Finding);
    }

    #[test]
    fn a_guess_from_the_screen_must_come_back() {
        let guess = failure("repaint-matches", false);
        assert!(matches!(ruling(&guess, 0, 5, None), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&guess, 1, 5, None), Ruling::Finding);
    }

    #[test]
    fn a_starved_wait_counts_only_if_it_comes_back_unstarved() {
        let starved = Failure { starved: true, ..failure("no-orphans", true) };
        assert!(matches!(ruling(&starved, 0, 0, None), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&starved, 1, 1, None), Ruling::Finding);
    }

    #[test]
    fn a_wait_is_a_finding_once_it_has_come_back() {
        let wait = failure("agent-recovers", true);
        assert_eq!(ruling(&wait, 1, 5, None), Ruling::Finding);
        assert!(matches!(ruling(&wait, 0, 5, None), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&wait, 0, 4, None), Ruling::Undecided);
    }

    #[test]
    fn a_crash_is_the_tracers_only_if_it_keeps_passing_without_it() {
        let crash = failure("no-crash", false);
        assert!(matches!(ruling(&crash, 5, 5, Some((0, 20))), Ruling::Unconfirmed(_)));
        assert_eq!(ruling(&crash, 5, 5, Some((1, 3))), Ruling::Finding);
        assert_eq!(ruling(&crash, 5, 5, Some((0, 1))), Ruling::Finding);
    }
}
