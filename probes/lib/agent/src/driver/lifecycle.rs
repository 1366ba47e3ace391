//! Ends the agent, and starts it again.

use std::time::Duration;

use probehost_sdk::{ErrorKind, Judge, Result, Signal, Start};

use super::{BOOT, Driver};
use crate::history::{History, HistoryChecker};
use crate::steps::Answer;
use crate::turn::Incident;
use crate::waiting::TIMEOUT;

impl Driver<'_> {
    pub(super) fn exit_and_resume(&mut self, live: &History) -> Result<()> {
        let screen = self.session.tui().text()?;
        self.disk.is_between_sessions = true;
        let has_left = self.exit()?;
        self.ensure_disk_works()?;
        if has_left {
            self.resume(Incident::Resume)?;
        } else {
            self.go_on_after_failure()?;
        }
        self.disk.is_between_sessions = false;
        if !has_left {
            return Ok(());
        }
        if self.disk.has_failed() {
            return self.take_turn_after_disk_fault();
        }
        self.live = Some(live.clone());
        self.run_turn(Answer::Text, None)?;
        self.check_marks(&screen)?;
        self.check_change_on_resume()
    }

    /// Says whether it has left. If not, that failure is excused.
    pub(super) fn exit(&mut self) -> Result<bool> {
        self.await_interrupt_gap();
        let Err(error) = self.session.exit() else { return Ok(true) };
        let cause = format!("its keys do not make it exit{}", Incident::after(self.incident));
        self.report_no_recovery(cause, (error.kind() == ErrorKind::Timeout).then_some(TIMEOUT))
            .map(|()| false)
    }

    pub(super) fn is_running(&self) -> Result<bool> {
        let server_has_ended = self.probe.server().status().is_ok_and(|it| it.exit.is_some());
        let exit = self.session.tui().within(Duration::ZERO).wait_for_exit().in_time()?;
        Ok(exit.is_none() && !server_has_ended)
    }

    /// The server goes too, as when the machine loses power.
    pub(super) fn kill(&self) -> Result<()> {
        let (tui, server) = (self.session.tui(), self.probe.server().within(BOOT));
        if tui.within(Duration::ZERO).wait_for_exit().in_time()?.is_none() {
            tui.signal(Signal::Kill).unless_gone()?;
            tui.wait_for_exit()?;
        }
        if server.status().is_ok_and(|status| status.starts > 0) {
            server.stop(Signal::Kill).unless_gone()?;
            server.start(&Start::new())?;
            server.wait_ready()?;
        }
        Ok(())
    }

    pub(super) fn resume(&mut self, incident: Incident) -> Result<()> {
        self.session.within(BOOT).resume().or_error("it did not resume")?;
        (self.incident, self.has_had_incident) = (Some(incident), true);
        self.has_just_started = true;
        self.session.tui().expect_exit()
    }

    /// Starts it again, in a new conversation.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.kill()?;
        self.session.tui().relaunch()?;
        self.session.tui().within(BOOT).wait_ready()?;
        self.session.within(BOOT).wait_idle().or_error("it did not start again")?;
        self.history_checker = HistoryChecker::default();
        (self.incident, self.live, self.last_prefix) = (None, None, None);
        self.has_just_started = true;
        self.session.tui().expect_exit()
    }
}
