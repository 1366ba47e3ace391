//! What a turn must leave on the screen.

use std::collections::BTreeSet;

use probehost_steps::trouble::{ERROR_SIGNS, HINTS, disk_signs};

use crate::marker::{Kind, Marker};

/// New text with no sign of an error is a notice if it has this many words. Fewer may be a footer,
/// such as "Worked for 3s".
const WORDS_OF_A_NOTICE: usize = 4;

/// The text that the agent showed while idle before anything had gone wrong: its banner, its footer
/// and its hints. None of it can report a failure, whatever words it holds.
#[derive(Default)]
pub struct Baseline(BTreeSet<String>);

impl Baseline {
    pub fn add(&mut self, screen: &str) {
        self.0.extend(phrases(screen));
    }

    pub fn shows_trouble(&self, screen: &str) -> bool {
        let is_a_hint = |phrase: &String| HINTS.iter().any(|it| phrase.contains(it));
        let is_trouble = |phrase: &String| !disk_signs(phrase).is_empty() && !is_a_hint(phrase);
        phrases(screen).iter().any(|it| !self.0.contains(it) && is_trouble(it))
    }

    /// Whether the agent has said anything of its own between two screens. `ours` is the probe's text.
    pub fn gains_a_notice(&self, before: &str, after: &str, ours: &str) -> bool {
        // An earlier turn may have had the same notice, so phrases are counted and not only compared.
        let mut added = phrases(after);
        for old in phrases(before) {
            added.iter().position(|it| *it == old).map(|index| added.swap_remove(index));
        }
        // That earlier notice may also have scrolled off, so one below the latest prompt counts too.
        let in_this_turn = phrases(since_latest_prompt(after));
        let has_a_sign = |phrase: &String| {
            !self.0.contains(phrase) && ERROR_SIGNS.iter().any(|sign| phrase.contains(sign))
        };

        // Text that was cut ends in part of a word.
        let ours = ours.to_lowercase();
        let is_ours = |word: &str| words(&ours).any(|it| it.starts_with(word));
        let new_words = added.iter().flat_map(|it| words(it)).filter(|word| !is_ours(word));
        added.iter().chain(&in_this_turn).any(has_a_sign)
            || BTreeSet::from_iter(new_words).len() >= WORDS_OF_A_NOTICE
    }
}

/// The whole screen, if it shows no prompt.
fn since_latest_prompt(screen: &str) -> &str {
    let latest = Marker::all_in(screen).into_iter().filter(|it| it.0 == Kind::Prompt).max();
    &screen[latest.and_then(|prompt| screen.find(&prompt.to_string())).unwrap_or(0)..]
}

/// Splits rows at gaps, borders and separators, since a sidebar or a footer shares its rows with text
/// that changes. Digits are dropped, so that a counter or a clock does not make a phrase new.
fn phrases(screen: &str) -> Vec<String> {
    let is_a_separator = |c: char| matches!(c, '\n' | '|' | '·' | '•' | '\u{2500}'..='\u{259f}');
    let parts = screen.split(is_a_separator).flat_map(|part| part.split("  "));
    let plain = |part: &str| part.to_lowercase().replace(char::is_numeric, "").trim().to_owned();
    parts.map(plain).filter(|phrase| !phrase.is_empty()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 2)
}

/// Whether the rows that name a command mark it as done. It is `None` if none does name it.
pub fn is_marked_done(screen: &str, call: Marker) -> Option<bool> {
    let rows = screen.lines().filter_map(|row| row.split_once(&call.to_string()));
    rows.map(|(before, _)| before.contains(['✓', '✔', '✅'])).reduce(|a, b| a || b)
}

/// Whether one row holds the start of both replies.
pub fn joins(screen: &str, abandoned: u32, whole: u32) -> bool {
    let holds = |row: &str, number| Marker(Kind::Opening, number).times_in(row) > 0;
    screen.lines().any(|row| holds(row, abandoned) && holds(row, whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gains_a_notice(first: &str, before: &str, after: &str) -> bool {
        let mut baseline = Baseline::default();
        baseline.add(first);
        baseline.gains_a_notice(before, after, "prompt alpha flies")
    }

    #[test]
    fn a_notice_is_a_sign_of_an_error_or_a_sentence_and_a_footer_is_neither() {
        let notice = |added: &str| {
            gains_a_notice("> ready", "> ready", &format!("alpha0001 fli\n{added}\n> ready"))
        };
        assert!(notice("API Error: 500") && notice("The model went away without finishing"));
        assert!(!notice("") && !notice("Worked for 3s"));
    }

    #[test]
    fn the_same_notice_counts_again_unless_it_is_above_the_prompt() {
        assert!(gains_a_notice("", "Failed.", "Failed."));
        assert!(!gains_a_notice("", "Failed.", "Failed.\nprompt0001"));
    }

    #[test]
    fn a_footer_is_no_notice_whatever_it_says_and_although_its_numbers_change() {
        let first = "> \nesc to cancel · 5h limit: 9% used";
        let after = |text| format!("prompt0001\n{text}\n> \nesc to cancel · 5h limit: 10% used");
        assert!(!gains_a_notice(first, first, &after("")));
        assert!(gains_a_notice(first, first, &after("Rate limit")));
    }

    #[test]
    fn a_sidebar_is_no_notice_although_its_rows_change() {
        let first = "            │ No errors in any open file";
        assert!(!gains_a_notice(first, first, "prompt0001  │ No errors in any open file"));
    }
}
