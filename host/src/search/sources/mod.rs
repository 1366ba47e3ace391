//! Where cases come from: a probe's list, the faults of its story, its seeds, and saved tests.

mod faults;
mod penalties;
mod probe;
mod saved;
mod seeds;
mod survey;

pub use faults::{Faults, Story};
pub use probe::ProbeCases;
pub use saved::Discovery;
pub use seeds::{Seeds, Shard};
pub use survey::{FaultCandidate, Scope};
