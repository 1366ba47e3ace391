//! One process of the target. An exit that the probe did not announce ends the run at once.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};
use parking_lot::Mutex;
use serde::Serialize;

use super::{Context, Error, Result};
use crate::timeline::{Lane, Outcome};

/// With the real-time ones.
const LAST_SIGNAL: i32 = 64;

/// Where the target's processes run.
pub trait Sandbox: Send + Sync {
    /// Starts `command` in `directory`, both named as the target sees them.
    fn spawn(&self, command: Command, directory: &Path) -> io::Result<Child>;
}

/// No sandbox: the target runs as the operator.
pub struct Unconfined;

impl Sandbox for Unconfined {
    fn spawn(&self, mut command: Command, directory: &Path) -> io::Result<Child> {
        command.current_dir(directory).spawn()
    }
}

/// A command line that is ready to start. `env` is its whole environment.
#[derive(Clone)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub sandbox: Arc<dyn Sandbox>,
}

/// Where a program's standard streams go.
pub enum Io {
    /// All three to the slave side of a PTY, which becomes its controlling terminal.
    Terminal(File),
    /// Output and errors to a pipe or file, with no input.
    Output(File),
}

impl Program {
    /// Starts the program as the leader of a new session, so that its group can be signalled.
    pub fn start(&self, io: Io) -> io::Result<Child> {
        let (name, arguments) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (Io::Terminal(file) | Io::Output(file)) = &io;
        let is_terminal = matches!(io, Io::Terminal(_));
        let mut command = Command::new(name);
        command.args(arguments).env_clear().envs(&self.env);
        command.stdin(if is_terminal { file.try_clone()?.into() } else { Stdio::null() });
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                setsid()?;
                // A shell's background job ignores SIGQUIT, for one, and `exec` would pass that on.
                for signal in 1..=LAST_SIGNAL {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if is_terminal && libc::ioctl(0, libc::TIOCSCTTY as _, 0) == -1 {
                    return Err(io::Error::last_os_error());
                }
                Ok(())
            });
        }
        self.sandbox.spawn(command, &self.directory)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(out, "exited with code {code}"),
            Self::Signal(number) => match Signal::try_from(number) {
                Ok(signal) => write!(out, "was killed by {signal}"),
                Err(_) => write!(out, "was killed by signal {number}"),
            },
        }
    }
}

/// Accepts `TERM`, `term` and `SIGTERM`.
pub fn parse_signal(name: &str) -> Result<Signal> {
    format!("SIG{}", name.to_uppercase().trim_start_matches("SIG")).parse().map_err(|_| {
        Error::Invalid(format!("`{name}` is not a signal such as TERM, KILL, INT, STOP or CONT"))
    })
}

/// How a process is called in messages, and the check that its sudden exit breaks.
pub struct Role {
    pub name: String,
    pub check: &'static str,
}

#[derive(Clone)]
pub struct Process {
    context: Context,
    role: Arc<Role>,
    pid: Pid,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    ready: bool,
    exit_expected: bool,
    exit: Option<Exit>,
}

impl Process {
    /// Starts and watches a program. `last_output` is called once it has exited, before anyone
    /// hears of that; it may wait briefly for output that is still on its way.
    pub fn spawn(
        context: &Context,
        role: Role,
        program: &Program,
        io: Io,
        last_output: impl FnOnce() -> String + Send + 'static,
    ) -> Result<Self> {
        let mut child = program.start(io).map_err(|error| {
            let command = program.argv.first().map_or("", String::as_str);
            Error::NotReady(format!("cannot start {} with {command}: {error}", role.name))
        })?;
        context.timeline.note(Lane::Process, format!("{} started", role.name));
        let process = Self {
            context: context.clone(),
            role: Arc::new(role),
            pid: Pid::from_raw(child.id() as i32),
            state: Arc::default(),
        };
        let watched = process.clone();
        thread::spawn(move || {
            let exit = match child.wait() {
                Ok(status) => status.signal().map(Exit::Signal).or(status.code().map(Exit::Code)),
                Err(_) => None,
            };
            watched.exited(exit.unwrap_or(Exit::Code(-1)), last_output);
        });
        Ok(process)
    }

    fn exited(&self, exit: Exit, last_output: impl FnOnce() -> String) {
        let Role { name, check } = &*self.role;
        let expected = self.state.lock().exit_expected;
        if !expected {
            self.context.activity.announce_halt();
        }
        self.context.timeline.note(Lane::Process, format!("{name} {exit}"));
        let output = last_output();
        if !expected {
            // Asked only now, because the last output may be what made it ready.
            let ready = self.is_ready();
            let when = if ready { "" } else { " before it was ready" };
            let message = match output.trim_end() {
                "" => format!("{name} {exit}{when}, with no output"),
                output => format!("{name} {exit}{when}. Its last output:\n{output}"),
            };
            self.context.activity.halt(if ready {
                Outcome::Fail { check: (*check).to_owned(), message }
            } else {
                Outcome::Error { message }
            });
        }
        self.state.lock().exit = Some(exit);
        self.context.activity.bump();
    }

    /// From now on, a sudden exit is the application's failure and not an error.
    pub fn mark_ready(&self) {
        self.state.lock().ready = true;
    }

    pub fn is_ready(&self) -> bool {
        self.state.lock().ready
    }

    pub fn expect_exit(&self) {
        self.state.lock().exit_expected = true;
    }

    pub fn exit(&self) -> Option<Exit> {
        self.state.lock().exit
    }

    /// Signals the process's whole group, and notes that on the timeline.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let name = &self.role.name;
        if let Some(exit) = self.exit() {
            return Err(Error::Gone(format!("{name} {exit}")));
        }
        self.context.timeline.note(Lane::Fault, format!("{signal} to {name}"));
        killpg(self.pid, signal).map_err(|error| Error::Gone(format!("{name} is gone: {error}")))
    }

    /// Ends the process and its group as part of tidying up.
    pub fn kill(&self) {
        self.expect_exit();
        if self.exit().is_none() {
            // It fails only if the group has just ended by itself.
            let _ = killpg(self.pid, Signal::SIGKILL);
        }
    }
}
