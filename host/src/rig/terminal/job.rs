//! What a person does to the program as a whole: suspend it, bring it back, leave it, close its window.

use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::restored::TIDYING;
use super::watchdog::Load;
use super::{GRACE, Terminal};
use crate::format::target::Pattern;
use crate::format::target::agent::{Act, Key};
use crate::rig::process::Exit;
use crate::rig::{Error, Result};
use crate::util::clock::Stopwatch;

/// For how long a program must want nothing to be at rest.
const REST: Duration = Duration::from_millis(100);

impl Terminal {
    /// The check of what it left is no part of `timeout`.
    pub fn wait_for_suspension(&self, timeout: Duration) -> Result<()> {
        let (process, goal) = (self.process(), "to be suspended");
        self.wait(goal, timeout, || process.is_stopped().then_some(()))?;
        self.wait(goal, TIDYING + GRACE, || (!process.is_being_checked()).then_some(()))?;
        self.context.activity.ensure_running()
    }

    /// As `fg` does.
    pub fn foreground(&self) -> Result<()> {
        self.check_running()?;
        if !self.process().is_stopped() {
            return Err(Error::Invalid(format!("{} is not suspended", self.name())));
        }
        self.process().signal(Signal::SIGCONT)
    }

    pub fn hang_up(&self) -> Result<()> {
        self.check_running()?;
        self.note("hang up");
        self.expect_exit();
        let pty = self.wiring.lock().finish();
        // The program must find the terminal closed when it hears of that.
        self.context.poll(GRACE, || pty.as_ref().is_none_or(|it| Arc::strong_count(it) == 1))?;
        drop(pty);
        self.process().hang_up();
        Ok(())
    }

    pub fn wait_for_rest(&self, timeout: Duration) -> Result<()> {
        let (process, mut since) = (self.process(), Stopwatch::start());
        let is_over = || {
            if self.wiring.lock().input().waiting > 0 || Load::of(&process).wants_cpu {
                since = Stopwatch::start();
            }
            since.elapsed() >= REST || process.exit().is_some()
        };
        match self.context.poll(timeout, is_over)? {
            _ if process.has_ended() => Err(self.gone(" while the probe waited for it to rest")),
            true => Ok(()),
            false => Err(self.ran_out("to read its input and rest", timeout)),
        }
    }

    /// Presses the keys that end the program, and waits for that.
    pub fn leave(&self, keys: &[Key], gap: Duration, timeout: Duration) -> Result<Exit> {
        self.expect_exit();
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
                Key::Act(Act::Wait(Pattern(sign))) => {
                    drop(self.wait_for_regex(sign.as_str(), timeout)?)
                }
            }
            follows_input = is_input;
        }
        Ok(())
    }
}
