//! What the link remembers of each file that the target changes: its general name and, for a file of
//! the user's, what it held before the save that is going on.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::call::Change;
use super::faults::Fired;
use super::names;
use crate::format::trace::DiskCall;
use crate::util::regular_file;

/// A larger file is neither remembered nor searched.
const MAX_BYTES: u64 = 64 << 20;

/// A save of one of the user's files that a fault has cut off.
#[derive(Clone)]
pub struct UnfinishedSave {
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub fault: Fired,
    /// The first call on the file that failed.
    pub call: DiskCall,
    /// What that call would have written.
    pub data: Vec<u8>,
}

#[derive(Default)]
pub struct Files {
    files: BTreeMap<PathBuf, File>,
    /// Whether a call has failed in this step.
    is_failing: bool,
}

struct File {
    name: String,
    /// The start of the program that changed it last, until a later one has read it.
    changed_by: Option<u32>,
    /// It is in the project, and the target did not create it.
    is_users: bool,
    /// Whether the next change begins a save, as far as the calls so far show.
    is_at_rest: bool,
    old: Vec<u8>,
    old_is_of_this_step: bool,
    unfinished: Option<UnfinishedSave>,
}

impl Files {
    /// Gives the general name of the change's file.
    pub fn before_change(
        &mut self,
        root: &Dir,
        change: &Change,
        start: u32,
        is_ignored: bool,
    ) -> String {
        let is_failing = self.is_failing;
        // A file that is first seen through a descriptor was opened unseen, and perhaps created.
        let names_a_file = !matches!(change.call, DiskCall::Write | DiskCall::Sync);
        for path in change.from.iter().chain([&change.path]) {
            let file = self.files.entry(path.clone()).or_insert_with(|| File {
                name: names::generalise(&path.to_string_lossy(), change.is_exclusive),
                changed_by: None,
                is_users: names_a_file && !is_ignored && is_in_project(path) && root.is_file(path),
                is_at_rest: true,
                old: Vec::new(),
                old_is_of_this_step: false,
                unfinished: None,
            });
            let is_a_part = matches!(change.call, DiskCall::Write | DiskCall::Truncate);
            let may_be_damaged = is_failing && file.old_is_of_this_step;
            if file.is_users && !may_be_damaged && (file.is_at_rest || !is_a_part) {
                // A save may first empty or remove its file, which does not make that the old content.
                let now = read(root, path).unwrap_or_default();
                if !now.is_empty() || !file.old_is_of_this_step {
                    (file.old, file.old_is_of_this_step) = (now, true);
                }
            }
            (file.is_at_rest, file.changed_by) = (!is_a_part, Some(start));
        }
        self.files[&change.path].name.clone()
    }

    pub fn let_through(&mut self, change: &Change) {
        if matches!(change.call, DiskCall::Write | DiskCall::Rename | DiskCall::Link) {
            self.files.get_mut(&change.path).into_iter().for_each(|file| file.unfinished = None);
        }
    }

    pub fn refuse(&mut self, change: &Change, fault: &Fired) {
        self.is_failing = true;
        if let Some(file) = self.files.get_mut(&change.path).filter(|file| file.is_users) {
            let is_first = |it: &UnfinishedSave| it.call == DiskCall::Write;
            if !file.unfinished.as_ref().is_some_and(is_first) {
                file.unfinished = Some(UnfinishedSave {
                    path: change.path.clone(),
                    old: file.old.clone(),
                    fault: fault.clone(),
                    call: change.call,
                    data: (change.data)(),
                });
            }
        }
    }

    /// Gives the file's general name, if an earlier start changed it.
    pub fn note_read(&mut self, path: &Path, start: u32) -> Option<String> {
        let file = self.files.get_mut(path)?;
        file.changed_by.take_if(|writer| *writer < start).map(|_| file.name.clone())
    }

    pub fn begin_step(&mut self) {
        self.is_failing = false;
        for file in self.files.values_mut() {
            (file.old_is_of_this_step, file.unfinished) = (false, None);
        }
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.files.keys().cloned().collect()
    }

    pub fn unfinished_saves(&self) -> Vec<UnfinishedSave> {
        self.files.values().filter_map(|file| file.unfinished.clone()).collect()
    }
}

fn is_in_project(path: &Path) -> bool {
    path.starts_with("project") && !path.iter().any(|part| part == ".git")
}

pub fn read(root: &Dir, path: &Path) -> Option<Vec<u8>> {
    let mut file = regular_file::open(root, path).ok()?;
    let mut contents = Vec::new();
    (file.metadata().ok()?.len() <= MAX_BYTES).then_some(())?;
    file.by_ref().take(MAX_BYTES).read_to_end(&mut contents).ok().map(|_| contents)
}
