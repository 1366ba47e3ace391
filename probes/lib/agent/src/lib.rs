//! The steps and checks that `agent_everyday` and `agent_gauntlet` share. They name no program.
//!
//! The probe plays both the user and the model. Every prompt, reply, command and result holds a
//! unique marker, so it can be followed through any agent's screen and requests. Agents differ by
//! design, so a check asserts only what no maintainer would defend.

mod driver;
mod history;
mod marker;
mod model;
mod renamed;
mod screen;
mod steps;
mod turn;
mod violation;
mod waiting;

use probehost_sdk::{Description, Gauntlet, Probe, Result};
use probehost_steps::with_terminal_checks;

pub use steps::{gauntlet, short_story, story};

use self::driver::Driver;
use self::steps::AgentStep;

/// Describes a probe that takes these steps under all the checks.
pub fn describe(name: &str, summary: &str, steps: Gauntlet) -> Description {
    let description = with_terminal_checks(Description::new(name, summary));
    violation::declare(description.checks(&["history-is-valid"]))
        .sweep_set_up(false)
        .gauntlet(steps)
}

pub fn run(probe: &Probe) -> Result<()> {
    let mut driver = Driver::start(probe)?;
    let mut has_a_conversation = false;
    while let Some(step) = probe.next_step(&steps::offers(&driver.abilities, has_a_conversation))? {
        let step = AgentStep::of(&step)?;
        probe.mark(step.phase());
        has_a_conversation |= step.begins_a_conversation();
        driver.take_step(step)?;
    }
    Ok(())
}
