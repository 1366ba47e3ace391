//! Watches a running program over time: `stays-responsive`, and `no-orphans` for one that outlives
//! its terminal.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::wiring::{Input, Wiring};
use crate::format::trace::GeneralCheck;
use crate::rig::Context;
use crate::rig::process::Process;
use crate::util::clock::Stopwatch;
use crate::util::procfs::{self, Stat};

const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// For how long a program must ignore its input, or burn a core.
const PATIENCE: Duration = Duration::from_secs(10);
/// A program that got less than this in all that time was starved, whatever it wanted.
const LEAST_BURNT: Duration = Duration::from_secs(1);
/// Longer than `PATIENCE`, so that one which burns a core is known by that.
const AFTER_HANG_UP: Duration = Duration::from_secs(15);

/// What a program and its children in its process group are doing.
pub struct Load {
    pub wants_cpu: bool,
    cpu: Duration,
}

impl Load {
    pub fn of(process: &Process) -> Self {
        let group = Vec::from_iter(process.group());
        let mut threads = group.iter().flat_map(|(id, _)| procfs::threads(*id));
        Self {
            wants_cpu: threads
                .any(|thread| Stat::in_folder(&thread).is_some_and(|it| it.state == 'R')),
            cpu: group.iter().map(|(_, stat)| stat.cpu + stat.children_cpu).sum(),
        }
    }
}

pub fn start(context: &Context, process: &Process, wiring: &Arc<Mutex<Wiring>>) {
    if context.asks_for(GeneralCheck::StaysResponsive) || context.asks_for(GeneralCheck::NoOrphans)
    {
        let (context, process, wiring) = (context.clone(), process.clone(), Arc::clone(wiring));
        let mut watchdog =
            Watchdog { context, process, wiring, unread: None, burning: None, hung_up: None };
        thread::spawn(move || {
            while watchdog.context.pause(SAMPLE_EVERY).is_ok() && !watchdog.process.has_ended() {
                watchdog.look();
            }
        });
    }
}

struct Watchdog {
    context: Context,
    process: Process,
    wiring: Arc<Mutex<Wiring>>,
    /// Since when input has waited, and how much had been taken by then.
    unread: Option<(Stopwatch, usize)>,
    burning: Option<Burn>,
    hung_up: Option<Stopwatch>,
}

/// A time in which the program always wanted the processor, and nothing happened.
struct Burn {
    since: Stopwatch,
    cpu: Duration,
    screen: String,
    input_taken: usize,
}

impl Watchdog {
    fn look(&mut self) {
        if !self.process.is_ready() || self.process.is_stopped() || self.process.has_guests() {
            (self.unread, self.burning) = (None, None);
            return;
        }
        let has_terminal = self.wiring.lock().is_running();
        if self.context.asks_for(GeneralCheck::StaysResponsive) {
            let mut wiring = self.wiring.lock();
            let (input, screen) = (wiring.input(), wiring.screen.text());
            let takes_lines = wiring.modes().termios.icanon;
            drop(wiring);
            self.look_at_load(input, screen, has_terminal);
            // Typing ahead of a command is no neglect.
            let runs_a_command = takes_lines && self.process.family.living().count() > 1;
            self.look_at_input(input, runs_a_command);
        }
        if !has_terminal
            && self.hung_up.get_or_insert_with(Stopwatch::start).elapsed() > AFTER_HANG_UP
            && self.context.asks_for(GeneralCheck::NoOrphans)
        {
            let program = self.program();
            let message = format!(
                "{program} is still running {} s after its terminal was closed",
                AFTER_HANG_UP.as_secs()
            );
            self.context.fail_check(GeneralCheck::NoOrphans, "it outlives its terminal", &message);
        }
    }

    /// Its name and its command, for a message.
    fn program(&self) -> String {
        format!("{} (`{}`)", self.process.family.name, procfs::command(self.process.pid).join(" "))
    }

    fn look_at_input(&mut self, input: Input, is_excused: bool) {
        self.unread.take_if(|(_, taken)| *taken != input.taken || input.waiting == 0 || is_excused);
        let (since, _) = self.unread.get_or_insert_with(|| (Stopwatch::start(), input.taken));
        // An endless loop is one bug, and is known by its burning.
        let is_looping = self.burning.as_ref().is_some_and(|it| it.since.elapsed() > PATIENCE / 2);
        if since.elapsed() > PATIENCE && !is_looping {
            let message = format!(
                "{} has left {} bytes of input unread for {} s",
                self.process.family.name,
                input.waiting,
                PATIENCE.as_secs()
            );
            self.context.fail_check(
                GeneralCheck::StaysResponsive,
                "it does not read its input",
                &message,
            );
        }
    }

    fn look_at_load(&mut self, input: Input, screen: String, has_terminal: bool) {
        let load = Load::of(&self.process);
        self.burning.take_if(|burn| {
            !load.wants_cpu || burn.screen != screen || burn.input_taken != input.taken
        });
        let burn = self.burning.get_or_insert_with(|| Burn {
            since: Stopwatch::start(),
            cpu: load.cpu,
            screen,
            input_taken: input.taken,
        });
        let (time, burnt) = (burn.since.elapsed(), load.cpu.saturating_sub(burn.cpu));
        if time > PATIENCE && burnt > LEAST_BURNT {
            let when = if has_terminal {
                "while nothing happens"
            } else {
                "after its terminal was closed"
            };
            let program = self.program();
            let message = format!(
                "{program} burns a core {when}: {:.1} s of CPU time in {:.1} s",
                burnt.as_secs_f64(),
                time.as_secs_f64()
            );
            self.context.fail_check(
                GeneralCheck::StaysResponsive,
                &format!("it burns a core {when}"),
                &message,
            );
        }
    }
}
