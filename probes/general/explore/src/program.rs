//! The program under test: gives it one input at a time, and starts it again as it first was.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use probehost_sdk::{Error, ErrorKind, Judge, Launch, Probe, Result, Settled, Signal, Tui};
use probehost_steps::idle::{JUDGED, cpu_time, wait_while_it_burns};
use probehost_steps::{Files, Input, InputExt, SIZE, start_server_or_note_files};

use crate::awkward::Awkward;

const BOOT: Duration = Duration::from_secs(60);
/// How long a program gets to show something at its start. Some never do.
const FIRST_OUTPUT: Duration = Duration::from_secs(2);
/// How long an input may take. With little patience, it is less, so that Ctrl+C still comes before
/// the host's verdict of a hang.
const INPUT: Duration = Duration::from_secs(1);
const HALF_OF_A_HANG: Duration = Duration::from_secs(5);
/// How long a program may load before it reads its first input.
const FIRST_READ: Duration = Duration::from_secs(30);
/// A program that stays for this long with no input is taken to wait for some.
const STAYS: Duration = Duration::from_secs(3);
/// How long a program gets to refuse an awkward start.
const REFUSAL: Duration = Duration::from_secs(1);
/// Longer than `stays-responsive` takes to decide, for a screen that is not still.
const JUDGED_IF_MOVING: Duration = Duration::from_secs(65);
/// Printing a crash's stack can take seconds of work, which the end of a start must not cut off.
const LAST_WORK: Duration = Duration::from_secs(3);
/// After Escape, a program waits a moment for the rest of a sequence. A person's next key comes later.
const ESCAPE: Duration = Duration::from_millis(120);
/// A program that uses this much CPU time on its way to rest may never be quiet.
const RESTLESS: Duration = Duration::from_millis(20);
/// An input that takes this long is not worth giving often.
const SLOW: Duration = Duration::from_millis(500);
/// A little less than a library reads at once.
const READ_BYTES: usize = 1000;
const MOUSE_REPORT_BYTES: usize = 16;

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
    /// How long an input may stay unread before Ctrl+C is pressed.
    input_time: Duration,
    shows_something: bool,
    /// Whether any of its starts has been seen to read an input.
    pub reads_input: bool,
    has_hung: bool,
    /// Whether the checks of its load have had their time once, and did not end the run.
    has_burnt: bool,
    /// If it has been ended: what its next start is to have.
    next_start: Option<Vec<Awkward>>,
    start: Start,
    last: Settled,
}

/// What has happened since the program was last started.
#[derive(Default)]
struct Start {
    at: Duration,
    awkward: Vec<Awkward>,
    got_input: bool,
    /// Many programs take digits for a count, and are then rightly busy for as long as that says.
    got_digits: bool,
    has_read: bool,
    /// The children that it had started by the time it was ready.
    first_children: BTreeSet<u32>,
}

impl<'a> Program<'a> {
    pub fn start(probe: &'a Probe) -> Result<Self> {
        Self::launch(probe, start_server_or_note_files(probe, BOOT)?)
    }

    /// A plain start in another terminal.
    pub fn start_another(&self) -> Result<Self> {
        Ok(Self { reads_input: true, ..Self::launch(self.probe, None)? })
    }

    fn launch(probe: &'a Probe, first_files: Option<Files>) -> Result<Self> {
        let launch = Launch::new().size(SIZE.0, SIZE.1).runs_commands().env("ESCDELAY", "25");
        let mut program = Self {
            probe,
            tui: probe.launch(launch)?.within(INPUT),
            first_files,
            input_time: INPUT.min(HALF_OF_A_HANG * probe.parameter("patience")? / 100),
            shows_something: true,
            reads_input: false,
            has_hung: false,
            has_burnt: false,
            next_start: None,
            start: Start::default(),
            last: Settled::Waiting,
        };
        program.boot(true, Vec::new()).or_error("it did not start")?;
        Ok(program)
    }

    pub fn probe(&self) -> &'a Probe {
        self.probe
    }

    pub fn tui(&self) -> &Tui {
        &self.tui
    }

    pub fn first_files(&self) -> Option<&Files> {
        self.first_files.as_ref()
    }

    /// What is awkward about its latest start.
    pub fn awkward(&self) -> &[Awkward] {
        &self.start.awkward
    }

    /// Whether it has been ended, and waits to be started again.
    pub fn is_between_starts(&self) -> bool {
        self.next_start.is_some()
    }

    /// How long ago it was started.
    pub fn age(&self) -> Duration {
        self.probe.now() - self.start.at
    }

    pub fn size(&self) -> Result<(u16, u16)> {
        self.tui.frame().map(|frame| (frame.columns(), frame.rows()))
    }

    pub fn has_children(&self) -> Result<bool> {
        Ok(self.probe.processes()?.iter().any(|it| it.exit.is_none() && it.parent.is_some()))
    }

    /// The ids of all the children that it has had.
    pub fn children(&self) -> Result<BTreeSet<u32>> {
        Ok(self
            .probe
            .processes()?
            .iter()
            .filter(|it| it.parent.is_some())
            .map(|it| it.id)
            .collect())
    }

    /// Whether it has started a process since it was ready.
    pub fn has_run_a_command(&self) -> Result<bool> {
        Ok(!self.children()?.is_subset(&self.start.first_children))
    }

    /// Its view, with the styles, the cursor and the bell.
    pub fn appearance(&self) -> Result<String> {
        Ok(format!("{}{:?}{:?}", self.view()?, self.tui.frame()?, self.tui.state()?))
    }

    /// False once it has exited, or is busy for good.
    pub fn is_usable(&self) -> bool {
        matches!(self.last, Settled::Waiting | Settled::Busy)
    }

    pub fn is_busy(&self) -> bool {
        self.last == Settled::Busy
    }

    pub fn got_input(&self) -> bool {
        self.start.got_input
    }

    /// It does not react, but digits that it was given could explain that.
    pub fn may_be_counting(&self) -> bool {
        self.last == Settled::Unread && self.start.got_digits
    }

    pub fn screen(&self) -> Result<String> {
        self.tui.text()
    }

    /// All that a person could tell it by: its screen, and how it has ended.
    pub fn view(&self) -> Result<String> {
        let exit = self.tui.within(Duration::ZERO).wait_for_exit().in_time()?;
        Ok(self.screen()? + &exit.map(|exit| format!("\n({exit:?})")).unwrap_or_default())
    }

    /// Each of its views in this time, in order.
    pub fn watch(&self, time: Duration) -> Result<Vec<String>> {
        let mut views = Vec::new();
        self.probe.consistently("time-passes", time, || {
            views.push(self.view()?);
            views.dedup();
            Ok(true)
        })?;
        Ok(views)
    }

    pub fn rewritten_files(&self) -> BTreeMap<String, Vec<u8>> {
        self.first_files.as_ref().map(Files::rewritten).unwrap_or_default()
    }

    /// Ends it, and puts its files back. [`Self::ensure_started`] starts it again.
    pub fn end(&mut self) -> Result<()> {
        self.wait_while_busy()?;
        if self.last != Settled::Exited {
            self.tui.signal(Signal::Kill).unless_gone()?;
            self.tui.within(BOOT).wait_for_exit()?;
        }
        self.first_files.iter().for_each(Files::restore);
        (self.last, self.next_start) = (Settled::Exited, Some(Vec::new()));
        Ok(())
    }

    /// For a program that has been ended.
    pub fn make_awkward(&mut self, case: Awkward) -> Result<()> {
        case.write_files(self.probe)?;
        self.next_start.get_or_insert_default().push(case);
        Ok(())
    }

    /// Says whether it had to be started.
    pub fn ensure_started(&mut self) -> Result<bool> {
        let Some(awkward) = self.next_start.take() else { return Ok(false) };
        let (size, mut more) = (Awkward::window(&awkward), probehost_sdk::Start::new());
        for case in &awkward {
            if let Awkward::Variable { setting } = case
                && let Some((name, value)) = setting.split_once('=')
            {
                more = more.env(name, value);
            }
        }
        self.tui.resize(size.0, size.1)?;
        self.tui.relaunch_with(&more)?;
        self.boot(false, awkward).or_error("it did not start again").map(|()| true)
    }

    pub fn take(&mut self, input: &Input) -> Result<Effect> {
        // Ctrl+S stops the terminal's output, and so the program, through no fault of its own.
        let stops_output = *input == Input::press("ctrl+s") && self.tui.modes()?.termios["ixon"];
        if !self.is_usable() || stops_output {
            return Ok(Effect::Impossible);
        }
        let began = self.probe.now();
        let is_readable = !self.start.has_read && self.is_readable(input)?;
        match input.give(&self.tui.within(JUDGED)) {
            Err(error) if error.kind() == ErrorKind::Invalid => return Ok(Effect::Impossible),
            // The program may exit at any time, which the next look at it shows.
            given => given.unless_gone()?,
        };
        self.start.got_input = true;
        self.start.got_digits |= has_digits(input);
        if *input == Input::press("escape") {
            self.probe.pause(ESCAPE);
        }
        if self.settle(self.input_time)? == Settled::Unread && !self.start.has_read {
            self.press_until_read(input)?;
            self.wait_for_first_read()?;
        }
        if self.last == Settled::Unread {
            self.interrupt()?;
        } else if is_readable && self.is_usable() {
            (self.start.has_read, self.reads_input) = (true, true);
        }
        Ok(if self.is_usable() && self.probe.now() - began < SLOW {
            Effect::Taken
        } else {
            Effect::DeadEnd
        })
    }

    /// Waits for as long as the program runs, but no longer than this. Says whether it still does.
    pub fn idle(&mut self, time: Duration) -> Result<bool> {
        self.tui.within(time).wait_for_exit().in_time()?;
        Ok(self.settle(INPUT)? != Settled::Exited)
    }

    /// An exit after a key shows that the key was read only if the program would have stayed without it.
    pub fn ensure_it_stays(&mut self) -> Result<()> {
        match self.idle(STAYS)? {
            true => Ok(()),
            false => Err(self.cannot_be_explored("ends by itself, before it gets any input")?),
        }
    }

    /// A program may refuse an awkward start. That is sound only if it stays on a plain one.
    pub fn control_a_refusal(&mut self) -> Result<()> {
        let is_unproven = !self.reads_input && !self.start.got_input && !self.awkward().is_empty();
        if is_unproven && !self.idle(REFUSAL)? {
            self.end()?;
            self.ensure_started()?;
            self.ensure_it_stays()?;
        }
        Ok(())
    }

    /// A crash may come a moment after the last input, from a timer that draws the screen.
    pub fn finish(&mut self) -> Result<()> {
        if self.is_usable() {
            let before = cpu_time(self.probe)?;
            self.tui.within(SLOW).wait_for_rest().in_time().unless_gone()?;
            if self.settle(INPUT)? == Settled::Waiting && cpu_time(self.probe)? >= before + RESTLESS
            {
                self.wait_while_it_burns()?;
            }
        }
        self.wait_while_busy()
    }

    fn wait_while_busy(&mut self) -> Result<()> {
        let gives_up = self.probe.now() + LAST_WORK;
        while self.last == Settled::Busy && self.probe.now() < gives_up {
            self.settle(INPUT)?;
        }
        if self.last == Settled::Busy { self.wait_while_it_burns() } else { Ok(()) }
    }

    /// A program may spin and yet read each input, so it is judged only once it gets none.
    fn wait_while_it_burns(&mut self) -> Result<()> {
        if !self.has_burnt && !self.start.got_digits && !self.has_children()? {
            self.has_burnt = wait_while_it_burns(self.probe, &self.tui)?;
        }
        self.settle(INPUT).map(drop)
    }

    fn boot(&mut self, is_first: bool, awkward: Vec<Awkward>) -> Result<()> {
        self.start = Start { at: self.probe.now(), awkward, ..Start::default() };
        let patience = if self.start.awkward.is_empty() { BOOT } else { JUDGED };
        let ready = self.tui.within(patience).wait_ready();
        // It may refuse an awkward start, or have no room for its sign of being ready.
        if self.start.awkward.is_empty() {
            ready?;
        }
        let gives_up = self.probe.now() + JUDGED_IF_MOVING;
        while self.settle(INPUT)? == Settled::Busy
            && self.screen()?.trim().is_empty()
            && self.probe.now() < gives_up
        {}
        // A tiny window may have no room for any text.
        let (columns, rows) = Awkward::window(&self.start.awkward);
        if self.shows_something && columns >= SIZE.0 && rows >= SIZE.1 {
            let shown = self.tui.within(FIRST_OUTPUT).wait_for_regex(r"\S").in_time();
            let shown = if is_first { shown? } else { shown.unless_gone()?.flatten() };
            self.shows_something = shown.is_some() || !is_first;
        }
        if is_first && self.tui.modes()?.termios["icanon"] {
            self.tui.within(FIRST_OUTPUT).wait_for_rest().in_time()?;
        }
        self.settle(INPUT)?;
        self.start.first_children = self.children()?;
        Ok(())
    }

    fn settle(&mut self, time: Duration) -> Result<Settled> {
        self.last = self.tui.within(time).settle()?;
        if self.last == Settled::Suspended {
            self.tui.foreground().unless_gone()?;
            self.last = self.tui.within(time).settle()?;
        }
        Ok(self.last)
    }

    /// Whether this input waits in the terminal until the program reads it. The terminal acts on some
    /// keys itself, and in line mode it hands nothing over before Enter.
    fn is_readable(&self, input: &Input) -> Result<bool> {
        let takes_lines = self.tui.modes()?.termios["icanon"];
        Ok(match input {
            Input::Press { key } if takes_lines => key == "enter",
            Input::Press { key } => {
                !(key.contains("ctrl+") && key.ends_with(['c', 'z', '\\', '4', 's', 'q']))
            }
            Input::Type { text } | Input::Paste { text } => {
                !takes_lines && !text.is_empty() && !text.contains(char::is_control)
            }
            _ => false,
        })
    }

    /// Some libraries read only a part of a long input until the next key comes, which is no hang.
    fn press_until_read(&mut self, input: &Input) -> Result<()> {
        let length = match input {
            Input::Type { text } | Input::Paste { text } => text.len(),
            Input::Scroll { notches, .. } => notches.unsigned_abs() as usize * MOUSE_REPORT_BYTES,
            _ => 0,
        };
        for _ in 0..length / READ_BYTES {
            // As a signal, Ctrl+C would end a program that is only loading.
            if self.last == Settled::Unread && !self.tui.modes()?.termios["isig"] {
                self.tui.press("ctrl+c").unless_gone()?;
                self.settle(INPUT)?;
            }
        }
        Ok(())
    }

    /// A program that has never read cannot be explored, so that is an error and no hang.
    fn wait_for_first_read(&mut self) -> Result<()> {
        let left = (self.start.at + FIRST_READ).saturating_sub(self.probe.now());
        match self.settle(left)? {
            // The plain start works, so this one hangs. Ctrl+C could end it before it is judged.
            Settled::Unread if !self.start.awkward.is_empty() && !self.has_hung => {
                self.has_hung = self.settle(JUDGED_IF_MOVING)? == Settled::Unread;
                Ok(())
            }
            Settled::Unread if !self.reads_input => {
                let seconds = FIRST_READ.as_secs();
                Err(self.cannot_be_explored(&format!("has not read any input in {seconds} s"))?)
            }
            _ => Ok(()),
        }
    }

    fn cannot_be_explored(&self, why: &str) -> Result<Error> {
        let shown = match self.screen()?.trim() {
            "" => "Its screen was blank.".to_owned(),
            screen => format!("Its last screen:\n{screen}"),
        };
        Ok(Error::unjudged(format!(
            "the program {why}; if it lacks a file or a folder, pass --file or --expose\n{shown}"
        )))
    }

    /// Presses Ctrl+C, as a person would. If the program still does not react and nothing explains
    /// that, `stays-responsive` is given the time to judge it, but only once in a run.
    fn interrupt(&mut self) -> Result<()> {
        self.tui.press("ctrl+c").unless_gone()?;
        let is_excused = self.start.got_digits || self.has_children()? || self.has_hung;
        if self.settle(self.input_time)? != Settled::Unread || is_excused {
            return Ok(());
        }
        let gives_up = self.probe.now() + JUDGED_IF_MOVING;
        while !self.has_hung {
            let before = self.screen()?;
            if self.settle(JUDGED)? != Settled::Unread {
                break;
            }
            let is_still = self.start.has_read && self.screen()? == before;
            self.has_hung = is_still || self.probe.now() >= gives_up;
        }
        Ok(())
    }
}

pub fn has_digits(input: &Input) -> bool {
    let has_one = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    match input {
        Input::Press { key } => has_one(key) && !key.starts_with('f'),
        Input::Type { text } | Input::Paste { text } => has_one(text),
        _ => false,
    }
}
