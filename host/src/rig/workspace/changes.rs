//! Puts the probe's changes of files on the timeline, from which a bug report tells how to repeat them.

use crate::format::timeline::{Bytes, Event, FileChange, Lane, Timeline};

/// A probe that restores the workspace between two starts can change any number of files at once.
const MOST_IN_A_BURST: usize = 8;
const LONGEST_CONTENTS: usize = 16 << 10;

pub struct Changes {
    /// If so, what the probe writes may come from one of them.
    has_private_files: bool,
    /// How many changes have come with no other event between them.
    burst: usize,
    /// How many events the timeline had after the latest of them.
    events: u64,
}

impl Changes {
    pub fn new(has_private_files: bool) -> Self {
        Self { has_private_files, burst: 0, events: 0 }
    }

    pub fn of_writing(&self, path: &str, contents: &[u8]) -> FileChange {
        let is_told = !self.has_private_files
            && contents.len() <= LONGEST_CONTENTS
            && path.trim_start_matches("./").starts_with("project/");
        FileChange::Write { contents: is_told.then(|| Bytes(contents.to_vec())) }
    }

    pub fn record(&mut self, timeline: &Timeline, path: &str, change: FileChange) {
        self.burst = if self.events == timeline.events() { self.burst + 1 } else { 1 };
        if self.burst <= MOST_IN_A_BURST {
            let path = path.trim_start_matches("./").to_owned();
            timeline.record(Event::FileChanged { path, change });
        } else if self.burst == MOST_IN_A_BURST + 1 {
            timeline.note(Lane::Input, "the probe changes more files");
        }
        self.events = timeline.events();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rig::testing::TestEnv;

    #[test]
    fn a_burst_of_changes_takes_few_events_and_hides_no_later_save() {
        let (test_env, mut changes) = (TestEnv::new(), Changes::new(false));
        let timeline = &test_env.context.timeline;
        (0..100).for_each(|it| changes.record(timeline, &format!("./{it}"), FileChange::Remove));
        timeline.warn("something else");
        changes.record(timeline, "saved", FileChange::Merge);
        let paths = test_env.events().into_iter().filter_map(|event| match event {
            Event::FileChanged { path, .. } => Some(path),
            _ => None,
        });
        assert_eq!(Vec::from_iter(paths), ["0", "1", "2", "3", "4", "5", "6", "7", "saved"]);
        assert_eq!(test_env.notes(Lane::Input), ["the probe changes more files"]);
    }

    #[test]
    fn what_may_be_private_is_not_recorded() {
        let is_told = |has_private_files, path| {
            Changes::new(has_private_files).of_writing(path, b"a")
                != FileChange::Write { contents: None }
        };
        assert!(is_told(false, "./project/a.txt"));
        assert!(!is_told(true, "project/a.txt") && !is_told(false, "home/.netrc"));
    }
}
