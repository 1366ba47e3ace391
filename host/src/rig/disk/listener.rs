//! Receives the calls that one program's filter holds back, and carries out the host's answers.

use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem};

use cap_std::fs::Dir;
use libc::{seccomp_notif, seccomp_notif_resp};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::call::{Answer, Call};
use super::decode::Waiting;
use super::descriptors;
use super::seccomp::NATIVE;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the caller and the host take turns on one core.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub struct Listener {
    descriptor: OwnedFd,
    is_answering: AtomicBool,
}

impl Listener {
    pub fn take_from(job: Pid, descriptor: RawFd) -> io::Result<Self> {
        let descriptor = descriptors::copy(job, descriptor).map_err(|error| {
            io::Error::other(format!(
                "the disk link needs pidfd_getfd, which this system refuses: {error}. \
                 In Docker, pass --cap-add SYS_PTRACE or --security-opt seccomp=unconfined"
            ))
        })?;
        // SAFETY: the request takes a number. Kernels before 6.6 refuse it, and are only slower.
        unsafe {
            libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP)
        };
        Ok(Self { descriptor, is_answering: AtomicBool::new(false) })
    }

    /// A call is first queued and then being answered, so the two are looked at in that order.
    pub fn is_serving(&self) -> bool {
        self.wait(PollTimeout::ZERO).contains(PollFlags::POLLIN)
            || self.is_answering.load(Ordering::SeqCst)
    }

    /// Returns when the last process with the filter has gone.
    pub fn serve(
        &self,
        root: &Dir,
        mounts: &[(PathBuf, PathBuf)],
        decide: impl Fn(Call) -> Answer,
    ) {
        while !self.wait(PollTimeout::NONE).contains(PollFlags::POLLHUP) {
            self.is_answering.store(true, Ordering::SeqCst);
            if let Some(seccomp_notif { id, pid, data, .. }) = self.receive() {
                let thread = Pid::from_raw(pid as i32);
                let known = Waiting::new(thread, data.nr.into(), data.args, root, mounts);
                let result = match known.filter(|_| data.arch == NATIVE) {
                    Some(waiting) => answer(&waiting, &decide),
                    None => unseen("the calls of a 32-bit program", &decide),
                };
                self.respond(id, result);
            }
            self.is_answering.store(false, Ordering::SeqCst);
        }
    }

    fn wait(&self, timeout: PollTimeout) -> PollFlags {
        let mut polled = [PollFd::new(self.descriptor.as_fd(), PollFlags::POLLIN)];
        while poll(&mut polled, timeout) == Err(Errno::EINTR) {}
        polled[0].revents().unwrap_or(PollFlags::POLLHUP)
    }

    /// Gives `None` if a signal has taken the call back.
    fn receive(&self) -> Option<seccomp_notif> {
        // SAFETY: the kernel asks for a structure of zeroes, and fills it.
        unsafe {
            let mut call: seccomp_notif = mem::zeroed();
            let descriptor = self.descriptor.as_raw_fd();
            (libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) == 0)
                .then_some(call)
        }
    }

    /// With no result, the kernel makes the call itself.
    fn respond(&self, id: u64, result: Option<Result<usize, i32>>) {
        let (val, error, flags) = match result {
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(written)) => (written as i64, 0, 0),
            Some(Err(errno)) => (0, -errno, 0),
        };
        let response = seccomp_notif_resp { id, val, error, flags };
        // SAFETY: the kernel only reads it. It fails only if the caller has been killed.
        unsafe {
            libc::ioctl(
                self.descriptor.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw const response,
            )
        };
    }
}

fn answer(waiting: &Waiting, decide: &impl Fn(Call) -> Answer) -> Option<Result<usize, i32>> {
    let call = match waiting.decode() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return unseen("the calls of a process that forbids inspection", decide);
        }
        // A bad pointer or descriptor is the kernel's to refuse.
        decoded => decoded.ok()??,
    };
    Some(match decide(call) {
        Answer::Continue => return None,
        Answer::Fail(errno) => Err(errno),
        Answer::WriteAPart(length) => match waiting.write_a_part(length) {
            // The caller falls back on a plain write where it cannot copy.
            Err(error) if error.raw_os_error() == Some(libc::EXDEV) => Err(libc::EXDEV),
            written => written.ok().filter(|it| *it > 0).ok_or(libc::ENOSPC),
        },
        Answer::Kill => {
            // It may have left its program's process group.
            let _ = kill(waiting.thread, Signal::SIGKILL);
            Err(libc::EIO)
        }
    })
}

fn unseen(what: &'static str, decide: &impl Fn(Call) -> Answer) -> Option<Result<usize, i32>> {
    decide(Call::Unseen { path: None, what });
    None
}
