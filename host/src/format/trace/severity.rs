//! How much a failure matters.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Sorting puts the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Data is lost or damaged, something runs that was not allowed, or text acts on the terminal.
    Critical,
    /// A crash, a hang, a broken session or a wrong outcome.
    Major,
    /// Anything else.
    Minor,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Critical => "critical",
            Self::Major => "major",
            Self::Minor => "minor",
        })
    }
}
