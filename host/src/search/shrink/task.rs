//! What one shrink is given.

use std::time::Instant;

use anyhow::Result;

use super::subject::Subject;
use crate::format::folder::RunFolder;
use crate::run::Job;
use crate::search::Engine;

pub struct Shrink<'a> {
    /// Its `out` folder is for throw-away runs.
    pub job: &'a Job<'a>,
    pub subject: &'a Subject,
    /// Measuring goes on until its deadline.
    pub engine: Engine<'a>,
    pub reducing_ends: Instant,
    /// Whether others wait for its job, so that it should stop at a few steps.
    pub is_in_the_way: &'a (dyn Fn() -> bool + Sync),
    /// Takes over the folder of a run that did not reproduce the failure.
    pub other: &'a (dyn Fn(RunFolder) -> Result<()> + Sync),
}
