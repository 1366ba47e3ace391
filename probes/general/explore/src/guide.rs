//! Chooses the next input from what the screens so far have shown.

use std::collections::{HashMap, HashSet, VecDeque};

use probehost_steps::{Input, SIZE};

use crate::dice::Dice;
use crate::hints;
use crate::inputs::Mix;
use crate::program::Effect;
use crate::shapes::{Reader, Shape};

/// A start ends after this many inputs, so that what a bug needs stays short.
const LONGEST_LIFE: usize = 400;
/// How often a roll is repeated to find an input that is new here, and that seldom quits.
const REROLLS: usize = 4;

/// A screen of one shape.
#[derive(Default)]
struct Place {
    visits: usize,
    /// The keys that it names, and that were not tried on it yet.
    hints: Vec<Input>,
    tried: HashSet<Input>,
    dead_ends: HashSet<Input>,
    /// The inputs that led on to screens with new words.
    doors: Vec<(Input, Shape)>,
}

/// How an input has done, wherever it was given.
#[derive(Clone, Copy, Default)]
struct Score {
    uses: usize,
    dead_ends: usize,
}

pub struct Guide {
    is_guided: bool,
    dice: Dice,
    mix: Mix,
    reader: Reader,
    places: HashMap<Shape, Place>,
    scores: HashMap<Input, Score>,
    /// The inputs that have led to a new shape.
    fruitful: Vec<Input>,
    /// Each screen that had new words, and the way there from the start.
    landmarks: Vec<(Shape, Vec<Input>)>,
    here: Shape,
    /// The way here with its loops left out: each input, and where it was given.
    way: Vec<(Shape, Input)>,
    /// What is decided already, such as the way back to a rare screen.
    planned: VecDeque<Input>,
    age: usize,
    /// The age at which this start ends, unless something new turns up.
    tires_at: usize,
}

impl Guide {
    pub fn new(seed: u32, is_guided: bool, screen: &str) -> Self {
        let mut dice = Dice::new(seed);
        let (reader, places, scores, fruitful, landmarks, here, way, planned, age, tires_at) =
            Default::default();
        let mix = Mix::new(&mut dice);
        let mut guide = Self {
            is_guided,
            dice,
            mix,
            reader,
            places,
            scores,
            fruitful,
            landmarks,
            here,
            way,
            planned,
            age,
            tires_at,
        };
        guide.begin_again(screen);
        guide
    }

    pub fn screens(&self) -> usize {
        self.places.len()
    }

    pub fn begin_again(&mut self, screen: &str) {
        (self.way, self.age, self.mix.size) = (Vec::new(), 0, SIZE);
        self.tires_at =
            if self.is_guided { self.dice.one_of([40, 150, LONGEST_LIFE]) } else { LONGEST_LIFE };
        let shape = self.reader.read(screen, false).shape;
        self.arrive(shape, screen);
        let rivals = [(); 3].map(|()| self.dice.pick(&self.landmarks));
        let rarest =
            rivals.into_iter().flatten().min_by_key(|(shape, _)| self.places[shape].visits);
        let way =
            rarest.map(|(_, way)| way.clone()).filter(|_| self.is_guided && self.dice.percent(70));
        self.planned = way.unwrap_or_default().into();
        self.tires_at += self.planned.len();
    }

    /// `None` when it is time to start again.
    pub fn next(&mut self) -> Option<Input> {
        if self.age >= self.tires_at.min(LONGEST_LIFE) {
            return None;
        } else if !self.is_guided {
            return Some(self.mix.roll(&mut self.dice));
        }
        self.planned.pop_front().or_else(|| self.steer()).or_else(|| Some(self.roll()))
    }

    pub fn learn(&mut self, input: Input, effect: Effect, screen: &str) {
        self.age += 1;
        let (from, score) = (self.here, self.scores.entry(input.clone()).or_default());
        let place = self.places.entry(from).or_default();
        score.uses += 1;
        place.tried.insert(input.clone());
        if effect != Effect::Taken {
            score.dead_ends += 1;
            place.dead_ends.insert(input);
            return;
        }
        if let Input::Resize { columns, rows } = input {
            self.mix.size = (columns, rows);
        }
        let may_be_an_echo =
            matches!(input, Input::Type { .. } | Input::Paste { .. }) || self.mix.size != SIZE;
        let reading = self.reader.read(screen, may_be_an_echo);
        self.way.push((from, input.clone()));
        if let Some(loop_start) = self.way.iter().position(|(shape, _)| *shape == reading.shape) {
            // Text that was typed on the way may be what opens the next door, as in a command line.
            let keeps_typing = from == reading.shape && matches!(input, Input::Type { .. });
            self.way.truncate(if keeps_typing { self.way.len() } else { loop_start });
        }
        if reading.is_news {
            self.places.entry(from).or_default().doors.push((input.clone(), reading.shape));
            self.landmarks
                .push((reading.shape, self.way.iter().map(|(_, input)| input.clone()).collect()));
            self.tires_at = self.tires_at.max(self.age + 40);
        }
        if !self.places.contains_key(&reading.shape)
            && !may_be_an_echo
            && !self.fruitful.contains(&input)
        {
            self.fruitful.push(input);
        }
        self.arrive(reading.shape, screen);
    }

    fn arrive(&mut self, shape: Shape, screen: &str) {
        let hints = || hints::keys(screen).into_iter().map(Input::press).collect();
        self.places
            .entry(shape)
            .or_insert_with(|| Place { hints: hints(), ..Place::default() })
            .visits += 1;
        self.here = shape;
    }

    /// An input for which there is a reason, some of the time.
    fn steer(&mut self) -> Option<Input> {
        let visits = |shape: &Shape| self.places.get(shape).map_or(0, |place| place.visits);
        let door = self.dice.pick(&self.places[&self.here].doors);
        let door = door
            .filter(|(_, beyond)| visits(beyond) < visits(&self.here))
            .map(|(input, _)| input.clone());
        let hints = &mut self.places.get_mut(&self.here)?.hints;
        let input = match self.dice.below(100) {
            0..25 if !hints.is_empty() => hints.swap_remove(self.dice.below(hints.len())),
            0..45 if door.is_some() => door?,
            45..60 => self.dice.pick(&self.fruitful)?.clone(),
            // A program's own words are often its commands, or the names that it knows.
            60..63 => {
                self.planned.extend(self.dice.percent(70).then(|| Input::press("enter")));
                Input::Type { text: self.dice.pick(&self.reader.vocabulary)?.clone() }
            }
            _ => return None,
        };
        self.is_promising(&input).then_some(input)
    }

    fn roll(&mut self) -> Input {
        for _ in 0..REROLLS {
            let input = self.mix.roll(&mut self.dice);
            // Some inputs matter only when they come again, as Enter and the arrows do.
            let is_fresh = !self.places[&self.here].tried.contains(&input) || self.dice.percent(50);
            if is_fresh && self.is_promising(&input) {
                return input;
            }
        }
        Input::press("enter")
    }

    /// The more often an input has only quit, stalled or been impossible, the less it is given.
    fn is_promising(&mut self, input: &Input) -> bool {
        let Score { uses, dead_ends } = self.scores.get(input).copied().unwrap_or_default();
        self.dice.below(uses + 1) >= dead_ends * 2
            || (!self.places[&self.here].dead_ends.contains(input) && self.dice.percent(10))
    }
}
