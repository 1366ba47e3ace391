//! The outer namespaces, which hold the worker and the target together.

use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::{fs, mem};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getegid, geteuid, getpid};

use super::identity::keep_identity;
use super::jail::Jail;
use super::mounts::{NONE, access_times};
pub use super::secrets::bound_sockets;
use super::unsupported::Unsupported;
use crate::rig::process::Sandbox;
use crate::run::protocol::RunSpec;

/// Started through `/proc/self/exe`, the launcher would show as `exe` in process lists.
pub fn name_process() {
    let _ = prctl::set_name(c"probehost");
}

/// Moves this process to a network with only loopback, and its next child to a new PID namespace.
pub fn enter_namespaces() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWPID)
        .context("cannot create a user namespace")?;
    keep_identity(user, group)?;
    raise_loopback().context("cannot bring up the run's loopback")
}

pub fn jail(spec: &RunSpec) -> Result<Arc<dyn Sandbox>> {
    leave_keyring().context("cannot leave the session's keyring")?;
    own_processes_and_terminals()
        .context("cannot mount the run's own /proc and /dev/pts")
        .context(Unsupported)?;
    Ok(Arc::new(Jail::build(spec)?))
}

/// Gives this process a `/proc` with the ids that it knows, and a `/dev/pts` where no other terminal
/// is. The jail can be shown that one, so that a program finds its terminal's name.
fn own_processes_and_terminals() -> Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    let options = Some("newinstance,ptmxmode=0666");
    mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::MS_NOSUID, options)?;
    mount(Some("/dev/pts/ptmx"), "/dev/ptmx", NONE, MsFlags::MS_BIND, NONE)?;
    let flags =
        MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC | access_times("/proc")?;
    Ok(mount(Some("proc"), "/proc", Some("proc"), flags, NONE)?)
}

/// No namespace covers the session keyring, where Kerberos, for one, keeps its tickets.
fn leave_keyring() -> nix::Result<()> {
    // SAFETY: a plain system call, which takes a null name.
    let new = unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, 0usize) };
    match Errno::result(new) {
        // A container that refuses keyrings refuses them to the target too.
        Ok(_) | Err(Errno::ENOSYS | Errno::EPERM) => Ok(()),
        Err(error) => Err(error),
    }
}

fn raise_loopback() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, and the kernel only reads it.
    unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        Errno::result(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// Makes orphans the children of this process, also where it is not process 1.
pub fn adopt_orphans() -> Result<()> {
    Ok(prctl::set_child_subreaper(true)?)
}

/// Kills all that descends from this process, even a daemon that left its group.
pub fn end_descendants() {
    let me = getpid();
    if me.as_raw() == 1 {
        // The kernel does it when process 1 exits.
        return;
    }
    loop {
        // A child's id cannot pass to a stranger before it is reaped here.
        let listed =
            fs::read_to_string(format!("/proc/{me}/task/{me}/children")).unwrap_or_default();
        let children: Vec<_> =
            listed.split_whitespace().flat_map(str::parse).map(Pid::from_raw).collect();
        if children.is_empty() {
            return;
        }
        for child in children {
            let _ = kill(child, Signal::SIGKILL);
            let _ = waitpid(child, None);
        }
    }
}
