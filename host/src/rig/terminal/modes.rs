//! The state of a terminal that outlasts a program: what the screen was told, and the line settings.

use nix::sys::termios::{self, InputFlags, LocalFlags, OutputFlags};
use serde::Serialize;
use serde_json::{Value, json};

use crate::screen::{Screen, Settings};

/// The document that `terminal.read-modes` returns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Modes {
    #[serde(flatten)]
    pub screen: Settings,
    pub termios: Termios,
    /// Only `terminal-restored` reads these.
    #[serde(skip)]
    leftovers: Vec<&'static str>,
}

/// The flags that a person notices at a shell, by the names that `stty` has for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Termios {
    pub icanon: bool,
    echo: bool,
    pub isig: bool,
    iexten: bool,
    icrnl: bool,
    ixon: bool,
    opost: bool,
    onlcr: bool,
}

impl From<&termios::Termios> for Termios {
    fn from(all: &termios::Termios) -> Self {
        Self {
            icanon: all.local_flags.contains(LocalFlags::ICANON),
            echo: all.local_flags.contains(LocalFlags::ECHO),
            isig: all.local_flags.contains(LocalFlags::ISIG),
            iexten: all.local_flags.contains(LocalFlags::IEXTEN),
            icrnl: all.input_flags.contains(InputFlags::ICRNL),
            ixon: all.input_flags.contains(InputFlags::IXON),
            opost: all.output_flags.contains(OutputFlags::OPOST),
            onlcr: all.output_flags.contains(OutputFlags::ONLCR),
        }
    }
}

impl Modes {
    pub(super) fn new(screen: &Screen, termios: Termios) -> Self {
        Self { screen: screen.settings(), termios, leftovers: screen.leftovers() }
    }

    pub fn leftovers_since(&self, before: &Self) -> Vec<String> {
        let new = self.leftovers.iter().filter(|it| !before.leftovers.contains(it));
        new.map(ToString::to_string).collect()
    }

    /// Each setting that differs from `before`, such as `mouse on`.
    pub fn changes_since(&self, before: &Self) -> Vec<String> {
        let parts = |it: &Self| [json!(it.screen), json!(it.termios)];
        let mut changes = Vec::new();
        for (now, before) in parts(self).iter().zip(parts(before)) {
            let settings = now.as_object().into_iter().flatten();
            let changed = settings.filter(|(name, value)| before[name] != **value);
            changes.extend(changed.map(|(name, value)| match value {
                Value::Bool(on) => format!("{name} {}", if *on { "on" } else { "off" }),
                level => format!("{name} {level}"),
            }));
        }
        changes
    }
}
