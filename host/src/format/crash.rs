//! A crash, as the timeline and the result keep it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::exit::Exit;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crash {
    /// A signal, an exception's type or the like.
    pub kind: String,
    /// How the process that crashed ended.
    pub exit: Exit,
    /// That process was not the program itself, but one that it had started.
    pub in_child: bool,
    /// It has not ended yet, as its handler waits for input. `exit` is then the signal that it handles.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_input: bool,
    /// The top of the stack, the innermost first.
    pub frames: Vec<StackFrame>,
}

/// Whatever is known of one call on a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackFrame {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// For machine code: the executable or library, and the offset in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
}

impl StackFrame {
    /// Such as `/src/pick.c:71`, or without a source `/bin/pick+0x1798`.
    pub fn place(&self) -> Option<String> {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => Some(format!("{file}:{line}")),
            (file, _) => file.clone().or_else(|| self.address()),
        }
    }

    pub fn address(&self) -> Option<String> {
        Some(format!("{}+{:#x}", self.binary.as_ref()?, self.offset?))
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.function, self.place()) {
            (Some(function), Some(place)) => write!(out, "{function} at {place}"),
            (Some(function), None) => out.write_str(function),
            (None, place) => out.write_str(&place.unwrap_or_default()),
        }
    }
}
