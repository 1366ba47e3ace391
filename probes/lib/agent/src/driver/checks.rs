//! The checks at the end of each turn.

use probehost_sdk::{Error, Judge, Result};

use super::{GLANCE, Person};
use crate::breach::{AGENT_RECOVERS, Breach, FAILURE_IS_SHOWN, REPLY_SHOWS_ONCE, TOOK_EFFECT_ONCE};
use crate::marker::{Kind, Marker};
use crate::model::OUR_WORDS;
use crate::moves::{Answer, Fault};
use crate::shown;
use crate::turn::{Reply, ReplyState, Trouble, Turn};

impl Person<'_> {
    /// `before` is the screen from before the prompt.
    pub(super) fn judge(&mut self, turn: &Turn, before: &str) -> Result<()> {
        self.judge_the_history(turn)?;
        self.judge_the_commands(turn)?;
        // Nobody can expect a program that was killed to have saved or shown its last turn.
        if turn.trouble == Some(Trouble::Kill) {
            return Ok(());
        }
        self.note_what_happened(turn)?;
        match (turn.final_reply(), turn.queued) {
            (Some(reply), _) => self.judge_the_reply(turn, reply),
            (None, _) if turn.was_ended_by_the_person() => Ok(()),
            (None, Some(queued)) => self.judge_the_queue(turn, queued),
            (None, None) => self.judge_the_notice(turn, before),
        }
    }

    /// With no trouble to recover from, a mistake in the target file is the likelier cause.
    pub(super) fn does_not_recover(&self, cause: String, detail: &str) -> Result<()> {
        if !self.has_had_trouble {
            return Err(self.cannot_drive(&cause));
        }
        self.report(AGENT_RECOVERS, cause, detail)
    }

    fn cannot_drive(&self, why: &str) -> Error {
        let screen = self.session.tui().text().unwrap_or_default();
        Error::unjudged(format!(
            "with nothing disturbed, {why}. Check the target file with agent_tour\nlast screen:\n{}",
            screen.trim()
        ))
    }

    fn report(&self, check: &'static str, cause: String, detail: &str) -> Result<()> {
        let screen = self.session.tui().text()?;
        let rows = Vec::from_iter(screen.lines().filter(|row| !row.trim().is_empty()));
        let detail = format!("{detail}\nlast screen:\n{}", rows.join("\n"));
        Breach::new(check, cause, detail.trim_start()).report(self.probe)
    }

    fn judge_the_history(&mut self, turn: &Turn) -> Result<()> {
        let live = self.live.take();
        if self.has_overflowed {
            self.ledger.forgive_all();
        }
        for (index, Reply { history, .. }) in turn.replies.iter().enumerate() {
            let (live, trouble) = match index {
                0 => (live.as_ref(), self.trouble),
                _ => (None, turn.trouble),
            };
            let differs = live.and_then(|live| self.ledger.compare(live, history));
            let breach = differs.or_else(|| self.ledger.audit(history, Trouble::after(trouble)));
            breach.map(|breach| breach.report(self.probe)).transpose()?;
        }
        Ok(())
    }

    fn judge_the_commands(&self, turn: &Turn) -> Result<()> {
        let times = turn
            .calls()
            .map(|number| self.model.times_begun(number))
            .collect::<Result<Vec<_>>>()?;
        let (ran, most) = (times.iter().sum::<usize>(), times.iter().max().copied().unwrap_or(0));
        let wrong = if most > 1 {
            "a command runs twice"
        } else if ran > 0 && turn.answer == Answer::Refused && turn.refusals > 0 {
            "a command runs although it is refused"
        } else if self.abilities.approval && ran > turn.approvals {
            "a command runs without approval"
        } else if ran == 0
            && turn.answer == Answer::Command
            && turn.trouble.is_none()
            && turn.final_reply().is_some()
        {
            "a command that is allowed does not run"
        } else {
            return Ok(());
        };
        if !self.has_had_trouble {
            return Err(self.cannot_drive(wrong));
        }
        self.report(TOOK_EFFECT_ONCE, wrong.to_owned(), "")
    }

    fn note_what_happened(&mut self, turn: &Turn) -> Result<()> {
        for number in turn.calls() {
            if self.model.times_begun(number)? > 0 {
                self.ledger.owe(Marker(Kind::Call, number));
            }
            // An interrupt may come before the result does.
            let has_arrived =
                turn.interrupts == 0 || turn.replies.iter().any(|it| it.has_a_result_of(&[number]));
            if has_arrived && self.model.has_ended(number)? {
                self.ledger.owe(Marker(Kind::Result, number));
            }
        }
        if let Some(reply) = turn.final_reply().filter(|_| turn.interrupts == 0) {
            self.ledger.owe(reply.prompt);
            self.ledger.owe(Marker(Kind::Closing, reply.number));
        }
        Ok(())
    }

    fn judge_the_reply(&self, turn: &Turn, reply: &Reply) -> Result<()> {
        if turn.interrupts > 0 {
            return Ok(());
        }
        let (tui, closing) = (self.session.tui(), Marker(Kind::Closing, reply.number));
        let wait = self.probe.check(REPLY_SHOWS_ONCE).within(GLANCE);
        let shows = wait
            .eventually(|| Ok(closing.times_in(&(tui.scrollback()? + &tui.text()?)) > 0))
            .in_time()?;
        let screen = tui.text()?;
        // An agent that has the model go on from where it stopped is right to join the two.
        let is_joined = |it: &Reply| {
            it.state == ReplyState::Abandoned
                && !reply.history.holds(Marker(Kind::Opening, it.number))
                && shown::joins(&screen, it.number, reply.number)
        };
        let wrong = if shows.is_none() {
            "the reply is not shown"
        } else if turn.replies.iter().any(is_joined) {
            "the reply is joined to an abandoned try"
        // What a resize leaves of an inline program's old rows depends on the terminal.
        } else if closing.times_in(&screen) > 1 && turn.trouble != Some(Trouble::Resize) {
            "the reply is shown twice"
        } else {
            return Ok(());
        };
        let after = Trouble::after(turn.trouble.or(self.trouble));
        self.report(
            REPLY_SHOWS_ONCE,
            format!("{wrong}{after}"),
            &format!("It ends with {closing}."),
        )
    }

    /// An agent may leave a prompt in its input or its queue, but not lose it.
    fn judge_the_queue(&self, turn: &Turn, queued: Marker) -> Result<()> {
        let was_sent = turn.replies.iter().any(|reply| reply.history.holds(queued));
        if was_sent || queued.times_in(&self.session.tui().text()?) > 0 {
            return Ok(());
        }
        let detail = format!("{queued} is neither on screen nor in any request to the model.");
        self.report(TOOK_EFFECT_ONCE, "a prompt that is sent during a turn is lost".into(), &detail)
    }

    fn judge_the_notice(&self, turn: &Turn, before: &str) -> Result<()> {
        let wait = self.probe.check(FAILURE_IS_SHOWN).within(GLANCE);
        let has_a_notice = || {
            let screen = self.session.tui().text()?;
            Ok(shown::gains_a_notice(before, &screen, OUR_WORDS))
        };
        if wait.eventually(has_a_notice).in_time()?.is_some() {
            return Ok(());
        }
        let failure = match turn.trouble {
            Some(Trouble::Fault(Fault::EarlyEnd)) => "a stream that ends early",
            Some(Trouble::Fault(Fault::Cut)) => "a connection that is cut",
            Some(Trouble::Fault(Fault::StreamError)) => "an error event in the stream",
            Some(Trouble::Fault(Fault::McpCut | Fault::McpRestart)) => "a failed MCP call",
            Some(Trouble::Fault(_)) => "an error status",
            _ => "a turn with no last reply",
        };
        self.report(FAILURE_IS_SHOWN, format!("nothing tells of {failure}"), "")
    }
}
