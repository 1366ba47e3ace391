//! Makes a git repository. Git obeys hooks and settings that the target can plant, so it runs in
//! the target's sandbox and never as the host.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Workspace;
use super::files::{explain, inside};
use crate::rig::process::{Io, Program};
use crate::rig::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const SHOWN_OUTPUT_BYTES: u64 = 2000;

/// The same files give the same commit, on every machine and on every day.
const ENVIRONMENT: [(&str, &str); 8] = [
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_AUTHOR_NAME", "probehost"),
    ("GIT_AUTHOR_EMAIL", "probehost@example.invalid"),
    ("GIT_AUTHOR_DATE", "2000-01-01T00:00:00Z"),
    ("GIT_COMMITTER_NAME", "probehost"),
    ("GIT_COMMITTER_EMAIL", "probehost@example.invalid"),
    ("GIT_COMMITTER_DATE", "2000-01-01T00:00:00Z"),
];
const SETTINGS: [&str; 4] = [
    "core.excludesFile=/dev/null",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
];
const COMMANDS: [&[&str]; 3] = [
    &["init", "--quiet", "--initial-branch=main", "--template="],
    &["add", "--all"],
    &["commit", "--quiet", "--allow-empty", "--message=Initial commit"],
];

impl Workspace {
    /// `git` starts git with no arguments in the workspace's root, as the target sees it.
    pub fn init_git(&self, path: &str, git: &Program) -> Result<()> {
        let folder = inside(path)?;
        self.root.open_dir(&folder).map_err(explain("make a git repository of", path))?;
        let mut git = git.clone();
        git.directory.push(folder);
        git.env.retain(|name, _| !name.starts_with("GIT_"));
        git.env.extend(ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.to_owned())));
        git.argv.extend(SETTINGS.iter().flat_map(|setting| ["-c", setting]).map(str::to_owned));
        let scratch = self.scratch_folder()?;
        let log = scratch.path().join("git.log");
        COMMANDS.iter().try_for_each(|command| self.run_git(git.clone(), command, &log))
    }

    fn run_git(&self, mut git: Program, command: &[&str], log: &Path) -> Result<()> {
        let failed = |why: String| Error::Other(format!("`git {}` {why}", command[0]));
        git.argv.extend(command.iter().copied().map(str::to_owned));
        let mut child = File::create(log)
            .and_then(|log| git.start(Io::Output(log)))
            .map_err(|error| failed(format!("cannot start; is git installed? {error}")))?;
        let group = Pid::from_raw(child.id() as i32);
        let ((sender, exit), activity) = (mpsc::channel(), self.context.activity.clone());
        thread::spawn(move || {
            // Nobody listens any more after a timeout.
            let _ = sender.send(child.wait());
            activity.bump();
        });
        let waited = self.context.activity.wait_until(TIMEOUT, || exit.try_recv().ok());
        if !matches!(waited, Ok(Some(_))) {
            // It fails only if git has just ended by itself.
            let _ = killpg(group, Signal::SIGKILL);
        }
        match waited? {
            Some(Ok(status)) if status.success() => Ok(()),
            Some(Ok(status)) => Err(failed(format!("failed ({status}): {}", start_of(log)))),
            Some(Err(error)) => Err(failed(format!("was lost: {error}"))),
            None => Err(failed(format!("took over {}", humantime::format_duration(TIMEOUT)))),
        }
    }
}

fn start_of(log: &Path) -> String {
    let mut output = Vec::new();
    match File::open(log).and_then(|log| log.take(SHOWN_OUTPUT_BYTES).read_to_end(&mut output)) {
        Ok(_) => String::from_utf8_lossy(&output).trim().to_owned(),
        Err(error) => format!("its output cannot be read: {error}"),
    }
}
