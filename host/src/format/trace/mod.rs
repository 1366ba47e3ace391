//! What a run chose: enough to run it again, in a form that people can read and edit.

mod aids;
mod check;
mod chooser;
mod fault;
mod fault_words;
mod format;
mod gauntlet;
mod link;
mod severity;
mod signature;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub use aids::Aids;
pub use check::GeneralCheck;
pub use chooser::{Chooser, Next, Offer, Shortfall};
pub use fault::{FaultAction, Phase, PlantedFault, phase_name};
pub use fault_words::disk_fault_in_words;
pub use format::{Step, Trace, VERSION as TRACE_VERSION};
pub use gauntlet::{Action, Argument, Domain, Gauntlet, quoted};
pub use link::{DiskCall, Link, Message, Place};
pub use severity::Severity;
pub use signature::{AFTER_HANG_UP, gist, is_listed_as, signature};
