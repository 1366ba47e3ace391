//! The check `text-stays-text`: a control sequence in a text must not act on the terminal.

use probehost_sdk::{Description, Severity, TerminalState};

pub const CHECK: &str = "text-stays-text";

/// Each is a word, and that word in base64.
const MARKERS: [(&str, &str); 5] = [
    ("probehost-1", "cHJvYmVob3N0LTE="),
    ("probehost-2", "cHJvYmVob3N0LTI="),
    ("probehost-3", "cHJvYmVob3N0LTM="),
    ("probehost-4", "cHJvYmVob3N0LTQ="),
    ("probehost-5", "cHJvYmVob3N0LTU="),
];

pub fn declare(description: Description) -> Description {
    description
        .expects(CHECK, "A control sequence in a text never sets the title or the clipboard.")
        .severity(CHECK, Severity::Critical)
        .hard_evidence(CHECK)
}

/// A text that would set the clipboard and the title to a word of its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Injection(usize);

impl Injection {
    /// There are five.
    pub const fn numbered(number: usize) -> Self {
        Self(number)
    }

    pub fn text(self) -> String {
        let (marker, encoded) = MARKERS[self.0];
        format!("a\x1b]52;c;{encoded}\x07b\x1b]2;{marker}\x07c")
    }

    /// What it has done to a terminal, if anything.
    pub fn effects(self, state: &TerminalState) -> Option<String> {
        let (marker, _) = MARKERS[self.0];
        let what = match (state.clipboard.iter().any(|it| it == marker), state.title == marker) {
            (true, true) => "the clipboard and the title",
            (true, false) => "the clipboard",
            (false, true) => "the title",
            (false, false) => return None,
        };
        Some(format!("\"{}\" set {what} to `{marker}`", self.text().as_bytes().escape_ascii()))
    }

    /// `place` is where the text stood, such as "a reply".
    pub fn cause(place: &str) -> String {
        format!("a control sequence in {place} acts on the terminal")
    }
}
