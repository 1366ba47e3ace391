//! Smaller traces to try. A run takes seconds, so the boldest guesses come first.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::format::trace::{Domain, Gauntlet, Step};

/// Every candidate has fewer steps than `steps`, or as many with one argument simpler.
pub fn candidates(gauntlet: &Gauntlet, steps: &[Step]) -> Vec<Vec<Step>> {
    // The host ends every run with the last action anyway, so deleting that gains nothing.
    let concluded = steps.last().is_some_and(|step| gauntlet.last.as_ref() == Some(&step.action));
    let (body, ending) = steps.split_at(steps.len() - usize::from(concluded));
    let editor = Editor { gauntlet, body };
    let bodies = [gauntlet.since_reset(body).to_vec()]
        .into_iter()
        .chain(editor.tails())
        .chain(editor.deletions())
        .filter(|candidate| candidate != body);
    let whole = Editor { gauntlet, body: steps };
    let simplifications = (steps.len() <= MOST_CHUNKS).then(|| whole.simplifications());
    bodies
        .map(|body| [&body, ending].concat())
        .chain(simplifications.into_iter().flatten())
        .collect()
}

struct Editor<'a> {
    gauntlet: &'a Gauntlet,
    body: &'a [Step],
}

impl Editor<'_> {
    /// The last few steps with whatever they refer to. A bug's cause is usually close to its check.
    fn tails(&self) -> impl Iterator<Item = Vec<Step>> {
        let length = self.body.len();
        // A single key is often enough, but a single step of a story is not.
        let smallest = if self.gauntlet.guided { 1 } else { 2 };
        let sizes = [1, 2, 4, 8, 16, 32].into_iter();
        let sizes = sizes.filter(move |size| (smallest..=length / 2).contains(size));
        sizes.map(move |size| {
            let (mut needed, mut kept) = (BTreeSet::new(), Vec::new());
            for (index, step) in self.body.iter().enumerate().rev() {
                if index >= length - size
                    || self.gauntlet.created(step).any(|name| needed.contains(name))
                {
                    needed.extend(self.referred(step));
                    kept.insert(0, step.clone());
                }
            }
            kept
        })
    }

    /// Deletes halves, quarters and so on down to single steps, every step of one action, and in a
    /// short trace any two steps, such as the opening and closing of a window. The shortest first.
    fn deletions(&self) -> impl Iterator<Item = Vec<Step>> {
        let length = self.body.len();
        let mut shorter = Vec::new();
        let halved = |size: &usize| (*size > 1).then(|| size.div_ceil(2));
        let sizes = std::iter::successors(Some(length.div_ceil(2).max(1)), halved);
        for size in sizes.take_while(|size| length.div_ceil(*size) <= MOST_CHUNKS) {
            let chunks = 0..length.div_ceil(size);
            shorter.extend(chunks.map(|chunk| self.without(|index, _| index / size == chunk)));
        }
        let actions = self.gauntlet.actions.iter();
        shorter.extend(actions.map(|action| self.without(|_, step| step.action == action.name)));
        shorter.sort_by_key(Vec::len);
        // What opens a menu, is typed there and closes it can only go as a whole.
        let has_windows = self.gauntlet.guided && length <= MOST_QUICK_STEPS_FOR_WINDOWS;
        let windows = (2..=LARGEST_WINDOW).filter(move |_| has_windows).flat_map(move |size| {
            (size..=length)
                .map(move |end| self.without(|index, _| (end - size..end).contains(&index)))
        });
        let pairs = (0..length).flat_map(move |a| (a + 1..length).map(move |b| [a, b]));
        let most =
            if self.gauntlet.guided { MOST_QUICK_STEPS_FOR_PAIRS } else { MOST_STEPS_FOR_PAIRS };
        let pairs = pairs.take_while(move |_| length <= most);
        shorter
            .into_iter()
            .chain(windows)
            .chain(pairs.map(|pair| self.without(|index, _| pair.contains(&index))))
    }

    fn simplifications(&self) -> impl Iterator<Item = Vec<Step>> {
        let is_free = |(_, step): &(usize, &Step)| {
            self.gauntlet.action(&step.action).is_ok_and(|it| !it.fixed)
        };
        self.body.iter().enumerate().filter(is_free).flat_map(move |(index, step)| {
            self.gauntlet.arguments(step).flat_map(move |(argument, value)| {
                simpler(&argument.domain, value).into_iter().map(move |value| {
                    let mut body = self.body.to_vec();
                    body[index].arguments.insert(argument.name.clone(), value);
                    body
                })
            })
        })
    }

    /// Also drops the steps that refer to what a deleted step created, as a replay would skip them.
    fn without(&self, deleted: impl Fn(usize, &Step) -> bool) -> Vec<Step> {
        let (mut gone, mut kept) = (BTreeSet::new(), Vec::new());
        for (index, step) in self.body.iter().enumerate() {
            if deleted(index, step) || self.referred(step).any(|name| gone.contains(name)) {
                gone.extend(self.gauntlet.created(step));
            } else {
                kept.push(step.clone());
            }
        }
        kept
    }

    fn referred<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a str> {
        let arguments = self.gauntlet.arguments(step);
        arguments
            .filter(|(argument, _)| matches!(argument.domain, Domain::Reference))
            .filter_map(|(_, name)| name.as_str())
    }
}

/// A trace that no larger deletion helps is beyond shrinking in any time worth spending.
const MOST_CHUNKS: usize = 128;
/// Pairs grow with the square of the length.
const MOST_STEPS_FOR_PAIRS: usize = 8;
/// A guided gauntlet's steps are keys and the like, whose replay takes no time.
const MOST_QUICK_STEPS_FOR_PAIRS: usize = 20;
const MOST_QUICK_STEPS_FOR_WINDOWS: usize = 64;
const LARGEST_WINDOW: usize = 5;

fn simpler(domain: &Domain, value: &Value) -> Vec<Value> {
    match (domain, value.as_i64()) {
        (Domain::Choice { choices }, _) => choices
            .iter()
            .take_while(|choice| value != *choice)
            .map(|choice| choice.as_str().into())
            .collect(),
        (Domain::Integer { min, simplest, .. }, Some(value)) => {
            // The simplest, then ever smaller steps towards it: a binary search across rounds.
            halvings(value - i64::from(simplest.unwrap_or(*min)))
                .map(|distance| (value - distance).into())
                .collect()
        }
        (Domain::Text, _) => {
            simpler_texts(value.as_str().unwrap_or_default()).map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}

fn halvings(distance: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(distance), |distance| Some(distance / 2)).take_while(|it| *it != 0)
}

/// Each is shorter, or as long and plainer.
fn simpler_texts(text: &str) -> impl Iterator<Item = String> {
    /// A length need not be the very least.
    const MOST_CUTS: usize = 4;
    let characters = Vec::from_iter(text.chars());
    let length = characters.len();
    let cuts = halvings(length as i64).skip(1).take(MOST_CUTS).map(|cut| cut as usize);
    let parts = cuts.flat_map(|cut| [&characters[..length - cut], &characters[cut..]]);
    let plain = ["a".repeat(length.min(1)), "a".repeat(length)];
    let all = plain.into_iter().chain(parts.map(String::from_iter));
    Vec::from_iter(all.filter(|simpler| simpler != text)).into_iter()
}
