//! What a search for secrets is told, and what it gives.

use std::ops::Range;
use std::path::Path;

const SOURCE_CODE: &str = "c cc cjs clj cpp cs css dart el ex exs go h hpp hs html java js jsx kt lua m \
    map mjs ml mts php pl pm py rb rs scala svelte swift ts tsx vim vue zig";

/// What kind of text is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A word of a command, which may be a whole shell script, or the value of a variable.
    Command,
    /// A file such as `.env`, YAML or JSON.
    Settings,
    /// Source code, in which only a quoted value is a literal.
    Code,
    /// What a program prints, as it is or inside JSON. No secret that is found in it holds a quote, a
    /// backslash or a control character, so masking it breaks neither JSON nor an escape sequence.
    Output,
}

impl Syntax {
    pub fn of_file(path: &str) -> Self {
        let end = Path::new(path).extension().unwrap_or_default();
        if SOURCE_CODE.split(' ').any(|it| end == it) { Self::Code } else { Self::Settings }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// The name that it stands under, or else what it is.
    pub name: String,
    /// Where the name, the header or whatever else gives it away begins.
    pub start: usize,
    pub value: Range<usize>,
}
