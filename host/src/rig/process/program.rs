//! A command line of the target, and how it is started.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use nix::unistd::setsid;

use super::leader::Sockets;
use crate::rig::disk::Filter;

/// With the real-time ones.
const LAST_SIGNAL: i32 = 64;

/// Where the target's processes run.
pub trait Sandbox: Send + Sync {
    /// Makes `command` go into the sandbox and to `directory`, before any later `pre_exec` of its own.
    /// Both are named as the target sees them.
    fn prepare(&self, command: &mut Command, directory: &Path) -> io::Result<()>;

    fn spawn(&self, command: Command) -> io::Result<Child>;
}

/// No sandbox: the target runs as the operator.
pub struct Unconfined;

impl Sandbox for Unconfined {
    fn prepare(&self, command: &mut Command, directory: &Path) -> io::Result<()> {
        command.current_dir(directory);
        Ok(())
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }
}

/// A command line that is ready to start. `env` is its whole environment.
#[derive(Clone)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub directory: PathBuf,
    /// Whether its addresses are not to be randomised, where the system allows that.
    pub fixed_addresses: bool,
    pub sandbox: Arc<dyn Sandbox>,
}

/// Where a program's standard streams go.
pub enum Io {
    /// All three to the slave side of a PTY, which becomes its controlling terminal.
    Terminal(File),
    /// Output and errors to a pipe or file, with no input.
    Output(File),
    /// Input, output and errors.
    Pipes([Stdio; 3]),
}

impl Program {
    /// Starts the program as the leader of a new session, so that its group can be signalled.
    pub fn start(&self, io: Io) -> io::Result<Child> {
        self.start_below(None, io)
    }

    /// With `leader`, the child is a session's leader that runs the program as its job.
    pub(super) fn start_below(
        &self,
        leader: Option<(Sockets, Option<Filter>)>,
        io: Io,
    ) -> io::Result<Child> {
        let (name, arguments) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (is_terminal, fixed_addresses) = (matches!(io, Io::Terminal(_)), self.fixed_addresses);
        let mut command = Command::new(name);
        command.args(arguments).env_clear().envs(&self.env);
        match io {
            Io::Terminal(file) => {
                command.stdin(file.try_clone()?).stdout(file.try_clone()?).stderr(file)
            }
            Io::Output(file) => command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file),
            Io::Pipes([input, output, errors]) => {
                command.stdin(input).stdout(output).stderr(errors)
            }
        };
        self.sandbox.prepare(&mut command, &self.directory)?;
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                setsid()?;
                if fixed_addresses {
                    #[cfg(target_os = "linux")]
                    libc::personality(libc::ADDR_NO_RANDOMIZE as _);
                }
                // A shell's background job ignores SIGQUIT, for one, and `exec` would pass that on.
                for signal in 1..=LAST_SIGNAL {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if is_terminal && libc::ioctl(0, libc::TIOCSCTTY as _, 0) == -1 {
                    return Err(io::Error::last_os_error());
                }
                let fork = |(sockets, filter): &(Sockets, Option<Filter>)| {
                    sockets.fork_job(is_terminal, filter.as_ref())
                };
                leader.as_ref().map_or(Ok(()), fork)
            });
        }
        self.sandbox.spawn(command)
    }
}
