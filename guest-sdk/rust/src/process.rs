//! The state of a running program: whether it has read its input, its terminal's modes, and its processes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::Exit;
use crate::encode::deserialize_millis;

/// How [`Tui::settle`](crate::Tui::settle) found a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Settled {
    /// It waits for more input.
    Waiting,
    /// It has taken its input and works on, as one that animates does.
    Busy,
    /// The time ran out, and some of its input is still there.
    Unread,
    /// It has stopped.
    Suspended,
    /// It has ended.
    Exited,
}

/// What [`Tui::modes`](crate::Tui::modes) gives.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Modes {
    /// Whether the alternate screen is showing.
    pub alternate_screen: bool,
    /// Whether the cursor is.
    pub cursor_visible: bool,
    /// Whether the mouse is reported.
    pub mouse: bool,
    /// Whether pastes are marked.
    pub bracketed_paste: bool,
    /// Whether the focus is reported.
    pub focus_events: bool,
    /// Those of Kitty's keyboard protocol.
    pub keyboard_flags: u8,
    /// The level of xterm's `modifyOtherKeys`.
    pub modify_other_keys: u8,
    /// Whether arrows are sent in application form.
    pub application_cursor: bool,
    /// Whether text wraps at the last column.
    pub autowrap: bool,
    /// Whether text pushes other text aside.
    pub insert: bool,
    /// Whether only a part of the screen scrolls.
    pub margins: bool,
    /// The line settings, by their names in `stty`, such as `echo`.
    pub termios: BTreeMap<String, bool>,
}

/// One of the target's processes, as [`Probe::processes`](crate::Probe::processes) saw it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Process {
    /// Not the id that a confined target sees.
    pub id: u32,
    /// `None` for a TUI, the server and an orphan.
    pub parent: Option<u32>,
    /// The name of the TUI that it descends from, or `the server`.
    pub owner: String,
    /// Its arguments, with spaces between them.
    pub command: String,
    /// `running`, `sleeping`, `stopped` or `ended`.
    pub state: String,
    /// The CPU time that it has used.
    #[serde(rename = "cpu_ms", deserialize_with = "deserialize_millis")]
    pub cpu: Duration,
    /// Its resident memory.
    pub memory_bytes: u64,
    /// How it ended.
    pub exit: Option<Exit>,
}
