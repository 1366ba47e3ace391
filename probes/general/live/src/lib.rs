//! Carries out the steps of `probehost live`, and replays them.

mod stage;
mod steps;

use probehost_sdk::{Description, Error, ErrorKind, Parameter, Probe, Result, json};

use self::stage::Stage;

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    Description::new("live", "Each step shows what is expected of it.")
        .parameter(Parameter::integer("columns", 120, "The window's width."))
        .parameter(Parameter::integer("rows", 40, "The window's height."))
        .parameter(Parameter::string("tool", "", "The name of an MCP tool to offer."))
        .parameter(Parameter::integer(
            "take_over",
            0,
            "The number of another probe's TUI, to start nothing.",
        ))
        .gauntlet(steps::all())
}

fn run(probe: &Probe) -> Result<()> {
    let stage = Stage::set(probe)?;
    let mut verdict = Ok(());
    while let Some(step) = probe.propose(None)? {
        let result = stage.take(&step);
        let is_a_failure =
            step.action() == "expect" && result.as_ref().is_err_and(|it| it.check().is_some());
        let outcome = match &result {
            Ok(value) => json!({"value": value, "is_dropped": step.action() == "read"}),
            Err(error) => {
                json!({"problem": problem(error), "is_invalid": is_a_mistake(error), "is_dropped": !is_a_failure})
            }
        };
        let is_live = probe.answer_step(outcome)?;
        match result {
            Err(error) if !is_live => return Err(error),
            Err(error) if is_a_failure => verdict = verdict.and(Err(error)),
            _ => {}
        }
    }
    verdict
}

/// The screen comes with every answer anyway.
fn problem(error: &Error) -> &str {
    let first_line = error.message().lines().next().unwrap_or_default();
    first_line.split(". Its ").next().unwrap_or(first_line)
}

fn is_a_mistake(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Denied)
}
