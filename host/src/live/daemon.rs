//! The background process that holds a live run between commands. It is the same command line,
//! started again.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

use anyhow::Result;

use super::Endpoint;
use super::serve::wait_until_ready;
use crate::rig::remote::Answer;

/// The variable that tells the command that it is the daemon.
const IS_DAEMON: &str = "PROBEHOST_LIVE_DAEMON";

pub enum Started {
    Ready(Box<Answer>),
    /// The daemon ended first, and what it printed has been passed on.
    Ended(ExitStatus),
}

pub fn is_this_process() -> bool {
    env::var_os(IS_DAEMON).is_some()
}

/// Returns once the run takes requests. `reservation` comes from [`Endpoint::reserve`].
pub fn spawn(endpoint: &Endpoint, reservation: File) -> Result<Started> {
    let (stdout, stderr) = (endpoint.file("out"), endpoint.file("log"));
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(IS_DAEMON, "1");
    // As the daemon's input, the reservation lasts exactly as long as the daemon does.
    command.stdin(reservation).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
    // SAFETY: one system call. In a session of its own, the daemon outlives the terminal.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    let mut daemon = command.spawn()?;
    drop(command);

    let mut log = File::open(stderr)?;
    let first_screen = wait_until_ready(endpoint, || {
        let status = daemon.try_wait()?;
        io::copy(&mut log, &mut io::stderr())?;
        Ok(status.is_some())
    })?;
    if let Some(answer) = first_screen {
        return Ok(Started::Ready(answer.into()));
    }
    io::stdout().write_all(&fs::read(stdout)?)?;
    Ok(Started::Ended(daemon.wait()?))
}
