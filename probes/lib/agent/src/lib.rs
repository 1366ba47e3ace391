//! The acts and the checks that `agent_everyday` and `agent_gauntlet` share. They name no program.
//!
//! The probe plays both the person and the model. Every prompt, reply, command and result holds a
//! word of its own, so it can be followed through any agent's screen and requests. Agents differ by
//! design, so a check asserts only what no maintainer would defend.

mod breach;
mod history;
mod marker;
mod model;
mod moves;
mod person;
mod shown;
mod turn;
mod watch;

use probehost_sdk::{Description, Gauntlet, Probe, Result};

pub use moves::{gauntlet, story};

use self::breach::EXPECTATIONS;
use self::person::Person;

/// A probe that takes these steps, under all the checks.
pub fn describe(name: &str, summary: &str, steps: Gauntlet) -> Description {
    let description = Description::new(name, summary)
        .checks(&[
            "no-crash",
            "terminal-restored",
            "no-orphans",
            "stays-responsive",
            "history-is-valid",
        ])
        .sweep_set_up(false)
        .gauntlet(steps);
    EXPECTATIONS
        .iter()
        .fold(description, |description, (check, sentence)| description.expects(check, sentence))
}

pub fn run(probe: &Probe) -> Result<()> {
    let mut person = Person::sit_down(probe)?;
    let mut has_a_conversation = false;
    while let Some(step) = probe.next_step(&moves::offers(&person.abilities, has_a_conversation))? {
        let step = moves::Move::of(&step)?;
        probe.mark(step.phase());
        has_a_conversation |= step.begins_a_conversation();
        person.make(step)?;
    }
    Ok(())
}
