//! Everything that people look at, rendered from run folders and nothing else.

mod folder;
mod result;

pub use folder::{Manifest, Origin, RunFolder};
pub use result::{ErrorInfo, Failure, FaultResult, RunResult, TargetInfo, Verdict};
