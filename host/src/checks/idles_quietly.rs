//! `idles-quietly`: with no input and an unchanging screen, a program leaves the processor alone.

use std::thread;
use std::time::Duration;

use crate::format::trace::GeneralCheck::IdlesQuietly;
use crate::rig::Context;
use crate::rig::process::{Load, Process};
use crate::rig::terminal::Tty;
use crate::screen::Frame;
use crate::util::clock::Stopwatch;

const SAMPLE_EVERY: Duration = Duration::from_millis(200);
/// A program that has been quiet for this long has passed.
const SHORTEST_IDLE: Duration = Duration::from_secs(1);
/// A shorter spell of work may be a task that ends, such as building an index.
const LONGEST_WORK: Duration = Duration::from_secs(10);
const MOST_OF_A_CORE: f64 = 0.2;

/// A time with no input and no change on the screen.
struct Idle {
    since: Stopwatch,
    cpu: Duration,
    frame: Frame,
    input_sent: usize,
    /// A program that never pauses is in an endless loop, which `stays-responsive` reports.
    has_paused: bool,
}

pub fn watch(context: &Context, process: &Process, tty: &Tty) {
    if !context.asks_for(IdlesQuietly) {
        return;
    }
    let (context, process, tty) = (context.clone(), process.clone(), tty.clone());
    thread::spawn(move || {
        let mut idle = None;
        while context.pause(context.patience.of_interval(SAMPLE_EVERY)).is_ok()
            && !process.has_ended()
        {
            idle = look(&context, &process, &tty, idle);
        }
    });
}

fn look(context: &Context, process: &Process, tty: &Tty, idle: Option<Idle>) -> Option<Idle> {
    let (input, load, frame) = (tty.input(), Load::of(process), tty.frame());
    let is_ready = process.is_ready() && !input.may_be_loading && input.waiting == 0;
    if !is_ready || !tty.is_open() || process.is_stopped() || load.runs_user_command {
        return None;
    }
    let Some(mut idle) = idle.filter(|it| it.frame == frame && it.input_sent == input.sent) else {
        let (since, input_sent) = (Stopwatch::start(), input.sent);
        return Some(Idle { since, cpu: load.cpu, frame, input_sent, has_paused: false });
    };
    let time = idle.since.elapsed();
    let share = load.cpu.saturating_sub(idle.cpu).div_duration_f64(time);
    // A shorter look would miss a program that works in bursts.
    let longest_work = context.patience.of(LONGEST_WORK).max(SHORTEST_IDLE * 3 / 2);
    if time > SHORTEST_IDLE && share < MOST_OF_A_CORE {
        context.made(IdlesQuietly);
        return None;
    }
    idle.has_paused |= time > SHORTEST_IDLE && !load.is_flat_out(idle.cpu, time);
    if time < longest_work {
        return Some(idle);
    } else if idle.has_paused {
        let message = format!(
            "It keeps the processor busy while it is idle.\n\
             {} used {:.0}% of a core for {} s, with no input and no change on its screen",
            process.name_and_command(),
            100.0 * share,
            time.as_secs()
        );
        context.fail_check(IdlesQuietly, "it keeps the processor busy while it is idle", &message);
    }
    None
}
