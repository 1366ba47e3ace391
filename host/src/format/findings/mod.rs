//! A hunt's folder: its record, and for each finding a reproduction, a bug report, a GIF and a run.

mod coverage;
mod finding;
mod folder;
mod ledger;
mod record;

pub use coverage::Coverage;
pub use finding::{Finding, Proof, Status};
pub use folder::{Findings, distinct, verdict};
pub use ledger::{CaseOutcome, Counts, Ledger, ProbeLedger};
pub use record::{ErrorGroup, ExitGroup, Record, SearchStats};
