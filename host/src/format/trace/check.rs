//! The checks that the host makes by itself. They fail a run only if its probe or `--check` asks.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::util::text::display_as_stored;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum GeneralCheck {
    NoCrash,
    TerminalRestored,
    NoOrphans,
    StaysResponsive,
    IdlesQuietly,
    HistoryIsValid,
    FileSurvives,
}

impl GeneralCheck {
    pub fn holds_when(self) -> &'static str {
        match self {
            Self::NoCrash => "The program does not crash.",
            Self::TerminalRestored => {
                "A program that ends or is suspended leaves the terminal as it found it."
            }
            Self::NoOrphans => "What a program started ends with it.",
            Self::StaysResponsive => {
                "The program reads its input and reacts to it, and does not burn a core while nothing happens."
            }
            Self::IdlesQuietly => {
                "With no input and an unchanging screen, the program uses under a fifth of a core."
            }
            Self::HistoryIsValid => "The model's real provider accepts every request.",
            Self::FileSurvives => {
                "After a disk fault or a kill, a project file holds its whole old or new content, or a backup does."
            }
        }
    }
}

display_as_stored!(GeneralCheck);
