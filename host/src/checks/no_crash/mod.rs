//! `no-crash`: judges the end of each of a program's processes.

use std::cell::LazyCell;
use std::io;
use std::sync::mpsc::Receiver;

use nix::unistd::Pid;

use super::crash::{self, Fault};
use super::{Exit, OutputSink, Process, tracer};
use crate::format::trace::GeneralCheck;
use crate::util::procfs::{self, Stat};

const SHOWN_LINES: usize = 20;

pub fn trace(job: Pid, is_wanted: bool) -> io::Result<()> {
    if is_wanted { tracer::seize(job) } else { Ok(()) }
}

/// Returns at once if nothing is traced. `start` gives the process once it has started.
pub fn watch_for_crashes(start: &Receiver<Process>, sink: &dyn OutputSink) {
    let process = LazyCell::new(|| start.recv().ok());
    tracer::follow(|member, exit, fault| {
        if let Some(process) = &*process {
            process.member_ends(member, exit, fault, sink);
        }
    });
}

impl Process {
    fn member_ends(&self, member: Pid, exit: Exit, fault: Option<Fault>, sink: &dyn OutputSink) {
        let Some(described) = Stat::of(member).map(|stat| self.family.describe(member, &stat))
        else {
            return;
        };
        let (executable, output) = (procfs::executable(member), || sink.latest_output());
        let cause = match fault {
            _ if self.is_a_guest(member) => None,
            Some(fault) => Some(fault.cause(output)),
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
                self.context.fail_check(
                    GeneralCheck::NoCrash,
                    &cause,
                    &format!("{crashed}. Its last output:\n{shown}"),
                );
            } else {
                self.context.timeline.warn(format!("before it was ready, {crashed}"));
            }
        }
        self.context.process_table.record_end(described, exit);
    }
}
