//! `stays-responsive`: a program reads its input, and does not burn a core while nothing happens.

use std::thread;
use std::time::Duration;

use super::busy_stack;
use crate::format::trace::GeneralCheck;
use crate::rig::Context;
use crate::rig::process::{Load, Process};
use crate::rig::terminal::{Input, Tty};
use crate::util::clock::Stopwatch;

const CHECK: GeneralCheck = GeneralCheck::StaysResponsive;
const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// For how long a program must ignore its input, or burn a core.
const TEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The same for a program that shows progress, or that may still be loading.
const LONG_PATIENCE: Duration = Duration::from_secs(60);
/// A program that reads again after this long, just as more input comes, was woken by that.
const STALL: Duration = Duration::from_millis(500);
/// A program that got less than this in all that time was starved, whatever it wanted.
const LEAST_BURNT: Duration = Duration::from_secs(1);
/// One that got this much had its chance to finish, even if it wanted more. An endless loop on a
/// shared core is always kept waiting.
const BURNT_BEYOND_DOUBT: Duration = Duration::from_secs(3);

pub fn watch(context: &Context, process: &Process, tty: &Tty) {
    if context.asks_for(CHECK) {
        context.made(CHECK);
        let (context, process, tty) = (context.clone(), process.clone(), tty.clone());
        let mut watchdog =
            Watchdog { context, process, tty, unread: None, burning: None, woken_at: None };
        thread::spawn(move || {
            let interval = watchdog.context.patience.of_interval(SAMPLE_EVERY);
            while watchdog.context.pause(interval).is_ok() && !watchdog.process.has_ended() {
                watchdog.look();
            }
        });
    }
}

struct Watchdog {
    context: Context,
    process: Process,
    tty: Tty,
    unread: Option<Unread>,
    burning: Option<Burn>,
    /// How much had been sent when a new input last made it read on.
    woken_at: Option<usize>,
}

/// A time in which input waited, and none was taken.
struct Unread {
    since: Stopwatch,
    input_taken: usize,
    input_sent: usize,
    screen: String,
    screen_since: Stopwatch,
}

/// A time in which the program worked flat out, and nothing happened.
struct Burn {
    since: Stopwatch,
    cpu: Duration,
    screen: String,
    input_taken: usize,
}

impl Watchdog {
    fn look(&mut self) {
        let load = Load::of(&self.process);
        if !self.process.is_ready() || self.process.is_stopped() || load.runs_user_command {
            (self.unread, self.burning) = (None, None);
            return;
        }
        let (input, screen) = (self.tty.input(), self.tty.text());
        let takes_lines = self.tty.modes().termios.icanon;
        self.look_at_load(&load, input, screen.clone(), self.tty.is_open());
        // Typing ahead of a command is no neglect.
        let runs_a_command = takes_lines && self.process.family.living().count() > 1;
        self.look_at_input(input, screen, runs_a_command);
    }

    fn look_at_input(&mut self, input: Input, screen: String, is_excused: bool) {
        // Some libraries, such as crossterm, read only a part of a long input until the next key comes.
        let was_woken = self.unread.as_ref().is_some_and(|it| {
            it.since.elapsed() > STALL
                && it.input_sent != input.sent
                && it.input_taken != input.taken
        });
        if was_woken && input.waiting > 0 && self.woken_at.replace(input.sent).is_none() {
            let name = &self.process.family.name;
            self.context
                .timeline
                .warn(format!("{name} reads on in a long input only when more comes"));
        }
        let is_excused = is_excused || self.woken_at == Some(input.sent);
        self.unread.take_if(|it| it.input_taken != input.taken || input.waiting == 0 || is_excused);
        let unread = self.unread.get_or_insert_with(|| Unread {
            since: Stopwatch::start(),
            input_taken: input.taken,
            input_sent: input.sent,
            screen: screen.clone(),
            screen_since: Stopwatch::start(),
        });
        if unread.screen != screen {
            (unread.screen, unread.screen_since) = (screen, Stopwatch::start());
        }
        let [timeout, longest] =
            [TEST_TIMEOUT, LONG_PATIENCE].map(|it| self.context.patience.of(it));
        let is_frozen = unread.screen_since.elapsed() > timeout && !input.may_be_loading;
        let time = unread.since.elapsed();
        // An endless loop is one bug, and is known by its burning.
        let is_looping = self.burning.as_ref().is_some_and(|it| it.since.elapsed() > timeout / 2);
        if (is_frozen || time > longest) && !is_looping {
            let message = format!(
                "It stops reading its input.\n{} has left {} bytes unread for {} s",
                self.process.family.name,
                input.waiting,
                time.as_secs()
            );
            self.fail("it does not read its input", message, Some(time));
        }
    }

    fn look_at_load(&mut self, load: &Load, input: Input, screen: String, has_terminal: bool) {
        self.burning.take_if(|burn| {
            burn.screen != screen
                || burn.input_taken != input.taken
                || !load.is_flat_out(burn.cpu, burn.since.elapsed())
        });
        let burn = self.burning.get_or_insert_with(|| Burn {
            since: Stopwatch::start(),
            cpu: load.cpu,
            screen,
            input_taken: input.taken,
        });
        let (time, burnt) = (burn.since.elapsed(), load.cpu.saturating_sub(burn.cpu));
        let timeout =
            if input.may_be_loading && has_terminal { LONG_PATIENCE } else { TEST_TIMEOUT };
        let patience = self.context.patience;
        if time > patience.of(timeout) && burnt > patience.of(LEAST_BURNT) {
            let when = if has_terminal {
                "while nothing happens"
            } else {
                "after its terminal was closed"
            };
            let program = self.process.name_and_command();
            let message = format!(
                "It burns a core {when}.\n{program} used {:.1} s of CPU time in {:.1} s",
                burnt.as_secs_f64(),
                time.as_secs_f64()
            );
            let cause = format!("it burns a core {when}");
            self.fail(&cause, message, (burnt < patience.of(BURNT_BEYOND_DOUBT)).then_some(time));
        }
    }

    /// `wait` is the time that ran out, if starvation could explain that.
    fn fail(&self, cause: &str, mut message: String, wait: Option<Duration>) {
        // The probe waits little longer than the check takes, and must not pass meanwhile.
        let _deferral = self.context.activity.defer_verdict();
        if self.context.would_report(CHECK, cause) {
            message += &busy_stack::describe(&self.process);
        }
        match wait {
            Some(time) => self.context.fail_wait(CHECK, cause, &message, time),
            None => self.context.fail_check(CHECK, cause, &message),
        }
    }
}
