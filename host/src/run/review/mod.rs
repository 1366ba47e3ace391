//! A second look at a verdict, with what only the host knows. A pass must have tested something, and
//! a failure must be the program's own doing.

mod disk;
mod incomplete;
mod starvation;
mod transient;
mod unfired;

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

pub use starvation::CpuWatch;

use super::protocol::{PassRequirements, RunSpec};
use crate::format::timeline::{Event, Outcome, Timeline};
use crate::format::trace::{Chooser, Shortfall};
use crate::rig::Rig;
use crate::util::clock;

/// A shorter pause is unlikely to set off any timer of the target's.
const NOTABLE_PAUSE: Duration = Duration::from_secs(2);

/// The outcome of a probe that passed.
pub fn review_steps(
    chooser: &Chooser,
    requirements: PassRequirements,
    timeline: &Timeline,
) -> Outcome {
    match chooser.shortfall(requirements.every_step) {
        Some(Shortfall::Error(message)) => return Outcome::Error { message },
        Some(Shortfall::Warning(text)) => timeline.warn(text),
        None => {}
    }
    Outcome::Pass
}

/// `ended` is when the probe gave the outcome.
pub fn review(
    outcome: Outcome,
    spec: &RunSpec,
    rig: &Rig,
    cpu: &CpuWatch,
    ended: Duration,
) -> Outcome {
    let timeline = &rig.context.timeline;
    let outcome = review_wait(outcome, rig, cpu, ended);
    let pause = clock::longest_pause();
    if pause >= NOTABLE_PAUSE {
        let seconds = pause.as_secs_f64();
        timeline
            .warn(format!("the run stood still for {seconds:.1} s, which counted against no wait"));
    }
    let faults = if spec.requirements.every_fault { &spec.manifest.plan.faults[..] } else { &[] };
    let outcome = match (outcome, unfired::describe(faults, &rig.target.http, timeline.folder())) {
        (Outcome::Pass, Ok(Some(message))) => Outcome::Error { message },
        (Outcome::Pass, Err(error)) => Outcome::error(error),
        (outcome @ Outcome::Fail { .. }, Ok(Some(message))) => {
            timeline.warn(message);
            outcome
        }
        (outcome, _) => outcome,
    };
    incomplete::review(disk::blame_full_disk(outcome, &spec.scratch), spec)
}

/// Adds what went on during a wait that ran out, and takes the blame if the model caused that.
fn review_wait(outcome: Outcome, rig: &Rig, cpu: &CpuWatch, ended: Duration) -> Outcome {
    let (Outcome::Fail { message, .. } | Outcome::Error { message }) = &outcome else {
        return outcome;
    };
    let recorded = rig.context.activity.timeouts().quoted_in(message);
    let Some(wait) = recorded.or_else(|| failed_wait(message, ended)) else { return outcome };
    if let Outcome::Fail { check, .. } = &outcome {
        rig.context.timeline.record(Event::TimedOut { check: check.clone() });
    }
    let mut notes = Vec::new();
    for tui in rig.tuis().iter().filter(|tui| !tui.terminal.is_closed()) {
        notes.extend(transient::describe(&tui.terminal, &wait));
    }
    if let Some(starvation) = cpu.describe(&wait) {
        rig.context.timeline.warn(&starvation);
        notes.push(starvation);
    }
    let outcome =
        outcome.map_message(|message| [&[message.to_owned()], &notes[..]].concat().join("\n"));
    match (outcome, rig.model.refusal_since(wait.start)) {
        (Outcome::Fail { check, message }, Some(refusal)) => Outcome::error(format_args!(
            "{refusal}, so the probe's model refused it, and the program cannot be judged\n\
             The wait that then ran out was for {check}: {message}"
        )),
        (Outcome::Error { message }, Some(refusal)) => {
            Outcome::error(format_args!("{message}\n{refusal}, so the probe's model refused it"))
        }
        (outcome, _) => outcome,
    }
}

/// When the wait went on that a message tells of. The host and every SDK use the same words, so
/// this also serves probes that were built before the host looked for them.
fn failed_wait(message: &str, now: Duration) -> Option<Range<Duration>> {
    static WAITED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^|: )waited (\d[\w. ]*?) for ").expect("the pattern is valid")
    });
    // What follows is the program's text, which may say anything.
    let own_words = message.split("last screen:").next()?.split("last output:").next()?;
    let waited = humantime::parse_duration(&WAITED.captures(own_words)?[1]).ok()?;
    Some(now.saturating_sub(waited)..now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_known_by_its_words_and_not_by_the_screen() {
        let began =
            |message| failed_wait(message, Duration::from_secs(10)).map(|it| it.start.as_millis());
        assert_eq!(began("waited 1s 500ms for tui-1 to exit"), Some(8500));
        assert_eq!(began("it is idle (lib.rs:3)\nwaited 0.25 s for `spins` to hold"), Some(9750));
        assert_eq!(began("cannot log in: waited 30s for a prompt"), Some(0));
        assert_eq!(began("it exited. Its last output:\nwaited 3s for a lock"), None);
        assert_eq!(began("expected 1, but saw 2"), None);
    }
}
