//! A program's last output as plain text.

use std::sync::LazyLock;

use regex::Regex;

use crate::rig::process::RecentOutput;
use crate::util::text::{clip, on_one_line};

/// How many lines an excerpt has from the start of the last output, and from its end.
const EXCERPT_LINES: usize = 12;
const LINE_BYTES: usize = 200;

static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|[ -/]*[0-~])|[\x00-\x08\x0b-\x1a]")
        .expect("the pattern is valid")
});
/// Moving the cursor to a row, or leaving the alternate screen.
static DRAWING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[(\?1049l|[0-9;]*[Hd])").expect("the pattern is valid"));

pub struct Output {
    /// Divided at the last input that the program has read.
    pub before_input: String,
    pub since_input: String,
    raw: String,
}

impl From<RecentOutput> for Output {
    fn from(RecentOutput { before_input, since_input }: RecentOutput) -> Self {
        Self {
            before_input: plain(&before_input),
            since_input: plain(&since_input),
            raw: before_input + &since_input,
        }
    }
}

impl Output {
    /// The last line, if it was printed after the program had stopped drawing its screen.
    pub fn last_words(&self) -> String {
        let printed = plain(DRAWING.split(&self.raw).last().unwrap_or_default());
        // An unfinished line is a prompt, or the echo of keys that came too late.
        let finished = printed.rsplit_once('\n').map_or("", |(finished, _)| finished);
        let line = finished.lines().rfind(|line| line.contains(char::is_alphanumeric));
        clip(&on_one_line(line.unwrap_or_default()), LINE_BYTES).into_owned()
    }

    /// The last piece of output that reads as lines, without its middle if it is long.
    pub fn excerpt(&self) -> String {
        let mut pieces = Vec::from_iter(DRAWING.split(&self.raw)).into_iter().rev().map(plain);
        let piece = pieces.find(|it| !it.trim().is_empty()).unwrap_or_default();
        let lines = piece.trim_end().trim_start_matches('\n').lines();
        let mut lines = Vec::from_iter(lines.map(|line| clip(line, 2 * LINE_BYTES)));
        if lines.len() > 2 * EXCERPT_LINES {
            lines.splice(EXCERPT_LINES..lines.len() - EXCERPT_LINES, ["…".into()]);
        }
        lines.join("\n")
    }
}

fn plain(output: &str) -> String {
    CONTROLS.replace_all(output, "").into_owned()
}
