//! A hunt's folder: its record, and for each finding a reproduction, a bug report, a GIF and a run.

mod build;
mod finding;
mod folder;
mod ledger;
mod record;

pub use build::Build;
pub use finding::{Finding, Proof, Status};
pub use folder::{Findings, distinct};
pub use ledger::{CaseOutcome, Counts, Ledger, ProbeLedger};
pub use record::{ErrorGroup, ExitGroup, Record, SearchStats};
