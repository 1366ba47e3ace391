//! Presses keys at any TUI, and steers by what its screen shows. The host's general checks judge.

mod guide;
mod hints;
mod inputs;
mod program;
mod random;
mod saves;
mod shapes;

use std::collections::VecDeque;
use std::time::Duration;

use probehost_sdk::{Action, Description, Gauntlet, Hunt, Parameter, Probe, Result, Step, json};
use probehost_steps::{Input, with_terminal_checks};

use self::guide::Guide;
use self::program::{Effect, Program, has_digits};
use self::saves::Saves;

probehost_sdk::probe!(describe, run);

const RESTART: &str = "restart";
/// If so many starts have not been seen to read an input, the program is tested for that.
const MOST_STARTS_WITHOUT_A_READ: u32 = 5;
/// How often in a run a hang is tried again without the digits that came before it.
const MOST_RETRIES: u32 = 2;

fn describe() -> Description {
    let restart = Action::new(RESTART, "end it, and start it again with its files as they were");
    let steps =
        Input::actions().into_iter().chain([restart]).fold(Gauntlet::new(20_000), Gauntlet::action);
    let summary = "No keys, text, clicks or sizes make a TUI crash, hang or leave a mess.";
    with_terminal_checks(Description::new("explore", summary))
        .parameter(Parameter::integer("seconds", 15, "A seeded run ends after this long."))
        .parameter(Parameter::integer(
            "idle",
            0,
            "It waits so many seconds before its first input.",
        ))
        .parameter(Parameter::bool(
            "guided",
            true,
            "Steer by the screen; false picks inputs blindly.",
        ))
        // An agent has probes of its own, and random keys would only send it prompts.
        .hunt(
            Hunt::seeds()
                .needs("tui")
                .unless("agent")
                .duration("seconds")
                .delay("idle")
                .sweeps(&["disk"]),
        )
        .expects(saves::CHECK, "A save that fails says so.")
        .needs_isolation()
        .gauntlet(steps.guided().reset(RESTART))
}

fn run(probe: &Probe) -> Result<()> {
    let mut program = Program::start(probe)?;
    program.idle(Duration::from_secs(probe.parameter("idle")?))?;
    let mut guide = Guide::new(probe.random_seed(), probe.parameter("guided")?, &program.screen()?);
    let (began, time) = (probe.now(), Duration::from_secs(probe.parameter("seconds")?));
    let (mut inputs, mut starts, mut retries) = (0, 1, 0);
    // The inputs since the latest start, and the steps that go before any that the guide chooses.
    let (mut path, mut planned) = (Vec::new(), VecDeque::new());
    // The time that the program takes to load does not count.
    let mut first_read = None;
    let mut saves = Saves::new(probe);
    loop {
        let has_time = probe.now() < first_read.unwrap_or(began) + time;
        let must_test_reading =
            !program.reads_input && (!has_time || starts > MOST_STARTS_WITHOUT_A_READ);
        let is_the_test = must_test_reading && !program.got_input();
        let proposal = if is_the_test {
            program.ensure_it_stays()?;
            Some(Input::press("enter").step())
        } else if must_test_reading {
            Some(restart())
        } else if let Some(step) = planned.pop_front() {
            Some(step)
        } else {
            let wanted = if program.is_usable() { guide.next() } else { None };
            has_time.then(|| wanted.map_or_else(restart, |input| input.step()))
        };
        let Some(step) = probe.propose(proposal.as_ref())? else { break };
        if let Some(input) = Input::of(&step) {
            let effect = program.take(&input)?;
            inputs += u32::from(effect != Effect::Impossible);
            program.reads_input |= is_the_test;
            first_read = first_read.or(program.reads_input.then(|| probe.now()));
            path.push(input.clone());
            guide.learn(input, effect, &program.screen()?);
            saves.check(&mut program, &path)?;
        } else {
            saves.suggest_if_saved(&program, &path)?;
            program.restart()?;
            starts += 1;
            path.clear();
            guide.restart(&program.screen()?);
        }
        // Digits excuse a hang, so find out whether it comes without them too.
        if program.may_be_counting() && planned.is_empty() && retries < MOST_RETRIES {
            let others = path.iter().filter(|input| !has_digits(input)).map(Input::step);
            // The input that was left unread may be one of those that go.
            let wake = Input::press("enter").step();
            planned.extend([restart()].into_iter().chain(others).chain([wake]));
            retries += 1;
        }
    }
    program.finish()?;
    saves.check(&mut program, &path)?;
    saves.suggest_if_saved(&program, &path)?;
    probe.fact("inputs", inputs)?;
    probe.fact("starts", starts)?;
    probe.fact("screens", guide.screens())?;
    probe.fact("seconds", (probe.now() - began).as_secs_f64())
}

fn restart() -> Step {
    Step::new(RESTART, json!({}))
}
