//! Ways to make a trace smaller. None of them runs anything.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use probehost_live::Input;
use serde_json::Value;

use crate::format::trace::{Domain, Gauntlet, Step, Trace};

/// Pairs grow with the square of the length.
const MOST_STEPS_FOR_PAIRS: usize = 8;
/// A guided gauntlet's steps are keys and the like, whose replay takes no time.
const MOST_QUICK_STEPS_FOR_PAIRS: usize = 20;
const MOST_QUICK_STEPS_FOR_WINDOWS: usize = 64;
const LARGEST_WINDOW: usize = 5;
/// Longer than most programs take to redraw on a timer.
const WAIT_MS: u32 = 500;
const MOST_CHARACTERS_DROPPED_SINGLY: usize = 16;

#[derive(Clone, Copy)]
pub struct Editor<'a> {
    gauntlet: &'a Gauntlet,
    trace: &'a Trace,
    /// The steps that can go. The host ends every run with the gauntlet's last action anyway.
    pub body: &'a [Step],
}

impl<'a> Editor<'a> {
    pub fn new(gauntlet: &'a Gauntlet, trace: &'a Trace) -> Self {
        let steps = &trace.steps;
        let is_ending = |step: &Step| gauntlet.last.as_ref() == Some(&step.action);
        let body = &steps[..steps.len() - usize::from(steps.last().is_some_and(is_ending))];
        Self { gauntlet, trace, body }
    }

    pub fn since_reset(self) -> Trace {
        self.with_body(self.gauntlet.since_reset(self.body).to_vec())
    }

    /// The last few steps with whatever they refer to. A bug's cause is usually close to its check.
    pub fn tails(self) -> Vec<Trace> {
        let length = self.body.len();
        // A single key is often enough, but a single step of a story is not.
        let sizes = if self.gauntlet.guided { [1, 4, 16, 64] } else { [2, 4, 8, 16] };
        let tail = |size: usize| {
            let (mut needed, mut kept) = (BTreeSet::new(), Vec::new());
            for (index, step) in self.body.iter().enumerate().rev() {
                if index >= length - size
                    || self.gauntlet.created(step).any(|name| needed.contains(name))
                {
                    needed.extend(self.referred(step));
                    kept.insert(0, step.clone());
                }
            }
            self.with_body(kept)
        };
        sizes.into_iter().filter(|size| *size <= length / 2).map(tail).collect()
    }

    /// The places of each action's steps, the rarest action first. The last step is in no group, since
    /// the failure came there.
    pub fn groups_by_action(self) -> Vec<Vec<usize>> {
        let places = |name: &String| {
            let before_last = 0..self.body.len().saturating_sub(1);
            Vec::from_iter(before_last.filter(|index| self.body[*index].action == *name))
        };
        let mut groups = Vec::from_iter(self.gauntlet.actions.iter().map(|it| places(&it.name)));
        groups.retain(|group| !group.is_empty());
        groups.sort_by_key(Vec::len);
        groups
    }

    /// What opens a menu, is typed there and closes it can only go as a whole.
    pub fn without_windows(self) -> Vec<Trace> {
        let length = self.body.len();
        if !self.gauntlet.guided || length > MOST_QUICK_STEPS_FOR_WINDOWS {
            return Vec::new();
        }
        let windows =
            (2..=LARGEST_WINDOW).flat_map(|size| (size..length).map(move |it| it - size..it));
        windows.map(|window| self.without(|index| window.contains(&index))).collect()
    }

    /// Any two steps, such as those that open and close something.
    pub fn without_pairs(self) -> Vec<Trace> {
        let length = match (self.body.len(), self.gauntlet.guided) {
            (length @ 1..=MOST_QUICK_STEPS_FOR_PAIRS, true) => length - 1,
            (length @ ..=MOST_STEPS_FOR_PAIRS, false) => length,
            _ => 0,
        };
        let pairs = (0..length).flat_map(|a| (a + 1..length).map(move |b| [a, b]));
        pairs.map(|pair| self.without(|index| pair.contains(&index))).collect()
    }

    /// Two steps that type are one, as a person would say it.
    pub fn with_typing_joined(self) -> Vec<Trace> {
        let typed = |step: &Step| match step.input()? {
            Input::Type { text } => Some(text),
            Input::Press { key } if key == "enter" => Some("\n".to_owned()),
            Input::Press { key } if key.chars().count() == 1 => Some(key),
            _ => None,
        };
        let joined = |index: usize| {
            let (first, second) = (&self.body[index - 1], &self.body[index]);
            let arguments = [("text".to_owned(), (typed(first)? + &typed(second)?).into())];
            let step = Step { wait_ms: second.wait_ms, ..Step::new("type", arguments.into()) };
            let mut body = self.body.to_vec();
            self.gauntlet.check_step(&step).ok()?;
            body.splice(index - 1..=index, [step]);
            Some(self.with_body(body))
        };
        let is_short = self.gauntlet.guided && self.body.len() <= MOST_QUICK_STEPS_FOR_PAIRS;
        (1..self.body.len()).filter(|_| is_short).filter_map(joined).collect()
    }

    /// Also drops the steps that refer to what a deleted step created, as a replay would skip them.
    pub fn without(self, is_deleted: impl Fn(usize) -> bool) -> Trace {
        let (mut gone, mut kept) = (BTreeSet::new(), Vec::new());
        for (index, step) in self.body.iter().enumerate() {
            if is_deleted(index) || self.referred(step).any(|name| gone.contains(name)) {
                gone.extend(self.gauntlet.created(step));
            } else {
                kept.push(step.clone());
            }
        }
        self.with_body(kept)
    }

    /// Puts a wait in place of each row of deleted steps, which may only have let a timer run out.
    pub fn waiting_instead(self, is_deleted: impl Fn(usize) -> bool) -> Trace {
        let mut kept = Vec::<Step>::new();
        for (index, step) in self.body.iter().enumerate() {
            match kept.last_mut() {
                Some(Step { wait_ms, .. }) if is_deleted(index) => {
                    *wait_ms = WAIT_MS.max(*wait_ms + step.wait_ms);
                }
                _ => kept.push(step.clone()),
            }
        }
        self.with_body(kept)
    }

    pub fn without_waits(self, is_dropped: impl Fn(usize) -> bool) -> Trace {
        let step = |(index, step): (usize, &Step)| Step {
            wait_ms: if is_dropped(index) { 0 } else { step.wait_ms },
            ..step.clone()
        };
        self.with_body(self.body.iter().enumerate().map(step).collect())
    }

    fn with_body(self, mut body: Vec<Step>) -> Trace {
        body.extend_from_slice(&self.trace.steps[self.body.len()..]);
        self.trace.with_steps(body)
    }

    fn referred(self, step: &'a Step) -> impl Iterator<Item = &'a str> {
        let arguments = self.gauntlet.arguments(step);
        arguments
            .filter(|(argument, _)| matches!(argument.domain, Domain::Reference))
            .filter_map(|(_, name)| name.as_str())
    }
}

pub fn without_a_fault(trace: &Trace) -> Vec<Trace> {
    let without = |index| {
        let mut trace = trace.clone();
        trace.faults.remove(index);
        trace
    };
    (0..trace.faults.len()).map(without).collect()
}

/// A fault in the third save needs the two saves before it, and one in the first does not.
pub fn with_an_earlier_fault(trace: &Trace) -> Vec<Trace> {
    let earlier = |index: usize| {
        let mut trace = trace.clone();
        trace.faults[index].occurrence = NonZeroU32::MIN;
        trace
    };
    (0..trace.faults.len()).map(earlier).collect()
}

/// Values that are simpler than an argument's, the simplest first. If one fails, the later ones are
/// taken to fail too, so that the first can be found by bisection.
pub struct Scale {
    pub length: usize,
    pub value: Box<dyn Fn(usize) -> Value>,
}

impl Scale {
    fn new(length: usize, value: impl Fn(usize) -> Value + 'static) -> Self {
        Self { length, value: Box::new(value) }
    }

    fn of_one(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self::new(1, move |_| value.clone())
    }
}

/// The ways to simplify a value, the boldest first.
pub fn scales(domain: &Domain, value: &Value) -> Vec<Scale> {
    match (domain, value.as_i64(), value.as_str()) {
        (Domain::Choice { choices }, ..) => {
            let earlier = choices.iter().take_while(|choice| value != *choice);
            earlier.map(|choice| Scale::of_one(choice.as_str())).collect()
        }
        (Domain::Integer { min, simplest, .. }, Some(value), _) => {
            let simplest = i64::from(simplest.unwrap_or(*min));
            let (distance, direction) = (value.abs_diff(simplest), (value - simplest).signum());
            vec![Scale::new(distance as usize, move |it| (simplest + direction * it as i64).into())]
        }
        (Domain::Text, _, Some(text)) if !text.is_empty() => text_scales(text),
        _ => Vec::new(),
    }
}

fn text_scales(text: &str) -> Vec<Scale> {
    let characters = Vec::from_iter(text.chars());
    let (length, start, end) = (characters.len(), characters.clone(), characters.clone());
    let mut scales = vec![
        Scale::of_one("a"),
        Scale::new(length - 1, move |more| String::from_iter(&start[..=more]).into()),
        Scale::new(length - 1, move |more| String::from_iter(&end[length - 1 - more..]).into()),
        Scale::of_one("a".repeat(length)),
    ];
    if (3..=MOST_CHARACTERS_DROPPED_SINGLY).contains(&length) {
        let without = |index| [&characters[..index], &characters[index + 1..]].concat();
        scales
            .extend((1..length - 1).map(|index| Scale::of_one(String::from_iter(without(index)))));
    }
    scales
}
