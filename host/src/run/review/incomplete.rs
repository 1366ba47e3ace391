//! A target that lacks private files or secrets, because they were not stored.

use crate::format::timeline::Outcome;
use crate::run::protocol::{INTERRUPTED, RunSpec};

/// Such a run may pass, or fail in a new way, only because of what it lacks. So no verdict counts
/// but the failure that was looked for.
pub fn review(outcome: Outcome, spec: &RunSpec) -> Outcome {
    let Some(missing) = &spec.missing else { return outcome };
    let ending = match &outcome {
        Outcome::Pass => "Without them it passed, which proves nothing.".to_owned(),
        Outcome::Fail { check, message, .. }
            if spec.expected_check.as_ref().is_some_and(|expected| expected != check) =>
        {
            format!("Without them it failed {check}: {message}")
        }
        Outcome::Error { message, .. } if message != INTERRUPTED => {
            format!("Without them it ended in an error: {message}")
        }
        _ => return outcome,
    };
    Outcome::error(format_args!("{missing}\n{ending}"))
}
