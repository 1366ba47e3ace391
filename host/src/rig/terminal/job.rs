//! What a person does to the program as a whole: suspend it, bring it back, leave it, close its window.

use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::{GRACE, Terminal};
use crate::format::target::Pattern;
use crate::format::target::agent::{Act, Key};
use crate::rig::process::{Exit, Load};
use crate::rig::{Error, Result};
use crate::util::clock::Stopwatch;

/// A program is at rest once it has had no input and no work for this long.
const REST: Duration = Duration::from_millis(100);
/// More than any check of a suspended program takes.
const LONGEST_CHECK: Duration = Duration::from_secs(10);

impl Terminal {
    /// The check of what it left is no part of `timeout`.
    pub fn wait_for_suspension(&self, timeout: Duration) -> Result<()> {
        let (process, goal) = (self.process(), "to be suspended");
        self.wait(goal, timeout, || process.is_stopped().then_some(()))?;
        self.wait(goal, LONGEST_CHECK, || (!process.is_being_checked()).then_some(()))?;
        self.context.activity.ensure_running()
    }

    /// As bash's `fg` does. Bash sets its own line settings when a job stops, and leaves them so.
    pub fn foreground(&self) -> Result<()> {
        self.check_running()?;
        if !self.process().is_stopped() {
            return Err(Error::Invalid(format!("{} is not suspended", self.name())));
        }
        let (process, observer) = (self.process(), self.job.lock().observer.clone());
        // No program can prepare for STOP, so that stands for a pause which the shell never sees.
        if process.signal_sent() != Some(Signal::SIGSTOP) {
            self.bridge.lock().reset_line_settings();
        }
        process.signal(Signal::SIGCONT)?;
        observer.resumed(&process);
        self.context.activity.ensure_running()
    }

    pub fn hang_up(&self) -> Result<()> {
        self.close_under_program("hang up", Some(Signal::SIGHUP))?;
        self.process().hang_up();
        Ok(())
    }

    pub fn disconnect(&self) -> Result<()> {
        self.close_under_program("disconnect, with no SIGHUP", None)
    }

    fn close_under_program(&self, action: &str, signal: Option<Signal>) -> Result<()> {
        self.check_running()?;
        self.note(action);
        self.process().mark_terminal_closed(signal);
        let pty = self.bridge.lock().finish();
        // The program must find the terminal closed when it hears of that.
        self.context.poll(GRACE, || pty.as_ref().is_none_or(|it| Arc::strong_count(it) == 1))?;
        Ok(())
    }

    pub fn wait_for_rest(&self, timeout: Duration) -> Result<()> {
        let (process, mut since) = (self.process(), Stopwatch::start());
        let is_over = || {
            if self.bridge.lock().input().waiting > 0 || Load::of(&process).wants_cpu() {
                since = Stopwatch::start();
            }
            since.elapsed() >= self.context.patience.of(REST) || process.exit().is_some()
        };
        match self.context.poll(timeout, is_over)? {
            _ if process.has_ended() => Err(self.gone(" while the probe waited for it to rest")),
            true => Ok(()),
            false => Err(self.timed_out("to read its input and rest", timeout)),
        }
    }

    /// Presses the keys that end the program, and waits for that.
    pub fn leave(&self, keys: &[Key], gap: Duration, timeout: Duration) -> Result<Exit> {
        self.process().mark_told_to_leave(None);
        match self.press_all(keys, gap, timeout) {
            // It may need fewer keys this time.
            Ok(()) | Err(Error::Gone(_)) => self.wait_for_exit(timeout),
            Err(error) => Err(error),
        }
    }

    pub fn press_all(&self, keys: &[Key], gap: Duration, timeout: Duration) -> Result<()> {
        let mut follows_input = false;
        for key in keys {
            let is_input = !matches!(key, Key::Act(Act::Wait(_)));
            // Keys that come in one read are often taken for a paste, or for one key's code.
            if is_input && follows_input {
                self.context.pause(gap)?;
            }
            match key {
                Key::Press(key) => self.press(key)?,
                Key::Act(Act::Type(text)) => self.type_text(text)?,
                Key::Act(Act::Wait(Pattern(pattern))) => {
                    drop(self.wait_for_regex(pattern.as_str(), timeout)?)
                }
            }
            follows_input = is_input;
        }
        Ok(())
    }
}
