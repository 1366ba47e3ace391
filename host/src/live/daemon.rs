//! The process that stays behind with a live run. It is the same command, started again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::anyhow;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::slot::Slot;
use crate::cli::output::say;
use crate::cli::{Exit, Result, usage};
use crate::format::folder::RunFolder;
use crate::rig::remote::{Answer, Request};
use crate::run::{Job, KeepAliveProbe, Live, Plan, Supervisor, interrupt};

const MARK: &str = "PROBEHOST_STAYS_BEHIND";
const POLL: Duration = Duration::from_millis(10);

pub enum Started {
    Live(Box<Answer>),
    /// It ended first, and what it printed has been passed on.
    Ended(Exit),
}

pub fn is_this_process() -> bool {
    env::var_os(MARK).is_some()
}

/// Returns once the run takes commands.
pub fn spawn(slot: &Slot) -> Result<Started> {
    // As its input, the lock lasts for as long as the process does.
    let lock = slot.take().map_err(usage)?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(MARK, "1").stdin(Stdio::from(lock));
    command.stdout(File::create(slot.file("out"))?).stderr(File::create(slot.file("log"))?);
    // SAFETY: one system call. In a session of its own, it outlives the terminal.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    let mut child = command.spawn()?;
    drop(command);
    let mut log = File::open(slot.file("log"))?;
    loop {
        let (answer, status) = (slot.ask(&Request::Show), child.try_wait()?);
        io::copy(&mut log, &mut io::stderr())?;
        if let Some(answer) = answer {
            return Ok(Started::Live(answer.into()));
        } else if let Some(status) = status {
            io::stdout().write_all(&fs::read(slot.file("out"))?)?;
            let exit = Exit::ALL.into_iter().find(|exit| Some(*exit as i32) == status.code());
            return Ok(Started::Ended(
                exit.ok_or_else(|| anyhow!("the live run's process ended with {status}"))?,
            ));
        }
        thread::sleep(POLL);
    }
}

/// Makes the run, in the process that stays behind.
pub fn serve(
    slot: &Slot,
    job: &Job,
    mut plan: Plan,
    idle: Duration,
    successor: Option<KeepAliveProbe>,
) -> Result<RunFolder> {
    let listener = slot.listen()?;
    fcntl(&listener, FcntlArg::F_SETFD(FdFlag::empty()))?;
    plan.live = Some(Live { listener: listener.as_raw_fd(), idle, successor });
    let _deferral = interrupt::defer();
    Ok(job.run(&plan, &Signpost(slot))?)
}

/// Points the name at the run folder as soon as there is one.
struct Signpost<'a>(&'a Slot);

impl Supervisor for Signpost<'_> {
    fn begins(&self, folder: &Path) {
        self.0
            .point_at(folder)
            .unwrap_or_else(|error| self.warn(&format!("cannot note the run's folder: {error}")));
    }

    fn warn(&self, message: &str) {
        say(format_args!("warning: {message}"));
    }
}
