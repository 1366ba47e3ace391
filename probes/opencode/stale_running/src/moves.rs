//! The gauntlet's steps: as the host picks them, and as the probe reads them.

use probehost_sdk::{Action, Gauntlet};
use serde::Deserialize;

/// Work starts more often than it ends, so that there is something to show. A window is on offer
/// only while it is closed, and lost events are the harshest fault, so the wire is mostly cut.
pub fn gauntlet() -> Gauntlet {
    let spawn = |name, words| {
        let action = Action::new(name, words).reference("root").creates("child");
        action.choice("reply", ["short", "held", "held-after-output"])
    };
    let actions = [
        spawn("background", "{root} starts {child} in the background (reply: {reply})").weight(14),
        spawn("foreground", "{root} starts {child} and waits for it (reply: {reply})").weight(4),
        Action::new("release", "{child} finishes").reference("child").weight(5),
        Action::new("interrupt-child", "{child} is interrupted through the API")
            .reference("child")
            .weight(2)
            .optional(),
        Action::new("interrupt-root", "{root} is interrupted through the API")
            .reference("root")
            .weight(3)
            .optional(),
        Action::new("escape", "Escape is pressed twice in the TUI").weight(16).optional(),
        Action::new("latency", "the wire begins to lag by {millis} ms")
            .integer("millis", 10..=150)
            .weight(3)
            .optional(),
        Action::new("blackhole", "the wire goes silent").weight(4).optional(),
        Action::new("kill", "the TUI's connections are cut, and new ones refused").weight(24),
        Action::new("close", "the {window} window closes")
            .choice("window", ["latency", "blackhole", "kill"])
            .weight(2)
            .optional(),
        Action::new("restart", "the server gets {signal} and starts again")
            .choice("signal", ["TERM", "KILL"])
            .weight(2)
            .optional(),
        Action::new("verify", "the wire heals, and the picker is checked").weight(3),
    ];
    actions.into_iter().fold(Gauntlet::new(40), Gauntlet::action).last("verify")
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Move {
    Background(Spawn),
    Foreground(Spawn),
    Release { child: String },
    InterruptChild { child: String },
    InterruptRoot { root: String },
    Escape,
    Latency { millis: u64 },
    Blackhole,
    Kill,
    Close { window: Window },
    Restart { signal: Stop },
    Verify,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Spawn {
    pub root: String,
    pub child: String,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Short,
    Held,
    HeldAfterOutput,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Window {
    Latency,
    Blackhole,
    Kill,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Stop {
    Term,
    Kill,
}
