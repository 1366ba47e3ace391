//! How the caller follows a run, and stops it.

use std::collections::BTreeSet;
use std::path::Path;

/// Whoever started a run.
pub trait Supervisor: Sync {
    /// The run that writes this folder is about to start.
    fn begins(&self, _folder: &Path) {}

    /// Asked every few milliseconds while the run that writes `folder` goes on. False stops it.
    fn carry_on(&self, _folder: &Path) -> bool {
        true
    }

    /// The signatures that the run is to go on past, besides those of its plan. Asked as often.
    fn known(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    /// The run's steps are over, and it will mostly sleep until it ends.
    fn watching(&self) {}

    /// Something that the operator should know before the run goes on.
    fn warn(&self, message: &str);
}

impl Supervisor for () {
    fn warn(&self, _message: &str) {}
}
