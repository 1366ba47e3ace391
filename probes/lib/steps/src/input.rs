//! Keys, the mouse and the window.

use probehost_sdk::{Action, Button, Result, Signal, Step, Tui, json};
use serde::Deserialize;

use probehost_live::{BUTTONS, Input, SIZE};

const LARGEST: i64 = 1000;

/// What a probe does with an [`Input`], whose own crate knows nothing of the SDK.
pub trait InputExt: Sized {
    fn actions() -> [Action; 8];
    /// `None` for a step of another kind.
    fn of(step: &Step) -> Option<Self>;
    fn step(&self) -> Step;
    fn give(&self, tui: &Tui) -> Result<()>;
}

impl InputExt for Input {
    fn actions() -> [Action; 8] {
        let at_a_cell =
            |action: Action| action.integer("row", 0..=LARGEST).integer("column", 0..=LARGEST);
        [
            Action::new("type", "type {text}").text("text"),
            Action::new("press", "press {key}").reference("key"),
            Action::new("paste", "paste {text}").text("text"),
            at_a_cell(Action::new(
                "click",
                "click the {button} button at row {row}, column {column}, counted from 0",
            ))
            .choice("button", BUTTONS),
            at_a_cell(Action::new(
                "scroll",
                "turn the wheel by {notches} at row {row}, column {column}, counted from 0",
            ))
            .integer_near("notches", -LARGEST..=LARGEST, 1),
            Action::new("focus", "let the window {change} the focus")
                .choice("change", ["lose", "gain"]),
            Action::new("resize", "resize the window to {columns}x{rows} (columns by rows)")
                .integer_near("columns", 1..=LARGEST, SIZE.0.into())
                .integer_near("rows", 1..=LARGEST, SIZE.1.into()),
            Action::new("freeze", "send it SIGSTOP, and then SIGCONT"),
        ]
    }

    fn of(step: &Step) -> Option<Self> {
        Self::deserialize(json!(step)).ok()
    }

    fn step(&self) -> Step {
        let mut step = json!(self);
        let arguments = step["arguments"].take();
        Step::new(step["action"].as_str().unwrap_or_default(), arguments)
    }

    fn give(&self, tui: &Tui) -> Result<()> {
        match self {
            Self::Type { text } => tui.type_text(text),
            Self::Press { key } => tui.press(key),
            Self::Paste { text } => tui.paste(text),
            Self::Click { row, column, button } => {
                let button = match button.as_str() {
                    "middle" => Button::Middle,
                    "right" => Button::Right,
                    _ => Button::Left,
                };
                tui.click_at(*row, *column, button)
            }
            Self::Scroll { row, column, notches } => tui.scroll(*row, *column, *notches),
            Self::Focus { change } if change == "gain" => tui.focus(),
            Self::Focus { .. } => tui.blur(),
            Self::Resize { columns, rows } => tui.resize(*columns, *rows),
            Self::Freeze {} => {
                tui.signal(Signal::Stop)?;
                tui.wait_for_suspension()?;
                tui.foreground()
            }
        }
    }
}
