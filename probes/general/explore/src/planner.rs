//! Proposes each step of a seeded run: when a start ends, what is awkward about the next, and the
//! steps between the inputs that the guide chooses.

use std::collections::VecDeque;
use std::time::Duration;

use probehost_sdk::{Probe, Result, Step, json};
use probehost_steps::{Input, InputExt};

use crate::awkward::Awkward;
use crate::guide::Guide;
use crate::program::{Effect, Program, has_digits};
use crate::random::Random;
use crate::{RESTART, SPLIT, repaint, wake};

/// How often in a run a hang is tried again without the digits that came before it.
const MOST_RETRIES: u32 = 2;
/// A start whose last inputs, so many or more, have changed nothing is tested for a sign of life.
const MOST_IGNORED: u32 = 5;
/// In a seed that favours awkward starts, no start lasts longer, however slow the program is.
const SHORT_START: Duration = Duration::from_secs(2);
/// So many inputs go to plain starts first, so that the shortest run tries the program's own keys.
const PLAIN_INPUTS: u32 = 60;

pub struct Planner {
    pub guide: Guide,
    random: Random,
    first_screen: String,
    screen: String,
    /// How many inputs in a row have left the screen as it was.
    ignored: u32,
    inputs: u32,
    /// The steps that go before any that the guide chooses.
    planned: VecDeque<Step>,
    awkward: Vec<Awkward>,
    /// Those that this run has not had yet.
    untried: Vec<Awkward>,
    favours_awkward: bool,
    repaints: bool,
    retries: u32,
}

impl Planner {
    pub fn new(probe: &Probe, program: &Program) -> Result<Self> {
        let (seed, screen) = (probe.random_seed(), program.screen()?);
        let mut random = Random::new(!seed);
        Ok(Self {
            guide: Guide::new(seed, probe.parameter("guided")?, &screen),
            favours_awkward: random.percent(50),
            random,
            first_screen: screen.clone(),
            screen,
            ignored: 0,
            inputs: 0,
            planned: VecDeque::new(),
            awkward: Awkward::all(probe, program.first_files())?,
            untried: Vec::new(),
            repaints: probe.parameter("repaint")?,
            retries: 0,
        })
    }

    /// `None` when the run is over.
    pub fn next(&mut self, program: &Program, has_time: bool) -> Option<Step> {
        // What was planned for a start that has ended would reach nothing.
        let has_ended = !program.is_usable() && !program.is_between_starts();
        while self.planned.pop_front_if(|step| has_ended && step.action() != RESTART).is_some() {}
        if let Some(step) = self.planned.pop_front() {
            return Some(step);
        }
        let is_too_old =
            self.favours_awkward && self.may_be_awkward(program) && program.age() > SHORT_START;
        let goes_on = program.is_between_starts() || (program.is_usable() && !is_too_old);
        if has_time
            && goes_on
            && let Some(input) = self.guide.next()
        {
            return Some(self.around(input, program));
        }
        if std::mem::take(&mut self.ignored) >= MOST_IGNORED && program.is_usable() {
            return Some(bare(wake::ACTION));
        }
        has_time.then(|| self.restart(program))
    }

    pub fn learn(&mut self, input: Input, effect: Effect, screen: String) {
        self.guide.learn(input, effect, &screen);
        self.ignored = if screen == self.screen { self.ignored + 1 } else { 0 };
        (self.screen, self.inputs) = (screen, self.inputs + 1);
    }

    /// Digits excuse a hang, so this finds out whether it comes without them too.
    pub fn retry_without_digits(&mut self, program: &Program, path: &[Input]) {
        if self.planned.is_empty() && self.retries < MOST_RETRIES {
            let others = path.iter().filter(|input| !has_digits(input)).map(Input::step);
            let start =
                [bare(RESTART)].into_iter().chain(program.awkward().iter().map(Awkward::step));
            // The input that was left unread may be one of those that go.
            self.planned.extend(start.chain(others).chain([Input::press("enter").step()]));
            self.retries += 1;
        }
    }

    /// Now and then, an input is split or is followed by a repaint.
    fn around(&mut self, input: Input, program: &Program) -> Step {
        let is_a_sequence = matches!(&input, Input::Press { key } if key.len() > 1)
            || matches!(input, Input::Paste { .. } | Input::Click { .. } | Input::Scroll { .. });
        if is_a_sequence && self.random.percent(2) {
            self.planned.push_back(input.step());
            return bare(SPLIT);
        }
        if self.repaints && program.awkward().is_empty() && self.random.below(150) == 0 {
            self.planned.push_back(bare(repaint::ACTION));
        }
        input.step()
    }

    /// Only a program whose plain start works gets an awkward one.
    fn may_be_awkward(&self, program: &Program) -> bool {
        program.reads_input && self.inputs >= PLAIN_INPUTS
    }

    fn restart(&mut self, program: &Program) -> Step {
        self.guide.restart(&self.first_screen);
        if self.may_be_awkward(program)
            && self.random.percent(if self.favours_awkward { 90 } else { 10 })
        {
            if self.untried.is_empty() {
                self.untried.clone_from(&self.awkward);
            }
            let first = self.untried.swap_remove(self.random.below(self.untried.len()));
            let second = self.random.pick(&self.awkward).filter(|_| self.random.percent(25));
            let cases = Vec::from_iter([&first].into_iter().chain(second));
            self.guide.look_around(Awkward::window(cases.iter().copied()));
            self.planned.extend(cases.into_iter().map(Awkward::step));
        }
        bare(RESTART)
    }
}

/// A step with no arguments.
pub fn bare(action: &str) -> Step {
    Step::new(action, json!({}))
}
