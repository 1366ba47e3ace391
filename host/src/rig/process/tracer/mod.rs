//! Follows a program and all that it starts with `ptrace`. Nothing else shows a fault that is handled,
//! or the end of a process that is somebody else's child. A verdict must be the same without it.

mod faults;
mod registers;
mod sampler;
mod symbols;
mod unwind;

use std::cell::LazyCell;
use std::io;
use std::sync::mpsc::Receiver;

use nix::errno::Errno;
use nix::sys::ptrace::{self, Options, Request};
use nix::unistd::Pid;

pub use self::sampler::Sampler;

use self::faults::{Call, Faults, status_of};
use self::sampler::Sampling;
use super::handle::Process;
use super::observer::Observer;
use crate::rig::Patience;
use crate::util::procfs::Stat;

/// Without a handler, these have no effect. `CONT` is left out, because it interrupts calls anyway.
const IGNORED_BY_DEFAULT: [i32; 3] = [libc::SIGCHLD, libc::SIGURG, libc::SIGWINCH];

/// What a stop at a system call has in place of a signal.
const AT_CALL: i32 = libc::SIGTRAP | 0x80;

/// Must be called by the thread that then calls [`follow`].
pub fn seize(job: Pid) -> io::Result<()> {
    let options = Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE
        | Options::PTRACE_O_TRACEEXEC
        | Options::PTRACE_O_TRACEEXIT
        | Options::PTRACE_O_TRACESYSGOOD;
    ptrace::seize(job, options).map_err(|error| {
        io::Error::other(format!(
            "no-crash and the disk link need ptrace, which this system refuses: {error}"
        ))
    })
}

/// Returns when nothing is traced any more. `start` gives the program once it has started.
pub fn follow(
    start: Receiver<Process>,
    observer: &dyn Observer,
    sampler: &Sampler,
    patience: Patience,
) {
    let process = LazyCell::new(|| start.recv().ok());
    let (mut faults, mut has_started) = (Faults::new(patience.is_whole()), false);
    while let Some((thread, status)) = next_change() {
        if !libc::WIFSTOPPED(status) {
            faults.forget(thread);
            continue;
        }
        let signal = match (status >> 16, libc::WSTOPSIG(status)) {
            (0, AT_CALL) => {
                if faults.note_call(thread) == Some(Call::ReadsTerminalInHandler)
                    && observer.wants_tracer()
                    && let Some(process) = &*process
                {
                    let _deferral = process.context.activity.defer_verdict();
                    let crash = faults.crash_that_awaits_input(thread);
                    crash.into_iter().for_each(|it| observer.member_ending(process, it));
                }
                0
            }
            (0, signal) => {
                let sampling = sampler.on_signal(thread, signal).map(|it| match it {
                    Sampling::NextInstruction => Request::PTRACE_SINGLESTEP,
                    Sampling::Done => Request::PTRACE_CONT,
                });
                if let Some(request) = sampling {
                    resume(thread, request, 0);
                    continue;
                }
                faults.note(thread, signal);
                hide_ignored_signal(thread, signal);
                if has_started && let Some(process) = &*process {
                    process.context.disk.restart_held_call(thread, signal);
                }
                signal
            }
            (libc::PTRACE_EVENT_STOP, signal) if signal != libc::SIGTRAP => {
                // This leaves it stopped until it gets `CONT`.
                resume(thread, Request::PTRACE_LISTEN, 0);
                continue;
            }
            (libc::PTRACE_EVENT_EXEC, _) => {
                faults.forget(thread);
                has_started = true;
                0
            }
            (libc::PTRACE_EVENT_EXIT, _) => {
                if has_started
                    && observer.wants_tracer()
                    && let Some(process) = &*process
                {
                    report_exit(process, thread, &mut faults, observer);
                }
                faults.forget(thread);
                // A traced process's pidfd is ready before its parent can reap it, which tokio, for
                // one, does not expect. Once detached, it ends as any other process does.
                let _ = ptrace::detach(thread, None);
                continue;
            }
            _ => 0,
        };
        let stops_at_call = faults.watches_calls_of(thread);
        let request = if stops_at_call { Request::PTRACE_SYSCALL } else { Request::PTRACE_CONT };
        resume(thread, request, signal);
    }
}

fn report_exit(process: &Process, thread: Pid, faults: &mut Faults, observer: &dyn Observer) {
    // Reading a large program's symbols takes a while, and the probe must not pass meanwhile.
    let _deferral = process.context.activity.defer_verdict();
    let Some(ending) = faults.ending(thread) else { return };
    let member = Stat::of(ending.id).map(|stat| process.family.describe(ending.id, &stat));
    let exit = ending.exit;
    observer.member_ending(process, ending);
    if let Some(member) = member {
        process.context.process_table.record_end(member, exit);
    }
}

/// The kernel drops an ignored signal, unless its receiver is traced. Then it wakes calls such as
/// `epoll_wait` with `EINTR`, which the program would never see otherwise.
fn hide_ignored_signal(thread: Pid, signal: i32) {
    let is_ignored = || {
        let has = |set: u64| set >> (signal - 1) & 1 == 1;
        status_of(thread).is_some_and(|status| {
            has(status.sigign) || (IGNORED_BY_DEFAULT.contains(&signal) && !has(status.sigcgt))
        })
    };
    if signal != libc::SIGCONT {
        registers::restart_interrupted_call(thread, is_ignored);
    }
}

/// The next of this thread's tracees to stop or end, with its status. This and [`resume`] do without
/// `nix`, whose `Signal` lacks the real-time signals that glibc and Go send.
fn next_change() -> Option<(Pid, i32)> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match Errno::result(unsafe {
            libc::waitpid(-1, &raw mut status, libc::__WALL | libc::__WNOTHREAD)
        }) {
            Err(Errno::EINTR) => {}
            changed => return changed.ok().map(|id| (Pid::from_raw(id), status)),
        }
    }
}

/// Delivers `signal`, or none for 0.
fn resume(thread: Pid, request: Request, signal: i32) {
    // SAFETY: these requests take no pointer. They fail only if the thread was killed meanwhile.
    unsafe { libc::ptrace(request as _, thread.as_raw(), 0_usize, signal as usize) };
}
