//! What the rig tells others about a running program.

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::handle::Process;
use super::output::RecentOutput;
use crate::format::crash::StackFrame;
use crate::format::exit::Exit;

/// The signals that a process brings upon itself when it crashes.
pub const FAULTS: [Signal; 7] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGILL,
    Signal::SIGFPE,
    Signal::SIGABRT,
    Signal::SIGTRAP,
    Signal::SIGSYS,
];

/// The signal that ended a process, and where it struck.
pub struct Fault {
    pub signal: Signal,
    /// The innermost first.
    pub frames: Vec<StackFrame>,
    /// The process has not ended yet: its handler of the signal reads from the terminal.
    pub awaits_input: bool,
}

/// A process of the program that is about to end, or has crashed and awaits input. It can still be looked at in `/proc`.
pub struct Ending {
    pub id: Pid,
    pub exit: Exit,
    pub fault: Option<Fault>,
}

/// Hears of one start of a program. The probe learns of a stop or an end only after the call.
pub trait Observer: Send + Sync {
    fn wants_tracer(&self) -> bool {
        false
    }

    /// It must not block.
    fn started(&self, _: &Process) {}

    /// Only the tracer calls it.
    fn member_ending(&self, _: &Process, _: Ending) {}

    fn suspended(&self, _: &Process) {}

    /// It has been brought to the foreground, with the line settings of a shell.
    fn resumed(&self, _: &Process) {}

    fn ended(&self, _: &Process, _: Exit) {}
}

/// Where a program's output goes. Each method may wait briefly for what is still on its way.
pub trait OutputSink: Send + Sync {
    fn recent_output(&self) -> RecentOutput;

    /// Called once, when the program has ended. Gives what a message should show of its output.
    fn finish(&self, process: &Process) -> String;
}
