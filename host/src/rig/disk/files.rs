//! What the link remembers of each file that the target changes: its general name, what a failed write
//! has left out of it and, for a file of the user's, what it held before the save that is going on.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::mem;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};

use super::call::{Change, Effect, FileId};
use super::faults::Fired;
use super::gap::Gap;
use super::names;
use crate::format::trace::DiskCall;
use crate::util::regular_file;

/// A larger file is neither remembered nor searched.
pub const MAX_BYTES: u64 = 64 << 20;
/// The contents of this many incomplete files are kept after their removal.
const MAX_REMOVED: usize = 4;

/// A save of one of the user's files that a fault has spoiled.
pub struct UnfinishedSave {
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub fault: Fired,
    /// The start of a failed write that the file lacks. Without one, some other call on it failed.
    pub failed_write: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Files {
    files: BTreeMap<PathBuf, File>,
    /// A gap stays with its file, so a draft takes it along to the name that it is given.
    gaps: HashMap<FileId, Gap>,
    /// The latest incomplete files that were removed in this step, as a draft is once it is copied.
    removed: Vec<(Vec<u8>, Gap)>,
    /// Whether a call has failed in this step.
    is_failing: bool,
    calls: u64,
}

#[derive(Default)]
struct File {
    name: String,
    /// The start of the program that changed it last, until a later one has read it.
    changed_by: Option<u32>,
    /// It is in the project, and the target did not create it.
    is_users: bool,
    /// Whether the next change begins a save, as far as the calls so far show.
    is_at_rest: bool,
    /// It was created or emptied, so its next write starts over.
    was_emptied: bool,
    old: Vec<u8>,
    this_step: Step,
}

/// What has happened to a file in one step.
#[derive(Default)]
struct Step {
    is_changed: bool,
    /// It outlasts the step while a save that has failed leaves the file missing or empty.
    has_read_old: bool,
    /// A write has found it empty.
    is_rewritten: bool,
    /// The number of its last write among the run's calls.
    written_at: u64,
    /// The fault that failed a call on it, until a later call has put content there.
    refused_by: Option<Fired>,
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
        self.calls += 1;
        // A file that is first seen through a descriptor was opened unseen, and perhaps created.
        let names_a_file = !matches!(change.call, DiskCall::Write | DiskCall::Sync);
        for path in change.from.iter().chain([&change.path]) {
            let is_failing = self.is_failing || self.is_incomplete(root, path);
            let file = self.files.entry(path.clone()).or_insert_with(|| File {
                name: names::generalise(&path.to_string_lossy(), change.is_exclusive),
                is_users: names_a_file && !is_ignored && is_in_project(path) && root.is_file(path),
                is_at_rest: true,
                ..File::default()
            });
            let is_a_part = matches!(change.call, DiskCall::Write | DiskCall::Truncate);
            let may_be_damaged = is_failing && file.this_step.has_read_old;
            if file.is_users && !may_be_damaged && (file.is_at_rest || !is_a_part) {
                // A save may first empty or remove its file, which does not make that the old content.
                let now = read(root, path).unwrap_or_default();
                if !now.is_empty() || !file.this_step.has_read_old {
                    (file.old, file.this_step.has_read_old) = (now, true);
                }
            }
            (file.is_at_rest, file.changed_by) = (!is_a_part, Some(start));
            file.this_step.is_changed = true;
        }
        self.files[&change.path].name.clone()
    }

    pub fn let_through(&mut self, root: &Dir, change: &Change) {
        let Some(file) = self.files.get_mut(&change.path) else { return };
        match (&change.effect, change.call) {
            (Effect::Write, _) => self.note_write(change, u64::MAX),
            (Effect::Resize(0), _) => file.was_emptied = true,
            (_, DiskCall::Rename | DiskCall::Link) => file.this_step.refused_by = None,
            (_, DiskCall::Remove) => {
                let last_name = change.file.as_ref().filter(|it| it.nlink() == 1);
                if let Some(gap) = last_name.and_then(|it| self.gaps.remove(&FileId::of(it))) {
                    self.removed.truncate(MAX_REMOVED - 1);
                    self.removed.insert(0, (read(root, &change.path).unwrap_or_default(), gap));
                }
            }
            _ => {}
        }
    }

    /// Of a write, `written` bytes go through all the same.
    pub fn refuse(&mut self, change: &Change, written: u64, fault: &Fired) {
        self.is_failing = true;
        if change.effect == Effect::Write {
            self.note_write(change, written);
        }
        let Some(File { this_step, .. }) = self.files.get_mut(&change.path) else { return };
        this_step.refused_by = Some(fault.clone());
        if let Some((file, span)) = change.file.as_ref().zip(change.details.span())
            && !span.range.is_empty()
        {
            self.gaps.entry(FileId::of(file)).or_insert_with(|| {
                let data = change.details.data();
                Gap::new(&span, written, data, this_step.is_rewritten, fault.clone(), self.calls)
            });
        }
    }

    /// Notes a write of which at most `most` bytes go through.
    fn note_write(&mut self, change: &Change, most: u64) {
        let Some((file, before)) = self.files.get_mut(&change.path).zip(change.file.as_ref())
        else {
            return;
        };
        let id = FileId::of(before);
        if mem::take(&mut file.was_emptied) {
            self.gaps.remove(&id);
        }
        file.this_step.is_rewritten |= before.len() == 0;
        if most == 0 {
            return;
        }
        file.this_step.written_at = self.calls;
        if let Some(span) = (!self.gaps.is_empty()).then(|| change.details.span()).flatten() {
            let written =
                span.range.start..span.range.end.min(span.range.start.saturating_add(most));
            if let Some(gap) = self.gaps.get_mut(&id).filter(|_| !written.is_empty())
                && gap.is_closed_by(written, || change.details.data())
            {
                self.gaps.remove(&id);
            }
            if let Some(gap) = span.source.and_then(|it| self.gaps.get(&it)).map(Gap::in_a_copy) {
                self.gaps.entry(id).or_insert(gap);
            }
        }
        if !self.gaps.contains_key(&id) {
            file.this_step.refused_by = None;
        }
    }

    /// Gives the file's general name, if an earlier start changed it.
    pub fn note_read(&mut self, path: &Path, start: u32) -> Option<String> {
        let file = self.files.get_mut(path)?;
        file.changed_by.take_if(|writer| *writer < start).map(|_| file.name.clone())
    }

    /// The user's files have been judged. A draft keeps its gap, since it may yet be renamed.
    pub fn begin_step(&mut self, root: &Dir) {
        let was_failing = mem::take(&mut self.is_failing);
        self.removed.clear();
        for (path, file) in &mut self.files {
            let Step { is_changed, has_read_old, .. } = mem::take(&mut file.this_step);
            if !(is_changed && file.is_users) {
                file.this_step.has_read_old = has_read_old;
                continue;
            }
            let judged = root.metadata(path).ok();
            // The step may have ended in mid-save, with the file removed or emptied for its draft.
            file.this_step.has_read_old =
                was_failing && judged.as_ref().is_none_or(|it| it.len() == 0);
            if let Some(judged) = judged {
                self.gaps.remove(&FileId::of(&judged));
            }
        }
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.files.keys().cloned().collect()
    }

    pub fn is_incomplete(&self, root: &Dir, path: &Path) -> bool {
        self.gap_in(root, path).is_some()
    }

    pub fn unfinished_saves(&self, root: &Dir) -> Vec<UnfinishedSave> {
        let saved =
            self.files.iter().filter(|(_, file)| file.is_users && file.this_step.is_changed);
        let unfinished = saved.filter_map(|(path, File { old, this_step, .. })| {
            let gap = self.gap_in(root, path).or_else(|| self.gap_copied_to(root, path, this_step));
            let fault = gap.map(|gap| &gap.fault).or(this_step.refused_by.as_ref())?.clone();
            let failed_write = gap.map(|gap| gap.data.clone());
            Some(UnfinishedSave { path: path.clone(), old: old.clone(), fault, failed_write })
        });
        unfinished.collect()
    }

    fn gap_in(&self, root: &Dir, path: &Path) -> Option<&Gap> {
        if self.gaps.is_empty() {
            return None;
        }
        self.gaps.get(&FileId::of(&root.metadata(path).ok()?))
    }

    /// A copy that goes through the program's memory shows only in that both files are the same. Two
    /// empty files are too often the same by chance.
    fn gap_copied_to(&self, root: &Dir, path: &Path, step: &Step) -> Option<&Gap> {
        let is_earlier = |gap: &&Gap| gap.made_at < step.written_at;
        self.gaps.values().chain(self.removed.iter().map(|(_, gap)| gap)).find(is_earlier)?;
        let got = read(root, path).filter(|it| !it.is_empty())?;
        let removed = self.removed.iter().filter(|(contents, _)| *contents == got);
        let present = self.files.keys().filter_map(|draft| {
            self.gap_in(root, draft).filter(|_| read(root, draft).as_ref() == Some(&got))
        });
        removed.map(|(_, gap)| gap).chain(present).find(is_earlier)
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
