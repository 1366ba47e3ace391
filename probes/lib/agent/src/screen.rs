//! What a turn must leave on the screen.

use std::collections::BTreeSet;

use crate::marker::{Kind, Marker};

/// Any of these in a new place is a notice, however short.
const SIGNS_OF_TROUBLE: [&str; 14] = [
    "error",
    "fail",
    "abort",
    "cancel",
    "interrupt",
    "lost",
    "unable",
    "cannot",
    "retry",
    "limit",
    "✕",
    "✗",
    "⚠",
    "■",
];
/// So are this many words that were not on screen before. Fewer may be a footer, such as "Worked for 3s".
const WORDS_OF_A_NOTICE: usize = 4;

/// Whether the agent has said anything of its own between two screens. `ours` is the probe's text.
///
/// Rows are counted and not only compared, since an earlier turn may have had the same notice.
pub fn gains_a_notice(before: &str, after: &str, ours: &str) -> bool {
    let [before, after, ours] = [before, after, ours].map(str::to_lowercase);
    let mut old_rows = Vec::from_iter(before.lines().map(words));
    // Old rows may have scrolled off, so a sign below the latest prompt counts regardless, and with no
    // prompt in sight, any sign.
    let latest = Marker::all_in(&after).into_iter().filter(|it| it.0 == Kind::Prompt).max();
    let turn = latest
        .and_then(|prompt| after.find(&prompt.to_string()))
        .map_or(&*after, |at| &after[at..]);
    let new_rows = after.lines().map(words).filter(|row| {
        old_rows
            .iter()
            .position(|old| old == row)
            .map(|index| old_rows.swap_remove(index))
            .is_none()
    });
    // Text that was cut ends in part of a word.
    let is_its_own = |word: &&str| !words(&ours).iter().any(|it| it.starts_with(word));
    SIGNS_OF_TROUBLE.iter().any(|sign| {
        turn.contains(sign) || after.matches(sign).count() > before.matches(sign).count()
    }) || BTreeSet::from_iter(new_rows.flatten().filter(is_its_own)).len() >= WORDS_OF_A_NOTICE
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 2).collect()
}

/// Whether one row holds the start of both replies.
pub fn joins(screen: &str, abandoned: u32, whole: u32) -> bool {
    let holds = |row: &str, number| Marker(Kind::Opening, number).times_in(row) > 0;
    screen.lines().any(|row| holds(row, abandoned) && holds(row, whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_is_a_sign_of_trouble_or_a_sentence_and_a_footer_is_neither() {
        let notice = |added: &str| {
            gains_a_notice("> ready", &format!("alpha0001 fli\n{added}\n> ready"), "alpha flies")
        };
        assert!(notice("API Error: 500") && notice("The model went away without finishing"));
        assert!(!notice("") && !notice("Worked for 3s"));
    }

    #[test]
    fn the_same_notice_counts_again_unless_it_is_above_the_prompt() {
        assert!(gains_a_notice("Failed.", "Failed.", ""));
        assert!(!gains_a_notice("Failed.", "Failed.\nprompt0001", ""));
    }
}
