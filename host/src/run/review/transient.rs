//! Text that came and went during a wait. A toast with the real cause is usually gone by its end.
//!
//! The recording has every frame, so a run that passes pays nothing for this.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use crate::rig::terminal::Terminal;
use crate::screen::playback::Playback;
use crate::screen::wrapped::is_border;

/// The program may answer the probe's last act just before the wait begins.
const LEAD: Duration = Duration::from_secs(1);
/// The shortest time between two samples of the screen. A longer wait gets fewer.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(10);
const MOST_SAMPLES: u32 = 3000;
const MOST_REMEMBERED: usize = 5000;
const MOST_SHOWN: usize = 12;

struct Phrase {
    text: String,
    first_seen: Duration,
    last_seen: Duration,
    order: usize,
}

pub fn describe(terminal: &Terminal, wait: &Range<Duration>) -> Option<String> {
    // A recording that cannot be read must not hide the failure.
    let phrases = new_phrases(&mut Playback::open(&terminal.recording()).ok()?, wait).ok()?;
    let gone = gone_from(&terminal.text(), phrases);
    let lines: String = gone.iter().map(|phrase| format!("\n│{}", phrase.text)).collect();
    let name = terminal.name();
    (!gone.is_empty()).then(|| format!("text that came and went on {name} during the wait:{lines}"))
}

/// The phrases that came to the screen, by their words.
fn new_phrases(playback: &mut Playback, wait: &Range<Duration>) -> Result<HashMap<String, Phrase>> {
    let mut now = wait.start.saturating_sub(LEAD);
    let interval = SAMPLE_INTERVAL.max((wait.end - now) / MOST_SAMPLES);
    playback.play_until(now)?;
    let before = words(&playback.screen().text());
    let mut seen = HashMap::<String, Phrase>::new();
    while let Some(next) = playback.next_time()?.filter(|next| *next <= wait.end) {
        now = next.max(now + interval);
        playback.play_until(now)?;
        let last_seen = playback.next_time()?.unwrap_or(wait.end);
        for text in phrases(&playback.screen().text()) {
            let (words, order) = (words(text), seen.len());
            if let Some(phrase) = seen.get_mut(&words) {
                phrase.last_seen = last_seen;
            } else if order < MOST_REMEMBERED && !before.contains(&words) {
                let text = text.to_owned();
                seen.insert(words, Phrase { text, first_seen: now, last_seen, order });
            }
        }
    }
    Ok(seen)
}

/// Those that stayed longest, in the order that they came. Text that only grew has not gone.
fn gone_from(last_screen: &str, phrases: HashMap<String, Phrase>) -> Vec<Phrase> {
    let mut phrases = Vec::from_iter(phrases);
    phrases.sort_by_key(|(words, phrase)| (Reverse(words.len()), phrase.order));
    let (mut covered, mut gone) = (words(last_screen), Vec::new());
    for (words, phrase) in phrases {
        if !covered.contains(&words) {
            covered.extend(["\n", &words]);
            gone.push(phrase);
        }
    }
    gone.sort_by_key(|phrase| Reverse(phrase.last_seen.saturating_sub(phrase.first_seen)));
    gone.truncate(MOST_SHOWN);
    gone.sort_by_key(|phrase| phrase.order);
    gone
}

/// A row's parts between borders and gaps, since a toast shares its rows with the page.
fn phrases(screen: &str) -> impl Iterator<Item = &str> {
    let parts = screen.lines().flat_map(|row| row.split(is_border)).flat_map(|it| it.split("  "));
    parts.map(str::trim).filter(|part| words(part).chars().nth(1).is_some())
}

/// Only the letters, so that spinners and timers do not count as new text.
fn words(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect()
}
