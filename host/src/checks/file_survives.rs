//! `file-survives`: a disk fault in the middle of a save does not cost the user the file.
//!
//! The link knows what the file held before the save, and that the program had more to write. So
//! the file is whole only if it still has its old content, or if that is safe somewhere else.

use std::time::Duration;

use memchr::memmem;

use crate::format::trace::{DiskCall, FaultAction, GeneralCheck, disk_fault_in_words};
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
            let others = disk.changed_files().filter(|(path, _)| *path != save.path);
            let got = disk.read(&save.path);
            is_lost(&save, got.as_deref(), || others.map(|(_, it)| it).collect())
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
fn is_lost(
    save: &UnfinishedSave,
    got: Option<&[u8]>,
    others: impl FnOnce() -> Vec<Vec<u8>>,
) -> bool {
    let (UnfinishedSave { old, data, call, .. }, got) = (save, got.unwrap_or_default());
    // Unless a write failed, a file that holds something may hold its whole new content.
    if got.starts_with(old) || (*call != DiskCall::Write && !got.is_empty()) {
        return false;
    }
    let others = others();
    let is_kept = |bytes: &[u8]| others.iter().any(|other| memmem::find(other, bytes).is_some());
    let is_in_place = |index: usize, sector| {
        got.chunks(SECTOR).nth(index).is_some_and(|it| it.starts_with(sector))
    };
    let has_old =
        old.chunks(SECTOR).enumerate().all(|(index, it)| is_in_place(index, it) || is_kept(it));
    // A write-ahead log has the new content. A few bytes could be anywhere by chance.
    let has_new = data.len() >= SECTOR.min(old.len().div_ceil(2)) && is_kept(data);
    !has_old && !has_new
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
        Some(got) if got.len() < old.len() => "cut short",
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
