//! How much a failure matters.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::util::text::display_as_stored;

/// Sorting puts the worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Data is lost or damaged, something runs that was not allowed, or text acts on the terminal.
    Critical,
    /// A crash, a hang, a broken session or a wrong outcome.
    Major,
    /// Anything else.
    Minor,
}

display_as_stored!(Severity);
