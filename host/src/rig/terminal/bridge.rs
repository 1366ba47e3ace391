//! Joins a PTY to its screen and its recording.
//!
//! Everything here happens under one lock and nothing blocks. So the screen and the recording get
//! output and resizes in the same order, and a program that does not read cannot hold anything up.

use std::collections::VecDeque;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use regex::Regex;

use super::delivery::{Delivery, InputLog};
use super::modes::{Modes, Termios};
use super::pty::{Batch, Pty};
use super::recording::Recording;
use super::setup::Setup;
use crate::format::target::Keyboard;
use crate::format::timeline::Outcome;
use crate::rig::Context;
use crate::rig::process::{OutputTail, Process, RecentOutput};
use crate::screen::Screen;
use crate::util::bounded::push_bounded;
use crate::util::clock::Stopwatch;

/// Bytes of input that may wait for the program to read them.
pub const MAX_UNREAD_INPUT: usize = 4 << 20;
/// Answers may go a little further. A program that leaves even more unread gets no more of them.
const MAX_UNREAD: usize = MAX_UNREAD_INPUT + (64 << 10);
/// With this much output at once, a second thread saves more than it costs to start.
const FLOOD: usize = 32 << 10;
/// For how many of the latest inputs the position in the output is kept.
const MOST_INPUT_MARKS: usize = 256;
const FULL_RESET: &[u8] = b"\x1bc";

pub struct PtyBridge {
    pub screen: Screen,
    context: Context,
    /// `None` unless the program is running.
    pty: Option<Arc<Pty>>,
    /// `None` once the terminal is closed.
    recording: Option<Recording>,
    /// Output that has been read and not yet taken.
    output: Batch,
    next_output: Batch,
    unread: VecDeque<u8>,
    /// A process that is not ready yet, and what its screen shows once it is.
    starting: Option<(Process, Regex)>,
    /// While someone waits for stillness: the text, and since when it has been that.
    still: Option<(String, Stopwatch)>,
    /// The end of the output as it was written, which a cleared screen no longer shows.
    tail: OutputTail,
    input_marks: VecDeque<InputMark>,
    /// As they were at the latest input or signal.
    pub termios_at_input: Termios,
    /// As they were when the PTY was let go of.
    last_termios: Termios,
    /// How many bytes of input have gone into the PTY.
    written: usize,
    may_be_loading: bool,
    inputs: InputLog,
    /// As it was when the PTY was let go of.
    last_delivery: Delivery,
}

/// How many bytes had been sent and printed when an input was sent.
struct InputMark {
    sent: usize,
    printed: usize,
}

/// How far a program has come with its input, in bytes.
#[derive(Clone, Copy)]
pub struct Input {
    /// What it could read now.
    pub waiting: usize,
    pub taken: usize,
    /// With what has not fitted into the PTY yet.
    pub sent: usize,
    /// It has no pattern of being ready, and has not been seen to read yet.
    pub may_be_loading: bool,
}

/// Moves bytes both ways until the program has ended.
pub fn serve(bridge: &Mutex<PtyBridge>, pty: &Arc<Pty>) {
    let mut bridge = bridge.lock();
    // After a relaunch there is another PTY, which has its own thread.
    while bridge.pty.as_ref().is_some_and(|current| Arc::ptr_eq(current, pty)) && bridge.exchange()
    {
        let has_input = !bridge.unread.is_empty();
        let now = bridge.context.timeline.elapsed();
        let due =
            if bridge.output.bytes().is_empty() { bridge.screen.next_tick() } else { Some(now) };
        let timeout = due.map(|due| due.saturating_sub(now));
        // Fairly, or a flood could keep the probe from ever seeing the screen.
        MutexGuard::unlocked_fair(&mut bridge, || pty.sleep(has_input, timeout));
    }
}

impl PtyBridge {
    pub fn new(context: &Context, setup: &Setup, recording: Recording) -> Self {
        let mut screen = Screen::new(setup.columns, setup.rows);
        if setup.keyboard == Keyboard::Kitty {
            screen.offer_kitty_keyboard();
        }
        Self {
            screen,
            context: context.clone(),
            pty: None,
            recording: Some(recording),
            output: Batch::default(),
            next_output: Batch::default(),
            unread: VecDeque::new(),
            starting: None,
            still: None,
            tail: OutputTail::default(),
            input_marks: VecDeque::new(),
            termios_at_input: Termios::default(),
            last_termios: Termios::default(),
            written: 0,
            may_be_loading: false,
            inputs: InputLog::default(),
            last_delivery: Delivery::default(),
        }
    }

    /// Takes on a program's PTY. Its process is marked as ready once the screen shows `pattern`.
    pub fn attach(&mut self, pty: Arc<Pty>, process: Process, pattern: Option<Regex>) {
        self.pty = Some(pty);
        self.inputs = InputLog::default();
        self.may_be_loading = pattern.is_none();
        match pattern {
            Some(pattern) => self.starting = Some((process, pattern)),
            None => process.mark_ready(),
        }
        self.changed();
    }

    pub fn is_running(&self) -> bool {
        self.pty.is_some()
    }

    /// Takes the output that has arrived, and passes on input. False once no more can come.
    fn exchange(&mut self) -> bool {
        let Some(pty) = self.pty.clone() else { return false };
        if !pty.read(&mut self.output) {
            return false;
        }
        let revision = self.screen.revision();
        // A frozen screen would make the next wait blame the program.
        let Ok(answers) = catch_unwind(AssertUnwindSafe(|| self.take_output(&pty))) else {
            let message = "probehost could not parse a TUI's output; please report the recording";
            self.context.activity.halt(Outcome::error(message));
            return false;
        };
        let was_backed_up = !self.unread.is_empty();
        if self.unread.len() + answers.len() <= MAX_UNREAD {
            self.unread.extend(&answers);
        }
        let made_room = self.flush() && was_backed_up;
        if self.screen.revision() != revision {
            self.changed();
        } else if made_room {
            self.context.activity.bump();
        }
        true
    }

    /// Records and parses the batch in `output`, and returns the answers to it. A PTY holds little, so
    /// in a flood a second thread reads the next batch meanwhile, or the program would stand still.
    fn take_output(&mut self, pty: &Pty) -> Vec<u8> {
        let (output, now) = (self.output.bytes(), self.now());
        let answers = thread::scope(|scope| {
            if output.len() >= FLOOD {
                scope.spawn(|| pty.gather(&mut self.next_output));
            }
            if let Some(recording) = &mut self.recording {
                recording.output(now, output);
            }
            self.screen.feed(output, now)
        });
        self.tail.push(output);
        self.output.clear();
        mem::swap(&mut self.output, &mut self.next_output);
        answers
    }

    /// [`Self::exchange`] from another thread, which may leave [`serve`] something new to wait for.
    fn catch_up(&mut self) {
        // Once for a batch that was read ahead, and once for what the PTY holds.
        let has_read_ahead = !self.output.bytes().is_empty();
        let _ = self.exchange() && has_read_ahead && self.exchange();
        let is_due = !self.output.bytes().is_empty() || self.screen.next_tick().is_some();
        if let Some(pty) = self.pty.as_ref().filter(|_| is_due || !self.unread.is_empty()) {
            pty.wake();
        }
    }

    /// The timeline's clock, as exactly as the recording keeps it.
    fn now(&self) -> Duration {
        Duration::from_micros(self.context.timeline.elapsed().as_micros() as u64)
    }

    fn changed(&mut self) {
        if self.starting.is_some() || self.still.is_some() {
            let text = self.screen.text();
            if let Some((process, _)) =
                self.starting.take_if(|(_, pattern)| pattern.is_match(&text))
            {
                process.mark_ready();
            }
            if let Some(still) = self.still.as_mut().filter(|(before, _)| *before != text) {
                *still = (text, Stopwatch::start());
            }
        }
        self.context.activity.bump();
    }

    /// Writes the input that the PTY has room for, and says whether there was any.
    fn flush(&mut self) -> bool {
        let Some(pty) = self.pty.as_ref().filter(|_| !self.unread.is_empty()) else {
            return false;
        };
        let written = pty.write(self.unread.as_slices().0);
        self.unread.drain(..written);
        self.written += written;
        written > 0
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.unread.len() + bytes <= MAX_UNREAD_INPUT
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.note_line_settings();
        self.may_be_loading = self.input().may_be_loading;
        let sent = self.written + self.unread.len();
        self.inputs.add(sent, bytes, self.termios_at_input.icanon);
        // In line mode, nobody can tell whether a part of a line has been read.
        if !self.termios_at_input.icanon || bytes.contains(&b'\r') {
            let printed = self.tail.total();
            push_bounded(&mut self.input_marks, InputMark { sent, printed }, MOST_INPUT_MARKS);
        }
        self.unread.extend(bytes);
        self.flush();
        if let Some(pty) = self.pty.as_ref().filter(|_| !self.unread.is_empty()) {
            pty.wake();
        }
    }

    pub fn note_line_settings(&mut self) {
        self.termios_at_input = self.termios();
    }

    pub fn reset_line_settings(&self) {
        if let Some(pty) = &self.pty {
            pty.reset_termios();
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> anyhow::Result<()> {
        // Output that is on its way was drawn for the old size.
        self.catch_up();
        if let Some(pty) = &self.pty {
            pty.resize(columns, rows)?;
        }
        let now = self.now();
        if let Some(recording) = &mut self.recording {
            recording.resize(now, columns, rows);
        }
        self.screen.resize(columns, rows);
        self.changed();
        Ok(())
    }

    pub fn mark(&mut self, label: &str) {
        let now = self.now();
        if let Some(recording) = &mut self.recording {
            recording.mark(now, label);
        }
    }

    /// How long the text has been the same, counting from the first call. It is compared at every
    /// change, so a flicker between two calls is not missed.
    pub fn still_for(&mut self) -> Duration {
        self.catch_up();
        self.still.get_or_insert_with(|| (self.screen.text(), Stopwatch::start())).1.elapsed()
    }

    pub fn stop_watching_stillness(&mut self) {
        self.still = None;
    }

    pub fn recent_output(&mut self) -> RecentOutput {
        self.catch_up();
        let taken = self.input().taken;
        let last_read = self.input_marks.iter().rfind(|mark| mark.sent < taken);
        self.tail.split_at(last_read.map_or(0, |mark| mark.printed))
    }

    pub fn modes(&mut self) -> Modes {
        self.catch_up();
        Modes::new(&self.screen, self.termios())
    }

    fn termios(&self) -> Termios {
        self.pty.as_ref().map_or(self.last_termios, |pty| pty.termios())
    }

    /// How many bytes of output it has taken from this start.
    pub fn printed(&self) -> usize {
        self.tail.total()
    }

    pub fn has_input(&self) -> bool {
        !self.unread.is_empty() || self.pty.as_ref().is_some_and(|pty| pty.has_input())
    }

    /// Takes the output so far, and says whether input waits after that.
    pub fn drain(&mut self) -> bool {
        self.catch_up();
        self.has_input()
    }

    pub fn input(&self) -> Input {
        let waiting = self.pty.as_ref().map_or(0, |pty| pty.unread());
        let has_read = || !self.input_marks.is_empty() && !self.has_input();
        let may_be_loading = self.may_be_loading && !has_read();
        let (sent, taken) =
            (self.written + self.unread.len(), self.written.saturating_sub(waiting));
        Input { waiting, taken, sent, may_be_loading }
    }

    pub fn delivery(&self) -> Delivery {
        match self.pty {
            Some(_) => self.inputs.delivery(self.input().taken, self.termios().icanon),
            None => self.last_delivery,
        }
    }

    /// Takes what is left in the PTY and lets go of it. It closes once nobody holds it.
    pub fn finish(&mut self) -> Option<Arc<Pty>> {
        self.last_termios = self.modes().termios;
        self.last_delivery = self.delivery();
        // Nobody is left to end an update, and its bytes may say why.
        self.screen.tick(Duration::MAX);
        self.changed();
        self.output = Batch::default();
        self.next_output = Batch::default();
        self.unread = VecDeque::new();
        self.tail = OutputTail::default();
        self.input_marks.clear();
        self.pty.take().inspect(|pty| pty.wake())
    }

    /// Clears what an ended program left behind, in a way that the recording replays.
    pub fn reset(&mut self) {
        let now = self.now();
        if let Some(recording) = &mut self.recording {
            recording.output(now, FULL_RESET);
        }
        self.screen.feed(FULL_RESET, now);
    }

    pub fn close(&mut self) {
        self.finish();
        self.recording = None;
    }
}
