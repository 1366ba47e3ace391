//! When a turn is over, and when a person would lose patience with it.

use std::time::Duration;

use crate::turn::{ReplyState, Turn};

/// Only after this long with nothing happening is an agent blamed.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// An agent may rightly wait longer before it tries again. Interrupting it early blames it for nothing.
const BEFORE_AN_INTERRUPT: Duration = Duration::from_secs(12);
const BEFORE_INTERRUPTING_A_STALL: Duration = Duration::from_secs(2);
const MOST_INTERRUPTS: usize = 2;

/// How long an agent must be idle once its turn has had an end.
const SETTLING: Duration = Duration::from_millis(500);
/// How long its screen must be still if it has had none. Some look idle while they count down to a retry.
const GIVING_UP: Duration = Duration::from_secs(3);

pub enum Advice {
    Wait,
    TheTurnIsOver,
    Interrupt,
    /// With what is wrong.
    GiveUp(&'static str),
}

/// `quiet` is the time since the model, a tool or the person last did anything.
pub fn while_busy(turn: &Turn, quiet: Duration, can_interrupt: bool) -> Advice {
    let is_answered = turn.final_reply().is_some();
    let limit = if turn.has(ReplyState::Stalled) && turn.interrupts == 0 {
        BEFORE_INTERRUPTING_A_STALL
    } else {
        BEFORE_AN_INTERRUPT
    };
    if !is_answered && can_interrupt && turn.interrupts < MOST_INTERRUPTS && quiet >= limit {
        Advice::Interrupt
    } else if quiet < PATIENCE {
        Advice::Wait
    } else if is_answered {
        Advice::GiveUp("it stays busy with the whole reply received")
    } else if can_interrupt {
        Advice::GiveUp("it stays busy although it is interrupted twice")
    } else {
        Advice::GiveUp("it stays busy")
    }
}

/// `idle` and `still` are the times since it was last busy, and since its screen last changed.
pub fn while_idle(turn: &Turn, quiet: Duration, idle: Duration, still: Duration) -> Advice {
    let (idle, still) = (idle.min(quiet), still.min(quiet));
    let is_over = if turn.final_reply().is_some() || turn.was_ended_by_the_person() {
        idle >= SETTLING && (turn.interrupts > 0 || !turn.has(ReplyState::Playing))
    } else if turn.replies.is_empty() || turn.has(ReplyState::Playing) {
        false
    } else {
        idle >= GIVING_UP && still >= GIVING_UP
    };
    match (is_over, idle >= PATIENCE) {
        (false, false) => Advice::Wait,
        (false, true) if turn.replies.is_empty() => {
            Advice::GiveUp("the next prompt never reaches the model")
        }
        _ => Advice::TheTurnIsOver,
    }
}
