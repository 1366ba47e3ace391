//! Decides whether a process ends of a fault. Many runtimes fault on purpose and go on, so a fault
//! counts only if the process dies of it, or exits from inside its handler.

use std::collections::{HashMap, HashSet};
use std::fs;

use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Status;

use super::registers::Registers;
use super::unwind::AddressSpace;
use crate::format::exit::Exit;
use crate::rig::process::observer::{Ending, FAULTS, Fault};

/// A handler may fault or abort in turn.
const MOST_NESTED: usize = 4;

#[derive(Default)]
pub struct Faults {
    /// Each thread's latest, the oldest first.
    recent: HashMap<Pid, Vec<Delivery>>,
    /// The processes to which somebody else sent such a signal.
    excused: HashSet<Pid>,
}

#[derive(Clone, Copy)]
struct Delivery {
    signal: Signal,
    registers: Registers,
}

pub fn status_of(thread: Pid) -> Option<Status> {
    // A thread's name may be cut off in the middle of a character.
    let bytes = fs::read(format!("/proc/{thread}/status")).ok()?;
    Status::from_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()
}

impl Faults {
    pub fn forget(&mut self, thread: Pid) {
        self.recent.remove(&thread);
        self.excused.remove(&thread);
    }

    /// `thread` is about to get this signal.
    pub fn note(&mut self, thread: Pid, signal: i32) -> Option<()> {
        let signal = as_fault(signal)?;
        let info = ptrace::getsiginfo(thread).ok()?;
        if info.si_code <= 0 {
            let status = status_of(thread)?;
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
        recent.push(Delivery { signal, registers: Registers::of(thread)? });
        Some(())
    }

    /// For a thread at its exit. `None` if that says nothing of its process's end.
    pub fn ending(&self, thread: Pid) -> Option<Ending> {
        let exit = Exit::of(ptrace::getevent(thread).ok()? as i32);
        let status = status_of(thread)?;
        let (id, call) = (Pid::from_raw(status.tgid), system_call(thread));
        let may_be_fault = match exit {
            Exit::Signal(number) => as_fault(number).is_some(),
            Exit::Code(_) => call == Some(libc::SYS_exit_group),
        };
        let is_suspect = may_be_fault && !self.excused.contains(&id);
        let fault = is_suspect.then(|| self.fatal_fault(thread, exit)).flatten();
        let ends_only_itself = call == Some(libc::SYS_exit) && status.threads > 1;
        (fault.is_some() || (thread == id && !ends_only_itself)).then_some(Ending {
            id,
            exit,
            fault,
        })
    }

    fn fatal_fault(&self, thread: Pid, exit: Exit) -> Option<Fault> {
        let recent = self.recent.get(&thread)?;
        let now = Registers::of(thread)?;
        let mut space = AddressSpace::of(thread)?;
        let mut fatal = recent
            .last()
            .copied()
            .filter(|last| exit == Exit::Signal(last.signal as i32) && last.registers.sp == now.sp);
        // A fault whose handler is still on the stack came first. After `longjmp` it no longer is.
        let mut stack = space.unwind(now);
        for earlier in recent.iter().rev() {
            if space.is_in_handler(&stack, earlier.registers) {
                fatal = Some(*earlier);
                stack = space.unwind(earlier.registers);
            }
        }
        Some(Fault { signal: fatal?.signal, frames: space.symbolize(&stack) })
    }
}

fn as_fault(signal: i32) -> Option<Signal> {
    FAULTS.into_iter().find(|fault| *fault as i32 == signal)
}

/// The call that a stopped thread is in.
fn system_call(thread: Pid) -> Option<libc::c_long> {
    fs::read_to_string(format!("/proc/{thread}/syscall")).ok()?.split(' ').next()?.parse().ok()
}
