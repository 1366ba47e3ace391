//! Chooses the next input from what the screens so far have shown.

use std::collections::{HashMap, HashSet, VecDeque};

use probehost_steps::{Input, SIZE};

use crate::hints;
use crate::inputs::{Mix, NAVIGATION};
use crate::program::Effect;
use crate::random::Random;
use crate::shapes::{Reader, Shape};

/// A start ends after this many inputs, so that what a bug needs stays short.
const MAX_INPUTS_PER_START: usize = 400;
/// How many keys a look around has.
const LOOKS: usize = 6;
const SAMPLED_SCREENS: usize = 8;
/// How often a roll is repeated to find an input that is new here, and that seldom quits.
const REROLLS: usize = 4;

/// A screen of one shape.
#[derive(Default)]
struct ScreenState {
    visits: usize,
    /// The keys that it names, and that were not tried on it yet.
    hints: Vec<Input>,
    tried: HashSet<Input>,
    dead_ends: HashSet<Input>,
    /// The inputs that led on to screens with new words.
    transitions: Vec<(Input, Shape)>,
}

/// An input's record on all screens.
#[derive(Clone, Copy, Default)]
struct Score {
    uses: usize,
    dead_ends: usize,
}

#[derive(Default)]
pub struct Guide {
    is_guided: bool,
    random: Random,
    mix: Mix,
    reader: Reader,
    screens: HashMap<Shape, ScreenState>,
    scores: HashMap<Input, Score>,
    /// The inputs that have led to a new shape.
    productive_inputs: Vec<Input>,
    /// Each screen that had new words, and the path there from the start.
    checkpoints: Vec<(Shape, Vec<Input>)>,
    current: Shape,
    /// The path to the current screen with its loops left out: each input, and where it was given.
    path: Vec<(Shape, Input)>,
    /// What is decided already, such as the path back to a rare screen.
    planned: VecDeque<Input>,
    /// Since the latest start.
    inputs_given: usize,
    /// The number of inputs at which this start ends, unless something new turns up.
    restart_at: usize,
    is_looking_around: bool,
    sample: Vec<String>,
}

impl Guide {
    pub fn new(seed: u32, is_guided: bool, screen: &str) -> Self {
        let mut random = Random::new(seed);
        let mix = Mix::new(&mut random);
        let mut guide = Self { is_guided, random, mix, ..Self::default() };
        guide.sample.push(screen.to_owned());
        guide.restart(screen);
        guide
    }

    pub fn screens(&self) -> usize {
        self.screens.len()
    }

    pub fn restart(&mut self, screen: &str) {
        (self.path, self.inputs_given, self.mix.size) = (Vec::new(), 0, SIZE);
        self.is_looking_around = false;
        self.restart_at = if self.is_guided {
            self.random.one_of([40, 150, MAX_INPUTS_PER_START])
        } else {
            MAX_INPUTS_PER_START
        };
        let shape = self.reader.read(screen, false).shape;
        self.visit(shape, screen);
        let candidates = [(); 3].map(|()| self.random.pick(&self.checkpoints));
        let rarest =
            candidates.into_iter().flatten().min_by_key(|(shape, _)| self.screens[shape].visits);
        let path = rarest
            .map(|(_, path)| path.clone())
            .filter(|_| self.is_guided && self.random.percent(70));
        self.planned = path.unwrap_or_default().into();
        self.restart_at += self.planned.len();
    }

    /// What is awkward about a start shows soon, so this one is short and begins with a look around.
    pub fn look_around(&mut self, size: (u16, u16)) {
        let keys = [(); LOOKS].map(|()| Input::press(self.random.one_of(NAVIGATION)));
        let opens = ["down", "enter"].map(Input::press).into_iter().skip(self.random.below(3));
        (self.planned, self.mix.size) = (opens.chain(keys).collect(), size);
        self.restart_at = self.planned.len() + self.random.one_of([0, 10, 40]);
        self.is_looking_around = true;
    }

    /// The first few screens that had new words.
    pub fn sample(&self) -> &[String] {
        &self.sample
    }

    /// `None` when it is time to start again.
    pub fn next(&mut self) -> Option<Input> {
        if self.inputs_given >= self.restart_at.min(MAX_INPUTS_PER_START) {
            return None;
        } else if !self.is_guided {
            return Some(self.mix.roll(&mut self.random));
        }
        self.planned.pop_front().or_else(|| self.steer()).or_else(|| Some(self.roll()))
    }

    pub fn learn(&mut self, input: Input, effect: Effect, screen: &str) {
        self.inputs_given += 1;
        let (from, score) = (self.current, self.scores.entry(input.clone()).or_default());
        let state = self.screens.entry(from).or_default();
        score.uses += 1;
        state.tried.insert(input.clone());
        if effect != Effect::Taken {
            score.dead_ends += 1;
            state.dead_ends.insert(input);
            return;
        }
        if let Input::Resize { columns, rows } = input {
            self.mix.size = (columns, rows);
        }
        let may_be_an_echo = matches!(input, Input::Type { .. } | Input::Paste { .. })
            || self.mix.size != SIZE
            || self.is_looking_around;
        let reading = self.reader.read(screen, may_be_an_echo);
        self.path.push((from, input.clone()));
        if let Some(loop_start) = self.path.iter().position(|(shape, _)| *shape == reading.shape) {
            // Text that was typed on the path may be what leads to the next screen, as in a command line.
            let keeps_typing = from == reading.shape && matches!(input, Input::Type { .. });
            self.path.truncate(if keeps_typing { self.path.len() } else { loop_start });
        }
        if reading.has_new_words {
            if self.sample.len() < SAMPLED_SCREENS {
                self.sample.push(screen.to_owned());
            }
            self.screens.entry(from).or_default().transitions.push((input.clone(), reading.shape));
            self.checkpoints
                .push((reading.shape, self.path.iter().map(|(_, input)| input.clone()).collect()));
            self.restart_at = self.restart_at.max(self.inputs_given + 40);
        }
        if !self.screens.contains_key(&reading.shape)
            && !may_be_an_echo
            && !self.productive_inputs.contains(&input)
        {
            self.productive_inputs.push(input);
        }
        self.visit(reading.shape, screen);
    }

    fn visit(&mut self, shape: Shape, screen: &str) {
        let hints = || hints::keys(screen).into_iter().map(Input::press).collect();
        self.screens
            .entry(shape)
            .or_insert_with(|| ScreenState { hints: hints(), ..ScreenState::default() })
            .visits += 1;
        self.current = shape;
    }

    /// An input for which there is a reason, some of the time.
    fn steer(&mut self) -> Option<Input> {
        let visits = |shape: &Shape| self.screens.get(shape).map_or(0, |state| state.visits);
        let transition = self.random.pick(&self.screens[&self.current].transitions);
        let transition = transition
            .filter(|(_, destination)| visits(destination) < visits(&self.current))
            .map(|(input, _)| input.clone());
        let hints = &mut self.screens.get_mut(&self.current)?.hints;
        let input = match self.random.below(100) {
            0..25 if !hints.is_empty() => hints.swap_remove(self.random.below(hints.len())),
            0..45 if transition.is_some() => transition?,
            45..60 => self.random.pick(&self.productive_inputs)?.clone(),
            // A program's own words are often its commands, or the names that it knows.
            60..63 => {
                self.planned.extend(self.random.percent(70).then(|| Input::press("enter")));
                Input::Type { text: self.random.pick(&self.reader.vocabulary)?.clone() }
            }
            _ => return None,
        };
        self.is_promising(&input).then_some(input)
    }

    fn roll(&mut self) -> Input {
        for _ in 0..REROLLS {
            let input = self.mix.roll(&mut self.random);
            // Some inputs matter only when they come again, as Enter and the arrows do.
            let is_fresh =
                !self.screens[&self.current].tried.contains(&input) || self.random.percent(50);
            if is_fresh && self.is_promising(&input) {
                return input;
            }
        }
        Input::press("enter")
    }

    /// The more often an input has only quit, stalled or been impossible, the less it is given.
    fn is_promising(&mut self, input: &Input) -> bool {
        let Score { uses, dead_ends } = self.scores.get(input).copied().unwrap_or_default();
        self.random.below(uses + 1) >= dead_ends * 2
            || (!self.screens[&self.current].dead_ends.contains(input) && self.random.percent(10))
    }
}
