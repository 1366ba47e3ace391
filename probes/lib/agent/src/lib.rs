//! The steps and checks that the probes of an agent's conversation share. They name no program.
//!
//! The probe plays both the user and the model. Every prompt, reply, command and result holds a
//! unique marker, so it can be followed through any agent's screen and requests. Agents differ by
//! design, so a check asserts only what no maintainer would defend.

mod cases;
mod driver;
mod history;
mod marker;
mod model;
mod outage;
mod prefix;
mod renamed;
mod screen;
mod scripts;
mod steps;
mod turn;
mod violation;
mod waiting;

use probehost_sdk::{Description, Gauntlet, Probe, Result};
use probehost_steps::with_terminal_checks;

pub use cases::{history_cases, short_story, story, with_disruptions};
pub use driver::{Driver, Reaction};
pub use steps::{Session, gauntlet};
pub use violation::Violation;

use self::steps::{AgentStep, Answer};

/// Describes a probe that takes these steps under all the checks.
pub fn describe(name: &str, summary: &str, steps: Gauntlet) -> Description {
    let description = with_terminal_checks(Description::new(name, summary));
    violation::declare(description.checks(&["history-is-valid"]))
        .sweep_set_up(false)
        .gauntlet(steps)
}

pub fn run(probe: &Probe) -> Result<()> {
    take_steps(probe, Driver::start(probe, Session::Everyday)?)
}

/// For [`history_cases`]. Each case begins after a plain turn, and ends with a resume if it can.
pub fn run_long_session(probe: &Probe) -> Result<()> {
    let mut driver = Driver::start(probe, Session::Long)?;
    driver.take_step(AgentStep::Turn(Answer::Text, None))?;
    take_steps(probe, driver)
}

fn take_steps(probe: &Probe, mut driver: Driver) -> Result<()> {
    let mut has_a_conversation = driver.abilities.session == Session::Long;
    while let Some(step) = probe.next_step(&steps::offers(&driver.abilities, has_a_conversation))? {
        let step = AgentStep::of(&step)?;
        probe.mark(step.phase());
        has_a_conversation |= step.begins_a_conversation();
        driver.take_step(step)?;
    }
    Ok(())
}
