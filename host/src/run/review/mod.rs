//! A second look at a verdict, with what only the host knows. A pass must have tested something, and
//! a failure must be the program's own doing.

mod disk_fault;
mod full_disk;
mod incomplete;
mod pass;
mod starvation;
mod transient;
mod unfired;

use std::time::Duration;

pub use pass::PassReview;
pub use starvation::CpuWatch;

use super::protocol::RunSpec;
use crate::format::timeline::{Event, Outcome};
use crate::rig::Rig;
use crate::util::clock;

/// A shorter pause is unlikely to set off any timer of the target's.
const NOTABLE_PAUSE: Duration = Duration::from_secs(2);

pub fn review(outcome: Outcome, spec: &RunSpec, rig: &Rig, cpu: &CpuWatch) -> Outcome {
    let timeline = &rig.context.timeline;
    let outcome = review_wait(outcome, rig, cpu);
    let pause = clock::longest_pause();
    if pause >= NOTABLE_PAUSE {
        let seconds = pause.as_secs_f64();
        timeline
            .warn(format!("the run stood still for {seconds:.1} s, which counted against no wait"));
    }
    let faults = if spec.plan.requirements.every_fault { &spec.plan.trace.faults[..] } else { &[] };
    let outcome = match (outcome, unfired::describe(faults, &rig.target.http, timeline.folder())) {
        (Outcome::Pass, Ok(Some(message))) => Outcome::Error { message },
        (Outcome::Pass, Err(error)) => Outcome::error(error),
        (outcome @ Outcome::Fail { .. }, Ok(Some(message))) => {
            timeline.warn(message);
            outcome
        }
        (outcome, _) => outcome,
    };
    let outcome = disk_fault::review(outcome, &rig.context.disk);
    incomplete::review(full_disk::blame_full_disk(outcome, &spec.scratch), spec)
}

/// Adds what went on during a wait that ran out, and takes the blame if the model caused that.
fn review_wait(outcome: Outcome, rig: &Rig, cpu: &CpuWatch) -> Outcome {
    let (Outcome::Fail { message, .. } | Outcome::Error { message }) = &outcome else {
        return outcome;
    };
    let Some(wait) = rig.context.activity.timeouts().behind(message) else { return outcome };
    let starvation = cpu.describe(&wait);
    if let Outcome::Fail { check, .. } = &outcome {
        let (check, starved) = (check.clone(), starvation.is_some());
        rig.context.timeline.record(Event::TimedOut { check, starved });
    }
    let mut notes = Vec::new();
    for tui in rig.tuis().iter().filter(|tui| !tui.terminal.is_closed()) {
        notes.extend(transient::describe(&tui.terminal, &wait));
    }
    if let Some(starvation) = starvation {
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
