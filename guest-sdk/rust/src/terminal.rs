//! The target's TUIs, driven as a person would: by keys, the mouse and what is on the screen.

use std::cell::Cell;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bindings::wit::{report, terminal};
use crate::encode::{Object, millis, parse, to_json};
use crate::error::waited;
use crate::network::Wire;
use crate::process::Settled;
use crate::screen::{Expected, Frame, Locator, Match};
use crate::{
    Check, DEFAULT_TIMEOUT, Error, Exit, Modes, Observation, Result, Signal, Snapshot, Start,
};

thread_local! {
    /// Lets a failed check show the screen that it was about without being told which.
    static LAST_USED: Cell<Option<u32>> = const { Cell::new(None) };
}

/// A program in a terminal. Reads and waits see whole frames, and rows and columns count from 0.
/// An exit that the probe did not announce ends the run.
#[derive(Clone, Debug)]
pub struct Tui {
    id: u32,
    pub(crate) timeout: Duration,
}

impl Tui {
    #[track_caller]
    pub(crate) fn launch(options: &Launch) -> Result<Self> {
        Ok(Self::with_id(terminal::launch(&to_json(options))?))
    }

    pub(crate) fn with_id(id: u32) -> Self {
        Self { id, timeout: DEFAULT_TIMEOUT }
    }

    pub(crate) fn last_used() -> Option<Self> {
        LAST_USED.get().map(Self::with_id)
    }

    pub(crate) fn used(&self) -> u32 {
        LAST_USED.set(Some(self.id));
        self.id
    }

    /// The same TUI, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..*self }
    }

    /// The wire between this TUI and the server.
    pub fn wire(&self) -> Wire {
        Wire::new(self.id, self.timeout)
    }

    /// Waits until the screen shows what the target calls ready. Until then, a wait that runs out
    /// is an error and not a failure.
    #[track_caller]
    pub fn wait_ready(&self) -> Result<()> {
        waited("tui-starts", terminal::wait_ready(self.used(), millis(self.timeout)))
    }

    /// Types text. A newline is Enter.
    #[track_caller]
    pub fn type_text(&self, text: &str) -> Result<()> {
        Ok(terminal::type_text(self.used(), text)?)
    }

    /// Presses one key, such as `enter`, `ctrl+o` or `Shift-Tab`.
    #[track_caller]
    pub fn press(&self, key: &str) -> Result<()> {
        Ok(terminal::press(self.used(), key)?)
    }

    /// Pastes text, bracketed if the program asked for that.
    #[track_caller]
    pub fn paste(&self, text: &str) -> Result<()> {
        Ok(terminal::paste(self.used(), text)?)
    }

    /// Waits for `locator` and clicks its middle. Several matches are an error, since a guess could
    /// hit the wrong one: narrow the locator, or pick one with [`Locator::nth`].
    #[track_caller]
    pub fn click(&self, locator: &Locator) -> Result<()> {
        match self.wait_for_all(locator)?.as_slice() {
            [only] => self.click_at(only.row, only.middle(), Button::Left),
            all => Err(Error::unjudged(format!("cannot click {locator}: {} match", all.len()))),
        }
    }

    /// Presses and releases a mouse button over a cell.
    #[track_caller]
    pub fn click_at(&self, row: u16, column: u16, button: Button) -> Result<()> {
        let button = match button {
            Button::Left => "left",
            Button::Middle => "middle",
            Button::Right => "right",
        };
        Ok(terminal::click(self.used(), row, column, button)?)
    }

    /// Turns the wheel over a cell: down for a positive count, up for a negative one.
    #[track_caller]
    pub fn scroll(&self, row: u16, column: u16, notches: i32) -> Result<()> {
        Ok(terminal::scroll(self.used(), row, column, notches)?)
    }

    /// Makes the next input arrive in two halves, as over a slow link.
    #[track_caller]
    pub fn split_next_input(&self) -> Result<()> {
        Ok(terminal::split_next_input(self.used())?)
    }

    /// Gives the terminal the focus.
    #[track_caller]
    pub fn focus(&self) -> Result<()> {
        Ok(terminal::focus(self.used(), true)?)
    }

    /// Takes the focus away.
    #[track_caller]
    pub fn blur(&self) -> Result<()> {
        Ok(terminal::focus(self.used(), false)?)
    }

    /// Changes the terminal's size.
    #[track_caller]
    pub fn resize(&self, columns: u16, rows: u16) -> Result<()> {
        Ok(terminal::resize(self.used(), columns, rows)?)
    }

    /// Freezes the program until [`resume`](Self::resume).
    #[track_caller]
    pub fn pause(&self) -> Result<()> {
        self.signal(Signal::Stop)
    }

    /// Lets a paused program go on.
    #[track_caller]
    pub fn resume(&self) -> Result<()> {
        self.signal(Signal::Cont)
    }

    /// Sends a signal to the program's process group. `TERM` goes to the program alone.
    #[track_caller]
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(terminal::signal(self.used(), signal.name())?)
    }

    /// Announces that the program may exit. Call it before causing the exit.
    #[track_caller]
    pub fn expect_exit(&self) -> Result<()> {
        Ok(terminal::expect_exit(self.used())?)
    }

    /// Waits until the program has stopped, as after `ctrl+z`, or fails `tui-suspends`.
    #[track_caller]
    pub fn wait_for_suspension(&self) -> Result<()> {
        waited("tui-suspends", terminal::wait_for_suspension(self.used(), millis(self.timeout)))
    }

    /// Lets a suspended program go on, as a shell's `fg` does.
    #[track_caller]
    pub fn foreground(&self) -> Result<()> {
        Ok(terminal::foreground(self.used())?)
    }

    /// Closes the terminal under the program, which announces its exit.
    #[track_caller]
    pub fn hang_up(&self) -> Result<()> {
        Ok(terminal::hang_up(self.used())?)
    }

    /// The same, but the program gets no `HUP`, as when it was disowned.
    #[track_caller]
    pub fn disconnect(&self) -> Result<()> {
        Ok(terminal::disconnect(self.used())?)
    }

    /// Leaves the program by the target's own keys, or fails `tui-exits`. `None` if it gives none.
    #[track_caller]
    pub fn leave(&self) -> Result<Option<Exit>> {
        Ok(waited("tui-exits", terminal::leave(self.used(), millis(self.timeout)))?.map(Exit::new))
    }

    /// Waits until the program has read its input and gone back to waiting, or fails `tui-rests`.
    #[track_caller]
    pub fn wait_for_rest(&self) -> Result<()> {
        waited("tui-rests", terminal::wait_for_rest(self.used(), millis(self.timeout)))
    }

    /// Waits until the program has taken its input and gone back to waiting, with no quiet period.
    #[track_caller]
    pub fn settle(&self) -> Result<Settled> {
        parse(&terminal::settle(self.used(), millis(self.timeout))?)
    }

    /// The terminal's modes and line settings, also after the program's exit.
    #[track_caller]
    pub fn modes(&self) -> Result<Modes> {
        parse(&terminal::read_modes(self.used())?)
    }

    /// Kills the program if it is running, and starts it again on a blank screen. It keeps its size,
    /// its wire and its recording.
    #[track_caller]
    pub fn relaunch(&self) -> Result<()> {
        Ok(terminal::relaunch(self.used())?)
    }

    /// The same, with more arguments and variables for this one start.
    #[track_caller]
    pub fn relaunch_with(&self, more: &Start) -> Result<()> {
        Ok(terminal::relaunch_with(self.used(), &to_json(more))?)
    }

    /// Kills the program and frees its terminal.
    #[track_caller]
    pub fn close(&self) -> Result<()> {
        Ok(terminal::close(self.id)?)
    }

    /// The rows, each without trailing blanks, joined by newlines. Cheaper than a frame.
    #[track_caller]
    pub fn text(&self) -> Result<String> {
        Ok(terminal::read_text(self.used())?)
    }

    /// The screen with its columns, styles and cursor.
    #[track_caller]
    pub fn frame(&self) -> Result<Frame> {
        Ok(Frame::new(terminal::read_frame(self.used())?))
    }

    /// The rows that scrolled off the top, oldest first.
    #[track_caller]
    pub fn scrollback(&self) -> Result<String> {
        Ok(terminal::read_scrollback(self.used())?)
    }

    /// What the program told the terminal besides its text.
    #[track_caller]
    pub fn state(&self) -> Result<TerminalState> {
        parse(&terminal::read_state(self.used())?)
    }

    /// Saves the screen as a PNG in the run's folder.
    #[track_caller]
    pub fn screenshot(&self, name: &str) -> Result<()> {
        Ok(report::screenshot(self.id, name)?)
    }

    /// Waits until the screen holds `text`, or fails `text-appears`.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) -> Result<()> {
        waited("text-appears", terminal::wait_for_text(self.used(), text, millis(self.timeout)))
    }

    /// Whether the screen shows `text`, even if it wraps at the screen's edge or inside a border.
    #[track_caller]
    pub fn shows_wrapped_text(&self, text: &str) -> Result<bool> {
        Ok(terminal::shows_wrapped_text(self.used(), text)?)
    }

    /// Waits until [`shows_wrapped_text`](Self::shows_wrapped_text), or fails `text-appears`.
    #[track_caller]
    pub fn wait_for_wrapped_text(&self, text: &str) -> Result<()> {
        let shown = terminal::wait_for_wrapped_text(self.used(), text, millis(self.timeout));
        waited("text-appears", shown)
    }

    /// Waits until a regular expression matches, and returns the match, or fails `text-appears`.
    /// `^` and `$` match at each row.
    #[track_caller]
    pub fn wait_for_regex(&self, pattern: &str) -> Result<String> {
        waited("text-appears", terminal::wait_for_regex(self.used(), pattern, millis(self.timeout)))
    }

    /// Waits until the screen does not hold `text`, or fails `text-disappears`.
    #[track_caller]
    pub fn wait_for_absence(&self, text: &str) -> Result<()> {
        let absent = terminal::wait_for_absence(self.used(), text, millis(self.timeout));
        waited("text-disappears", absent)
    }

    /// Waits until the text has stayed the same for `quiet`, or fails `screen-settles`.
    #[track_caller]
    pub fn wait_for_stillness(&self, quiet: Duration) -> Result<()> {
        let still = terminal::wait_for_stillness(self.used(), millis(quiet), millis(self.timeout));
        waited("screen-settles", still)
    }

    /// Waits until the program has exited, or fails `tui-exits`.
    #[track_caller]
    pub fn wait_for_exit(&self) -> Result<Exit> {
        waited("tui-exits", terminal::wait_for_exit(self.used(), millis(self.timeout)))
            .map(Exit::new)
    }

    /// Waits until `locator` matches, and returns its first match, or fails `text-appears`.
    #[track_caller]
    pub fn wait_for(&self, locator: &Locator) -> Result<Match> {
        Ok(self.wait_for_all(locator)?.swap_remove(0))
    }

    /// Waits until the screen is as expected, or fails `screen-matches` with a diff.
    #[track_caller]
    pub fn wait_for_screen(&self, expected: &Expected) -> Result<()> {
        let check = Check::new("screen-matches").expecting("the expected screen");
        check.within(self.timeout).eventually(|| Ok(expected.compare(&self.frame()?)))
    }

    /// Compares the whole settled screen with the snapshot of this name, or fails `snapshot-matches`.
    #[track_caller]
    pub fn snapshot(&self, name: &str) -> Result<()> {
        self.snapshot_with(name, &Snapshot::new())
    }

    /// The same, for a snapshot with styles, the cursor or masks.
    #[track_caller]
    pub fn snapshot_with(&self, name: &str, options: &Snapshot) -> Result<()> {
        let (options, timeout) = (to_json(options), millis(self.timeout));
        match terminal::compare_snapshot(self.used(), name, &options, timeout)? {
            Some(difference) => Err(Error::fail("snapshot-matches", difference)),
            None => Ok(()),
        }
    }

    /// Never gives an empty list.
    #[track_caller]
    fn wait_for_all(&self, locator: &Locator) -> Result<Vec<Match>> {
        let check = Check::new("text-appears").expecting("it to show").within(self.timeout);
        check.eventually(|| {
            Ok(match self.frame()?.find_all(locator) {
                all if all.is_empty() => Observation::Unmet(format!("nothing matches {locator}")),
                all => Observation::Met(all),
            })
        })
    }
}

/// How to start a TUI. Arguments and values may hold the target's placeholders.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Launch(Object);

impl Launch {
    /// The target's command as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Labels its evidence.
    pub fn name(self, name: &str) -> Self {
        Self(self.0.with("name", name))
    }

    /// Sets the terminal's size.
    pub fn size(self, columns: u16, rows: u16) -> Self {
        Self(self.0.with("columns", columns).with("rows", rows))
    }

    /// Says whether `probehost sweep` may plant faults on its wire.
    pub fn sweep(self, allowed: bool) -> Self {
        Self(self.0.with("sweep", allowed))
    }

    /// Says that its input may ask for any command. It may then exit, and the general checks leave alone the processes
    /// that start after its first input.
    pub fn runs_commands(self) -> Self {
        Self(self.0.with("runs_commands", true))
    }

    /// Announces the exit of every start, however soon that comes.
    pub fn may_exit(self) -> Self {
        Self(self.0.with("may_exit", true))
    }

    /// Says whether its terminal has Kitty's keyboard protocol.
    pub fn kitty_keyboard(self, offered: bool) -> Self {
        Self(self.0.with("keyboard", if offered { "kitty" } else { "xterm" }))
    }

    /// Picks a variant of the TUI's command that the target file names.
    pub fn variant(self, name: &str) -> Self {
        Self(self.0.with("variant", name))
    }

    /// Adds an argument to the TUI's command.
    pub fn arg(self, argument: &str) -> Self {
        Self(self.0.with_item("args", argument))
    }

    /// Sets a variable in the TUI's environment.
    pub fn env(self, name: &str, value: &str) -> Self {
        Self(self.0.with_entry("env", name, value))
    }
}

/// A mouse button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    /// The primary button.
    Left,
    /// The wheel's button.
    Middle,
    /// The secondary button.
    Right,
}

/// What [`Tui::state`] gives.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct TerminalState {
    /// The window's title.
    pub title: String,
    /// Whether the alternate screen is showing.
    pub alternate_screen: bool,
    /// How often the bell has rung.
    pub bells: u64,
    /// What the program wrote to the clipboard, oldest first.
    pub clipboard: Vec<String>,
    /// The hyperlinks that it drew.
    pub links: Vec<Link>,
}

/// A hyperlink.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Where it leads.
    pub uri: String,
    /// What it shows.
    pub text: String,
}
