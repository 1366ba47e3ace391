//! Keeps a signal from failing a call that only the link has made wait.
//!
//! Until the host has taken a call, the kernel lets a signal end it with `EINTR`, which no disk does.
//! No flag of seccomp prevents that. But the tracer sees the signal before the program does, and can
//! have the call made again after the handler, as if the signal had come a moment earlier.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use cap_std::fs::Dir;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::decode::{PathArguments, Shape, Waiting};

/// The kernel's codes for a call that it makes again if the handler has `SA_RESTART`, and always.
const ERESTARTSYS: i64 = 512;
const ERESTARTNOINTR: i64 = 513;

/// For the tracer of `thread`, which has stopped to be given `signal`.
pub fn restart_held_call(thread: Pid, signal: i32, root: &Dir, mounts: &[(PathBuf, PathBuf)]) {
    let Ok(mut all) = ptrace::getregs(thread) else { return };
    let arguments = [all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9];
    // A write to the terminal from the background raises TTOU itself, and would do so for ever.
    if all.rax as i64 == -ERESTARTSYS
        && signal != libc::SIGTTOU
        && Waiting::new(thread, all.orig_rax as i64, arguments, root, mounts)
            .is_some_and(|call| !would_wait(&call))
    {
        all.rax = -ERESTARTNOINTR as u64;
        // It fails only if the thread was killed meanwhile.
        let _ = ptrace::setregs(thread, all);
    }
}

/// Whether the call would wait without the link too. A program may count on a signal to end that.
fn would_wait(call: &Waiting) -> bool {
    match call.shape {
        Shape::Write { .. } => blocks(call, 0, PollFlags::POLLOUT),
        Shape::Copy { from, to, .. } => {
            blocks(call, from.descriptor, PollFlags::POLLIN)
                || blocks(call, to.descriptor, PollFlags::POLLOUT)
        }
        Shape::Open { path, .. } => is_a_pipe(call, path),
        Shape::OpenHow => is_a_pipe(call, (Some(0), 1)),
        Shape::Create => is_a_pipe(call, (None, 0)),
        _ => false,
    }
}

fn blocks(call: &Waiting, argument: usize, event: PollFlags) -> bool {
    let never_blocks =
        call.position_and_flags(argument).is_ok_and(|(_, flags)| flags & libc::O_NONBLOCK != 0);
    let is_ready = || {
        let Ok(file) = call.open_file(argument) else { return false };
        poll(&mut [PollFd::new(file.as_fd(), event)], PollTimeout::ZERO) == Ok(1)
    };
    !never_blocks && !is_ready()
}

fn is_a_pipe(call: &Waiting, (folder, path): PathArguments) -> bool {
    let Ok(given) = call.given_path(path) else { return false };
    let path = match given.strip_prefix("/") {
        Ok(below_root) => PathBuf::from(format!("/proc/{}/root", call.thread)).join(below_root),
        Err(_) => PathBuf::from(call.link(folder)).join(given),
    };
    fs::metadata(path).is_ok_and(|file| file.file_type().is_fifo())
}
