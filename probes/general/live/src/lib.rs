//! Carries out the steps of `probehost live`, and replays them.

mod driver;

use probehost_live::{DECLARATIONS, Declaration, Domain, Input, LiveStep};
use probehost_sdk::{
    Action, Description, Error, ErrorKind, Gauntlet, Parameter, Probe, Result, json,
};
use probehost_steps::InputExt;
use serde::Deserialize;

use self::driver::Driver;

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let actions = Input::actions().into_iter().chain(DECLARATIONS.iter().map(action));
    Description::new("live", "Each step shows what is expected of it.")
        .parameter(Parameter::integer("columns", 120, "The window's width."))
        .parameter(Parameter::integer("rows", 40, "The window's height."))
        .parameter(Parameter::string("tool", "", "The name of an MCP tool to offer."))
        .parameter(Parameter::bool("disk", false, "Intercept the program's changes to files."))
        .parameter(Parameter::integer(
            "take_over",
            0,
            "The number of another probe's TUI, to start nothing.",
        ))
        .gauntlet(actions.fold(Gauntlet::new(u32::MAX), Gauntlet::action).guided())
}

fn action(step: &Declaration) -> Action {
    // Shrinking must keep the arguments: with a shorter wait or another text, an expectation would
    // fail for a reason of its own.
    let action = Action::new(step.action, step.words).fixed();
    step.arguments.iter().fold(action, |action, (name, domain)| match *domain {
        Domain::Text => action.text(name),
        Domain::Name => action.reference(name),
        Domain::Integer { min, max } => action.integer(name, min..=max),
        Domain::Choice(choices) => action.choice(name, choices),
    })
}

fn run(probe: &Probe) -> Result<()> {
    let driver = Driver::start(probe)?;
    let mut verdict = Ok(());
    while let Some(step) = probe.propose(None)? {
        let step = LiveStep::deserialize(json!(step))?;
        let result = driver.take(&step);
        let fails_the_run = matches!(step, LiveStep::Expect(_) | LiveStep::ExpectFile(_))
            && result.as_ref().is_err_and(|error| error.check().is_some());
        let outcome = match &result {
            Ok(value) => json!({"value": value, "is_dropped": matches!(step, LiveStep::Read(_))}),
            Err(error) => json!({
                "problem": without_screen(error),
                "is_invalid": matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Denied),
                "is_dropped": !fails_the_run,
            }),
        };
        let is_live = probe.answer_step(outcome)?;
        match result {
            Err(error) if !is_live => return Err(error),
            Err(error) if fails_the_run => verdict = verdict.and(Err(error)),
            _ => {}
        }
    }
    verdict
}

/// Every answer has the screen anyway.
fn without_screen(error: &Error) -> &str {
    let first_line = error.message().lines().next().unwrap_or_default();
    first_line.split(". Its ").next().unwrap_or(first_line)
}
