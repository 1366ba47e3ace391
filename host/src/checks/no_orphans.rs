//! `no-orphans`: what a program started ends with it, and it ends with its terminal.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::format::trace::GeneralCheck::NoOrphans;
use crate::rig::Context;
use crate::rig::process::Process;
use crate::rig::process_table::Member;
use crate::rig::terminal::Tty;
use crate::util::clock::Stopwatch;
use crate::util::procfs;

/// How long a program's children get to follow it.
const AFTER_EXIT: Duration = Duration::from_secs(5);
/// Longer than `stays-responsive` waits, so that a program which burns a core is reported as that.
const AFTER_HANG_UP: Duration = Duration::from_secs(15);
const SAMPLE_EVERY: Duration = Duration::from_millis(200);

/// `how` says how the program ended.
pub fn ended(context: &Context, process: &Process, how: &str) {
    let (family, mut left) = (&process.family, Vec::new());
    let have_ended = || {
        left = context.process_table.without_daemons(family);
        left.retain(|member| !process.is_user_command(Pid::from_raw(member.id)));
        left.is_empty()
    };
    context.made(NoOrphans);
    if !context.asks_for(NoOrphans) || context.poll(AFTER_EXIT, have_ended) != Ok(false) {
        return;
    }
    let orphans = left.iter().filter(|it| it.parent.is_none());
    let names = BTreeSet::from_iter(orphans.map(|it| procfs::executable(Pid::from_raw(it.id))));
    let names = Vec::from_iter(names).join(", ");
    let list =
        left.iter().map(|Member { command, state, .. }| format!("\n  `{command}` ({state})"));
    let message = format!(
        "{} leaves processes behind when it has {how}\nStill there after {} s:{}",
        family.name,
        AFTER_EXIT.as_secs(),
        String::from_iter(list)
    );
    context.fail_wait(NoOrphans, &format!("{how}, it leaves {names}"), &message, AFTER_EXIT);
}

/// Fails a program that goes on running after its terminal was closed.
pub fn watch_for_hang_up(context: &Context, process: &Process, tty: &Tty) {
    if !context.asks_for(NoOrphans) {
        return;
    }
    let (context, process, tty) = (context.clone(), process.clone(), tty.clone());
    thread::spawn(move || {
        let mut hung_up = None;
        while context.pause(SAMPLE_EVERY).is_ok() && !process.has_ended() {
            let is_judged =
                || process.is_ready() && !process.is_stopped() && !process.runs_user_command();
            // With no `HUP`, it may have been meant to go on.
            if !tty.is_open()
                && process.signal_sent() == Some(Signal::SIGHUP)
                && is_judged()
                && hung_up.get_or_insert_with(Stopwatch::start).elapsed() > AFTER_HANG_UP
            {
                let message = format!(
                    "{} outlives its terminal\n{} is still running {} s after its terminal was closed",
                    process.family.name,
                    process.name_and_command(),
                    AFTER_HANG_UP.as_secs()
                );
                let cause = "it outlives its terminal";
                return context.fail_wait(NoOrphans, cause, &message, AFTER_HANG_UP);
            }
        }
    });
}
