//! probehost's handle on a run's processes. `confine` is the other side.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::protocol::{INTERRUPTED, Reply, RunSpec};
use super::{Scratch, Supervisor, interrupt};
use crate::format::timeline::Outcome;
use crate::util::clock::Stopwatch;

/// The first argument that makes probehost a launcher.
pub const LAUNCHER_ARGUMENT: &str = "__launch";

/// How often the supervisor is asked, which is also the frame rate of `--watch`.
pub const TICK: Duration = Duration::from_millis(40);
/// The worker enforces the run's time limit. If it is this much late, it is stuck itself.
const OVERTIME: Duration = Duration::from_secs(15);

pub struct Launcher {
    child: Child,
    replies: Receiver<String>,
    began: Stopwatch,
    stuck_after: Duration,
    scratch: PathBuf,
    /// The signatures that the run has been told of.
    known: BTreeSet<String>,
}

impl Launcher {
    pub fn start(spec: &RunSpec) -> Result<Self> {
        // In its own group, the terminal's Ctrl-C reaches it only through the control pipe.
        let mut child = Command::new(this_program()?)
            .arg0("probehost")
            .arg(LAUNCHER_ARGUMENT)
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the run's launcher")?;
        let output = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut launcher = Self {
            child,
            replies,
            began: Stopwatch::start(),
            stuck_after: match spec.plan.live {
                Some(_) => Duration::MAX,
                None => Duration::from_millis(spec.manifest.timeout_ms) + OVERTIME,
            },
            scratch: spec.scratch.clone(),
            known: spec.plan.trace.known.clone(),
        };
        let control = launcher.child.stdin.as_mut().context("the launcher has no input")?;
        control.write_all((serde_json::to_string(spec)? + "\n").as_bytes())?;
        Ok(launcher)
    }

    /// Waits for the end of the run that writes `folder`. An interrupt or its supervisor can stop it.
    /// After [`Reply::Watching`], ask again.
    pub fn reply(&mut self, supervisor: &dyn Supervisor, folder: &Path) -> Reply {
        let carry_on = || !interrupt::requested() && supervisor.carry_on(folder);
        let mut cause = "the run's worker died without a verdict";
        loop {
            let new = &supervisor.known() - &self.known;
            if let Some(control) = self.child.stdin.as_mut().filter(|_| !new.is_empty()) {
                // This fails only if the run has ended, and then its reply is waiting.
                let _ = writeln!(control, "{}", serde_json::json!(new));
                self.known.extend(new);
            }
            match self.replies.recv_timeout(TICK) {
                Ok(line) => {
                    carry_on();
                    return serde_json::from_str(&line)
                        .unwrap_or_else(|error| Reply::Finished(Outcome::error(error)));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Reply::Finished(Outcome::error(cause));
                }
                Err(RecvTimeoutError::Timeout) if !carry_on() => cause = INTERRUPTED,
                Err(RecvTimeoutError::Timeout) if self.began.elapsed() > self.stuck_after => {}
                Err(RecvTimeoutError::Timeout) => continue,
            }
            self.child.stdin = None;
        }
    }
}

/// Once this returns, no process or temporary file of the run is left.
impl Drop for Launcher {
    fn drop(&mut self) {
        // Waiting closes the control pipe first.
        let _ = self.child.wait();
        // If the launcher was killed, init may still be there. It holds the other end of this.
        self.replies.iter().for_each(drop);
        Scratch::remove_if_abandoned(&self.scratch);
    }
}

/// On Linux this is still the running build after an upgrade has replaced the file.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
