//! `no-crash` and `no-orphans`. `docs/checks.md` says when each holds.

use std::io;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::crash::{self, Fault};
use super::{Attendant, Exit, Process};
use crate::procfs::{self, Stat};
use crate::rig::census::Member;
use crate::rig::{Context, Error, Result};
use crate::trace::GeneralCheck;

/// How long a program's children get to follow it.
const STRAGGLE: Duration = Duration::from_secs(5);
const SHOWN_LINES: usize = 20;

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

#[cfg(target_os = "linux")]
pub fn trace(job: Pid, is_wanted: bool) -> io::Result<()> {
    if is_wanted { super::tracer::seize(job) } else { Ok(()) }
}

/// Returns at once if nothing is traced. `start` gives the process once it has started.
#[cfg(target_os = "linux")]
pub fn watch_for_crashes(start: &Receiver<Process>, attendant: &dyn Attendant) {
    let process = std::cell::LazyCell::new(|| start.recv().ok());
    super::tracer::follow(|member, exit, fault| {
        if let Some(process) = &*process {
            process.member_ends(member, exit, fault, attendant);
        }
    });
}

#[cfg(not(target_os = "linux"))]
pub fn trace(_: Pid, _: bool) -> io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn watch_for_crashes(_: &Receiver<Process>, _: &dyn Attendant) {}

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
    fn member_ends(
        &self,
        member: Pid,
        exit: Exit,
        fault: Option<Fault>,
        attendant: &dyn Attendant,
    ) {
        let Some(described) = Stat::of(member).map(|stat| self.family.describe(member, &stat))
        else {
            return;
        };
        let (executable, output) = (procfs::executable(member), || attendant.latest_output());
        let cause = match fault {
            _ if self.is_a_guest(member) => None,
            Some(fault) => Some(fault.cause()),
            None => crash::uncaught(&executable, exit, member != self.pid, output),
        };
        if let Some(cause) = cause {
            let output = crash::after_the_last_drawing(&output());
            let lines = Vec::from_iter(output.lines());
            let shown = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
            let crashed = format!(
                "`{}` of {} crashed: {cause}. It {exit}",
                described.command, self.family.name
            );
            // Asked only now, because the latest output may be what made it ready.
            if self.is_ready() {
                self.context.broke(
                    GeneralCheck::NoCrash,
                    &cause,
                    &format!("{crashed}. Its last output:\n{shown}"),
                );
            } else {
                self.context.timeline.warn(format!("before it was ready, {crashed}"));
            }
        }
        self.context.census.record_end(described, exit);
    }

    /// `when` says how the program ended.
    pub(super) fn check_for_orphans(&self, when: &str) {
        let Self { context, family, .. } = self;
        let mut left = Vec::new();
        let is_over = || {
            left = context.census.without_daemons(family);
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
            context.broke(
                GeneralCheck::NoOrphans,
                &format!("{when}, it leaves {}", names.join(", ")),
                &message,
            );
        }
    }
}
