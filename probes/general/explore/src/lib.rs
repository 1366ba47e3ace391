//! Presses keys at any TUI, and steers by what its screen shows. It starts the program on
//! awkward things too. The host's general checks do most of the judging.

mod awkward;
mod content;
mod escapes;
mod guide;
mod hints;
mod inputs;
mod planner;
mod program;
mod random;
mod repaint;
mod saves;
mod shapes;
mod wake;

use std::time::Duration;

use probehost_sdk::{
    Action, Description, Gauntlet, Hunt, Parameter, Probe, Result, Severity, Step,
};
use probehost_steps::{Input, InputExt, injection, with_terminal_checks};

use self::awkward::Awkward;
use self::escapes::Escapes;
use self::planner::{Planner, bare};
use self::program::{Effect, Program};
use self::saves::Saves;

probehost_sdk::probe!(describe, run);

const RESTART: &str = "restart";
const SPLIT: &str = "split";
/// If so many starts have not been seen to read an input, the program is tested for that.
const MOST_STARTS_WITHOUT_A_READ: u32 = 5;

fn describe() -> Description {
    let restart = Action::new(RESTART, "end it, and start it again with its files as they were");
    let split = Action::new(SPLIT, "let the next input arrive in two halves, as over a slow link");
    let own = [restart, split, wake::action(), repaint::action()];
    let actions = Input::actions().into_iter().chain(own).chain(Awkward::actions());
    let steps = actions.fold(Gauntlet::new(20_000), Gauntlet::action);
    let summary = "No keys, clicks, sizes or awkward files make a TUI crash, hang or leave a mess.";
    with_terminal_checks(injection::declare(Description::new("explore", summary)))
        .checks(&["idles-quietly"])
        .parameter(Parameter::integer("seconds", 15, "A seeded run ends after this long."))
        .parameter(Parameter::integer(
            "idle",
            0,
            "It waits so many seconds before its first input.",
        ))
        .parameter(Parameter::integer(
            "patience",
            100,
            "The percentage of 10 s that a program gets to show a sign of life.",
        ))
        .parameter(Parameter::bool(
            "guided",
            true,
            "Steer by the screen; false picks inputs blindly.",
        ))
        .parameter(Parameter::bool(
            "repaint",
            true,
            "Now and then, compare the screen with a repaint.",
        ))
        // An agent has probes of its own, and random keys would only send it prompts.
        .hunt(
            Hunt::seeds()
                .needs("tui")
                .unless("agent")
                .duration("seconds")
                .delay("idle")
                .patience("patience")
                .sweeps(&["disk"]),
        )
        .expects(saves::CHECK, "The save says that it has failed.")
        .expects(repaint::CHECK, "The screen is the same before and after the repaint.")
        .severity(repaint::CHECK, Severity::Minor)
        .needs_isolation()
        .gauntlet(steps.guided().reset(RESTART))
}

fn run(probe: &Probe) -> Result<()> {
    let mut program = match Program::start(probe) {
        // A disk fault may rightly end its start. The host still checks the files.
        Err(_) if !probe.disk().faults()?.is_empty() => return Ok(()),
        started => started?,
    };
    program.idle(Duration::from_secs(probe.parameter("idle")?))?;
    let (began, time) = (probe.now(), Duration::from_secs(probe.parameter("seconds")?));
    let mut run = Run {
        probe,
        planner: Planner::new(probe, &program)?,
        program,
        saves: Saves::new(probe),
        escapes: Escapes::default(),
        path: Vec::new(),
        inputs: 0,
        starts: 1,
        is_a_replay: false,
    };
    // The time that the program takes to load does not count.
    let mut first_read = None;
    loop {
        let has_time = probe.now() < first_read.unwrap_or(began) + time;
        let must_test_reading = !run.program.reads_input
            && run.program.awkward().is_empty()
            && (!has_time || run.starts > MOST_STARTS_WITHOUT_A_READ);
        if must_test_reading {
            run.ensure_started()?;
        }
        let is_the_test = must_test_reading && !run.program.got_input();
        let proposal = if is_the_test {
            run.program.ensure_it_stays()?;
            Some(Input::press("enter").step())
        } else if must_test_reading {
            Some(bare(RESTART))
        } else if run.is_a_replay {
            None
        } else {
            run.planner.next(&run.program, has_time)
        };
        let Some(step) = probe.propose(proposal.as_ref())? else { break };
        run.is_a_replay |= proposal.as_ref() != Some(&step);
        run.take(&step)?;
        run.program.reads_input |= is_the_test && Input::of(&step).is_some();
        first_read = first_read.or(run.program.reads_input.then(|| probe.now()));
    }
    run.finish()?;
    probe.fact("seconds", (probe.now() - began).as_secs_f64())
}

struct Run<'a> {
    probe: &'a Probe,
    program: Program<'a>,
    planner: Planner,
    saves: Saves<'a>,
    escapes: Escapes,
    /// The inputs since the latest start.
    path: Vec<Input>,
    inputs: u32,
    starts: u32,
    /// The steps are not the planner's, so it has nothing to learn.
    is_a_replay: bool,
}

impl Run<'_> {
    fn take(&mut self, step: &Step) -> Result<()> {
        if step.action() == RESTART {
            return self.end();
        } else if let Some(case) = Awkward::of(step) {
            self.end()?;
            self.escapes.plant(&case, &self.program)?;
            return self.program.make_awkward(case);
        }
        if !self.program.is_usable() && !self.program.is_between_starts() {
            self.probe.no_effect("the program had ended, or no longer read its input");
            return Ok(());
        }
        self.ensure_started()?;
        match (Input::of(step), step.action()) {
            (Some(input), _) => self.give(input),
            (None, SPLIT) => self.program.tui().split_next_input(),
            (None, repaint::ACTION) => repaint::check(self.probe, &mut self.program),
            (None, _) => {
                self.escapes = Escapes::default();
                wake::check(self.probe, &mut self.program)
            }
        }
    }

    fn give(&mut self, input: Input) -> Result<()> {
        // A refusal of the start says nothing about the input.
        if !self.program.is_usable() {
            return Ok(());
        }
        let effect = self.program.take(&input)?;
        match effect {
            Effect::Impossible => self.probe.no_effect("no terminal would send that input now"),
            Effect::Taken | Effect::DeadEnd => self.inputs += 1,
        }
        self.escapes.check(self.probe, &self.program, Some(&input))?;
        self.path.push(input.clone());
        if !self.is_a_replay {
            self.planner.learn(input, effect, self.program.screen()?);
        }
        self.saves.check(&mut self.program, &self.path)?;
        if self.program.may_be_counting() {
            self.planner.retry_without_digits(&self.program, &self.path);
        }
        Ok(())
    }

    fn ensure_started(&mut self) -> Result<()> {
        if self.program.ensure_started()? {
            self.starts += 1;
            self.escapes.check(self.probe, &self.program, None)?;
        }
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        if !self.program.is_between_starts() {
            self.saves.suggest_if_saved(&self.program, &self.path)?;
            self.program.end()?;
            (self.path, self.escapes) = Default::default();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.ensure_started()?;
        self.program.finish()?;
        self.escapes.check(self.probe, &self.program, None)?;
        self.saves.check(&mut self.program, &self.path)?;
        self.saves.suggest_if_saved(&self.program, &self.path)?;
        self.program.control_a_refusal()?;
        self.probe.attach("screens", self.planner.guide.sample())?;
        self.probe.fact("inputs", self.inputs)?;
        self.probe.fact("starts", self.starts)?;
        self.probe.fact("screens", self.planner.guide.screens())
    }
}
