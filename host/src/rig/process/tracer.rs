//! Follows a program and all that it starts with `ptrace`, which alone shows a fault that is
//! handled, and the end of a process that is somebody else's child. It changes nothing that they do.

use std::collections::{HashMap, HashSet};
use std::io;
use std::mem::MaybeUninit;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::crash::Fault;
use super::site;
use crate::rig::process_table::Exit;
use crate::util::procfs;

const FAULTS: [Signal; 7] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGILL,
    Signal::SIGFPE,
    Signal::SIGABRT,
    Signal::SIGTRAP,
    Signal::SIGSYS,
];

/// Must be called by the thread that then calls [`follow`].
pub fn seize(job: Pid) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_TRACEEXIT;
    // SAFETY: this request takes no pointer.
    let seized = Errno::result(unsafe {
        libc::ptrace(libc::PTRACE_SEIZE, job.as_raw(), 0_usize, options as usize)
    });
    seized.map(drop).map_err(|error| {
        io::Error::other(format!("no-crash needs ptrace, which this system refuses: {error}"))
    })
}

/// Returns when all have gone. `ending` hears of each process while it can still be looked at, and
/// before its parent does.
pub fn follow(mut ending: impl FnMut(Pid, Exit, Option<Fault>)) {
    let (mut faults, mut has_started, mut status) = (Faults::default(), false, 0);
    loop {
        // SAFETY: `status` outlives the call, which takes only this thread's tracees.
        let thread = match Errno::result(unsafe {
            libc::waitpid(-1, &raw mut status, libc::__WALL | libc::__WNOTHREAD)
        }) {
            Ok(id) => Pid::from_raw(id),
            Err(Errno::EINTR) => continue,
            Err(_) => return,
        };
        if !libc::WIFSTOPPED(status) {
            faults.forget(thread);
            continue;
        }
        let (signal, mut request, mut passed_on) = (libc::WSTOPSIG(status), libc::PTRACE_CONT, 0);
        match status >> 16 {
            0 => {
                faults.note(thread, signal);
                passed_on = signal;
            }
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => request = libc::PTRACE_LISTEN,
            libc::PTRACE_EVENT_EXEC => {
                faults.forget(thread);
                has_started = true;
            }
            libc::PTRACE_EVENT_EXIT if has_started => {
                if let Some((process, exit, fault)) = faults.at_exit(thread) {
                    ending(process, exit, fault);
                }
            }
            _ => {}
        }
        // SAFETY: these requests take no pointer. They fail only if the thread was killed meanwhile.
        unsafe { libc::ptrace(request, thread.as_raw(), 0_usize, passed_on as usize) };
    }
}

/// Many runtimes fault on purpose and go on, so a fault counts only once its process ends of it.
#[derive(Default)]
struct Faults {
    /// Each thread's latest.
    latest: HashMap<Pid, Fault>,
    /// The processes to which somebody else sent such a signal.
    excused: HashSet<Pid>,
}

impl Faults {
    fn forget(&mut self, thread: Pid) {
        self.latest.remove(&thread);
        self.excused.remove(&thread);
    }

    fn note(&mut self, thread: Pid, signal: i32) -> Option<()> {
        let signal = FAULTS.into_iter().find(|it| *it as i32 == signal)?;
        let mut info = MaybeUninit::<libc::siginfo_t>::uninit();
        // SAFETY: the kernel fills `info` if the request succeeds, and a signal that was sent has a sender.
        let sender = unsafe {
            Errno::result(libc::ptrace(
                libc::PTRACE_GETSIGINFO,
                thread.as_raw(),
                0_usize,
                info.as_mut_ptr(),
            ))
            .ok()?;
            Some(info.assume_init()).filter(|info| info.si_code <= 0).map(|info| info.si_pid())
        };
        let status = procfs::read(thread, "status");
        if sender
            .is_some_and(|sender| procfs::field(&status, "NStgid") != Some(&sender.to_string()))
        {
            self.excused.insert(process_of(&status)?);
        } else if sender.is_none() || self.latest.get(&thread).is_none_or(|it| it.signal != signal)
        {
            // A handler that raises its signal again has not moved the fault.
            self.latest.insert(thread, Fault { signal, site: site::of(thread) });
        }
        Some(())
    }

    /// `None` for a thread whose end says nothing of its process's.
    fn at_exit(&mut self, thread: Pid) -> Option<(Pid, Exit, Option<Fault>)> {
        let mut code: libc::c_ulong = 0;
        // SAFETY: the request writes one `c_ulong`.
        Errno::result(unsafe {
            libc::ptrace(libc::PTRACE_GETEVENTMSG, thread.as_raw(), 0_usize, &raw mut code)
        })
        .ok()?;
        let (exit, status) = (Exit::of(code as i32), procfs::read(thread, "status"));
        let (process, call) = (process_of(&status)?, procfs::read(thread, "syscall"));
        let is_in = |number: libc::c_long| call.starts_with(&format!("{number} "));
        let blocked = u64::from_str_radix(procfs::field(&status, "SigBlk")?, 16).ok()?;
        let is_fatal = |fault: &Fault| match exit {
            Exit::Signal(number) if FAULTS.iter().any(|it| *it as i32 == number) => {
                number == fault.signal as i32
            }
            // A signal is blocked for as long as its handler runs.
            _ => is_in(libc::SYS_exit_group) && blocked >> (fault.signal as i32 - 1) & 1 == 1,
        };
        let fault = self
            .latest
            .remove(&thread)
            .filter(|it| is_fatal(it) && !self.excused.contains(&process));
        let ends_only_itself =
            is_in(libc::SYS_exit) && procfs::field(&status, "Threads") != Some("1");
        (fault.is_some() || (thread == process && !ends_only_itself))
            .then_some((process, exit, fault))
    }
}

fn process_of(status: &str) -> Option<Pid> {
    procfs::field(status, "Tgid")?.parse().ok().map(Pid::from_raw)
}
