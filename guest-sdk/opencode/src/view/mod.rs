//! Two TUIs that show the same session differ in spinners, timings, tabs and toasts. A view is the
//! screen without those, taken apart into what a person would read.

#[cfg(test)]
mod tests;

use probehost_sdk::Result;

use crate::{Footer, Tui};

pub(crate) const HOME_PROMPT: &str = "Ask anything…";
/// The left edge of the composer, a question and a prompt, and both edges of a toast.
const BAR: char = '┃';
const UNDER_COMPOSER: char = '╹';
/// What stands for a spinner when animations are off.
const STILL_SPINNER: char = '⋯';
/// Shows under a tool that has run for a while, and so depends on when one looks.
const HINT: &str = "to move running work to the background";
const SEPARATOR: &str = " ·";

/// What a TUI shows of a session at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// The transcript's rows that hold text. Every spinner reads as [`View::SPINNER`].
    pub transcript: Vec<String>,
    /// The permission or question that has taken the composer's place.
    pub question: Option<String>,
    /// What the composer holds, if it is showing.
    pub draft: Option<String>,
    /// The toast in the top right corner, which is how the TUI reports a failure.
    pub notice: Option<String>,
    /// Whether the footer says that the session is running.
    pub busy: bool,
}

impl Tui {
    /// Reads the screen as a session.
    #[track_caller]
    pub fn view(&self) -> Result<View> {
        Ok(View::parse(&self.text()?, self.footer()? != Footer::Idle))
    }
}

impl View {
    /// Stands for any frame of a spinner.
    pub const SPINNER: char = '⠿';

    /// Whether a row of the transcript holds `text`.
    pub fn shows(&self, text: &str) -> bool {
        self.transcript.iter().any(|row| row.contains(text))
    }

    fn parse(screen: &str, busy: bool) -> Self {
        // The top row is the tab strip.
        let (rows, toast): (Vec<_>, Vec<_>) =
            screen.trim_end().lines().skip(1).map(split_off_toast).unzip();
        let composer_end = rows.iter().rposition(|row| row.starts_with(UNDER_COMPOSER));
        let rows = &rows[..composer_end.unwrap_or(rows.len())];
        let panel_start = rows.iter().rposition(|row| !row.starts_with(BAR)).map_or(0, |at| at + 1);
        let (transcript, panel) = rows.split_at(panel_start);
        // The composer's last row names the agent and the model.
        let draft = composer_end.and(panel.split_last()).map(|(_, draft)| words(draft).join("\n"));
        let joined = |rows| Some(words(rows).join("\n")).filter(|text| !text.is_empty());
        Self {
            transcript: words(transcript)
                .into_iter()
                .filter(|row| !row.ends_with(HINT))
                .map(steady)
                .collect(),
            question: joined(panel).filter(|_| composer_end.is_none()),
            draft,
            notice: joined(&toast),
            busy,
        }
    }

    /// The most serious kind of [difference](Self::differences). The others tend to follow from it.
    pub(crate) fn kind_of_difference(&self, fresh: &Self) -> &'static str {
        let is_home =
            |view: &Self| view.draft.as_ref().is_some_and(|it| it.starts_with(HOME_PROMPT));
        let spins = |view: &Self| view.transcript.iter().any(|row| row.contains(Self::SPINNER));
        match (&self.question, &fresh.question) {
            _ if is_home(self) && !is_home(fresh) => "the TUI has left its session",
            (None, Some(_)) => "a question is missing",
            (own, other) if own != other => "a question is stale",
            _ if self.busy != fresh.busy && self.question.is_none() => "the busy state is wrong",
            _ if spins(self) && !spins(fresh) => "a finished call shows as running",
            _ if unspaced(&self.transcript.concat()) == unspaced(&fresh.transcript.concat()) => {
                "the transcript breaks its lines elsewhere"
            }
            _ => "the transcript has other text",
        }
    }

    /// How the transcript, the question and the busy state differ from a fresh TUI's.
    pub(crate) fn differences(&self, fresh: &Self) -> Vec<String> {
        let mut found = Vec::new();
        match (&self.question, &fresh.question) {
            (None, Some(_)) => found.push("it lacks the question that a fresh TUI asks".to_owned()),
            (Some(_), None) => {
                found.push("it asks a question that a fresh TUI does not".to_owned())
            }
            (own, other) if own != other => found.push(format!("it asks {own:?}, not {other:?}")),
            _ => {}
        }
        // A question hides the footer.
        if self.busy != fresh.busy && self.question.is_none() && fresh.question.is_none() {
            let state = |view: &Self| if view.busy { "busy" } else { "idle" };
            found.push(format!("it is {}, but a fresh TUI is {}", state(self), state(fresh)));
        }
        match differing_parts(&self.transcript, &fresh.transcript) {
            ([], []) => {}
            ([], lacking) => found.push(format!("its transcript lacks {lacking:?}")),
            (extra, []) => found.push(format!("only its transcript has {extra:?}")),
            (own, other) => found.push(format!("its transcript has {own:?} for {other:?}")),
        }
        found
    }
}

/// A text without what wrapping may have added or moved.
pub(crate) fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}

fn split_off_toast(row: &str) -> (&str, &str) {
    let (page, toast) =
        row.strip_suffix(BAR).and_then(|row| row.rsplit_once(BAR)).unwrap_or((row, ""));
    // Its title ends in a close button.
    (page.trim(), toast.trim_end().trim_end_matches("  x"))
}

fn words<'a>(rows: &[&'a str]) -> Vec<&'a str> {
    rows.iter().map(|row| row.trim_start_matches(BAR).trim()).filter(|it| !it.is_empty()).collect()
}

/// Drops the figures from `Build · Model · 1.6s · interrupted`, and stops spinners.
fn steady(row: &str) -> String {
    let is_figure = |part: &str| part.trim_start().starts_with(|c: char| c.is_ascii_digit());
    let parts = row.split(SEPARATOR).enumerate().filter(|&(at, part)| at == 0 || !is_figure(part));
    let row = parts.map(|(_, part)| part).collect::<Vec<_>>().join(SEPARATOR);
    row.replace(|c| matches!(c, '⠁'..='⣿' | STILL_SPINNER), &View::SPINNER.to_string())
}

/// Removes the rows with which both begin, and those with which both end.
fn differing_parts<'a>(a: &'a [String], b: &'a [String]) -> (&'a [String], &'a [String]) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    (&a[..a.len() - end], &b[..b.len() - end])
}
