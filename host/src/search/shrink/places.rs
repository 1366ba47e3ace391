//! A program that has overwritten its memory dies wherever that happens to matter, so the place of such
//! a crash changes with every step that goes. Two bugs must stay two, so that takes evidence.

use std::collections::{BTreeMap, BTreeSet};

use super::reduce::FEW_STEPS;
use super::subject::Subject;
use crate::format::folder::RunFolder;
use crate::format::trace::Trace;

const MEMORY_FAULTS: [&str; 3] = ["SIGSEGV", "SIGBUS", "SIGABRT"];
/// One other place may be a second bug that the same key sets off.
const LEAST_OTHER_PLACES: usize = 2;
/// While it still comes at its own place, shrinking gets on without the others.
const LEAST_CRASHES_ELSEWHERE: u32 = 5;
/// Parts of one row of steps are not taken to set off more bugs than these besides its own.
const MOST_OTHER_BUGS: usize = 2;

/// Where the replays of a crash with many steps have died.
#[derive(Default)]
pub struct Places {
    /// Those in its last step.
    others: BTreeSet<String>,
    /// Since the last at its own place.
    elsewhere: u32,
    vary: bool,
    /// The shortest run that died at each other place, in any step.
    held: BTreeMap<String, RunFolder>,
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
        if !may_be_the_same(subject, run) || !is_in_last_step {
            return false;
        }
        self.note((signature != subject.failure.signature).then_some(signature), steps == given)
    }

    /// Keeps a crash elsewhere until more is known. Gives back a run that it does not need.
    pub fn hold(&mut self, run: RunFolder) -> Option<RunFolder> {
        let signature = run.result.signature().unwrap_or_default().to_owned();
        match self.held.get(&signature) {
            Some(held) if held.trace.steps.len() <= run.trace.steps.len() => Some(run),
            _ => self.held.insert(signature, run),
        }
    }

    /// Gives up the held runs, and says whether they are of other bugs. One overwrite would otherwise
    /// give a dozen findings.
    pub fn release(&mut self) -> (Vec<RunFolder>, bool) {
        let held = Vec::from_iter(std::mem::take(&mut self.held).into_values());
        let are_other_bugs = !self.vary && held.len() <= MOST_OTHER_BUGS;
        (held, are_other_bugs)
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

/// Whether the subject has many steps, and both it and `run` died of a memory fault.
pub fn may_be_the_same(subject: &Subject, run: &RunFolder) -> bool {
    subject.plan.trace.steps.len() > FEW_STEPS
        && is_memory_fault(&subject.failure.signature)
        && run.result.signature().is_some_and(is_memory_fault)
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
