//! The processes around one run.
//!
//! ```text
//! probehost ── launcher ── init ── worker ── leaders ── server, TUIs
//!                          └─ user, network and PID namespaces
//!                                            └─ nested user, mount and PID namespaces
//! ```
//!
//! The launcher is a fresh process because `unshare` fails once a thread exists. Its stdin is the
//! control pipe: when probehost closes it or dies, init exits and takes every process with it. The
//! launcher stays outside, so it is always there to remove the scratch folder afterwards.
//!
//! The worker holds the guest and writes the evidence, so the target shares only its network and
//! cannot see or signal it. Unconfined, the target still gets a fresh home, a clean environment and
//! proxy variables that lead nowhere. A process can then outlive the run if all of ours are killed at
//! once, and on macOS if it leaves its process group.

#[cfg(target_os = "linux")]
mod identity;
#[cfg(target_os = "linux")]
mod jail;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(not(target_os = "linux"))]
mod other;
#[cfg(target_os = "linux")]
mod secrets;
mod unsupported;

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(not(target_os = "linux"))]
use self::other as platform;
use self::unsupported::Unsupported;
use super::protocol::{Reply, RunSpec};
use super::scratch::Scratch;
use super::worker;
use crate::format::timeline::Outcome;
use crate::rig::process::Unconfined;

/// How long the worker may take to close its timeline once the control pipe is closed.
const GRACE: Duration = Duration::from_millis(700);

/// The launcher's `main`. It must be called before any thread exists.
pub fn launch() {
    try_launch().unwrap_or_else(report_error);
}

fn report_error(error: anyhow::Error) {
    if error.is::<Unsupported>() {
        let causes: Vec<_> = error.chain().skip(1).map(ToString::to_string).collect();
        Reply::Unconfinable(causes.join(": ")).send();
    } else {
        Reply::Finished(Outcome::error(error)).send();
    }
}

fn try_launch() -> Result<()> {
    // Only the control pipe ends a run, so a signal sent to every probehost leaves no mess. A handler,
    // unlike an ignored signal, is not inherited by the target.
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    platform::name_process();
    let mut spec = RunSpec::receive()?;
    let _scratch = Scratch::create(&spec.scratch)?;
    if spec.confined {
        // The machine's sockets are listed only outside the run's network.
        spec.sockets = platform::bound_sockets();
        platform::enter_namespaces().context(Unsupported)?;
    }
    let init = spawn(|| init(&spec))?;
    while waitpid(init, None) == Err(Errno::EINTR) {}
    Ok(())
}

/// Reaps orphans until the worker ends or the control pipe is closed, then ends whatever is left.
fn init(spec: &RunSpec) -> Result<()> {
    platform::adopt_orphans()?;
    let worker = spawn(|| work(spec))?;
    thread::spawn(|| {
        let stdin = io::stdin();
        let mut pipe = [PollFd::new(stdin.as_fd(), PollFlags::POLLHUP)];
        while poll(&mut pipe, PollTimeout::NONE) == Err(Errno::EINTR) {}
        thread::sleep(GRACE);
        platform::end_descendants();
        process::exit(0);
    });
    loop {
        match waitpid(None, None) {
            Ok(status) if status.pid() == Some(worker) => break,
            Ok(_) | Err(Errno::EINTR) => {}
            Err(_) => break,
        }
    }
    platform::end_descendants();
    Ok(())
}

fn work(spec: &RunSpec) -> Result<()> {
    let sandbox = if spec.confined { platform::jail(spec)? } else { Arc::new(Unconfined) };
    worker::work(spec, sandbox)
}

/// Runs `body` in a child process.
fn spawn(body: impl FnOnce() -> Result<()>) -> Result<Pid> {
    // SAFETY: the caller has one thread, so the child inherits no lock that is held.
    match unsafe { fork() }.context("cannot start the run's processes")? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            body().unwrap_or_else(report_error);
            process::exit(0)
        }
    }
}
