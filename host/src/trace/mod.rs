//! What a run chose: enough to run it again, in a form that people can read and edit.

mod chooser;
mod format;
mod gauntlet;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub use chooser::{Chooser, Next, Offer};
pub use format::{FaultAction, PlantedFault, Step, Trace};
pub use gauntlet::{Action, Argument, Domain, Gauntlet};
