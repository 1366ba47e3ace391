//! A sample of the screens that a search has reached, so that a reader can tell how far it got.

use std::collections::BTreeSet;
use std::fs;

use crate::format::folder::{RunFolder, Verdict};
use crate::format::timeline::Event;
use crate::util::text::{clip, words};

/// A probe may attach an array of screens under this name.
const ATTACHMENT: &str = "screens";
const MOST_SCREENS: usize = 12;
const LONGEST_SCREEN: usize = 8000;
/// A screen with fewer words of its own is taken for one that the sample has.
const FEWEST_NEW_WORDS: usize = 3;

/// Those that the probe has attached, or else the last of each TUI.
pub fn reached(run: &RunFolder) -> Vec<String> {
    if run.result.verdict != Verdict::Pass {
        return Vec::new();
    }
    let attached = run.attachments.get(ATTACHMENT).cloned().map(serde_json::from_value);
    attached.and_then(Result::ok).unwrap_or_else(|| {
        let entries = run.entries().into_iter().flatten().flatten();
        let files = entries.filter_map(|entry| match entry.event {
            Event::Launch { recording, .. } => Some(run.dir.join(recording).with_extension("txt")),
            _ => None,
        });
        files.flat_map(fs::read_to_string).collect()
    })
}

/// Keeps the first screen, and the others that differ most.
pub fn sample(screens: &mut Vec<String>, screen: String) {
    screens.push(clip(screen.trim_end(), LONGEST_SCREEN).into_owned());
    let latest = screens.len() - 1;
    if screens[latest].is_empty() || (latest > 0 && own_words(screens, latest) < FEWEST_NEW_WORDS) {
        screens.pop();
    } else if screens.len() > MOST_SCREENS {
        let dullest = (1..=latest).min_by_key(|index| own_words(screens, *index));
        screens.remove(dullest.unwrap_or(latest));
    }
}

/// How many words of one screen no other has.
fn own_words(screens: &[String], index: usize) -> usize {
    let others = screens.iter().enumerate().filter(|(other, _)| *other != index);
    let others = BTreeSet::from_iter(others.flat_map(|(_, it)| words(it)));
    BTreeSet::from_iter(words(&screens[index])).difference(&others).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screen_is_kept_only_for_words_of_its_own() {
        let mut screens = Vec::new();
        for screen in ["", "Open Save", "Open Save 12:00 typed", "Really quit now?"] {
            sample(&mut screens, screen.into());
        }
        assert_eq!(screens, ["Open Save", "Really quit now?"]);
    }
}
