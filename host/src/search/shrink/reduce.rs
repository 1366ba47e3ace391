//! The order in which smaller traces are tried: the boldest and cheapest guesses first.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;

use super::candidates::{self, Editor, Scale};
use super::oracle::Oracle;
use super::trials::Trials;
use crate::format::trace::{Gauntlet, Trace};

/// A person would rather try a few steps several times than follow more than these.
pub const FEW_STEPS: usize = 10;
/// So few steps are not just there to let time pass.
const FEW_PARTS: usize = 5;
/// If so many parts of a trace are needed, some may only let time pass.
const MANY_PARTS: usize = 24;
/// A trace of which so many parts are needed is beyond shrinking in any time worth spending.
const MOST_PARTS: usize = 256;
/// A text's length, or a number, need not be the very least.
const PRECISION: usize = 100;

/// Changes the steps at the places for which the function holds.
type Edit = fn(Editor, &dyn Fn(usize) -> bool) -> Trace;

const DELETE: Edit = |editor, places| editor.without(places);
const WAIT_INSTEAD: Edit = |editor, places| editor.waiting_instead(places);
const DROP_WAITS: Edit = |editor, places| editor.without_waits(places);

/// Goes on until no candidate is left.
pub fn reduce<O: Oracle>(gauntlet: Option<&Gauntlet>, trials: &mut Trials<O>) -> Result<()> {
    let Some(gauntlet) = gauntlet else { return simplify_faults(trials).map(drop) };
    let mut reducer = Reducer { gauntlet, trials, may_wait: gauntlet.guided };
    reducer.cut_the_start()?;
    // Each of these is tried only once those before it have nothing left.
    while reducer.delete()?
        || simplify_faults(reducer.trials)?
        || reducer.is_long() && reducer.trials.begin_a_round()
        || reducer.replace_steps_by_waits()?
        || reducer.go_through(|it| it.without_windows())?
        || reducer.go_through(|it| it.without_pairs())?
        || reducer.is_long() && reducer.go_through(|it| it.with_typing_joined())?
        || reducer.drop_waits()?
        || reducer.simplify_arguments()?
    {}
    Ok(())
}

fn simplify_faults<O: Oracle>(trials: &mut Trials<O>) -> Result<bool> {
    let simpler = [candidates::without_a_fault, candidates::with_an_earlier_fault];
    Ok(trials.first_of(simpler.map(|it| it(&trials.best)).concat())?.is_some())
}

/// Each of its passes says whether it found a smaller trace.
struct Reducer<'a, 'oracle, O> {
    gauntlet: &'a Gauntlet,
    trials: &'a mut Trials<'oracle, O>,
    /// Waits are slow to try, so they are given up once they have not helped.
    may_wait: bool,
}

/// Groups of steps that are changed together.
struct Part {
    groups: Range<usize>,
    /// The other half of a part that could not be changed as a whole.
    sibling: Option<Range<usize>>,
}

impl Part {
    fn half_of(groups: Range<usize>) -> Option<Self> {
        let middle = groups.start + groups.len() / 2;
        let sibling = Some(middle..groups.end);
        (groups.len() > 1).then_some(Self { groups: groups.start..middle, sibling })
    }
}

impl<O: Oracle> Reducer<'_, '_, O> {
    fn editor(&self) -> Editor<'_> {
        Editor::new(self.gauntlet, &self.trials.best)
    }

    fn is_long(&self) -> bool {
        self.trials.best.steps.len() > FEW_STEPS
    }

    fn cut_the_start(&mut self) -> Result<()> {
        self.trials.first_of([self.editor().since_reset()])?;
        self.trials.first_of(self.editor().tails())?;
        let groups = self.editor().groups_by_action();
        if groups.len() > 1 {
            self.bisect(DELETE, &groups, MOST_PARTS)?;
        }
        Ok(())
    }

    fn delete(&mut self) -> Result<bool> {
        let effective = self.trials.best.with_steps(self.trials.effective.clone());
        Ok(self.trials.first_of([effective])?.is_some() | self.bisect_steps(DELETE, MANY_PARTS)?)
    }

    /// Only then is a trace with many needed parts worth a closer look.
    fn replace_steps_by_waits(&mut self) -> Result<bool> {
        self.may_wait = self.may_wait
            && self.editor().body.len() > FEW_PARTS
            && self.bisect_steps(WAIT_INSTEAD, FEW_PARTS)?;
        Ok(self.may_wait || self.bisect_steps(DELETE, MOST_PARTS)?)
    }

    fn drop_waits(&mut self) -> Result<bool> {
        let steps = self.editor().body.iter().enumerate();
        let waits = Vec::from_iter(steps.filter(|(_, it)| it.wait_ms > 0).map(|(at, _)| vec![at]));
        self.bisect(DROP_WAITS, &waits, MOST_PARTS)
    }

    /// The failure came in the last step, so that is tried apart from the others.
    fn bisect_steps(&mut self, edit: Edit, most_parts: usize) -> Result<bool> {
        let before_last = 0..self.editor().body.len().saturating_sub(1);
        let is_smaller =
            self.bisect(edit, &Vec::from_iter(before_last.map(|it| vec![it])), most_parts)?;
        let length = self.editor().body.len();
        let shorter = |size: usize| edit(self.editor(), &|index| index >= length - size);
        // A long trace is costly to replay, and this seldom helps.
        let sizes = [length / 2, length / 4, 1].into_iter().filter(|it| (1..=length).contains(it));
        let shorter = Vec::from_iter(sizes.filter(|_| !is_smaller).map(shorter));
        Ok(is_smaller || self.trials.first_of(shorter)?.is_some())
    }

    /// Edits each half of the groups, and each half of a part that cannot be edited as a whole, down to
    /// single groups. The larger parts go first, since they make all later runs shorter.
    fn bisect(&mut self, edit: Edit, groups: &[Vec<usize>], most_parts: usize) -> Result<bool> {
        let (trace, bests) = (self.trials.best.clone(), self.trials.earlier.len());
        let editor = Editor::new(self.gauntlet, &trace);
        let mut edited = vec![false; editor.body.len()];
        let whole = (groups.len() == 1).then_some(Part { groups: 0..1, sibling: None });
        let (all, middle) = (groups.len(), groups.len() / 2);
        // Half of many steps can seldom go, and is slow to try.
        let wholes = if all > MOST_PARTS { vec![0..middle, middle..all] } else { vec![0..all; 1] };
        let mut parts =
            VecDeque::from_iter(wholes.into_iter().filter_map(Part::half_of).chain(whole));
        while (1..=most_parts).contains(&parts.len()) {
            let mut batch = Vec::new();
            while batch.len() < self.trials.oracle.jobs()
                && let Some(part) = parts.pop_front()
            {
                let mut places = edited.clone();
                groups[part.groups.clone()].iter().flatten().for_each(|it| places[*it] = true);
                batch.push((part, places));
            }
            let edit = |(_, places): &(Part, Vec<bool>)| edit(editor, &|index| places[index]);
            let candidates = Vec::from_iter(batch.iter().map(edit));
            let verdicts = self.trials.try_batch(&candidates)?;
            let taken = verdicts.iter().position(|fails| *fails);
            // The failure came early, so the places mean nothing now.
            if taken.is_some_and(|it| self.trials.best.steps.len() < candidates[it].steps.len()) {
                return Ok(true);
            }
            for (index, (part, places)) in batch.into_iter().enumerate() {
                if taken == Some(index) {
                    edited = places;
                    parts.extend(part.sibling.and_then(Part::half_of));
                } else if verdicts[index] {
                    parts.push_front(part);
                } else {
                    parts.extend(Part::half_of(part.groups));
                    let sibling = part.sibling.map(|groups| Part { groups, sibling: None });
                    sibling.into_iter().for_each(|it| parts.push_front(it));
                }
            }
        }
        Ok(self.trials.earlier.len() > bests)
    }

    /// After a success it goes on from that place, as the candidates before it have just been tried.
    fn go_through(&mut self, candidates: fn(Editor) -> Vec<Trace>) -> Result<bool> {
        let (mut place, bests) = (0, self.trials.earlier.len());
        while let Some(more) =
            self.trials.first_of(candidates(self.editor()).into_iter().skip(place))?
        {
            place += more;
        }
        Ok(self.trials.earlier.len() > bests)
    }

    fn simplify_arguments(&mut self) -> Result<bool> {
        let (gauntlet, bests) = (self.gauntlet, self.trials.earlier.len());
        for index in 0..self.trials.best.steps.len() {
            let Some(step) = self.trials.best.steps.get(index).cloned() else { break };
            let action = gauntlet.action(&step.action).ok().filter(|it| !it.fixed);
            for argument in action.iter().flat_map(|it| &it.arguments) {
                let scales = candidates::scales(&argument.domain, &step.arguments[&argument.name]);
                let mut scales = scales.iter();
                while let Some(scale) = scales.next()
                    && !self.find_least(index, &argument.name, scale)?
                {}
            }
        }
        Ok(self.trials.earlier.len() > bests)
    }

    /// Tries both ends of the scale, and only then what is between them.
    fn find_least(&mut self, index: usize, argument: &str, scale: &Scale) -> Result<bool> {
        let (trace, mut open) = (self.trials.best.clone(), 0..scale.length);
        let with = |place: usize| {
            let mut trace = trace.clone();
            trace.steps.get_mut(index)?.arguments.insert(argument.to_owned(), (scale.value)(place));
            Some(trace)
        };
        let mut places = vec![0, scale.length.saturating_sub(1 + scale.length / PRECISION)];
        while open.len() > open.end / PRECISION {
            places.dedup();
            let taken = self.trials.first_of(places.iter().filter_map(|it| with(*it)))?;
            let passed = taken.unwrap_or(places.len());
            open.start = places[..passed].last().map_or(open.start, |it| it + 1);
            open.end = places.get(passed).copied().unwrap_or(open.end);
            let parts = self.trials.oracle.jobs() + 1;
            places = Vec::from_iter((1..parts).map(|it| open.start + it * open.len() / parts));
        }
        Ok(open.end < scale.length)
    }
}
