//! The helpers that probehost starts outside a run, such as npm.

use std::process::Command;

/// Where the system can do that, the command's process is killed if probehost is.
pub(super) fn end_with_this_thread(command: &mut Command) -> &mut Command {
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?)
        });
    }
    command
}
