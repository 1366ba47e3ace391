//! Tells a program that has no use for some keys from one that will never react again.

use std::time::Duration;

use probehost_sdk::{Action, Error, Exit, Judge, Probe, Result};
use probehost_steps::{Input, SIZE};

use crate::program::Program;

pub const ACTION: &str = "wake";
const CHECK: &str = "stays-responsive";
const CAUSE: &str = "it takes its input, but never draws or quits again";
const SIGINT: i32 = 2;
const PATIENCE: Duration = Duration::from_secs(10);
/// The likeliest first. Ctrl+Q and Ctrl+G end what Ctrl+S or a prefix key has begun.
const KEYS: [&str; 14] = [
    "q", "down", "up", "tab", "ctrl+q", "ctrl+g", "ctrl+l", "enter", "ctrl+c", "ctrl+d", "escape",
    "escape", "f1", "f10",
];

pub fn action() -> Action {
    let words = "resize the window, and press q, Enter, Ctrl+C, Escape and every other plain key, until it reacts";
    Action::new(ACTION, words)
}

pub fn check(probe: &Probe, program: &mut Program) -> Result<()> {
    // Until it has set the terminal up, its keys may only be waiting for Enter.
    if !program.is_usable()
        || program.tui().modes()?.termios["icanon"]
        || reacts(program, Duration::ZERO)? != Some(false)
    {
        return Ok(());
    }
    let patience = PATIENCE * probe.parameter("patience")? / 100;
    if probe.is_excused(CHECK, CAUSE) || reacts(program, patience)? != Some(false) {
        return Ok(());
    }
    // A program may ignore all keys by design, so a fresh start must do better.
    let mut fresh = program.start_another()?;
    let should_react = reacts(&mut fresh, patience)? == Some(true) && !has_died(&fresh)?;
    fresh.tui().close()?;
    if !should_react {
        return Ok(());
    }
    let waited = format!(
        "waited {} s for it to react to any key, as it does after a fresh start",
        patience.as_secs()
    );
    let message = format!("It takes its input, but never draws or quits again.\n{waited}");
    Err(Error::fail(CHECK, message).because(CAUSE).after_waiting(patience))
}

/// A crash is no way for a sound program to react.
fn has_died(program: &Program) -> Result<bool> {
    let exit = program.tui().within(Duration::ZERO).wait_for_exit().in_time()?;
    Ok(matches!(exit, Some(Exit::Signal(number)) if number != SIGINT))
}

/// Presses keys until the program shows any sign of life, and then waits for one. `None` if it is
/// busy: each key would then take a second, and the host judges a spin.
fn reacts(program: &mut Program, patience: Duration) -> Result<Option<bool>> {
    for (columns, rows) in [(SIZE.0 + 1, SIZE.1), SIZE] {
        program.take(&Input::Resize { columns, rows })?;
    }
    let before = program.appearance()?;
    let has_reacted = |program: &Program| {
        Ok(!program.is_usable() || program.has_children()? || program.appearance()? != before)
    };
    for key in KEYS.map(String::from).into_iter().chain(('!'..='~').map(String::from)) {
        program.take(&Input::press(key))?;
        if has_reacted(program)? {
            return Ok(Some(true));
        } else if program.is_busy() {
            return Ok(None);
        }
    }
    let wait = program.probe().check(CHECK).within(patience);
    Ok(Some(wait.eventually(|| has_reacted(program)).in_time()?.is_some()))
}
