//! Asks a binary for its version.

use std::io::{ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::child::end_with_this_thread;
use super::installation::{Needs, closed_folder_above};
use crate::format::target::BinarySection;
use crate::util::cache::{self, Cache};
use crate::util::clock;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Answer {
    pub status: ExitStatus,
    /// Its output and its errors.
    pub text: String,
}

/// Runs the binary in an empty home, and with no network where the system allows that.
pub fn ask(section: &BinarySection, path: &Path, needs: &Needs, cache: &Cache) -> Result<Answer> {
    let home = tempfile::tempdir_in(cache.folder(cache::TEMPORARY)?)?;
    let mut output = tempfile::tempfile_in(&home)?;
    let mut command = Command::new(path);
    command.args(section.version_args.clone().unwrap_or_else(|| vec!["--version".into()]));
    command.env_clear().envs([("HOME", home.path()), ("TMPDIR", home.path())]);
    command.env("PATH", needs.search_path()).current_dir(&home);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET);
            Ok(())
        });
    }
    let mut child = end_with_this_thread(&mut command).spawn().map_err(|error| {
        let denied = error.kind() == ErrorKind::PermissionDenied;
        let closed = needs.readable.iter().find_map(|it| closed_folder_above(it));
        closed.filter(|_| denied).map_or(error.into(), |why| anyhow!(why))
    })?;
    let pid = Pid::from_raw(child.id() as i32);
    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait()));
    let Ok(status) = clock::receive(&exit, TIMEOUT) else {
        kill(pid, Signal::SIGKILL)?;
        bail!("it did not tell its version within {} s", TIMEOUT.as_secs());
    };
    let mut answer = Vec::new();
    output.rewind()?;
    output.take(1 << 16).read_to_end(&mut answer)?;
    Ok(Answer { status: status?, text: String::from_utf8_lossy(&answer).into_owned() })
}
