//! The control socket of a live run. Each connection brings one line of JSON, and gets one back.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, FromRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::OnceLock;
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Result, Rig};
use crate::format::trace::Step;
use crate::screen::Frame;
use crate::util::clock::Stopwatch;

const LONGEST_REQUEST: u64 = 8 << 20;
/// A client that is stopped or stuck must not hold the run up for ever.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
/// How soon a halted run is noticed while nobody calls.
const HALT_POLL_MS: u8 = 100;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Step(Step),
    Show,
    /// As `Show`, with the cells and their styles.
    Picture,
    Stop,
}

/// How a step went, in the probe's words.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct StepOutcome {
    /// What did not hold, or what was wrong with the step.
    pub problem: Option<String>,
    pub is_invalid: bool,
    /// A step that only looked, or that had no effect, is left out of the trace.
    pub is_dropped: bool,
    pub value: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: StepOutcome,
    pub screen: String,
    pub frame: Option<Frame>,
    /// The file of the TUI's recording, in the run folder.
    pub recording: Option<String>,
    pub has_exited: bool,
    /// The failure at which another probe's run was kept alive.
    pub kept_at: Option<String>,
}

pub struct Remote {
    listener: UnixListener,
    idle: Duration,
    /// Whoever waits for the outcome of the current step.
    caller: Mutex<Option<UnixStream>>,
    /// When it first took a request, on the timeline's clock.
    pub opened: OnceLock<Duration>,
    pub kept_at: OnceLock<String>,
}

impl Remote {
    /// # Safety
    ///
    /// `listener` must be a listening socket that nothing else in this process owns.
    pub unsafe fn inherit(listener: RawFd, idle: Duration) -> nix::Result<Self> {
        // SAFETY: the caller promises that.
        let listener = unsafe { UnixListener::from_raw_fd(listener) };
        fcntl(&listener, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        let (caller, opened, kept_at) = Default::default();
        Ok(Self { listener, idle, caller, opened, kept_at })
    }

    /// Serves requests until one is a step. `None` ends the run.
    pub fn next_step(&self, rig: &Rig) -> Result<Option<Step>> {
        self.opened.get_or_init(|| rig.context.timeline.elapsed());
        let mut idle = Stopwatch::start();
        while idle.elapsed() < self.idle {
            rig.context.activity.ensure_running()?;
            let Some(request) = self.accept() else { continue };
            idle = Stopwatch::start();
            match request {
                Request::Step(step) => return Ok(Some(step)),
                Request::Show => self.answer(rig, StepOutcome::default()),
                Request::Picture => self.send(Answer {
                    frame: rig.latest_tui().map(|it| it.1.terminal.frame()),
                    ..self.look(rig)
                }),
                Request::Stop => {
                    self.answer(rig, StepOutcome::default());
                    return Ok(None);
                }
            }
        }
        let idle = humantime::format_duration(self.idle);
        rig.context
            .timeline
            .warn(format!("the live run ended by itself, after {idle} with no command"));
        Ok(None)
    }

    pub fn answer(&self, rig: &Rig, outcome: StepOutcome) {
        self.send(Answer { outcome, ..self.look(rig) });
    }

    fn look(&self, rig: &Rig) -> Answer {
        let tui = rig.latest_tui();
        let terminal = tui.as_ref().map(|(_, tui)| &tui.terminal);
        Answer {
            screen: terminal.map(|it| it.text()).unwrap_or_default(),
            recording: terminal
                .and_then(|it| Some(it.recording().file_name()?.display().to_string())),
            has_exited: terminal.is_some_and(|it| it.has_exited()),
            kept_at: self.kept_at.get().cloned(),
            ..Answer::default()
        }
    }

    /// `None` if nobody called, or the caller said nothing that makes sense.
    fn accept(&self) -> Option<Request> {
        poll(&mut [PollFd::new(self.listener.as_fd(), PollFlags::POLLIN)], HALT_POLL_MS)
            .ok()
            .filter(|it| *it > 0)?;
        let (caller, mut line) = (self.listener.accept().ok()?.0, String::new());
        caller
            .set_read_timeout(Some(CLIENT_PATIENCE))
            .and(caller.set_write_timeout(Some(CLIENT_PATIENCE)))
            .ok()?;
        BufReader::new((&caller).take(LONGEST_REQUEST)).read_line(&mut line).ok()?;
        let request = serde_json::from_str(&line).ok()?;
        *self.caller.lock() = Some(caller);
        Some(request)
    }

    fn send(&self, answer: Answer) {
        if let Some(mut caller) = self.caller.lock().take() {
            // A caller that has gone wanted no answer.
            let _ = caller.write_all(format!("{}\n", serde_json::json!(answer)).as_bytes());
        }
    }
}
