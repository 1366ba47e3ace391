//! The nested namespaces in which the target runs.
//!
//! Beside the worker, a target could forge evidence through `/proc/PID/fd` and remount what is
//! read-only. So it shares only the worker's network. A nested init holds the namespaces open.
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
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{Gid, Uid, chdir, getegid, geteuid, pause};
use serde::{Deserialize, Serialize};

use super::identity::keep_identity;
use super::mounts::Root;
use super::unsupported::Unsupported;
use crate::format::limits::Limit;
use crate::rig::process::Sandbox;
use crate::run::protocol::RunSpec;

/// What a process joins for itself. A PID namespace is joined by the parent, for its children.
const JOINED: CloneFlags =
    CloneFlags::CLONE_NEWUSER.union(CloneFlags::CLONE_NEWNS).union(CloneFlags::CLONE_NEWIPC);

/// The kernel refuses threads and processes beyond `target-processes` and this many more. That
/// slows a fork bomb, which could otherwise starve the thread that counts them.
const SPARE_TASKS: u64 = 8192;

/// Why the nested init could not build the root.
#[derive(Serialize, Deserialize)]
enum RootError {
    Unsupported(String),
    Failed(String),
}

pub struct Jail {
    /// A pidfd of the nested init.
    init: OwnedFd,
    most_tasks: u64,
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
            idle();
        }
        drop(answer);
        let built: Result<(), RootError> =
            serde_json::from_reader(answers).context("the target's namespaces were lost")?;
        built.map_err(|error| match error {
            RootError::Unsupported(reason) => anyhow!(reason).context(Unsupported),
            RootError::Failed(reason) => anyhow!(reason),
        })?;
        // SAFETY: `pidfd_open` returns a new descriptor that nothing else owns.
        let init = unsafe {
            OwnedFd::from_raw_fd(Errno::result(libc::syscall(libc::SYS_pidfd_open, pid, 0))? as _)
        };
        let wanted = spec.manifest.limits.get(Limit::TargetProcesses).saturating_add(SPARE_TASKS);
        Ok(Self { init, most_tasks: wanted.min(getrlimit(Resource::RLIMIT_NPROC)?.0) })
    }
}

/// Runs in the nested init. The steps that depend on this run's paths come last.
fn build_root(spec: &RunSpec, user: Uid, group: Gid) -> Result<(), RootError> {
    let root = keep_identity(user, group)
        .and_then(|()| forbid_user_namespaces())
        .and_then(|()| Root::begin(spec))
        .map_err(|error| RootError::Unsupported(format!("{error:#}")))?;
    root.finish().map_err(|error| RootError::Failed(format!("{error:#}")))
}

/// In a user namespace of its own the target would have capabilities again, enough to mount the
/// control groups that the operator owns. The setting belongs to the nested namespace alone.
fn forbid_user_namespaces() -> Result<()> {
    fs::write("/proc/sys/user/max_user_namespaces", "0")
        .context("cannot keep the target from making namespaces")
}

/// All that the nested init does from then on. It keeps its capabilities, so the target, which has none, can
/// neither trace it nor read its entries in `/proc`.
fn idle() -> ! {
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
        let (init, most_tasks) = (self.init.as_raw_fd(), self.most_tasks);
        // SAFETY: the closure makes only system calls, and `self` keeps the descriptor open.
        unsafe {
            command.pre_exec(move || {
                setns(BorrowedFd::borrow_raw(init), JOINED)?;
                chdir(directory.as_c_str())?;
                // Whatever probehost itself inherited from its shell stays outside.
                Errno::result(libc::syscall(
                    libc::SYS_close_range,
                    3,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                ))?;
                setrlimit(Resource::RLIMIT_NPROC, most_tasks, most_tasks)?;
                drop_privileges()
            });
        }
        Ok(())
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        // A thread that has joined a PID namespace can start no more threads, so use a spare one.
        thread::scope(|scope| {
            let spawner = scope.spawn(|| {
                setns(self.init.as_fd(), CloneFlags::CLONE_NEWPID)?;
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
