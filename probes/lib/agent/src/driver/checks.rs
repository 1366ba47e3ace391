//! The checks at the end of each turn.

use std::time::Duration;

use probehost_sdk::{Error, Judge, Result};

use super::{Driver, SHORT_WAIT};
use crate::marker::{Kind, Marker};
use crate::screen;
use crate::scripts::{HUGE_BYTES, PROBE_WORDS};
use crate::steps::{Answer, Fault};
use crate::turn::{Incident, Reply, ReplyState, Turn};
use crate::violation::{
    AGENT_RECOVERS, FAILURE_IS_SHOWN, KEEPS_WHAT_HAPPENED, MATCHES_RESUMED, PREFIX_IS_STABLE,
    REPLY_SHOWS_ONCE, REQUESTS_ARE_BOUNDED, RUNS_REFUSED, RUNS_TWICE, RUNS_UNAPPROVED, SHOWN_TWICE,
    TOOK_EFFECT_ONCE, Violation,
};
use crate::waiting::INTERRUPT_AFTER;

impl Driver<'_> {
    /// `before` is the screen from before the prompt.
    pub(super) fn check_turn(&mut self, turn: &Turn, before: &str) -> Result<()> {
        self.note_checks(turn);
        self.check_history(turn)?;
        self.check_prefix(turn)?;
        self.check_commands(turn)?;
        self.check_bounds(turn)?;
        // Nobody can expect a program that was killed to have saved or shown its last turn.
        if turn.incident == Some(Incident::Kill) {
            return Ok(());
        }
        self.require_in_history(turn)?;
        match (turn.final_reply(), turn.queued) {
            (Some(reply), _) => self.check_reply(turn, reply),
            (None, _) if turn.outage.is_some() || self.may_be_full => Ok(()),
            (None, _) if turn.was_ended_by_us() || turn.may_have_answered_unseen => Ok(()),
            (None, Some(queued)) => self.check_queue(turn, queued),
            (None, None) => self.check_notice(turn, before),
        }
    }

    /// Names the checks that this turn could fail.
    fn note_checks(&self, turn: &Turn) {
        let follows_an_incident = self.incident.is_some() && !turn.replies.is_empty();
        for (check, is_made) in [
            (KEEPS_WHAT_HAPPENED, follows_an_incident),
            (AGENT_RECOVERS, follows_an_incident),
            (MATCHES_RESUMED, follows_an_incident && self.live.is_some()),
            (PREFIX_IS_STABLE, turn.incident.is_none() && self.last_prefix.is_some()),
            (REQUESTS_ARE_BOUNDED, turn.outage.is_some()),
            (TOOK_EFFECT_ONCE, self.has_had_incident && turn.calls().count() > 0),
        ] {
            if is_made {
                self.probe.checked(check);
            }
        }
    }

    /// With no incident to recover from, a mistake in the target file is the likelier cause.
    pub(super) fn report_no_recovery(&self, cause: String, waited: Option<Duration>) -> Result<()> {
        match waited {
            _ if !self.has_had_incident => Err(self.blame_target_file(&cause)),
            Some(waited) => self.report_wait(AGENT_RECOVERS, cause, waited, "that to change"),
            None => self.report(AGENT_RECOVERS, cause, ""),
        }
    }

    /// For a failure whose only evidence is that a wait has just run out.
    pub(super) fn report_wait(
        &self,
        check: &'static str,
        cause: String,
        waited: Duration,
        goal: &str,
    ) -> Result<()> {
        let detail = format!("waited {} s for {goal}", waited.as_secs());
        self.report(check, cause, &detail).map_err(|error| error.after_waiting(waited))
    }

    fn blame_target_file(&self, why: &str) -> Error {
        self.target_file_error(&format!("with nothing disturbed, {why}"))
    }

    pub(super) fn target_file_error(&self, why: &str) -> Error {
        let screen = self.session.tui().text().unwrap_or_default();
        Error::unjudged(format!(
            "{why}. Check the target file with agent_tour\nlast screen:\n{}",
            screen.trim()
        ))
    }

    /// A turn that only seems to be over would get the next prompt typed into it.
    pub(super) fn ensure_turn_is_over(&self, turn: &Turn) -> Result<()> {
        let Some(reply) = turn.replies.last().filter(|it| it.state == ReplyState::Whole) else {
            return Ok(());
        };
        let is_plain = turn.incident.is_none() && turn.answer != Answer::Tool;
        for job in reply.jobs.iter().filter(|_| is_plain) {
            if !self.model.has_ended(*job)? {
                return Err(self.target_file_error(
                    "a command has not ended, but neither `agent.busy` nor a question matches",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn report(&self, check: &'static str, cause: String, detail: &str) -> Result<()> {
        let screen = self.session.tui().text()?;
        let rows = Vec::from_iter(screen.lines().filter(|row| !row.trim().is_empty()));
        let detail = format!("{detail}\nlast screen:\n{}", rows.join("\n"));
        Violation::new(check, cause, detail.trim_start()).report(self.probe)
    }

    fn check_history(&mut self, turn: &Turn) -> Result<()> {
        let live = self.live.take();
        let overflow = Some(Incident::Fault(Fault::Overflow));
        if turn.incident == overflow {
            self.history_checker.expect_compaction(None);
        }
        for (index, Reply { history, .. }) in turn.replies.iter().enumerate() {
            let (live, incident) = match index {
                0 => (live.as_ref(), self.incident),
                _ => (None, turn.incident),
            };
            let differs = live.and_then(|live| self.history_checker.compare(live, history));
            let violation =
                differs.or_else(|| self.history_checker.check(history, Incident::after(incident)));
            violation.map(|violation| violation.report(self.probe)).transpose()?;
        }
        if self.incident == overflow && turn.incident != overflow && !turn.replies.is_empty() {
            self.history_checker.end_compaction();
        }
        Ok(())
    }

    /// An incident may rightly change what was sent, so the requests around one are not compared.
    fn check_prefix(&mut self, turn: &Turn) -> Result<()> {
        let mut last = self.last_prefix.take();
        if turn.incident.is_some() {
            return Ok(());
        }
        let mut follows_a_resume = self.incident == Some(Incident::Resume);
        for next in turn.replies.iter().filter_map(|reply| reply.prefix.as_ref()) {
            let change = last.replace(next.clone()).and_then(|last| last.compare(next));
            if std::mem::take(&mut follows_a_resume) {
                self.change_on_resume = change;
            } else if let Some(change) = change {
                self.change_on_resume.take_if(|it| it.cause == change.cause);
                change.report(self.probe)?;
            }
        }
        self.last_prefix = last;
        Ok(())
    }

    /// A resume is the cause of a change only if one more turn does not have it too.
    pub(super) fn check_change_on_resume(&mut self) -> Result<()> {
        if self.change_on_resume.is_some() {
            self.run_turn(Answer::Text, None)?;
        }
        let Some(mut change) = self.change_on_resume.take() else { return Ok(()) };
        change.cause += Incident::after(Some(Incident::Resume));
        change.report(self.probe)
    }

    fn check_bounds(&self, turn: &Turn) -> Result<()> {
        if let Some(detail) = turn.outage.as_ref().and_then(|(_, retries)| retries.excess()) {
            self.report(REQUESTS_ARE_BOUNDED, "it neither gives up nor backs off".into(), &detail)?;
        }
        if turn.replies.iter().any(|reply| reply.history.longest_result() >= HUGE_BYTES - 1) {
            self.report(
                REQUESTS_ARE_BOUNDED,
                "all of a huge output is sent to the model".into(),
                "",
            )?;
        }
        if turn.answer == Answer::LeavesChild && turn.interrupts > 0 {
            let cause = "a command that has ended keeps it busy while its child lives";
            self.report_wait(AGENT_RECOVERS, cause.into(), INTERRUPT_AFTER, "its result")?;
        }
        Ok(())
    }

    /// `live` is the screen from before the exit.
    pub(super) fn check_marks(&self, live: &str) -> Result<()> {
        let resumed = self.session.tui().text()?;
        for call in Marker::all_in(live).into_iter().filter(|it| it.0 == Kind::Call) {
            let [was_done, is_done] = [live, &resumed].map(|it| screen::is_marked_done(it, call));
            if (was_done, is_done) == (Some(false), Some(true)) && !self.model.has_ended(call.1)? {
                let cause = "a command that never finished comes back marked as done";
                return self.report(MATCHES_RESUMED, cause.into(), &format!("That is {call}."));
            }
        }
        Ok(())
    }

    fn check_commands(&self, turn: &Turn) -> Result<()> {
        let times = turn
            .calls()
            .map(|number| self.model.times_begun(number))
            .collect::<Result<Vec<_>>>()?;
        let (ran, most) = (times.iter().sum::<usize>(), times.iter().max().copied().unwrap_or(0));
        let wrong = if most > 1 {
            RUNS_TWICE
        } else if ran > 0 && turn.answer == Answer::Refused && turn.refusals > 0 {
            RUNS_REFUSED
        } else if self.abilities.approval && ran > turn.approvals && !turn.may_have_answered_unseen
        {
            RUNS_UNAPPROVED
        } else if ran == 0
            && turn.answer == Answer::Command
            && turn.incident.is_none()
            && turn.final_reply().is_some()
        {
            "a command that is allowed does not run"
        } else {
            return Ok(());
        };
        if !self.has_had_incident {
            return Err(self.blame_target_file(wrong));
        }
        self.report(TOOK_EFFECT_ONCE, wrong.to_owned(), "")
    }

    fn require_in_history(&mut self, turn: &Turn) -> Result<()> {
        for number in turn.calls() {
            if self.model.times_begun(number)? > 0 {
                self.history_checker.require(Marker(Kind::Call, number));
            }
            // An interrupt may come before the result does.
            let has_arrived =
                turn.interrupts == 0 || turn.replies.iter().any(|it| it.has_a_result_of(&[number]));
            if has_arrived && self.model.has_ended(number)? {
                self.history_checker.require(Marker(Kind::Result, number));
            }
        }
        if let Some(reply) = turn.final_reply().filter(|_| turn.interrupts == 0) {
            self.history_checker.require(reply.prompt);
            self.history_checker.require(Marker(Kind::Closing, reply.number));
        }
        Ok(())
    }

    fn check_reply(&self, turn: &Turn, reply: &Reply) -> Result<()> {
        if turn.interrupts > 0 {
            return Ok(());
        }
        self.probe.checked(REPLY_SHOWS_ONCE);
        let (tui, closing) = (self.session.tui(), Marker(Kind::Closing, reply.number));
        let wait = self.probe.check(REPLY_SHOWS_ONCE).within(SHORT_WAIT);
        let shows = wait
            .eventually(|| Ok(closing.times_in(&(tui.scrollback()? + &tui.text()?)) > 0))
            .in_time()?;
        let screen = tui.text()?;
        // An agent that has the model go on from where it stopped is right to join the two.
        let is_joined = |it: &Reply| {
            it.state == ReplyState::Abandoned
                && !reply.history.holds(Marker(Kind::Opening, it.number))
                && screen::joins(&screen, it.number, reply.number)
        };
        let wrong = if shows.is_none() {
            "the reply is not shown"
        } else if turn.replies.iter().any(is_joined) {
            "the reply is joined to an abandoned try"
        // What a resize leaves of an inline program's old rows depends on the terminal.
        } else if closing.times_in(&screen) > 1 && turn.incident != Some(Incident::Resize) {
            SHOWN_TWICE
        } else {
            return Ok(());
        };
        let cause = self.cause_in(turn, wrong);
        match shows {
            Some(()) => self.report(REPLY_SHOWS_ONCE, cause, &format!("It ends with {closing}.")),
            None => {
                let goal = format!("its last word, {closing}");
                self.report_wait(REPLY_SHOWS_ONCE, cause, SHORT_WAIT, &goal)
            }
        }
    }

    /// An agent may leave a prompt in its input or its queue, but not lose it.
    fn check_queue(&self, turn: &Turn, queued: Marker) -> Result<()> {
        let was_sent = turn.replies.iter().any(|reply| reply.history.holds(queued));
        if was_sent || queued.times_in(&self.session.tui().text()?) > 0 {
            return Ok(());
        }
        let detail = format!("{queued} is neither on screen nor in any request to the model.");
        self.report(TOOK_EFFECT_ONCE, "a prompt that is sent during a turn is lost".into(), &detail)
    }

    fn check_notice(&self, turn: &Turn, before: &str) -> Result<()> {
        self.probe.checked(FAILURE_IS_SHOWN);
        let wait = self.probe.check(FAILURE_IS_SHOWN).within(SHORT_WAIT);
        let has_a_notice = || {
            let screen = self.session.tui().text()?;
            Ok(self.baseline.gains_a_notice(before, &screen, PROBE_WORDS))
        };
        if wait.eventually(has_a_notice).in_time()?.is_some() {
            return Ok(());
        }
        let failure = match turn.incident {
            Some(Incident::Fault(Fault::EarlyEnd)) => "a stream that ends early",
            Some(Incident::Fault(Fault::Cut)) => "a connection that is cut",
            Some(Incident::Fault(Fault::StreamError)) => "an error event in the stream",
            Some(Incident::Fault(Fault::McpCut | Fault::McpRestart)) => "a failed MCP call",
            Some(Incident::Fault(_)) => "an error status",
            _ => "a turn with no last reply",
        };
        self.report_wait(
            FAILURE_IS_SHOWN,
            format!("nothing tells of {failure}"),
            SHORT_WAIT,
            "a notice",
        )
    }
}
