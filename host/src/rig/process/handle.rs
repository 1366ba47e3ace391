//! The state of one running program, and the signals that the host sends it.

use std::sync::Arc;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

use super::thread_stack::ThreadStack;
use super::tracer::Sampler;
use crate::format::exit::Exit;
use crate::format::timeline::Lane;
use crate::rig::process_table::Family;
use crate::rig::{Context, Error, Result};
use crate::util::procfs::{self, Stat};

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "busybox", "dash", "zsh"];

/// Accepts `TERM`, `term` and `SIGTERM`.
pub fn parse_signal(name: &str) -> Result<Signal> {
    format!("SIG{}", name.to_uppercase().trim_start_matches("SIG")).parse().map_err(|_| {
        Error::Invalid(format!("`{name}` is not a signal such as TERM, KILL, INT, STOP or CONT"))
    })
}

#[derive(Clone)]
pub struct Process {
    pub(super) context: Context,
    pub family: Family,
    /// Also the id of its process group.
    pub pid: Pid,
    /// As it was started.
    pub command: Arc<[String]>,
    /// `None` unless it is traced.
    pub(super) sampler: Option<Sampler>,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    ready: bool,
    exit_expected: bool,
    /// The host has pressed the keys that end it, or closed its terminal.
    told_to_leave: bool,
    has_lost_its_terminal: bool,
    /// The latest signal from the host, unless a `CONT` has undone it.
    sent: Option<Signal>,
    pub stop: Stop,
    /// It has ended, but the checks of its end may still be running.
    pub has_ended: bool,
    pub exit: Option<Exit>,
    /// If set, only these processes are the program's own. Any other is a user's command, which
    /// its input asked for.
    own_processes: Option<Vec<Pid>>,
    has_run_user_commands: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stop {
    #[default]
    Running,
    /// Stopped, and still being checked.
    Stopping,
    Suspended,
}

impl Process {
    /// For a message.
    pub fn name_and_command(&self) -> String {
        format!("{} (`{}`)", self.family.name, procfs::command(self.pid).join(" "))
    }

    /// From now on, a sudden exit is the application's failure and not an error.
    pub fn mark_ready(&self) {
        self.state.lock().ready = true;
    }

    pub fn is_ready(&self) -> bool {
        self.state.lock().ready
    }

    /// No check judges a process that starts from now on.
    pub fn expect_user_commands(&self) {
        self.state
            .lock()
            .own_processes
            .get_or_insert_with(|| procfs::descendants(self.family.leader));
    }

    pub fn is_user_command(&self, member: Pid) -> bool {
        let state = &mut *self.state.lock();
        let is_user_command =
            state.own_processes.as_ref().is_some_and(|own| !own.contains(&member));
        state.has_run_user_commands |= is_user_command;
        is_user_command
    }

    pub fn runs_user_command(&self) -> bool {
        self.family.living().any(|(member, _)| self.is_user_command(member))
    }

    /// Such a command may have left the terminal in any state.
    pub fn has_run_user_commands(&self) -> bool {
        self.runs_user_command() || self.state.lock().has_run_user_commands
    }

    pub fn expect_exit(&self) {
        self.state.lock().exit_expected = true;
    }

    pub fn is_exit_expected(&self) -> bool {
        self.state.lock().exit_expected
    }

    /// The host is about to press the keys that end it or to close its terminal, or it was started for
    /// one task. A `signal` that is to follow counts as sent, since the program may end before it comes.
    pub fn mark_told_to_leave(&self, signal: Option<Signal>) {
        let mut state = self.state.lock();
        (state.exit_expected, state.told_to_leave) = (true, true);
        state.sent = signal.or(state.sent);
    }

    /// The host is about to close its terminal.
    pub fn mark_terminal_closed(&self, signal: Option<Signal>) {
        self.mark_told_to_leave(signal);
        self.state.lock().has_lost_its_terminal = true;
    }

    pub fn has_lost_its_terminal(&self) -> bool {
        self.state.lock().has_lost_its_terminal
    }

    /// Whether the host has sent it a signal or its exit keys.
    pub fn was_told_to_end(&self) -> bool {
        let state = self.state.lock();
        state.told_to_leave || state.sent.is_some()
    }

    /// The latest signal from the host, unless a `CONT` has undone it.
    pub fn signal_sent(&self) -> Option<Signal> {
        self.state.lock().sent
    }

    /// `None` until it has ended, and what it left has been checked.
    pub fn exit(&self) -> Option<Exit> {
        self.state.lock().exit
    }

    pub fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stop != Stop::Running
    }

    pub fn is_being_checked(&self) -> bool {
        self.state.lock().stop == Stop::Stopping
    }

    /// The living members of its process group.
    pub fn group(&self) -> impl Iterator<Item = (Pid, Stat)> {
        self.family.living().filter(|(_, stat)| stat.group == self.pid)
    }

    /// Of the running thread that has used the most CPU time, or else of the main thread of the process
    /// that has. It may disturb the program, so it is for a run that is about to fail.
    pub fn busiest_stack(&self) -> Option<ThreadStack> {
        let threads = self.group().flat_map(|(id, _)| procfs::threads(id)).filter_map(|folder| {
            let id = Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?);
            Stat::in_folder(&folder).filter(|it| it.state == 'R').map(|stat| (id, stat))
        });
        let busy = threads.max_by_key(|(_, stat)| stat.cpu);
        let is_busy = busy.is_some();
        let (thread, _) = busy.or_else(|| self.group().max_by_key(|(_, stat)| stat.cpu))?;
        let stack = self.sampler.as_ref()?.sample(&self.context, thread, is_busy);
        stack.filter(|it| !it.frames.is_empty())
    }

    /// Signals the process's whole group, and notes that on the timeline.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.note_signal(signal)?;
        self.send(signal).map_err(|error| self.gone(error))
    }

    /// Sends `TERM` as `kill PID` does, so that it is the program's task to end its children.
    pub fn terminate(&self) -> Result<()> {
        self.note_signal(Signal::SIGTERM)?;
        let wrapped = wrapped_commands(self.pid);
        self.state.lock().sent = Some(Signal::SIGTERM);
        for command in wrapped {
            // It fails only if the command has just ended.
            let _ = kill(command, Signal::SIGTERM);
        }
        kill(self.pid, Signal::SIGTERM).map_err(|error| self.gone(error))
    }

    fn note_signal(&self, signal: Signal) -> Result<()> {
        let name = &self.family.name;
        if let Some(exit) = self.exit() {
            return Err(Error::Gone(format!("{name} {exit}")));
        }
        self.context.timeline.note(Lane::Fault, format!("{signal} to {name}"));
        Ok(())
    }

    fn gone(&self, error: nix::Error) -> Error {
        Error::Gone(format!("{} is gone: {error}", self.family.name))
    }

    /// Ends the process and its group as part of tidying up.
    pub fn kill(&self) {
        self.expect_exit();
        if self.exit().is_none() {
            // It fails only if the group has just ended by itself.
            let _ = self.send(Signal::SIGKILL);
        }
    }

    /// What a shell does for its job when their terminal has gone.
    pub fn hang_up(&self) {
        if !self.has_ended() || self.group().next().is_some() {
            let _ = self.send(Signal::SIGHUP).and_then(|()| self.send(Signal::SIGCONT));
        }
    }

    fn send(&self, signal: Signal) -> nix::Result<()> {
        let mut state = self.state.lock();
        if signal == Signal::SIGCONT {
            state.stop = Stop::Running;
            state.sent.take_if(|it| {
                matches!(it, Signal::SIGSTOP | Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU)
            });
        } else {
            state.sent = Some(signal);
        }
        killpg(self.pid, signal)
    }
}

/// If `process` is a shell, the commands that it runs in the foreground. A shell passes on no signal,
/// and a person would name the program and not its start script. Background commands are told apart
/// by their input, which a script redirects from `/dev/null`.
fn wrapped_commands(process: Pid) -> Vec<Pid> {
    if !SHELLS.contains(&procfs::executable(process).as_str()) {
        return Vec::new();
    }
    let input = procfs::open_file(process, 0);
    let foreground = procfs::children(process).filter(|it| procfs::open_file(*it, 0) == input);
    foreground.flat_map(|child| wrapped_commands(child).into_iter().chain([child])).collect()
}
