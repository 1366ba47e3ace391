//! `repaint-matches`: a settled screen shows nothing that a full repaint takes away.
//!
//! A resize makes most programs paint afresh, but many also drop a message or close a dialog then.
//! So only debris counts: a part of a frame, or the end of a word.

use std::time::Duration;

use probehost_sdk::{Action, Error, Judge, Probe, Result};
use probehost_steps::Input;

use crate::program::Program;

pub const ACTION: &str = "repaint";
pub const CHECK: &str = "repaint-matches";
const CAUSE: &str = "the screen has leftovers that a repaint takes away";
const STILL: Duration = Duration::from_millis(150);
/// Before the program is blamed, its repaint must have had this long to finish.
const FINISHED: Duration = Duration::from_secs(1);
const CORNERS: &str = "+┌┐└┘╭╮╰╯╔╗╚╝┏┓┗┛";
const EDGES: &str = "-─═━";

pub fn action() -> Action {
    Action::new(ACTION, "make the window one column wider and narrow again, so that it repaints")
}

pub fn check(probe: &Probe, program: &mut Program) -> Result<()> {
    // What a resize does to the rows of an inline program depends on the terminal.
    if !program.is_usable() || !program.tui().modes()?.alternate_screen {
        return Ok(());
    }
    let Some(before) = settled(program, STILL)? else { return Ok(()) };
    let (columns, rows) = program.size()?;
    for columns in [columns + 1, columns] {
        program.take(&Input::Resize { columns, rows })?;
        settled(program, STILL)?;
    }
    probe.checked(CHECK);
    if leftovers(&before, &program.screen()?).is_none() {
        return Ok(());
    }
    match settled(program, FINISHED)?.and_then(|after| leftovers(&before, &after)) {
        Some(left) if !probe.is_excused(CHECK, CAUSE) => {
            let message =
                format!("{CAUSE}\nIt takes away:\n{left}\nBefore it, the screen was:\n{before}");
            Err(Error::fail(CHECK, message).because(CAUSE))
        }
        _ => Ok(()),
    }
}

fn settled(program: &Program, quiet: Duration) -> Result<Option<String>> {
    let still =
        program.tui().within(3 * quiet).wait_for_stillness(quiet).in_time().unless_gone()?;
    still.flatten().map(|()| program.screen()).transpose()
}

/// What is in `before` and not in `after`, if that is their only difference and it is debris.
fn leftovers(before: &str, after: &str) -> Option<String> {
    let (mut gone, mut cuts_a_word) = (String::new(), false);
    for (before, after) in before.split('\n').zip(after.split('\n')) {
        if after.chars().count() > before.chars().count() {
            return None;
        }
        let mut follows_a_kept_letter = false;
        for (old, new) in before.chars().zip(after.chars().chain(std::iter::repeat(' '))) {
            if new != old && new != ' ' {
                return None;
            }
            cuts_a_word |= follows_a_kept_letter && new != old && old.is_ascii_alphabetic();
            follows_a_kept_letter = new.is_ascii_alphabetic();
            gone.push(if new == old { ' ' } else { old });
        }
        gone = format!("{}\n", gone.trim_end());
    }
    let count = |kinds: &str| gone.chars().filter(|it| kinds.contains(*it)).count();
    let is_part_of_a_frame = (1..4).contains(&count(CORNERS))
        && count(EDGES) >= 3
        && !gone.contains(char::is_alphanumeric);
    (!after.trim().is_empty() && (cuts_a_word || is_part_of_a_frame))
        .then(|| gone.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::leftovers;

    #[test]
    fn a_part_of_a_frame_or_a_word_is_left_over() {
        assert_eq!(leftovers("List\n +---+", "List\n").unwrap().trim(), "+---+");
        assert_eq!(leftovers("Doneing", "Done").unwrap().trim(), "ing");
    }

    #[test]
    fn a_message_a_whole_dialog_or_another_layout_is_not() {
        for before in [
            "List\nSaved 3 lines\n",
            "List Saved\n\n",
            "List +---+\n     | a |\n     +---+",
            "Lost\n+---+\n",
        ] {
            assert_eq!(leftovers(before, "List\n\n"), None, "{before}");
        }
    }
}
