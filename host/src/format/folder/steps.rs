//! What a run's timeline says about its steps, beyond what its trace holds.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::format::timeline::{Entry, Event};
use crate::format::trace::Step;

#[derive(Clone, Debug, Default)]
pub struct StepLog {
    /// When each step of the trace began.
    began: Vec<Duration>,
    /// The time of the latest event.
    pub end: Duration,
    /// By their numbers, each with the plainer step that it amounted to, if any, and its words.
    pub no_effect: BTreeMap<u32, Option<(Step, String)>>,
    /// How many of its last inputs the program never read.
    pub unread_inputs: usize,
    /// Whether the run went on after its probe had passed.
    pub was_watched: bool,
}

impl StepLog {
    pub(super) fn apply(&mut self, Entry { at_ms, event }: &Entry) {
        self.end = Duration::try_from_secs_f64(at_ms / 1000.0).unwrap_or_default();
        match event {
            Event::Step { .. } => self.began.push(self.end),
            Event::StepDropped => self.truncate(self.began.len().saturating_sub(1)),
            Event::NoEffect { number, instead, .. } => {
                self.no_effect.insert(*number, instead.clone());
            }
            Event::Unread { inputs } => self.unread_inputs = *inputs,
            Event::Watching => self.was_watched = true,
            _ => {}
        }
    }

    pub fn truncate(&mut self, steps: usize) {
        self.began.truncate(steps);
        self.no_effect.retain(|number, _| *number as usize <= steps);
    }

    /// For how long the run went on once its last step had begun.
    pub fn since_last_step(&self) -> Option<Duration> {
        self.began.last().map(|began| self.end.saturating_sub(*began))
    }

    /// For how long each step lasted.
    pub fn times(&self) -> Vec<Duration> {
        let ends = self.began.iter().skip(1).chain([&self.end]);
        self.began.iter().zip(ends).map(|(began, end)| end.saturating_sub(*began)).collect()
    }

    /// The run's `steps`, as far as they happened.
    pub fn effective(&self, steps: &[Step]) -> Vec<Step> {
        let effective = |(number, step): (u32, &Step)| match self.no_effect.get(&number) {
            Some(instead) => instead.as_ref().map(|(step, _)| step.clone()),
            None => Some(step.clone()),
        };
        (1..).zip(steps).filter_map(effective).collect()
    }
}
