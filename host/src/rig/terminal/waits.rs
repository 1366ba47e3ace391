//! Waiting for the screen. Whatever ends a wait early or late, the error shows the last screen.

use std::fmt::Display;
use std::time::Duration;

use regex::RegexBuilder;

use super::{GRACE, Terminal};
use crate::rig::process::Exit;
use crate::rig::{Error, Result};
use crate::screen::wrapped;
use crate::util::clock::Stopwatch;

impl Terminal {
    pub fn wait_ready(&self, timeout: Duration) -> Result<()> {
        let pattern = self.setup.ready.as_ref().map_or("", |ready| ready.as_str());
        let goal = format_args!("to be ready and show /{pattern}/");
        self.wait(goal, timeout, || self.process().is_ready().then_some(()))
    }

    pub fn wait_for_text(&self, text: &str, timeout: Duration) -> Result<()> {
        let look = |screen: &str| screen.contains(text).then_some(());
        self.wait_on_screen(format_args!("to show {text:?}"), timeout, look)
    }

    pub fn wait_for_wrapped_text(&self, text: &str, timeout: Duration) -> Result<()> {
        let look = |screen: &str| wrapped::holds(screen, text).then_some(());
        self.wait_on_screen(format_args!("to show {text:?}"), timeout, look)
    }

    pub fn wait_for_regex(&self, pattern: &str, timeout: Duration) -> Result<String> {
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let regex = regex.map_err(|error| Error::Invalid(format!("bad pattern: {error}")))?;
        let look = |screen: &str| regex.find(screen).map(|found| found.as_str().to_owned());
        self.wait_on_screen(format_args!("to show /{pattern}/"), timeout, look)
    }

    pub fn wait_for_absence(&self, text: &str, timeout: Duration) -> Result<()> {
        let look = |screen: &str| (!screen.contains(text)).then_some(());
        self.wait_on_screen(format_args!("to stop showing {text:?}"), timeout, look)
    }

    /// The quiet time counts from the call at the earliest.
    pub fn wait_for_stillness(&self, quiet: Duration, timeout: Duration) -> Result<()> {
        let goal = format!("to stay still for {}", humantime::format_duration(quiet));
        let began = Stopwatch::start();
        let wait = || loop {
            let still = self.bridge.lock().still_for();
            let left = timeout.saturating_sub(began.elapsed());
            if self.process().exit().is_some() {
                return Err(self.gone_while_waiting(&goal));
            } else if still >= quiet {
                return Ok(());
            } else if left.is_zero() {
                return Err(self.timed_out(&goal, timeout));
            }
            self.context.activity.wait_until(left.min(quiet - still), || self.process().exit())?;
        };
        let result = wait();
        self.bridge.lock().stop_watching_stillness();
        result
    }

    /// Waits until `holds` has been true for the time `steady`. It gets the screen's text.
    pub fn wait_steadily(
        &self,
        goal: &str,
        steady: Duration,
        timeout: Duration,
        holds: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let began = Stopwatch::start();
        loop {
            let left = began.left_of(timeout);
            match self.wait(goal, left.unwrap_or_default(), || holds(&self.text()).then_some(())) {
                Err(Error::Timeout(_) | Error::NotReady(_)) => break,
                reached => reached?,
            }
            let lapse = || (!holds(&self.text())).then_some(());
            if self.context.activity.wait_until(steady, lapse)?.is_none() {
                return Ok(());
            } else if left.is_none() {
                break;
            }
        }
        Err(self.timed_out(goal, timeout))
    }

    pub fn wait_for_exit(&self, timeout: Duration) -> Result<Exit> {
        let exit = self.wait("to exit", timeout, || self.process().exit())?;
        self.context.activity.ensure_running().map(|()| exit)
    }

    fn wait_on_screen<T>(
        &self,
        goal: impl Display,
        timeout: Duration,
        look: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        let mut seen = None;
        self.wait(goal, timeout, || {
            let bridge = self.bridge.lock();
            let revision = Some(bridge.screen.revision());
            let text = (seen != revision).then(|| bridge.screen.text())?;
            seen = revision;
            drop(bridge);
            look(&text)
        })
    }

    /// `goal` continues "waited for NAME". A program's last screen counts, so that it makes no
    /// difference how soon after drawing it the program exits.
    pub(super) fn wait<T>(
        &self,
        goal: impl Display,
        timeout: Duration,
        mut look: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        let ended = self.context.activity.wait_until(timeout, || {
            let has_exited = self.process().exit().is_some();
            let found = look();
            (found.is_some() || has_exited).then_some(found)
        })?;
        match ended {
            Some(Some(found)) => Ok(found),
            Some(None) => Err(self.gone_while_waiting(goal)),
            None => Err(self.timed_out(goal, timeout)),
        }
    }

    pub(super) fn timed_out(&self, goal: impl Display, timeout: Duration) -> Error {
        let waited = self.context.timeout(timeout, format_args!("{} {goal}", self.name()));
        if self.process().is_ready() {
            Error::Timeout(format!("{waited}{}", self.last_screen()))
        } else {
            Error::NotReady(format!("{waited}, and it never became ready{}", self.last_screen()))
        }
    }

    fn gone_while_waiting(&self, goal: impl Display) -> Error {
        self.gone(&format!(" while the probe waited for it {goal}"))
    }

    /// The error for a program that has ended. If nobody announced that, the run is over instead.
    pub(super) fn gone(&self, when: &str) -> Error {
        let activity = &self.context.activity;
        let exit = activity.wait_until(GRACE, || self.process().exit());
        let how = match activity.ensure_running().and(exit) {
            Ok(Some(exit)) if !self.is_closed() => exit.to_string(),
            Ok(_) => "was closed".to_owned(),
            Err(halted) => return halted,
        };
        Error::Gone(format!("{} {how}{when}{}", self.name(), self.last_screen()))
    }

    fn last_screen(&self) -> String {
        match self.text().trim_end() {
            "" => ". Its screen was blank".to_owned(),
            text => format!(". Its last screen:\n{text}"),
        }
    }
}
