//! Makes the agent compact its history, and gives it a summary that may be no good.

use std::time::Duration;

use probehost_sdk::Result;
use probehost_sdk::agent::State;

use super::{Driver, SHORT_WAIT, TICK};
use crate::model::MAX_BAD_SUMMARIES;
use crate::steps::{Answer, Compaction, Summary};
use crate::turn::{Incident, Turn};
use crate::violation::COMPACTION_IS_SAFE;
use crate::waiting::TIMEOUT;

/// Agents keep their latest turns as they are, so there must be some before those.
const TURNS_TO_COMPACT: usize = 4;
/// Nearly all of the largest context that models have.
const NEARLY_FULL: u32 = 990_000;
/// Some agents ask for a summary, and then for a better one.
const IDLE_AFTER_SUMMARY: Duration = Duration::from_secs(1);

impl Driver<'_> {
    pub(super) fn compact(&mut self, how: Compaction, summary: Summary) -> Result<()> {
        while self.turns_since_compaction
            < TURNS_TO_COMPACT - usize::from(how == Compaction::Automatic)
        {
            self.run_turn(Answer::Text, None)?;
        }
        let asked_before = self.model.summaries_asked;
        self.model.spoil_summaries(summary);
        self.history_checker.expect_compaction(Some(summary));
        (self.has_had_incident, self.last_prefix, self.may_be_full) =
            (true, None, how == Compaction::Automatic);
        match how {
            Compaction::Asked => self.ask_for_compaction()?,
            Compaction::Automatic => {
                self.model.input_tokens = Some(NEARLY_FULL);
                self.run_turn(Answer::Text, None)?;
            }
        }
        (self.incident, self.last_prefix) = (Some(Incident::Compaction), None);
        // While its context seems full, an agent may refuse a prompt for each bad summary.
        let mut is_answered = false;
        for _ in 0..=if self.may_be_full { MAX_BAD_SUMMARIES } else { 0 } {
            is_answered = is_answered || self.run_turn(Answer::Text, None)?.final_reply().is_some();
        }
        if self.may_be_full && !is_answered {
            self.probe.no_effect("the agent took no more prompts once its context seemed full");
            self.restart()?;
        }
        self.model.spoil_summaries(Summary::Whole);
        self.history_checker.end_compaction();
        (self.turns_since_compaction, self.last_prefix, self.may_be_full) = (0, None, false);
        if self.model.summaries_asked == asked_before {
            self.probe.warn("the agent asked for no summary, so compaction was not tested");
            self.probe.no_effect("the agent asked for no summary");
        } else {
            self.probe.checked(COMPACTION_IS_SAFE);
        }
        Ok(())
    }

    fn ask_for_compaction(&mut self) -> Result<()> {
        self.session.compact()?;
        // Every request now is for a summary, so this turn gets no reply.
        let mut turn = Turn::new(self.model.new_prompt().0, Answer::Text, None);
        let (began, asked_before) = (self.probe.now(), self.model.summaries_asked);
        let mut was_active = began;
        self.model.expects_only_summaries = true;
        loop {
            if self.model.serve(&mut turn, TICK)? || self.session.state()? != State::Idle {
                was_active = self.probe.now();
            }
            let has_asked = self.model.summaries_asked > asked_before;
            let idle = if has_asked { IDLE_AFTER_SUMMARY } else { SHORT_WAIT };
            if self.probe.now() >= (was_active + idle).min(began + TIMEOUT) {
                self.model.expects_only_summaries = false;
                return Ok(());
            }
        }
    }
}
