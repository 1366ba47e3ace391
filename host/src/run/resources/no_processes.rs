//! Systems without Linux's `/proc`, where the target's processes are not measured.

use std::path::Path;

use crate::format::limits::{Limit, Limits};

pub struct Processes;

impl Processes {
    pub fn list() -> Self {
        Self
    }

    pub fn excess(&self, _: &Limits) -> Option<(Limit, String)> {
        None
    }

    pub fn add_deleted_files(&self, _: &mut super::disk::Usage) {}

    pub fn writer_of(&self, _: &Path) -> Option<String> {
        None
    }

    pub fn kill(&self) {}
}
