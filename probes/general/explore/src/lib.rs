//! Presses keys at any TUI, and steers by what its screen shows. The host's general checks judge.

mod guide;
mod hints;
mod inputs;
mod program;
mod random;
mod shapes;

use std::time::Duration;

use probehost_sdk::{Action, Description, Gauntlet, Hunt, Parameter, Probe, Result, Step, json};
use probehost_steps::{Input, with_terminal_checks};

use self::guide::Guide;
use self::program::{Effect, Program};

probehost_sdk::probe!(describe, run);

const RESTART: &str = "restart";

fn describe() -> Description {
    let restart = Action::new(RESTART, "end it, and start it again with its files as they were");
    let steps =
        Input::actions().into_iter().chain([restart]).fold(Gauntlet::new(20_000), Gauntlet::action);
    let summary = "No keys, text, clicks or sizes make a TUI crash, hang or leave a mess.";
    with_terminal_checks(Description::new("explore", summary))
        .parameter(Parameter::integer("seconds", 15, "A seeded run ends after this long."))
        .parameter(Parameter::bool(
            "guided",
            true,
            "Steer by the screen; false picks inputs blindly.",
        ))
        // An agent has probes of its own, and random keys would only send it prompts.
        .hunt(Hunt::seeds().needs("tui").unless("agent"))
        .needs_isolation()
        .gauntlet(steps.guided().reset(RESTART))
}

fn run(probe: &Probe) -> Result<()> {
    let mut program = Program::start(probe)?;
    let mut guide = Guide::new(probe.random_seed(), probe.parameter("guided")?, &program.screen()?);
    let began = probe.now();
    let ends = began + Duration::from_secs(probe.parameter("seconds")?);
    let (mut inputs, mut starts) = (0, 1);
    loop {
        let wanted = if program.is_usable { guide.next() } else { None };
        let proposal = wanted.map_or_else(|| Step::new(RESTART, json!({})), |input| input.step());
        let Some(step) = probe.propose((probe.now() < ends).then_some(&proposal))? else { break };
        if let Some(input) = Input::of(&step) {
            let effect = program.take(&input)?;
            inputs += u32::from(effect != Effect::Impossible);
            guide.learn(input, effect, &program.screen()?);
        } else {
            program.restart()?;
            starts += 1;
            guide.restart(&program.screen()?);
        }
    }
    program.finish()?;
    probe.fact("inputs", inputs)?;
    probe.fact("starts", starts)?;
    probe.fact("screens", guide.screens())?;
    probe.fact("seconds", (probe.now() - began).as_secs_f64())
}
