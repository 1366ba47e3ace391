//! Watches whether a control sequence that an awkward start has planted acts on the terminal.

use std::collections::BTreeSet;

use probehost_sdk::{Error, Probe, Result};
use probehost_steps::Input;
use probehost_steps::injection::{CHECK, Injection};

use crate::awkward::Awkward;
use crate::inputs::NAVIGATION;
use crate::program::Program;

/// For one start. Other keys may switch on a raw view, or run `cat`, and so it watches only for as
/// long as the person does no more than look around.
#[derive(Default)]
pub struct Escapes {
    planted: Vec<(Injection, &'static str)>,
    /// The ids of the children that there were before the latest input.
    children: BTreeSet<u32>,
}

impl Escapes {
    /// For just before the start. The terminal keeps what an earlier one did to it.
    pub fn plant(&mut self, case: &Awkward, program: &Program) -> Result<()> {
        let state = program.tui().state()?;
        self.planted.extend(case.injection().filter(|(it, _)| it.effects(&state).is_none()));
        Ok(())
    }

    /// `input` is the one that the program has just taken, if any.
    pub fn check(&mut self, probe: &Probe, program: &Program, input: Option<&Input>) -> Result<()> {
        if self.planted.is_empty() {
            return Ok(());
        }
        let before = std::mem::replace(&mut self.children, program.children()?);
        let has_run_a_command = !self.children.is_subset(&before);
        let only_looks = input.is_none_or(|input| match input {
            // A picker prints the chosen name as it quits, for a script to read.
            _ if !program.is_usable() => false,
            Input::Press { key } if key == "enter" || key == "right" => !has_run_a_command,
            Input::Press { key } => NAVIGATION.contains(&key.as_str()),
            _ => matches!(input, Input::Resize { .. } | Input::Scroll { .. }),
        });
        if !only_looks {
            self.planted.clear();
            return Ok(());
        }
        probe.checked(CHECK);
        let state = program.tui().state()?;
        for (injection, place) in std::mem::take(&mut self.planted) {
            let cause = Injection::cause(place);
            match injection.effects(&state) {
                None => self.planted.push((injection, place)),
                Some(_) if probe.is_excused(CHECK, &cause) => {}
                Some(detail) => {
                    return Err(Error::fail(CHECK, format!("{cause}\n{detail}")).because(&cause));
                }
            }
        }
        Ok(())
    }
}
