//! `file-survives`: a disk fault in the middle of a save does not cost the user the file.
//!
//! The link knows what the file held before the save, and that it lacks something of the new content.
//! So the file is whole only if it still has its old content, or if that is safe somewhere else.

mod backup;

use std::path::Path;
use std::time::Duration;

use memchr::memmem;

use crate::format::trace::{FaultAction, GeneralCheck, disk_fault_in_words};
use crate::rig::Context;
use crate::rig::disk::{Fired, UnfinishedSave};

/// One bug shows under every fault, and leaves the file in several states.
const CAUSE: &str = "a file is lost when its save is cut off";
/// How long a program that lives gets to put a file back.
const REPAIR: Duration = Duration::from_secs(1);
/// A database's journal keeps the old content page by page, and no page is smaller than this.
const SECTOR: usize = 512;
const SHOWN_BYTES: usize = 200;

pub fn judge(context: &Context) {
    let disk = &context.disk;
    if disk.latest_fault().is_some_and(|fault| fault.path.starts_with("project/")) {
        context.made(GeneralCheck::FileSurvives);
    }
    let find_loss = || {
        disk.unfinished_saves().into_iter().find_map(|save| {
            let got = disk.read(&save.path);
            let others = || {
                let others = disk.changed_files().filter(|(path, _)| *path != save.path);
                others.flat_map(|(_, contents)| backup::readings(contents))
            };
            (is_lost(&save, got.as_deref(), others) && !has_opaque_backup(context, &save.path))
                .then_some((save, got))
        })
    };
    let Some((first, _)) = find_loss() else { return };
    let patience = if first.fault.action == FaultAction::Kill { Duration::ZERO } else { REPAIR };
    if context.poll(patience, || find_loss().is_none()) == Ok(false)
        && let Some((save, got)) = find_loss()
    {
        context.fail_check(GeneralCheck::FileSurvives, CAUSE, &describe(&save, got.as_deref()));
    }
}

/// `others` gives the contents of the other files that the program has written.
fn is_lost<Others: Iterator<Item = Vec<u8>>>(
    UnfinishedSave { old, failed_write, .. }: &UnfinishedSave,
    got: Option<&[u8]>,
    others: impl FnOnce() -> Others,
) -> bool {
    let got = got.unwrap_or_default();
    // Unless it lacks a write, a file that holds something may hold its whole new content. One that
    // begins with its old content has lost nothing, as after an append that was cut off.
    if got.starts_with(old) || (failed_write.is_none() && !got.is_empty()) {
        return false;
    }
    let is_in_place =
        |index: usize, sector| got.get(index * SECTOR..).is_some_and(|it| it.starts_with(sector));
    let sectors = old.chunks(SECTOR).enumerate();
    let mut lost = Vec::from_iter(sectors.filter(|(index, it)| !is_in_place(*index, it)));
    // A write-ahead log has the new content. A few bytes could be anywhere by chance.
    let new = failed_write.as_ref().filter(|it| it.len() >= SECTOR.min(old.len().div_ceil(2)));
    !others().any(|other| {
        let holds = |bytes: &[u8]| memmem::find(&other, bytes).is_some();
        lost.retain(|(_, sector)| !holds(sector));
        lost.is_empty() || new.is_some_and(|it| holds(it))
    })
}

/// A backup that is encrypted, or packed in a way that we cannot read, is no proof of a loss.
fn has_opaque_backup(context: &Context, path: &Path) -> bool {
    let disk = &context.disk;
    let found = disk.changed_files().find(|(other, contents)| {
        other != path
            && backup::is_named_after(other, path)
            && !disk.is_incomplete(other)
            && backup::is_opaque(contents)
    });
    found.is_some_and(|(other, _)| {
        context.timeline.warn(format!(
            "file-survives cannot read {}, and takes it for a backup of {}",
            other.display(),
            path.display()
        ));
        true
    })
}

fn describe(
    UnfinishedSave { path, old, fault, .. }: &UnfinishedSave,
    got: Option<&[u8]>,
) -> String {
    let Fired { action, call, path: hit, .. } = fault;
    let words = disk_fault_in_words(*action, *call, hit);
    let name = path.strip_prefix("project").unwrap_or(path).display().to_string();
    let file = if path.as_os_str() == hit.as_str() { "The file" } else { &name };
    let state = match got {
        None => "gone",
        Some([]) => "empty",
        Some(got) if old.starts_with(got) => "cut short",
        Some(_) => "only partly written",
    };
    format!(
        "T{}. {file} is then {state}.\nNo backup holds what it had.\nbefore: {}\ngot:    {}",
        &words[1..],
        shown(old),
        got.map_or("no file".to_owned(), shown)
    )
}

fn shown(bytes: &[u8]) -> String {
    match bytes.split_at_checked(SHOWN_BYTES) {
        Some((start, [_, ..])) => format!("\"{}\"… ({} bytes)", start.escape_ascii(), bytes.len()),
        _ => format!("\"{}\"", bytes.escape_ascii()),
    }
}
