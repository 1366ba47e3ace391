//! The control socket of a live run. Each connection brings one line of JSON, and gets one back.
//!
//! Each connection has a thread, so `Show` and `Stop` never wait behind a step. Steps queue for the
//! probe's thread. A client cancels its step by closing its side of the connection.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Result, Rig};
use crate::format::trace::Step;
use crate::screen::Frame;
use crate::util::clock::Stopwatch;

const LONGEST_REQUEST: u64 = 8 << 20;
/// A client that does not read its answer must not hold the run up for ever.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Step {
        step: Step,
        /// Whether to end its waits if the client leaves. Any other step is finished.
        is_cancellable: bool,
    },
    Show,
    /// As `Show`, with the cells and their styles.
    Picture,
    Stop,
}

/// How a step went, as the probe tells it.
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
#[serde(default)]
pub struct Answer {
    pub outcome: StepOutcome,
    /// The step was ended early, so its problem says nothing about the program.
    pub was_cancelled: bool,
    pub screen: String,
    pub frame: Option<Frame>,
    /// The file of the TUI's recording, in the run folder.
    pub recording: Option<String>,
    pub has_exited: bool,
    /// How many steps have finished and stay in the trace.
    pub steps_kept: usize,
    /// The time on the run's clock.
    pub elapsed: Duration,
    /// The failure at which another probe's run was kept alive.
    pub kept_at: Option<String>,
}

impl Answer {
    /// What the step read, or else the screen. A step that made no sense has nothing to show.
    pub fn text(&self) -> Option<String> {
        match &self.outcome {
            StepOutcome { value, .. } if !value.is_null() => Some(format!("{value:#}")),
            StepOutcome { is_invalid: true, .. } => None,
            _ => Some(self.screen.trim_end().to_owned()),
        }
    }
}

pub struct Remote {
    listener: UnixListener,
    idle: Duration,
    state: Mutex<State>,
    /// When it began to take requests, on the timeline's clock.
    pub opened: OnceLock<Duration>,
    pub kept_at: OnceLock<String>,
}

struct State {
    queue: VecDeque<(Step, Arc<UnixStream>)>,
    running: Option<RunningStep>,
    steps_kept: usize,
    is_stopped: bool,
    since_last_request: Stopwatch,
}

struct RunningStep {
    client: Arc<UnixStream>,
    thread: ThreadId,
    is_cancelled: bool,
}

impl RunningStep {
    fn cancel(&mut self, rig: &Rig) {
        self.is_cancelled = true;
        rig.context.activity.cancel_waits(Some(self.thread));
    }
}

impl Remote {
    /// # Safety
    ///
    /// `listener` must be a listening socket that nothing else in this process owns.
    pub unsafe fn inherit(listener: RawFd, idle: Duration) -> nix::Result<Self> {
        // SAFETY: the caller promises that.
        let listener = unsafe { UnixListener::from_raw_fd(listener) };
        fcntl(&listener, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        let state = Mutex::new(State {
            queue: VecDeque::new(),
            running: None,
            steps_kept: 0,
            is_stopped: false,
            since_last_request: Stopwatch::start(),
        });
        Ok(Self { listener, idle, state, opened: OnceLock::new(), kept_at: OnceLock::new() })
    }

    /// Waits for the next step, on the probe's thread. `None` ends the run.
    pub fn next_step(self: &Arc<Self>, rig: &Arc<Rig>) -> Result<Option<Step>> {
        self.opened.get_or_init(|| {
            self.state.lock().since_last_request = Stopwatch::start();
            self.accept_in_background(rig);
            rig.context.timeline.elapsed()
        });
        loop {
            let since_last_request = self.state.lock().since_last_request;
            let Some(left) = since_last_request.left_of(self.idle) else { break };
            if let Some(next) = rig.context.activity.wait_until(left, || self.begin_step())? {
                return Ok(next);
            }
        }
        self.state.lock().is_stopped = true;
        let idle = humantime::format_duration(self.idle);
        let warning = format!("the live run ended by itself, after {idle} with no command");
        rig.context.timeline.warn(warning);
        Ok(None)
    }

    /// Gives `Some(None)` if the run was stopped, and `None` if there is nothing to do yet.
    fn begin_step(&self) -> Option<Option<Step>> {
        let mut state = self.state.lock();
        if state.is_stopped {
            return Some(None);
        }
        let (step, client) = state.queue.pop_front()?;
        let thread = thread::current().id();
        state.running = Some(RunningStep { client, thread, is_cancelled: false });
        Some(Some(step))
    }

    /// Finishes the step that [`Self::next_step`] gave.
    pub fn answer(&self, rig: &Rig, mut outcome: StepOutcome) {
        let redactor = rig.context.timeline.redactor();
        outcome.problem = outcome.problem.map(|it| redactor.text(&it).into_owned());
        outcome.value = redactor.text(&outcome.value.to_string()).parse().unwrap_or_default();
        let mut state = self.state.lock();
        let Some(step) = state.running.take() else { return };
        state.steps_kept += usize::from(!outcome.is_dropped && !outcome.is_invalid);
        state.since_last_request = Stopwatch::start();
        drop(state);
        if step.is_cancelled {
            rig.context.activity.cancel_waits(None);
        }
        let was_cancelled = step.is_cancelled && outcome.is_dropped && outcome.problem.is_some();
        send(&step.client, &Answer { outcome, was_cancelled, ..self.look(rig) });
    }

    fn accept_in_background(self: &Arc<Self>, rig: &Arc<Rig>) {
        let (remote, rig) = (Arc::clone(self), Arc::clone(rig));
        thread::spawn(move || {
            for client in remote.listener.incoming() {
                let Ok(client) = client else {
                    // Out of descriptors, most likely, until another client leaves.
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                let (remote, rig) = (Arc::clone(&remote), Arc::clone(&rig));
                let _ = thread::Builder::new().spawn(move || remote.serve(&rig, client.into()));
            }
        });
    }

    /// A connection that is closed with no answer tells its client that the run has ended.
    fn serve(&self, rig: &Rig, client: Arc<UnixStream>) -> io::Result<()> {
        client.set_write_timeout(Some(WRITE_TIMEOUT))?;
        let request = read_request(&client)?;
        let mut state = self.state.lock();
        if state.is_stopped || rig.context.activity.ensure_running().is_err() {
            return Ok(());
        }
        state.since_last_request = Stopwatch::start();
        match request {
            Ok(Request::Step { step, is_cancellable }) => {
                state.queue.push_back((step, Arc::clone(&client)));
                drop(state);
                rig.context.activity.bump();
                // This ends when the client leaves, or when its answer has been sent.
                let _ = io::copy(&mut &*client, &mut io::sink());
                self.cancel(rig, &client, is_cancellable);
            }
            Ok(Request::Show) => {
                drop(state);
                send(&client, &self.look(rig));
            }
            Ok(Request::Picture) => {
                drop(state);
                let mut frame = rig.latest_tui().map(|(_, tui)| tui.terminal.frame());
                frame.iter_mut().for_each(|frame| rig.context.timeline.redactor().frame(frame));
                send(&client, &Answer { frame, ..self.look(rig) });
            }
            Ok(Request::Stop) => {
                state.is_stopped = true;
                state.running.iter_mut().for_each(|step| step.cancel(rig));
                drop(state);
                rig.context.activity.bump();
            }
            Err(problem) => {
                drop(state);
                let outcome =
                    StepOutcome { problem: Some(problem), is_invalid: true, ..Default::default() };
                send(&client, &Answer { outcome, ..Answer::default() });
            }
        }
        Ok(())
    }

    /// Drops this client's step if it has not begun, and otherwise ends its waits.
    fn cancel(&self, rig: &Rig, client: &Arc<UnixStream>, is_cancellable: bool) {
        let mut state = self.state.lock();
        if let Some(place) = state.queue.iter().position(|(_, its)| Arc::ptr_eq(its, client)) {
            state.queue.remove(place);
            drop(state);
            let problem = Some("the step was cancelled".to_owned());
            let outcome = StepOutcome { problem, is_dropped: true, ..Default::default() };
            send(client, &Answer { outcome, was_cancelled: true, ..self.look(rig) });
        } else if let Some(step) = &mut state.running
            && Arc::ptr_eq(&step.client, client)
            && is_cancellable
        {
            step.cancel(rig);
        }
    }

    fn look(&self, rig: &Rig) -> Answer {
        let steps_kept = self.state.lock().steps_kept;
        let tui = rig.latest_tui();
        let terminal = tui.as_ref().map(|(_, tui)| &tui.terminal);
        let screen = terminal.map(|it| it.text()).unwrap_or_default();
        Answer {
            screen: rig.context.timeline.redactor().text(&screen).into_owned(),
            recording: terminal
                .and_then(|it| Some(it.recording().file_name()?.display().to_string())),
            has_exited: terminal.is_some_and(|it| it.has_exited()),
            steps_kept,
            elapsed: rig.context.timeline.elapsed(),
            kept_at: self.kept_at.get().cloned(),
            ..Answer::default()
        }
    }
}

/// The inner error is what to tell the client.
fn read_request(client: &UnixStream) -> io::Result<std::result::Result<Request, String>> {
    let (mut reader, mut line) = (BufReader::new(client), Vec::new());
    reader.by_ref().take(LONGEST_REQUEST).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
        return Ok(Err(format!("a step may have at most {LONGEST_REQUEST} bytes")));
    }
    Ok(serde_json::from_slice(&line)
        .map_err(|error| format!("the run's probehost does not know this request: {error}")))
}

/// A client that has gone wanted no answer, so errors are ignored.
fn send(mut client: &UnixStream, answer: &Answer) {
    let _ = client.write_all(format!("{}\n", serde_json::json!(answer)).as_bytes());
    let _ = client.shutdown(Shutdown::Both);
}
