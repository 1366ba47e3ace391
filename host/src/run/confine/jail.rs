//! The nested namespaces in which the target runs.
//!
//! Beside the worker, a target could forge evidence through `/proc/PID/fd` and remount what is
//! read-only. So it shares only the worker's network. A keeper process holds the namespaces open.
//! The target's processes join them but stay the worker's descendants, so that it can signal and
//! watch them.

use std::ffi::CString;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{fs, panic, thread};

use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{Gid, Uid, chdir, getegid, geteuid, pause};
use serde::{Deserialize, Serialize};

use super::mounts::Root;
use super::{Unsupported, linux};
use crate::rig::process::Sandbox;
use crate::run::protocol::RunSpec;

/// What a process joins for itself. A PID namespace is joined by the parent, for its children.
const JOINED: CloneFlags =
    CloneFlags::CLONE_NEWUSER.union(CloneFlags::CLONE_NEWNS).union(CloneFlags::CLONE_NEWIPC);

/// Why the keeper has no root to offer.
#[derive(Serialize, Deserialize)]
enum Refusal {
    Unsupported(String),
    Failed(String),
}

pub struct Jail {
    /// A pidfd of the keeper.
    keeper: OwnedFd,
}

impl Jail {
    /// It must be called before any thread exists.
    pub fn build(spec: &RunSpec) -> Result<Self> {
        let (user, group) = (geteuid(), getegid());
        let (answers, mut answer) = io::pipe()?;
        let flags = (JOINED | CloneFlags::CLONE_NEWPID).bits() | libc::SIGCHLD;
        // SAFETY: with no stack, `clone` acts as `fork`, and this process has one thread.
        let pid = Errno::result(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) })
            .context("cannot create a nested user namespace")
            .context(Unsupported)?;
        if pid == 0 {
            let _ = write!(answer, "{}", serde_json::json!(build_root(spec, user, group)));
            keep();
        }
        drop(answer);
        let furnished: Result<(), Refusal> =
            serde_json::from_reader(answers).context("the target's namespaces were lost")?;
        furnished.map_err(|refusal| match refusal {
            Refusal::Unsupported(reason) => anyhow!(reason).context(Unsupported),
            Refusal::Failed(reason) => anyhow!(reason),
        })?;
        // SAFETY: `pidfd_open` returns a new descriptor that nothing else owns.
        let keeper = unsafe {
            OwnedFd::from_raw_fd(Errno::result(libc::syscall(libc::SYS_pidfd_open, pid, 0))? as _)
        };
        Ok(Self { keeper })
    }
}

/// The keeper's first task. The steps that depend on this run's paths come last.
fn build_root(spec: &RunSpec, user: Uid, group: Gid) -> Result<(), Refusal> {
    let root = linux::keep_identity(user, group)
        .and_then(|()| forbid_user_namespaces())
        .and_then(|()| Root::begin(spec))
        .map_err(|error| Refusal::Unsupported(format!("{error:#}")))?;
    root.finish().map_err(|error| Refusal::Failed(format!("{error:#}")))
}

/// In a user namespace of its own the target would have capabilities again, enough to mount the
/// control groups that the operator owns. The setting belongs to the keeper's namespace alone.
fn forbid_user_namespaces() -> Result<()> {
    fs::write("/proc/sys/user/max_user_namespaces", "0")
        .context("cannot keep the target from making namespaces")
}

/// The keeper's life as process 1. It keeps its capabilities, so the target, which has none, can
/// neither trace it nor read its entries in `/proc`.
fn keep() -> ! {
    // SAFETY: nothing here uses a descriptor again, and ignoring SIGCHLD makes the kernel reap.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        let _ = signal(Signal::SIGCHLD, SigHandler::SigIgn);
    }
    loop {
        pause();
    }
}

impl Sandbox for Jail {
    fn prepare(&self, command: &mut Command, directory: &Path) -> io::Result<()> {
        let directory = CString::new(directory.as_os_str().as_bytes())?;
        let keeper = self.keeper.as_raw_fd();
        // SAFETY: the closure makes only system calls, and `self` keeps the descriptor open.
        unsafe {
            command.pre_exec(move || {
                setns(BorrowedFd::borrow_raw(keeper), JOINED)?;
                chdir(directory.as_c_str())?;
                // Whatever probehost itself inherited from its shell stays outside.
                Errno::result(libc::syscall(
                    libc::SYS_close_range,
                    3,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                ))?;
                drop_privileges()
            });
        }
        Ok(())
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        // A thread that has joined a PID namespace can start no more threads, so use a spare one.
        thread::scope(|scope| {
            let spawner = scope.spawn(|| {
                setns(self.keeper.as_fd(), CloneFlags::CLONE_NEWPID)?;
                command.spawn()
            });
            spawner.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }
}

/// With an empty bounding set, `exec` leaves no capability, not even to root.
fn drop_privileges() -> io::Result<()> {
    prctl::set_no_new_privs()?;
    for capability in 0.. {
        // SAFETY: a plain system call. It gives EINVAL past the last capability.
        match Errno::result(unsafe {
            libc::prctl(libc::PR_CAPBSET_DROP, capability as libc::c_ulong, 0, 0, 0)
        }) {
            Ok(_) => {}
            Err(Errno::EINVAL) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
