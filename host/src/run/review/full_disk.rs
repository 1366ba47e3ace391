//! A full disk.

use std::path::Path;

use nix::sys::statvfs::statvfs;
use nix::unistd::geteuid;

use crate::format::timeline::Outcome;
use crate::run::protocol::INTERRUPTED;

/// With less room than this on a disk, a write may just have failed.
const NEARLY_FULL_BYTES: u64 = 64 << 10;

/// A target that cannot write its files misbehaves, and that is no bug of its own.
pub fn blame_full_disk(outcome: Outcome, scratch: &Path) -> Outcome {
    let is_full = statvfs(scratch).is_ok_and(|disk| {
        let free = if geteuid().is_root() { disk.blocks_free() } else { disk.blocks_available() };
        // Some file systems have no size, and give zero for both.
        disk.blocks() > 0
            && u128::from(free) * u128::from(disk.fragment_size()) < NEARLY_FULL_BYTES.into()
    });
    let symptom = match outcome {
        Outcome::Fail { check, message } if is_full => format!("{check}: {message}"),
        Outcome::Error { message } if is_full && message != INTERRUPTED => message,
        outcome => return outcome,
    };
    Outcome::error(format_args!(
        "the disk that holds {} is full; make room, or set TMPDIR. The run ended with: {symptom}",
        scratch.parent().unwrap_or(scratch).display()
    ))
}
