//! Follows whether each step reaches the program.
//!
//! A stored reproduction carries the probe that it was made with, and that probe may pass over a step
//! in silence. So the host does not rely on being told.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use nix::unistd::Pid;

use super::{Error, Result, Rig};
use crate::format::timeline::Event;
use crate::format::trace::{Gauntlet, Step};
use crate::util::text::first_line;

#[derive(Default)]
pub struct StepEffects {
    current: Option<Current>,
    /// The steps that met an obstacle and did nothing, each with the program of that time. Such a step
    /// may also have prepared the next start.
    passed_over: Vec<(Pid, Current)>,
    /// On the timeline's clock.
    pub last_began: Duration,
    /// For how long the latest step lasts at least.
    last_lasts: Duration,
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
    is_guided: bool,
    has_called_the_host: bool,
    has_given_input: bool,
    /// Why an input could not be given.
    refusal: Option<String>,
}

impl Current {
    fn is_undelivered(&self) -> bool {
        self.obstacle.is_some() && !self.has_called_the_host
    }
}

impl StepEffects {
    pub fn begin(&mut self, rig: &Rig, gauntlet: &Gauntlet, number: u32, step: &Step) {
        let is = |action: &Option<String>| action.as_ref() == Some(&step.action);
        (self.last_began, self.last_lasts) = (rig.context.timeline.elapsed(), step.wait());
        self.actions += usize::from(!is(&gauntlet.last));
        self.current = Some(Current {
            number,
            words: gauntlet.words(step),
            instead: gauntlet.fallback(step).map(|it| (it.clone(), gauntlet.words(&it))),
            obstacle: obstacle(rig).filter(|_| !is(&gauntlet.reset)),
            is_guided: gauntlet.guided,
            has_called_the_host: false,
            has_given_input: false,
            refusal: None,
        });
    }

    pub fn note_call(&mut self) {
        self.current.iter_mut().for_each(|step| step.has_called_the_host = true);
    }

    /// A guided probe reads the screen after every step, to choose the next.
    pub fn note_reading_of_the_screen(&mut self) {
        self.current.iter_mut().for_each(|step| step.has_called_the_host |= !step.is_guided);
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
        self.current.take().map(|step| self.mark(rig, step, reason)).is_some()
    }

    /// The probe has finished the current step.
    pub fn end(&mut self, rig: &Rig) {
        let Some(step) = self.current.take() else { return };
        if let Some(reason) = step.refusal.clone().filter(|_| !step.has_given_input) {
            self.mark(rig, step, reason);
        } else if step.is_undelivered() {
            self.passed_over.extend(latest_program(rig).map(|program| (program, step)));
        }
    }

    /// Lets the rest of the latest step's time pass.
    pub fn wait(&self, rig: &Rig) -> Result<()> {
        let left = (self.last_began + self.last_lasts).checked_sub(rig.context.timeline.elapsed());
        left.map_or(Ok(()), |left| rig.context.pause(left))
    }

    /// The probe has passed.
    pub fn finish(&mut self, rig: &Rig) {
        self.end(rig);
        for (program, step) in mem::take(&mut self.passed_over) {
            if let Some(reason) = step.obstacle.clone()
                && latest_program(rig) == Some(program)
            {
                self.mark(rig, step, reason);
            }
        }
    }

    fn mark(&mut self, rig: &Rig, step: Current, reason: String) {
        let (is_undelivered, follows_a_disk_fault) =
            (step.is_undelivered(), rig.context.disk.has_failed());
        let Current { number, words, instead, .. } = step;
        rig.context.timeline.record(Event::NoEffect { number, reason: reason.clone(), instead });
        self.no_effect
            .insert(number, NoEffect { words, reason, is_undelivered, follows_a_disk_fault });
    }

    /// The current step is left out of the trace.
    pub fn forget(&mut self) {
        self.current = None;
    }
}

fn latest_program(rig: &Rig) -> Option<Pid> {
    rig.latest_tui().map(|(_, tui)| tui.terminal.process().pid)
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
