//! The one model of many runs, and how hunts, suites and plain runs each build it.

mod findings;
mod hunts;
mod matrix;
pub(super) mod model;
mod runs;
mod search;
mod suite;
mod sweep;

pub use hunts::HUNT_TITLE;
pub use model::Summary;
pub use runs::shrink_command;
pub use suite::SuiteTest;
pub use sweep::SweepTable;
