//! Decides whether a process ends of a fault. Many runtimes fault on purpose and go on, so a fault
//! counts only if the process dies of it, or exits or reads from the terminal inside its handler.
//!
//! A thread's system calls are watched from a fault until it has left the handler. Its stack shows more
//! surely whether a handler is still running, but cannot be read in a process that is not dumpable.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Status;

use super::registers::Registers;
use super::unwind::AddressSpace;
use crate::format::exit::Exit;
use crate::rig::process::observer::{Ending, FAULTS, Fault};
use crate::util::procfs::open_file;

/// A handler may fault or abort in turn.
const MOST_NESTED: usize = 4;
/// A handler runs at least this far below the code that it interrupted, or on a stack of its own.
const SIGNAL_FRAME_BYTES: u64 = 1024;
/// An address that is further above a stack pointer than this is on another stack.
const STACK_BYTES: u64 = 8 << 20;

pub struct Faults {
    /// Each thread's latest, the oldest first.
    recent: HashMap<Pid, Vec<Delivery>>,
    /// The processes to which somebody else sent such a signal.
    excused: HashSet<Pid>,
    /// See [`AddressSpace::names_libc`].
    names_libc: bool,
}

#[derive(Clone, Copy)]
struct Delivery {
    signal: Signal,
    registers: Registers,
    /// The thread has not been seen to leave the handler.
    is_watched: bool,
}

#[derive(PartialEq)]
pub enum Call {
    /// It seems so from the calls before it.
    ReadsTerminalInHandler,
    Other,
}

pub fn status_of(thread: Pid) -> Option<Status> {
    // A thread's name may be cut off in the middle of a character.
    let bytes = fs::read(format!("/proc/{thread}/status")).ok()?;
    Status::from_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()
}

impl Faults {
    pub fn new(names_libc: bool) -> Self {
        Self { recent: HashMap::new(), excused: HashSet::new(), names_libc }
    }

    pub fn forget(&mut self, thread: Pid) {
        self.recent.remove(&thread);
        self.excused.remove(&thread);
    }

    /// `thread` is about to get this signal.
    pub fn note(&mut self, thread: Pid, signal: i32) -> Option<()> {
        let signal = as_fault(signal)?;
        let info = ptrace::getsiginfo(thread).ok()?;
        if info.si_code <= 0
            && let Some(status) = status_of(thread)
        {
            // SAFETY: a signal that a process sent has a sender.
            let sender = unsafe { info.si_pid() };
            if status.nstgid.as_ref().and_then(|ids| ids.last()) != Some(&sender) {
                self.excused.insert(Pid::from_raw(status.tgid));
                return None;
            }
        }
        let recent = self.recent.entry(thread).or_default();
        if recent.len() == MOST_NESTED {
            recent.remove(0);
        }
        recent.push(Delivery { signal, registers: Registers::of(thread)?, is_watched: true });
        Some(())
    }

    pub fn watches_calls_of(&self, thread: Pid) -> bool {
        self.recent.get(&thread).is_some_and(|recent| recent.iter().any(|it| it.is_watched))
    }

    /// A watched thread is at a system call. It leaves a handler by `sigreturn`, or by a jump back up
    /// its stack.
    pub fn note_call(&mut self, thread: Pid) -> Option<Call> {
        let now = Registers::of(thread)?;
        let recent = self.recent.get_mut(&thread)?;
        if now.call == libc::SYS_rt_sigreturn {
            recent.iter_mut().rfind(|it| it.is_watched)?.is_watched = false;
        }
        for delivery in recent {
            let handlers_top = delivery.registers.sp.saturating_sub(SIGNAL_FRAME_BYTES);
            delivery.is_watched &= now.sp.wrapping_sub(handlers_top) > STACK_BYTES;
        }
        let is_terminal =
            |file: PathBuf| file.starts_with("/dev/pts") || file == Path::new("/dev/tty");
        let reads_terminal = now.call == libc::SYS_read
            && self.watches_calls_of(thread)
            && open_file(thread, now.argument as u32).is_some_and(is_terminal);
        Some(if reads_terminal { Call::ReadsTerminalInHandler } else { Call::Other })
    }

    /// Some handlers ask whether to send a report or to start a debugger. The crash is there by then,
    /// and a person would not type on until the program exits.
    pub fn crash_that_awaits_input(&mut self, thread: Pid) -> Option<Ending> {
        let (id, now) = (Pid::from_raw(status_of(thread)?.tgid), Registers::of(thread)?);
        let (mut space, recent) = (self.address_space(thread)?, self.recent.get_mut(&thread)?);
        recent.iter_mut().for_each(|it| it.is_watched = false);
        let fault = Fault { awaits_input: true, ..first_fault(&mut space, recent, now, None)? };
        let exit = Exit::Signal(fault.signal as i32);
        (!self.excused.contains(&id)).then_some(Ending { id, exit, fault: Some(fault) })
    }

    /// For a thread at its exit. `None` if that says nothing of its process's end.
    pub fn ending(&self, thread: Pid) -> Option<Ending> {
        let exit = Exit::of(ptrace::getevent(thread).ok()? as i32);
        let (status, now) = (status_of(thread), Registers::of(thread));
        let id = status.as_ref().map_or(thread, |it| Pid::from_raw(it.tgid));
        let call = now.map(|it| it.call);
        let may_be_fault = match exit {
            Exit::Signal(number) => as_fault(number).is_some(),
            Exit::Code(_) => call == Some(libc::SYS_exit_group),
        };
        let is_suspect = may_be_fault && !self.excused.contains(&id);
        let fault = now.filter(|_| is_suspect).and_then(|now| self.fatal_fault(thread, exit, now));
        let ends_process = thread == id
            && status.is_some_and(|status| call != Some(libc::SYS_exit) || status.threads == 1);
        (fault.is_some() || ends_process).then_some(Ending { id, exit, fault })
    }

    fn address_space(&self, thread: Pid) -> Option<AddressSpace> {
        let mut space = AddressSpace::of(thread)?;
        space.names_libc = self.names_libc;
        Some(space)
    }

    fn fatal_fault(&self, thread: Pid, exit: Exit, now: Registers) -> Option<Fault> {
        let recent = self.recent.get(&thread)?;
        let fatal = recent
            .last()
            .copied()
            .filter(|last| exit == Exit::Signal(last.signal as i32) && last.registers.sp == now.sp);
        let Some(mut space) = self.address_space(thread) else {
            let first = recent.iter().copied().find(|it| it.is_watched).or(fatal)?;
            return Some(Fault { signal: first.signal, frames: Vec::new(), awaits_input: false });
        };
        first_fault(&mut space, recent, now, fatal)
    }
}

/// A fault whose handler is still on the stack came before the one that is `fatal`, if any is. After
/// `longjmp` it no longer is on the stack.
fn first_fault(
    space: &mut AddressSpace,
    recent: &[Delivery],
    now: Registers,
    mut fatal: Option<Delivery>,
) -> Option<Fault> {
    let mut stack = space.unwind(now);
    for earlier in recent.iter().rev() {
        if space.is_in_handler(&stack, earlier.registers) {
            fatal = Some(*earlier);
            stack = space.unwind(earlier.registers);
        }
    }
    Some(Fault { signal: fatal?.signal, frames: space.symbolize(&stack), awaits_input: false })
}

fn as_fault(signal: i32) -> Option<Signal> {
    FAULTS.into_iter().find(|fault| *fault as i32 == signal)
}
