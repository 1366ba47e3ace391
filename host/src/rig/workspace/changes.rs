//! Puts the probe's changes of files on the timeline. It says nothing of their contents, which can be
//! those of a private file.

use crate::format::timeline::{Lane, Timeline};

/// A probe that restores the workspace between two starts can change any number of files at once.
const MOST_IN_A_BURST: usize = 5;

/// Changes with no other event between them.
#[derive(Default)]
pub struct Burst {
    changes: usize,
    /// How many events the timeline had after the latest of them.
    events: u64,
}

impl Burst {
    pub fn note(&mut self, timeline: &Timeline, verb: &str, path: &str) {
        self.changes = if self.events == timeline.events() { self.changes + 1 } else { 1 };
        if self.changes <= MOST_IN_A_BURST {
            let path = timeline.short_excerpt(path.trim_start_matches("./"));
            timeline.note(Lane::Input, format!("the probe {verb} {path}"));
        } else if self.changes == MOST_IN_A_BURST + 1 {
            timeline.note(Lane::Input, "the probe changes more files");
        }
        self.events = timeline.events();
    }
}
