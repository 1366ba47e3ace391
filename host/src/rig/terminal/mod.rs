//! One TUI in a PTY: what a person could do to it, and what they would see.
//!
//! The methods mirror `wit/terminal.wit`, which documents them. A thread moves bytes between the
//! PTY and the screen all the time, so the program never stalls on a probe that is busy.

mod bridge;
mod delivery;
mod input;
mod job;
mod keys;
mod modes;
mod pty;
mod recording;
mod settle;
mod setup;
#[cfg(test)]
mod tests;
mod tty;
mod waits;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde::Serialize;

pub use bridge::Input;
pub use delivery::Delivery;
pub use keys::decode::{Typed, decode};
pub use modes::Modes;
pub use setup::Setup;
pub use tty::Tty;

use super::monitor::Monitor;
use super::process::{Io, Observer, Process, Program, Role, parse_signal};
use super::{Context, Error, Result};
use crate::format::exit::{Exit, TUI_EXITED};
use crate::format::timeline::Lane;
use crate::screen::{Frame, InputModes, SIZES, State, wrapped};
use bridge::{MAX_UNREAD_INPUT, PtyBridge};
use pty::Pty;
use recording::Recording;

/// How long input waits for room, and a killed program for its end.
const GRACE: Duration = Duration::from_secs(5);
/// How long the second half of a split input waits for the program to take the first.
const LONGEST_SPLIT: Duration = Duration::from_secs(1);
/// How much of what is typed or pasted the timeline keeps.
const QUOTED_BYTES: usize = 200;

/// Dropping it kills the program.
pub struct Terminal {
    pub(super) context: Context,
    setup: Setup,
    program: Program,
    monitor: Arc<dyn Monitor>,
    job: Mutex<Job>,
    bridge: Arc<Mutex<PtyBridge>>,
    closed: AtomicBool,
    splits_next_input: AtomicBool,
}

/// What a program does once it has had time for its input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Settled {
    Waiting,
    /// It has taken its input, and works on.
    Busy,
    /// The time ran out, and some of its input is still there.
    Unread,
    Suspended,
    Exited,
}

/// One start of the program.
struct Job {
    process: Process,
    observer: Arc<dyn Observer>,
}

impl Terminal {
    pub fn launch(
        context: &Context,
        monitor: Arc<dyn Monitor>,
        setup: Setup,
        program: &Program,
    ) -> Result<Self> {
        check_size(setup.columns, setup.rows)?;
        let recording = Recording::begin(&context.timeline, &setup, program)
            .map_err(|error| Error::Other(format!("cannot record {}: {error}", setup.name)))?;
        let bridge = Arc::new(Mutex::new(PtyBridge::new(context, &setup, recording)));
        let job = start(context, &*monitor, &setup, program, &bridge)?.into();
        let (context, program) = (context.clone(), program.clone());
        let (closed, splits_next_input) = Default::default();
        Ok(Self { context, setup, program, monitor, job, bridge, closed, splits_next_input })
    }

    /// Kills the program, and starts it again on a blank screen of the same recording.
    /// Without `program`, it starts as it was launched.
    pub fn relaunch(&self, program: Option<&Program>) -> Result<()> {
        if self.is_closed() {
            return Err(self.gone(""));
        }
        let old = self.process();
        old.kill();
        self.context
            .wait_for(format_args!("{} to be killed", self.name()), GRACE, || old.exit())?;
        self.bridge.lock().reset();
        self.splits_next_input.store(false, Ordering::Relaxed);
        let program = program.unwrap_or(&self.program);
        *self.job.lock() =
            start(&self.context, &*self.monitor, &self.setup, program, &self.bridge)?;
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.setup.name
    }

    pub fn type_text(&self, text: &str) -> Result<()> {
        self.send(format!("type {}", self.quote(text)), |modes| Ok(input::typed(text, modes)))
    }

    pub fn press(&self, key: &str) -> Result<()> {
        self.send(format!("press {key}"), |modes| keys::encode(key, modes))
    }

    pub fn paste(&self, text: &str) -> Result<()> {
        self.send(format!("paste {}", self.quote(text)), |modes| Ok(input::pasted(text, modes)))
    }

    pub fn click(&self, row: u16, column: u16, button: &str) -> Result<()> {
        self.check_on_screen(row, column)?;
        let action = format!("{button} click at row {row}, column {column}");
        self.send(action, |modes| input::click(row, column, button, modes))
    }

    pub fn scroll(&self, row: u16, column: u16, notches: i32) -> Result<()> {
        self.check_on_screen(row, column)?;
        let action = format!("scroll by {notches} at row {row}, column {column}");
        self.send(action, |modes| input::scroll(row, column, notches, modes))
    }

    pub fn split_next_input(&self) {
        self.splits_next_input.store(true, Ordering::Relaxed);
    }

    pub fn focus(&self, focused: bool) -> Result<()> {
        let action = if focused { "gain focus" } else { "lose focus" };
        self.send(action.to_owned(), |modes| Ok(input::focus(focused, modes)))
    }

    pub fn resize(&self, columns: u16, rows: u16) -> Result<()> {
        check_size(columns, rows)?;
        if !self.setup.runs_commands || self.is_closed() {
            self.check_running()?;
        }
        self.note(&format!("resize to {columns}x{rows}"));
        let resized = self.bridge.lock().resize(columns, rows);
        resized.map_err(|error| Error::Other(format!("cannot resize {}: {error:#}", self.name())))
    }

    pub fn signal(&self, signal: &str) -> Result<()> {
        let signal = parse_signal(signal)?;
        self.check_running()?;
        self.bridge.lock().note_line_settings();
        match signal {
            Signal::SIGTERM => self.process().terminate(),
            signal => self.process().signal(signal),
        }
    }

    pub fn expect_exit(&self) {
        self.process().expect_exit();
    }

    /// Kills the program and ends the recording. The last screen can still be read.
    pub fn close(&self) {
        if !self.closed.swap(true, Ordering::Relaxed) {
            self.process().kill();
            // If the run is halted or the program is stuck in the kernel, there is no more to do.
            let _ = self.context.activity.wait_until(GRACE, || self.process().exit());
            self.bridge.lock().close();
        }
    }

    pub fn has_exited(&self) -> bool {
        self.process().has_ended()
    }

    /// How the program has ended, unless the host told it to.
    pub fn unasked_exit(&self) -> Option<Exit> {
        let process = self.process();
        let is_unasked = process.has_ended() && !process.was_told_to_end();
        is_unasked.then(|| self.wait_for_exit(GRACE * 3).ok()).flatten()
    }

    /// Of the latest start.
    pub fn delivery(&self) -> Delivery {
        self.bridge.lock().delivery()
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Puts a marker in the recording.
    pub fn mark(&self, label: &str) {
        self.bridge.lock().mark(label);
    }

    pub fn text(&self) -> String {
        self.bridge.lock().screen.text()
    }

    pub fn shows_wrapped_text(&self, text: &str) -> bool {
        wrapped::holds(&self.text(), text)
    }

    pub fn recording(&self) -> PathBuf {
        self.context.timeline.folder().join(self.setup.file("cast"))
    }

    /// Writes the screen's text to the run folder.
    pub fn save_screen(&self) {
        let text = format!("{}\n", self.text().trim_end());
        self.context.timeline.save(&self.setup.file("txt"), text.as_bytes());
    }

    pub fn frame(&self) -> Frame {
        self.bridge.lock().screen.frame()
    }

    pub fn scrollback(&self) -> String {
        self.bridge.lock().screen.scrollback()
    }

    pub fn state(&self) -> State {
        self.bridge.lock().screen.state()
    }

    pub fn modes(&self) -> Modes {
        self.bridge.lock().modes()
    }

    /// Sends all of some input or none. What the program is not reading yet waits in a queue.
    fn send(&self, action: String, encode: impl Fn(InputModes) -> Result<Vec<u8>>) -> Result<()> {
        self.check_running()?;
        let bytes = encode(self.bridge.lock().screen.input_modes())?;
        if bytes.len() > MAX_UNREAD_INPUT {
            let (size, most) = (bytes.len(), MAX_UNREAD_INPUT);
            return Err(Error::Invalid(format!("{size} bytes is too much input; {most} fit")));
        }
        let has_room = || self.bridge.lock().has_room_for(bytes.len()).then_some(());
        self.wait("to read its input", GRACE, has_room)?;
        self.note(&action);
        if self.setup.runs_commands {
            self.process().expect_user_commands();
        }
        let is_split = self.splits_next_input.swap(false, Ordering::Relaxed);
        let (first, rest) = bytes.split_at(if is_split { bytes.len() / 2 } else { 0 });
        if !first.is_empty() {
            self.bridge.lock().send(first);
            self.settle(LONGEST_SPLIT)?;
        }
        self.bridge.lock().send(rest);
        Ok(())
    }

    pub(super) fn process(&self) -> Process {
        self.job.lock().process.clone()
    }

    fn note(&self, action: &str) {
        self.context.timeline.note(Lane::Input, format!("{}: {action}", self.name()));
    }

    fn quote(&self, text: &str) -> String {
        format!("{:?}", self.context.timeline.excerpt(text, QUOTED_BYTES))
    }

    fn check_running(&self) -> Result<()> {
        let is_running = self.bridge.lock().is_running();
        if is_running { Ok(()) } else { Err(self.gone("")) }
    }

    fn check_on_screen(&self, row: u16, column: u16) -> Result<()> {
        let (columns, rows) = self.bridge.lock().screen.size();
        if row < rows && column < columns {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "row {row}, column {column} is off a screen of {rows} rows and {columns} columns"
        )))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
    }
}

/// Starts the program in a new PTY, and joins that to the bridge.
fn start(
    context: &Context,
    monitor: &dyn Monitor,
    Setup { name, ready, may_exit, .. }: &Setup,
    program: &Program,
    bridge: &Arc<Mutex<PtyBridge>>,
) -> Result<Job> {
    // The lock keeps an early exit waiting until the bridge knows its process.
    let mut locked = bridge.lock();
    let (columns, rows) = locked.screen.size();
    let (pty, slave) = Pty::open(columns, rows)
        .map_err(|error| Error::Other(format!("cannot open a PTY for {name}: {error:#}")))?;
    let role = Role { name: name.clone(), check: Some(TUI_EXITED), may_exit: *may_exit };
    let found = Modes::new(&locked.screen, pty.termios());
    let tty = Tty::new(bridge.clone(), found);
    let (io, output) = (Io::Terminal(slave), Arc::new(tty.clone()));
    let observer = monitor.observer(output.clone(), Some(tty))?;
    let process = Process::spawn(context, role, program, io, output, observer.clone())?;
    let (pty, served) = (Arc::new(pty), bridge.clone());
    locked.attach(pty.clone(), process.clone(), ready.clone());
    thread::spawn(move || bridge::serve(&served, &pty));
    Ok(Job { process, observer })
}

fn check_size(columns: u16, rows: u16) -> Result<()> {
    if SIZES.contains(&columns) && SIZES.contains(&rows) {
        return Ok(());
    }
    let (least, most) = SIZES.into_inner();
    Err(Error::Invalid(format!(
        "a terminal cannot be {columns}x{rows}: columns and rows must be from {least} to {most}"
    )))
}
