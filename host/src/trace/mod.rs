//! What a run chose: enough to run it again, in a form that people can read and edit.

mod format;

pub use format::{FaultAction, PlantedFault, Step, Trace};
