//! The process that stands where a person's shell would.
//!
//! The kernel stops a process group on Ctrl+Z only if it has a parent in the same session. So a
//! leader owns the session, and runs the program as its job. It also adopts whatever the program
//! leaves behind, and tells the host each time that the job stops, goes on or ends.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::{ForkResult, Pid, fork, setpgid};

use crate::format::exit::Exit;
use crate::rig::disk::Filter;

pub enum Report {
    Stopped(Signal),
    Continued,
    Ended(Exit),
}

/// The host's end of the connection to a leader.
pub struct Connection(UnixStream);

/// Both ends, for the child.
#[derive(Clone, Copy)]
pub struct Sockets {
    hosts: RawFd,
    leaders: RawFd,
}

impl Connection {
    /// The leader's end must stay open until the child has been started.
    pub fn open() -> io::Result<(Self, UnixStream, Sockets)> {
        let (hosts, leaders) = UnixStream::pair()?;
        let sockets = Sockets { hosts: hosts.as_raw_fd(), leaders: leaders.as_raw_fd() };
        Ok((Self(hosts), leaders, sockets))
    }

    /// Waits for the job to exist. It runs the program only once `prepare` has succeeded. That is given
    /// the job, and its descriptor for the listener of the disk's filter.
    pub fn admit_job(
        &self,
        prepare: impl FnOnce(Pid, Option<RawFd>) -> io::Result<()>,
    ) -> io::Result<Pid> {
        let admit = || {
            let mut word = [0; 4];
            (&self.0).read_exact(&mut word)?;
            let listener = match i32::from_ne_bytes(word) {
                0 => None,
                listener @ 1.. => Some(listener),
                errno => return Err(filter_refused(Errno::from_raw(-errno))),
            };
            // SAFETY: a plain system call on an open socket.
            let job = Pid::from_raw(Errno::result(unsafe {
                libc::fcntl(self.0.as_raw_fd(), libc::F_GETOWN)
            })?);
            prepare(job, listener)?;
            (&self.0).write_all(&[0]).map(|()| job)
        };
        admit().inspect_err(|_| self.close())
    }

    pub fn close(&self) {
        // It fails only if the other end has gone.
        let _ = self.0.shutdown(Shutdown::Both);
    }

    /// `None` once the leader has gone, which it does when the last of its family has.
    pub fn next_report(&self) -> Option<Report> {
        let mut status = [0; 4];
        (&self.0).read_exact(&mut status).ok()?;
        Some(match i32::from_ne_bytes(status) {
            status if libc::WIFCONTINUED(status) => Report::Continued,
            status if libc::WIFSTOPPED(status) => {
                Report::Stopped(Signal::try_from(libc::WSTOPSIG(status)).ok()?)
            }
            status => Report::Ended(Exit::of(status)),
        })
    }
}

fn filter_refused(errno: Errno) -> io::Error {
    io::Error::other(format!(
        "the disk link needs seccomp's user notification, from Linux 5.19, which this system refuses: {errno}"
    ))
}

impl Sockets {
    /// Returns only in the job, and makes the calling process its leader.
    ///
    /// # Safety
    ///
    /// It is for a child between `fork` and `exec`, and makes nothing but system calls.
    pub unsafe fn fork_job(self, has_terminal: bool, filter: Option<&Filter>) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        // SAFETY: this process has one thread, and the descriptors are its own copies.
        unsafe {
            if let ForkResult::Parent { child } = fork()? {
                lead(child, self.leaders);
            }
            setpgid(Pid::this(), Pid::this())?;
            if has_terminal {
                Errno::result(libc::tcsetpgrp(0, libc::getpid()))?;
            }
            // The host knows the job by another id, and the kernel translates a socket's owner.
            Errno::result(libc::fcntl(self.hosts, libc::F_SETOWN, libc::getpid()))?;
            let errno = |error: io::Error| -error.raw_os_error().unwrap_or(libc::EINVAL);
            let listener = filter.map_or(0, |filter| filter.install().unwrap_or_else(errno));
            // The filter would hold a `write` back, and nobody answers it yet.
            let mut byte = 0_u8;
            if libc::send(self.leaders, (&raw const listener).cast(), 4, 0) != 4
                || libc::read(self.leaders, (&raw mut byte).cast(), 1) != 1
            {
                if listener > 0 {
                    // An error would be reported by a `write`. The host knows the cause anyway.
                    libc::_exit(1);
                }
                return Err(Errno::ECANCELED.into());
            }
        }
        Ok(mask.thread_set_mask()?)
    }
}

/// The leader's main loop, which runs with every signal blocked. It is a copy of the host, so the target must get
/// at neither its files nor its memory.
unsafe fn lead(job: Pid, socket: RawFd) -> ! {
    // SAFETY: plain system calls, and nothing uses a descriptor that is closed here.
    unsafe {
        libc::dup2(socket, 0);
        #[cfg(target_os = "linux")]
        {
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
            libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0);
        }
        #[cfg(not(target_os = "linux"))]
        (1..libc::getdtablesize()).for_each(|descriptor| _ = libc::close(descriptor));
        let mut status = 0;
        while let changed @ 1.. =
            libc::waitpid(-1, &raw mut status, libc::WUNTRACED | libc::WCONTINUED)
        {
            if changed == job.as_raw() {
                libc::write(0, (&raw const status).cast(), size_of_val(&status));
            }
        }
        libc::_exit(0)
    }
}
