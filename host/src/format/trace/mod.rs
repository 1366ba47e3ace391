//! What a run chose: enough to run it again, in a form that people can read and edit.

mod check;
mod chooser;
mod fault;
mod format;
mod gauntlet;
mod severity;
mod signature;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub use check::GeneralCheck;
pub use chooser::{Chooser, Next, Offer, Shortfall};
pub use fault::{FaultAction, Link, Place, PlantedFault, phase_name};
pub use format::{Step, Trace};
pub use gauntlet::{Action, Argument, Domain, Gauntlet};
pub use severity::Severity;
pub use signature::{gist, signature};
