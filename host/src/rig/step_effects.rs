//! Follows whether each step reaches the program.
//!
//! A stored reproduction carries the probe that it was made with, and that probe may pass over a step
//! in silence. So the host does not rely on being told.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Error, Rig};
use crate::format::timeline::Event;
use crate::format::trace::{Gauntlet, Step};
use crate::util::text::first_line;

#[derive(Default)]
pub struct StepEffects {
    current: Option<Current>,
    /// On the timeline's clock.
    pub last_began: Duration,
    /// By the numbers of the steps.
    pub no_effect: BTreeMap<u32, NoEffect>,
    /// How many steps have been taken, apart from the final verification.
    pub actions: usize,
}

pub struct NoEffect {
    pub words: String,
    pub reason: String,
    /// No program was there to take the step.
    pub is_undelivered: bool,
    /// The disk had failed, after which a program may leave or give up its work.
    pub follows_a_disk_fault: bool,
}

struct Current {
    number: u32,
    words: String,
    instead: Option<(Step, String)>,
    /// Why the program could take nothing when the step began.
    obstacle: Option<String>,
    has_called_the_host: bool,
    has_given_input: bool,
    /// Why an input could not be given.
    refusal: Option<String>,
}

impl StepEffects {
    pub fn begin(&mut self, rig: &Rig, gauntlet: &Gauntlet, number: u32, step: &Step) {
        let is = |action: &Option<String>| action.as_ref() == Some(&step.action);
        self.last_began = rig.context.timeline.elapsed();
        self.actions += usize::from(!is(&gauntlet.last));
        self.current = Some(Current {
            number,
            words: gauntlet.words(step),
            instead: gauntlet.fallback(step).map(|it| (it.clone(), gauntlet.words(&it))),
            obstacle: obstacle(rig).filter(|_| !is(&gauntlet.reset)),
            has_called_the_host: false,
            has_given_input: false,
            refusal: None,
        });
    }

    pub fn note_call(&mut self) {
        self.current.iter_mut().for_each(|step| step.has_called_the_host = true);
    }

    pub fn note_input(&mut self, error: Option<&Error>) {
        let Some(step) = &mut self.current else { return };
        match error {
            None => step.has_given_input = true,
            Some(error) => step.refusal = Some(first_line(&error.to_string()).to_owned()),
        }
    }

    /// Says whether a step was under way that had not been marked so yet.
    pub fn mark_no_effect(&mut self, rig: &Rig, reason: String) -> bool {
        let Some(Current { number, words, instead, obstacle, has_called_the_host, .. }) =
            self.current.take()
        else {
            return false;
        };
        rig.context.timeline.record(Event::NoEffect { number, reason: reason.clone(), instead });
        let (is_undelivered, follows_a_disk_fault) =
            (obstacle.is_some() && !has_called_the_host, rig.context.disk.has_failed());
        self.no_effect
            .insert(number, NoEffect { words, reason, is_undelivered, follows_a_disk_fault });
        true
    }

    /// The probe has finished the current step.
    pub fn end(&mut self, rig: &Rig) {
        let reason = self.current.as_ref().and_then(|step| match step.has_called_the_host {
            false => step.obstacle.clone(),
            true => step.refusal.clone().filter(|_| !step.has_given_input),
        });
        reason.map(|reason| self.mark_no_effect(rig, reason));
        self.current = None;
    }

    /// The current step is left out of the trace.
    pub fn forget(&mut self) {
        self.current = None;
    }
}

fn obstacle(rig: &Rig) -> Option<String> {
    let (_, tui) = rig.latest_tui()?;
    let (terminal, name) = (&tui.terminal, tui.terminal.name());
    match terminal.unasked_exit() {
        Some(exit) => Some(format!("{name} had already ended: it {exit}")),
        None if terminal.delivery().has_unread => Some(format!("{name} was not reading its input")),
        None => None,
    }
}
