//! Disrupts a turn that has reached its hold.

use std::time::Duration;

use probehost_sdk::agent::State;
use probehost_sdk::{Judge, Result, tools};

use super::{Driver, NO_SIGN_OF_A_TURN, SHORT_WAIT, SIZE};
use crate::steps::{Disruption, Fault, Stage};
use crate::turn::{Hold, Incident, Turn};

/// How long an agent gets to take in what the model has sent, before it is disrupted. The wait is
/// bounded because a spinner may never rest.
const REST: Duration = Duration::from_secs(1);
const SMALL_SIZE: (u16, u16) = (40, 12);

impl Driver<'_> {
    pub(super) fn disrupt(
        &mut self,
        turn: &mut Turn,
        stage: Stage,
        disruption: Disruption,
    ) -> Result<()> {
        let tui = self.session.tui().within(REST);
        if disruption == Disruption::Interrupt {
            self.await_interrupt_gap();
        }
        tui.wait_for_rest().in_time()?;
        // Some agents ask before the model's stream has ended. Any key could answer that question,
        // so it gets its real answer first.
        let uses_keys = matches!(disruption, Disruption::Interrupt | Disruption::Queue);
        if uses_keys && self.session.state()? == State::Asking {
            self.answer_question(turn)?;
            tui.wait_for_rest().in_time()?;
            if self.session.state()? != State::Busy {
                self.probe
                    .no_effect("the agent was no longer at work once its question was answered");
                turn.disruption = None;
                return self.model.release(turn);
            }
        }
        turn.disruption = None;
        turn.incident = Some(match disruption {
            // The hold stays, or the turn could end by itself first.
            Disruption::Interrupt => return self.interrupt_at(turn, stage),
            Disruption::Queue => {
                let (prompt, text) = self.model.new_prompt();
                turn.may_have_answered_unseen = self.abilities.approval
                    && stage == Stage::AfterCall
                    && turn.approvals + turn.refusals == 0;
                // An agent need not take a prompt while it is busy.
                turn.queued =
                    self.session.within(SHORT_WAIT).prompt(&text, &[]).in_time()?.map(|()| prompt);
                tui.wait_for_rest().in_time()?;
                Incident::Queue
            }
            Disruption::Resize => {
                for (columns, rows) in [SMALL_SIZE, SIZE] {
                    tui.resize(columns, rows)?;
                    tui.wait_for_rest().in_time()?;
                }
                Incident::Resize
            }
            Disruption::Kill => {
                if let Some(Hold::Commands(jobs)) = &turn.hold
                    && let [ended, _] = jobs[..]
                {
                    // It cannot save a result in no time.
                    self.probe.pause(REST);
                    self.history_checker.require_result_with_call(ended);
                }
                self.kill().map(|()| Incident::Kill)?
            }
            Disruption::Fault(fault) => {
                let is_a_cut = fault == Fault::McpCut;
                self.probe.tools().inject(if is_a_cut {
                    tools::Fault::Cut
                } else {
                    tools::Fault::Restart
                })?;
                Incident::Fault(fault)
            }
        });
        self.model.release(turn)
    }

    fn interrupt_at(&mut self, turn: &mut Turn, stage: Stage) -> Result<()> {
        if self.interrupt(turn)? {
            return Ok(());
        }
        // A question has opened meanwhile, or the agent has left the hold. The step is still to be done.
        if self.session.state()? == State::Asking || !self.model.is_held(turn)? {
            turn.disruption = Some((stage, Disruption::Interrupt));
            return Ok(());
        }
        Err(self.target_file_error(NO_SIGN_OF_A_TURN))
    }

    /// Says whether the keys were pressed, which they are only while the agent shows that it is busy.
    pub(super) fn interrupt(&mut self, turn: &mut Turn) -> Result<bool> {
        self.await_interrupt_gap();
        let session = self.session.within(SHORT_WAIT);
        if session.wait_busy().in_time()?.is_none() {
            return Ok(false);
        }
        // The target's keys may include a wait, which runs out if the first key was enough.
        session.interrupt().in_time()?;
        (turn.interrupts, turn.incident) = (turn.interrupts + 1, Some(Incident::Interrupt));
        Ok(true)
    }

    pub(super) fn await_interrupt_gap(&self) {
        self.probe.pause(self.next_interrupt.saturating_sub(self.probe.now()));
    }
}
