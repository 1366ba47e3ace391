//! The program under test: gives it one input at a time, and starts it again as it first was.

use std::time::Duration;

use probehost_sdk::{ErrorKind, Judge, Launch, Probe, Result, Settled, Signal, Tui};
use probehost_steps::{Files, Input, SIZE, start_server_or_note_files};

const BOOT: Duration = Duration::from_secs(60);
/// How long a program gets to show something at its start. Some never do.
const FIRST_OUTPUT: Duration = Duration::from_secs(2);
/// How long an input may stay unread before Ctrl+C is pressed.
const INPUT: Duration = Duration::from_secs(1);
/// Longer than `stays-responsive` takes to make up its mind.
const JUDGED: Duration = Duration::from_secs(13);
/// After Escape, a program waits a moment for the rest of a sequence. A person's next key comes later.
const ESCAPE: Duration = Duration::from_millis(120);
/// An input that takes this long is not worth giving often.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Taken,
    /// The program quit, or took long.
    DeadEnd,
    /// No terminal would send it now, as with a click while the mouse is off.
    Impossible,
}

pub struct Program<'a> {
    probe: &'a Probe,
    tui: Tui,
    first_files: Option<Files>,
    shows_something: bool,
    /// False once it has exited, or is busy for good.
    pub is_usable: bool,
    /// Many programs take digits for a count, and are then rightly busy for as long as that says.
    got_digits: bool,
    has_hung: bool,
    last: Settled,
}

impl<'a> Program<'a> {
    pub fn start(probe: &'a Probe) -> Result<Self> {
        let first_files = start_server_or_note_files(probe, BOOT)?;
        let launch = Launch::new().size(SIZE.0, SIZE.1).runs_commands().env("ESCDELAY", "25");
        let tui = probe.launch(launch)?.within(INPUT);
        let (shows_something, is_usable, got_digits, has_hung) = (true, true, false, false);
        let mut program = Self {
            probe,
            tui,
            first_files,
            shows_something,
            is_usable,
            got_digits,
            has_hung,
            last: Settled::Waiting,
        };
        program.boot(true).or_error("it did not start")?;
        Ok(program)
    }

    pub fn screen(&self) -> Result<String> {
        self.tui.text()
    }

    pub fn restart(&mut self) -> Result<()> {
        if self.last != Settled::Exited {
            self.tui.signal(Signal::Kill).unless_gone()?;
            self.tui.within(BOOT).wait_for_exit()?;
        }
        self.first_files.iter().for_each(Files::restore);
        self.tui.resize(SIZE.0, SIZE.1)?;
        self.tui.relaunch()?;
        (self.is_usable, self.got_digits) = (true, false);
        self.boot(false).or_error("it did not start again")
    }

    pub fn take(&mut self, input: &Input) -> Result<Effect> {
        // Ctrl+S stops the terminal's output, and so the program, through no fault of its own.
        let stops_output = *input == Input::press("ctrl+s") && self.tui.modes()?.termios["ixon"];
        if !self.is_usable || stops_output {
            return Ok(Effect::Impossible);
        }
        let began = self.probe.now();
        match input.give(&self.tui.within(JUDGED)) {
            Err(error) if error.kind() == ErrorKind::Invalid => return Ok(Effect::Impossible),
            // The program may exit at any time, which the next look at it shows.
            given => given.unless_gone()?,
        };
        if let Input::Press { key: text } | Input::Type { text } | Input::Paste { text } = input {
            let is_a_function_key = text.len() > 1 && text.starts_with('f');
            self.got_digits |= !is_a_function_key && text.contains(|c: char| c.is_ascii_digit());
        }
        if *input == Input::press("escape") {
            self.probe.pause(ESCAPE);
        }
        if self.settle(INPUT)? == Settled::Unread {
            self.rouse()?;
        }
        Ok(if self.is_usable && self.probe.now() - began < SLOW {
            Effect::Taken
        } else {
            Effect::DeadEnd
        })
    }

    /// A crash may come a moment after the last input, from a timer that draws the screen.
    pub fn finish(&mut self) -> Result<()> {
        if self.is_usable {
            self.tui.within(SLOW).wait_for_rest().in_time().unless_gone()?;
        }
        Ok(())
    }

    fn boot(&mut self, is_first: bool) -> Result<()> {
        self.tui.within(BOOT).wait_ready()?;
        let gives_up = self.probe.now() + BOOT;
        while self.settle(INPUT)? == Settled::Busy
            && self.screen()?.trim().is_empty()
            && self.probe.now() < gives_up
        {}
        if self.shows_something {
            let shown = self.tui.within(FIRST_OUTPUT).wait_for_regex(r"\S").in_time()?;
            self.shows_something = shown.is_some() || !is_first;
        }
        if is_first {
            self.tui.within(FIRST_OUTPUT).wait_for_rest().in_time()?;
        }
        self.settle(INPUT).map(drop)
    }

    fn settle(&mut self, time: Duration) -> Result<Settled> {
        self.last = self.tui.within(time).settle()?;
        if self.last == Settled::Suspended {
            self.tui.foreground().unless_gone()?;
            self.last = self.tui.within(time).settle()?;
        }
        self.is_usable = matches!(self.last, Settled::Waiting | Settled::Busy);
        Ok(self.last)
    }

    /// Does what a person would with a program that does not react. Only if nothing explains that
    /// is `stays-responsive` given the time to judge it, and then only once.
    fn rouse(&mut self) -> Result<()> {
        self.tui.press("ctrl+c").unless_gone()?;
        let has_children =
            self.probe.processes()?.iter().any(|it| it.exit.is_none() && it.parent.is_some());
        if self.settle(INPUT)? == Settled::Unread
            && !self.got_digits
            && !has_children
            && !self.has_hung
        {
            self.has_hung = self.settle(JUDGED)? == Settled::Unread;
        }
        Ok(())
    }
}
