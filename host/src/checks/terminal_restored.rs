//! `terminal-restored`: a program that ends or is suspended leaves the terminal as it found it, and
//! one that is resumed sets it up again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use parking_lot::Mutex;

use crate::format::trace::GeneralCheck;
use crate::rig::Context;
use crate::rig::process::{Exit, Load, Process};
use crate::rig::terminal::{Modes, Tty};
use crate::util::clock::Stopwatch;
use crate::util::procfs::Stat;

/// How long a program's children get to tidy up after it. A wrapper often ends first.
const TIDYING: Duration = Duration::from_secs(5);
/// A traced process also stops for a moment on its way to a signal's handler.
const STOPPED_FOR_GOOD: Duration = Duration::from_secs(1);
/// A resumed program that has slept this long in line mode is not about to leave it.
const ASLEEP_FOR_GOOD: Duration = Duration::from_secs(2);
const RESUMING: Duration = Duration::from_secs(10);

pub struct TerminalRestored {
    context: Context,
    tty: Tty,
    /// While a program is suspended that must return to raw mode: how it was suspended.
    owes_raw_mode: Mutex<Option<String>>,
    /// After our `STOP`, a program finds its own line settings at `CONT`, and may save them as the
    /// shell's. A real shell would have set its own.
    was_frozen: AtomicBool,
}

impl TerminalRestored {
    pub fn new(context: &Context, tty: Tty) -> Self {
        Self {
            context: context.clone(),
            tty,
            owes_raw_mode: Mutex::default(),
            was_frozen: false.into(),
        }
    }

    pub fn suspended(&self, process: &Process) {
        let sent = process.signal_sent();
        if sent == Some(Signal::SIGSTOP) {
            return self.was_frozen.store(true, Ordering::Relaxed);
        }
        let how = sent.map_or("suspended".to_owned(), |signal| format!("suspended by {signal}"));
        // A program that has turned the terminal's signals off has no reason to expect one.
        let is_unforeseen = sent.is_some() && !self.tty.modes().termios.isig;
        let was_raw = !self.tty.termios_at_input().icanon;
        *self.owes_raw_mode.lock() = (was_raw && !is_unforeseen).then(|| how.clone());
        self.compare(process, &how, true);
    }

    pub fn resumed(&self, process: &Process) {
        let Some(how) = self.owes_raw_mode.lock().take() else { return };
        let (waited, mut asleep, mut is_stuck) = (Stopwatch::start(), Stopwatch::start(), false);
        let is_decided = || {
            if Load::of(process).wants_cpu() {
                asleep = Stopwatch::start();
            }
            let runs =
                !process.has_ended() && !process.is_stopped() && !process.has_run_user_commands();
            is_stuck = runs && self.tty.modes().termios.icanon;
            !is_stuck || asleep.elapsed() > ASLEEP_FOR_GOOD
        };
        if self.context.poll(RESUMING, is_decided).is_ok() && is_stuck {
            let message = format!(
                "{} does not return to raw mode after it was {how}\n\
                 After `fg` the terminal is in line mode, so keys reach it only after Enter.",
                process.family.name
            );
            let cause = format!("{how} and resumed, it stays in line mode");
            let check = GeneralCheck::TerminalRestored;
            self.context.fail_wait(check, &cause, &message, waited.elapsed());
        }
    }

    pub fn ended(&self, process: &Process, exit: Exit, how: &str) {
        self.compare(process, how, matches!(exit, Exit::Signal(_)));
    }

    /// An interactive shell sets its own line settings again after a job was stopped or killed by a
    /// signal, but keeps those of a job that exits.
    fn compare(&self, process: &Process, how: &str, shell_mends_lines: bool) {
        if self.tty.is_open() && !process.has_run_user_commands() {
            self.context.made(GeneralCheck::TerminalRestored);
        }
        let Some(modes) = self.modes_left(process) else { return };
        let initial = &self.tty.initial_modes;
        // What a filter such as `cat` leaves behind may be our own keys.
        if self.tty.delivery().may_echo_controls && modes.termios == initial.termios {
            return;
        }
        let (settings, leftovers) = (modes.changes_since(initial), modes.leftovers_since(initial));
        let (name, left) = (&process.family.name, [&settings[..], &leftovers].concat().join(", "));
        let forgives_lines = shell_mends_lines || self.was_frozen.load(Ordering::Relaxed);
        let are_settings_fine =
            settings.is_empty() || (forgives_lines && modes.screen == initial.screen);
        if are_settings_fine && leftovers.is_empty() {
            let warning = format!("{name}, {how}, leaves {left}, which an interactive shell mends");
            return self.context.timeline.warn(warning);
        }
        let verb = if how == "ended" { "has" } else { "is" };
        let message =
            format!("{name} does not restore the terminal when it {verb} {how}\nIt leaves {left}.");
        // A program that skips its clean-up leaves whatever style it was drawing in. That must not
        // split one bug into many, so the leftovers are the cause only if nothing else is.
        let blamed = if are_settings_fine { leftovers } else { settings };
        let cause = format!("{how}, it leaves {}", blamed.join(", "));
        self.context.fail_check(GeneralCheck::TerminalRestored, &cause, &message);
    }

    /// The modes once nothing can change them any more, unless there is nothing wrong with them.
    fn modes_left(&self, process: &Process) -> Option<Modes> {
        if process.has_run_user_commands() {
            return None;
        }
        let patience = self.context.patience;
        let (mut left, mut all_stopped) = (None, Stopwatch::start());
        let is_settled = || {
            let stopped = Vec::from_iter(process.group().map(|(_, stat)| stat.is_stopped()));
            if stopped.contains(&false) {
                all_stopped = Stopwatch::start();
            }
            let can_still_write = !stopped.is_empty()
                && (process.has_ended() || all_stopped.elapsed() < patience.of(STOPPED_FOR_GOOD));
            left = self.tty.is_open().then(|| self.tty.modes());
            let is_stopped =
                process.is_stopped() && Stat::of(process.pid).is_some_and(|it| it.is_stopped());
            let runs_again = !process.has_ended() && !is_stopped;
            left.take_if(|modes| runs_again || *modes == self.tty.initial_modes);
            left.is_none() || !can_still_write
        };
        self.context.poll(patience.of(TIDYING), is_settled).ok().and(left)
    }
}
