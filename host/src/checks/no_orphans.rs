//! The general checks of a program's processes. `docs/checks.md` says when each holds.

use std::path::Path;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
pub use super::crash_watch::{trace, watch_for_crashes};
use super::{Exit, Process};
use crate::format::trace::GeneralCheck;
use crate::rig::process_table::Member;
use crate::rig::{Context, Error, Result};
use crate::util::procfs;

/// How long a program's children get to follow it.
const STRAGGLE: Duration = Duration::from_secs(5);

/// A check that cannot be made must not pass.
pub fn ensure_possible(context: &Context) -> Result<()> {
    let mut unseen = context.checks.iter().filter(|it| **it != GeneralCheck::HistoryIsValid);
    match unseen.next().filter(|_| !Path::new("/proc/thread-self/children").exists()) {
        Some(check) => Err(Error::Other(format!(
            "the check {check} needs Linux's /proc, with its lists of children"
        ))),
        None => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn trace(_: Pid, _: bool) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn watch_for_crashes(_: &std::sync::mpsc::Receiver<Process>, _: &dyn super::OutputSink) {}

/// Words for an end before which the program could have tidied up.
pub fn orderly_end(exit: Exit, sent: Option<Signal>) -> Option<String> {
    use Signal::*;
    let is_request = |signal: &Signal| matches!(signal, SIGHUP | SIGINT | SIGTERM);
    match (exit, sent) {
        (_, Some(SIGKILL | SIGQUIT | SIGABRT | SIGSEGV | SIGBUS | SIGILL | SIGFPE)) => None,
        (Exit::Signal(number), _) if !Signal::try_from(number).is_ok_and(|it| is_request(&it)) => {
            None
        }
        _ => {
            Some(sent.filter(is_request).map_or("ended".to_owned(), |it| format!("ended by {it}")))
        }
    }
}

impl Process {
    /// `when` says how the program ended.
    pub(super) fn check_for_orphans(&self, when: &str) {
        let Self { context, family, .. } = self;
        let mut left = Vec::new();
        let is_over = || {
            left = context.process_table.without_daemons(family);
            left.retain(|member| !self.is_a_guest(Pid::from_raw(member.id)));
            left.is_empty()
        };
        if context.asks_for(GeneralCheck::NoOrphans) && context.poll(STRAGGLE, is_over) == Ok(false)
        {
            let listed = Vec::from_iter(
                left.iter().map(|Member { command, state, .. }| format!("`{command}` ({state})")),
            );
            let message = format!(
                "{} s after {} had {when}, it had left behind {}",
                STRAGGLE.as_secs(),
                family.name,
                listed.join(", ")
            );
            let mut names = Vec::from_iter(
                left.iter()
                    .filter(|it| it.parent.is_none())
                    .map(|it| procfs::executable(Pid::from_raw(it.id))),
            );
            names.sort();
            names.dedup();
            context.fail_check(
                GeneralCheck::NoOrphans,
                &format!("{when}, it leaves {}", names.join(", ")),
                &message,
            );
        }
    }
}
