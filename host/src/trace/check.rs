//! The checks that the host makes by itself. They fail a run only if its probe or `--check` asks.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum GeneralCheck {
    NoCrash,
    TerminalRestored,
    NoOrphans,
    StaysResponsive,
    HistoryIsValid,
}

impl fmt::Display for GeneralCheck {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
