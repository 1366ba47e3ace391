//! Turns a program's output into the screen that a person would see.
//!
//! Every verdict rests on this. vt100 keeps the cells, and a thin layer in front adds what it
//! lacks: `scan` passes on whatever vt100 gets right, and `emulator` handles the rest. The same
//! bytes at the same times give the same frames, however reads split them, so a recording replays
//! exactly what the probe saw.

mod answers;
mod colors;
mod cursor;
mod effects;
mod emulator;
mod extensions;
mod flood;
mod frame;
mod grid;
mod keyboard;
mod leftovers;
mod parameters;
mod placeholders;
pub mod playback;
mod private_modes;
#[cfg(test)]
mod properties;
mod scan;
mod state;
#[cfg(test)]
mod tests;
mod utf8;
pub mod wrapped;
#[cfg(test)]
mod xterm_cases;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

pub use answers::CELL_PIXELS;
pub use frame::{Color, Cursor, Frame, Span, Style};
pub use grid::SIZES;
pub use state::{InputModes, Link, Settings, State};
pub use utf8::Utf8Stream;

use emulator::Emulator;
use grid::ScrollbackMark;
use scan::Scanner;

/// How long a synchronized update may hide the screen. Generous, because showing half a frame of
/// a program that is merely slow could raise a false alarm.
pub const UPDATE_LIMIT: Duration = Duration::from_secs(2);

const END_UPDATE: &str = "\x1b[?2026l";

pub struct Screen {
    utf8: Utf8Stream,
    scanner: Scanner,
    emulator: Emulator,
    frozen: Option<FrozenView>,
    revision: u64,
}

/// What stays visible while a synchronized update is open. The update itself is applied as it
/// arrives, because a program may ask where the cursor is in the middle of one.
struct FrozenView {
    until: Duration,
    frame: Frame,
    state: Arc<State>,
    scrollback: ScrollbackMark,
}

impl Screen {
    /// Sizes outside [`SIZES`] are clamped, here and in [`Self::resize`].
    pub fn new(columns: u16, rows: u16) -> Self {
        Self {
            utf8: Utf8Stream::default(),
            scanner: Scanner::default(),
            emulator: Emulator::new(columns, rows),
            frozen: None,
            revision: 0,
        }
    }

    /// Takes output that arrived at `now`, and returns the answers to the queries in it.
    pub fn feed(&mut self, bytes: &[u8], now: Duration) -> Vec<u8> {
        self.tick(now);
        let text = self.utf8.decode(bytes);
        let mut rest = &*text;
        while let Some(token) = self.scanner.next(&mut rest, self.emulator.prints_plainly()) {
            let was_updating = self.emulator.updating;
            self.emulator.apply(token);
            if !self.emulator.updating {
                self.frozen = None;
                self.revision += 1;
            } else if !was_updating && !rest.contains(END_UPDATE) {
                // An update that ends within this read cannot be seen, and needs no copy.
                self.freeze(now);
            }
        }
        mem::take(&mut self.emulator.answers).into_bytes()
    }

    fn freeze(&mut self, now: Duration) {
        self.frozen = Some(FrozenView {
            until: now.saturating_add(UPDATE_LIMIT),
            frame: self.emulator.grid.frame(),
            state: self.emulator.tracker.state(),
            scrollback: self.emulator.grid.mark_scrollback(),
        });
    }

    /// Ends a synchronized update that has passed its time limit.
    pub fn tick(&mut self, now: Duration) {
        if self.frozen.take_if(|frozen| frozen.until <= now).is_some() {
            self.emulator.updating = false;
            self.revision += 1;
        }
    }

    /// When [`Self::tick`] will next have something to do.
    pub fn next_tick(&self) -> Option<Duration> {
        self.frozen.as_ref().map(|frozen| frozen.until)
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.emulator.resize(columns, rows);
        let (columns, rows) = self.size();
        if let Some(frozen) = &mut self.frozen {
            grid::fit(&mut frozen.frame, columns, rows);
        }
        self.revision += 1;
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        self.emulator.grid.size()
    }

    /// Changes whenever what is visible may have.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn frame(&self) -> Frame {
        self.frozen
            .as_ref()
            .map_or_else(|| self.emulator.grid.frame(), |frozen| frozen.frame.clone())
    }

    /// The same as `frame().text()`, but cheaper.
    pub fn text(&self) -> String {
        self.frozen.as_ref().map_or_else(|| self.emulator.grid.text(), |frozen| frozen.frame.text())
    }

    /// The rows that scrolled off the top of the main screen, oldest first, in the form of `text`.
    pub fn scrollback(&mut self) -> String {
        let grid = &mut self.emulator.grid;
        let end =
            self.frozen.as_ref().map_or_else(|| grid.mark_scrollback(), |frozen| frozen.scrollback);
        grid.scrollback(end)
    }

    pub fn state(&self) -> State {
        match &self.frozen {
            Some(frozen) => State::clone(&frozen.state),
            None => State::clone(&self.emulator.tracker.state()),
        }
    }

    /// Makes the terminal one that has Kitty's keyboard protocol.
    pub fn offer_kitty_keyboard(&mut self) {
        self.emulator.keyboard.offers_kitty = true;
    }

    pub fn settings(&self) -> Settings {
        let (input, Emulator { grid, modes, .. }) = (self.input_modes(), &self.emulator);
        Settings {
            alternate_screen: grid.vt100().alternate_screen(),
            cursor_visible: grid.cursor().visible,
            mouse: input.mouse != vt100::MouseProtocolMode::None,
            bracketed_paste: input.bracketed_paste,
            focus_events: input.focus_events,
            keyboard_flags: input.keyboard_flags,
            modify_other_keys: input.other_keys,
            application_cursor: input.application_cursor,
            autowrap: !modes.no_wrap,
            insert: modes.insert,
            margins: modes.margins.is_some(),
        }
    }

    /// How the program wants its input. These take effect at once, even inside an update.
    pub fn input_modes(&self) -> InputModes {
        self.emulator.input_modes()
    }
}
