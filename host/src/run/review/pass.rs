//! A probe has passed. That counts only if its steps were taken, and reached the program.

use std::time::Duration;

use clap::ValueEnum;
use nix::sys::signal::Signal::{SIGINT, SIGQUIT};

use crate::format::exit::{Exit, TUI_EXITED};
use crate::format::probe::OriginalRun;
use crate::format::timeline::Outcome;
use crate::format::trace::{GeneralCheck, Shortfall};
use crate::rig::step_effects::{NoEffect, StepEffects};
use crate::rig::terminal::{Delivery, Terminal};
use crate::run::plan::PassRequirements;
use crate::run::protocol::RunSpec;
use crate::util::text::count;
use crate::wasm::Session;

/// What a shell reports for Ctrl+C, and what many programs give when they are cancelled.
const CANCELLED: Exit = Exit::Code(130);

pub struct PassReview {
    requirements: PassRequirements,
    original: Option<OriginalRun>,
    /// The general check that failed, if this is the reproduction of such a failure.
    general_check: Option<GeneralCheck>,
}

impl PassReview {
    pub fn of(spec: &RunSpec) -> Self {
        let check = spec.expected_check.as_deref().unwrap_or_default();
        Self {
            requirements: spec.plan.requirements,
            original: spec.plan.original.clone(),
            general_check: GeneralCheck::from_str(check, false).ok(),
        }
    }

    pub fn judge(&self, Session { rig, chooser, effects, .. }: &Session) -> Outcome {
        let (context, tui) = (&rig.context, rig.last_used_tui());
        match chooser.shortfall(self.requirements.every_step, self.requirements.some_step) {
            Some(Shortfall::Error(message)) => return Outcome::Error { message },
            Some(Shortfall::Warning(text)) => context.timeline.warn(text),
            None => {}
        }
        // A program may leave once its disk has failed.
        let terminal = tui.as_ref().map(|it| &it.terminal).filter(|_| !context.disk.has_failed());
        let since_last_step = context.timeline.elapsed() - effects.last_began;
        if let Some(message) = terminal.and_then(|it| self.new_exit(it, since_last_step)) {
            return Outcome::Fail { check: TUI_EXITED.to_owned(), message };
        }
        if !self.requirements.effect {
            return Outcome::Pass;
        }
        let gap = self.lost_step(effects).or_else(|| self.lost_input(terminal?));
        match (gap, terminal) {
            (Some(gap), Some(terminal)) => Outcome::error(gap + &last_screen(terminal)),
            (Some(gap), None) => Outcome::error(gap),
            (None, _) => {
                for (number, NoEffect { reason, .. }) in effects.no_effect.iter().take(1) {
                    context.timeline.warn(format!("step {number} had no effect: {reason}"));
                }
                Outcome::Pass
            }
        }
    }

    /// An exit that the recording did not have.
    fn new_exit(&self, terminal: &Terminal, since_last_step: Duration) -> Option<String> {
        let exit = terminal.unasked_exit().filter(|_| self.requirements.no_new_exit)?;
        let was_watched = |original: &OriginalRun| since_last_step <= original.watch();
        // Where the recording cannot say whether the program stayed, an orderly end is allowed.
        let is_allowed = self.is_original(exit)
            || (is_orderly(exit, terminal.delivery())
                && !self.original.as_ref().is_some_and(was_watched));
        let (name, screen) = (terminal.name(), last_screen(terminal));
        (!is_allowed).then(|| format!("{name} {exit}, which it did not in the recording{screen}"))
    }

    /// The first step without which the run has tested too little.
    fn lost_step(&self, StepEffects { no_effect, actions, .. }: &StepEffects) -> Option<String> {
        let is_original = |number| self.original.iter().any(|it| it.no_effect.contains(number));
        let needs_each = self.requirements.every_step || no_effect.len() >= *actions;
        let (number, NoEffect { words, reason, .. }) = no_effect.iter().find(|(number, it)| {
            (needs_each || it.is_undelivered) && !it.follows_a_disk_fault && !is_original(*number)
        })?;
        Some(format!("step {number} had no effect, so the run proves nothing: {words}\n{reason}"))
    }

    /// A general check holds of a program that does nothing at all, so the program must have read its
    /// input, and have lived through it.
    fn lost_input(&self, terminal: &Terminal) -> Option<String> {
        let (check, name, delivery) = (self.general_check?, terminal.name(), terminal.delivery());
        if delivery.unread_inputs > self.original.as_ref().map_or(0, |it| it.unread_inputs) {
            let inputs = count(delivery.unread_inputs, "input");
            return Some(format!("{name} never read its last {inputs}, so the run proves nothing"));
        }
        let exit = terminal.unasked_exit().filter(|exit| !self.is_original(*exit))?;
        // Without the original, only a crash is known to have ended in another way.
        let is_new = self.original.is_some() || check == GeneralCheck::NoCrash;
        if is_new && delivery.has_unread {
            Some(format!("{name} {exit} with input unread, so the run proves nothing"))
        } else if is_new && delivery.got_input && !is_orderly(exit, delivery) {
            Some(format!(
                "{name} now ends at these steps, which is no proof of a fix: it {exit}\n\
                 If it is meant to, delete this reproduction."
            ))
        } else {
            None
        }
    }

    fn is_original(&self, exit: Exit) -> bool {
        self.original.as_ref().is_some_and(|it| it.exits.contains(&exit))
    }
}

/// Whether the program has quit or was cancelled, and did not give up.
fn is_orderly(exit: Exit, delivery: Delivery) -> bool {
    matches!(exit, Exit::Code(0) | CANCELLED)
        || matches!(exit.signal(), Some(SIGINT | SIGQUIT))
        || delivery.was_interrupted
}

fn last_screen(terminal: &Terminal) -> String {
    format!("\nlast screen:\n{}", terminal.text().trim_end())
}
