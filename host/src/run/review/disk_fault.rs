//! A probe that does not expect the disk to fail.

use clap::ValueEnum;

use crate::format::timeline::Outcome;
use crate::format::trace::{GeneralCheck, disk_fault_in_words};
use crate::rig::disk::{Disk, Fired};

/// No program can save on a full disk, or answer once it is killed. So a probe's own check counts
/// only if the probe has looked at the fault.
pub fn review(outcome: Outcome, disk: &Disk) -> Outcome {
    match (outcome, disk.unnoticed_fault()) {
        (Outcome::Fail { check, message }, Some(Fired { action, call, path, .. }))
            if GeneralCheck::from_str(&check, false).is_err() =>
        {
            Outcome::error(format_args!(
                "the probe never asks for `disk.faults`, so it cannot judge a run in which {}\n\
                 It ended with {check}: {message}",
                disk_fault_in_words(action, call, &path)
            ))
        }
        (outcome, _) => outcome,
    }
}
