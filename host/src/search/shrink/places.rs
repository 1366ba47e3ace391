//! A program that has overwritten its memory dies wherever that happens to matter, so the place of such
//! a crash changes with every step that goes. Two bugs must stay two, so that takes evidence.

use std::collections::BTreeSet;

use super::reduce::FEW_STEPS;
use super::subject::Subject;
use crate::format::folder::RunFolder;
use crate::format::trace::Trace;

const MEMORY_FAULTS: [&str; 3] = ["SIGSEGV", "SIGBUS", "SIGABRT"];
/// One other place may be a second bug that the same key sets off.
const LEAST_OTHER_PLACES: usize = 2;
/// While it still comes at its own place, shrinking gets on without the others.
const LEAST_CRASHES_ELSEWHERE: u32 = 5;

/// Where the replays of a crash with many steps have died in its last step.
#[derive(Default)]
pub struct Places {
    others: BTreeSet<String>,
    /// Since the last at its own place.
    elsewhere: u32,
    vary: bool,
}

impl Places {
    /// Notes a replay of `trace`, and says whether it is the subject's crash, wherever that was.
    pub fn include(&mut self, subject: &Subject, trace: &Trace, run: &RunFolder) -> bool {
        let (steps, given) = (&run.trace.steps, &subject.plan.trace.steps);
        let signature = run.result.signature().unwrap_or_default();
        let is_in_last_step = steps.len() == trace.steps.len()
            && steps.last().zip(given.last()).is_some_and(|(own, given)| {
                own.action == given.action && (self.vary || own.arguments == given.arguments)
            });
        let are_faults = [signature, &subject.failure.signature].map(is_memory_fault) == [true; 2];
        if given.len() <= FEW_STEPS || !are_faults || !is_in_last_step {
            return false;
        }
        self.note((signature != subject.failure.signature).then_some(signature), steps == given)
    }

    fn note(&mut self, other: Option<&str>, has_all_steps: bool) -> bool {
        self.others.extend(other.map(str::to_owned));
        self.elsewhere = other.map_or(0, |_| self.elsewhere + 1);
        self.vary |= (other.is_some() && has_all_steps)
            || (self.others.len() >= LEAST_OTHER_PLACES
                && self.elsewhere >= LEAST_CRASHES_ELSEWHERE);
        self.vary
    }
}

fn is_memory_fault(signature: &str) -> bool {
    let cause = signature.strip_prefix("no-crash: ").unwrap_or_default();
    MEMORY_FAULTS.iter().any(|signal| cause.starts_with(signal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_bug_is_not_taken_for_the_first_however_often_it_comes() {
        let mut places = Places::default();
        assert!(!places.note(None, true));
        assert!((0..100).all(|_| !places.note(Some("b"), false)));
        assert!(places.note(Some("c"), false));
    }

    #[test]
    fn the_very_same_steps_that_die_elsewhere_are_evidence_enough() {
        assert!(Places::default().note(Some("b"), true));
    }
}
