//! Decides when a turn is over, when to interrupt it, and when the agent is stuck.

use std::time::Duration;

use crate::turn::{ReplyState, Turn};

/// Only after this long with nothing happening is an agent blamed.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// An agent may rightly wait longer before it tries again. An early interrupt is never a failure.
pub const INTERRUPT_AFTER: Duration = Duration::from_secs(12);
/// A hang that is known needs no proof, so it is not waited out again.
pub const KNOWN_HANG: Duration = Duration::from_secs(5);
const INTERRUPT_STALL_AFTER: Duration = Duration::from_secs(2);
const MAX_INTERRUPTS: usize = 2;

/// How long an agent must be idle once its turn has ended with a reply, or by our keys.
const IDLE_AFTER_END: Duration = Duration::from_millis(500);
/// How long its screen must be still otherwise. Some agents look idle while they count down to a retry.
const IDLE_WITHOUT_END: Duration = Duration::from_secs(3);

pub enum NextAction {
    Wait,
    EndTurn,
    Interrupt,
    /// With what is wrong.
    GiveUp(&'static str),
}

/// `quiet` is the time since the model, a tool or the driver last did anything.
pub fn while_busy(turn: &Turn, quiet: Duration, can_interrupt: bool) -> NextAction {
    let is_answered = turn.final_reply().is_some();
    let limit = if turn.has(ReplyState::Stalled) && turn.interrupts == 0 {
        INTERRUPT_STALL_AFTER
    } else {
        INTERRUPT_AFTER
    };
    if !is_answered && can_interrupt && turn.interrupts < MAX_INTERRUPTS && quiet >= limit {
        NextAction::Interrupt
    } else if quiet < TIMEOUT {
        NextAction::Wait
    } else if is_answered {
        NextAction::GiveUp("it stays busy with the whole reply received")
    } else if can_interrupt {
        NextAction::GiveUp("it stays busy although it is interrupted twice")
    } else {
        NextAction::GiveUp("it stays busy")
    }
}

/// `idle` and `still` are the times since it was last busy, and since its screen last changed.
pub fn while_idle(turn: &Turn, quiet: Duration, idle: Duration, still: Duration) -> NextAction {
    let (idle, still) = (idle.min(quiet), still.min(quiet));
    let is_over = if turn.final_reply().is_some() || turn.was_ended_by_us() {
        idle >= IDLE_AFTER_END && (turn.interrupts > 0 || !turn.has(ReplyState::Playing))
    } else if turn.replies.is_empty() || turn.has(ReplyState::Playing) {
        false
    } else {
        idle >= IDLE_WITHOUT_END && still >= IDLE_WITHOUT_END
    };
    match (is_over, idle >= TIMEOUT) {
        (false, false) => NextAction::Wait,
        (false, true) if turn.replies.is_empty() => {
            NextAction::GiveUp("the next prompt never reaches the model")
        }
        _ => NextAction::EndTurn,
    }
}
