//! Takes a copy of another process's descriptor, which shares its position.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::unistd::Pid;

pub fn copy(process: Pid, descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: each call returns a new descriptor that nothing else owns.
    unsafe {
        let owned = |result| Errno::result(result).map(|it| OwnedFd::from_raw_fd(it as RawFd));
        let process = owned(libc::syscall(libc::SYS_pidfd_open, process.as_raw(), 0))?;
        Ok(owned(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0))?)
    }
}
