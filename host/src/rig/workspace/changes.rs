//! Puts the probe's changes of files on the timeline. It says nothing of their contents, which can be
//! those of a private file.

use super::Workspace;
use crate::format::timeline::Lane;
use crate::rig::Result;

/// A probe that restores the workspace between two starts can change any number of files at once.
const MOST_IN_A_BURST: usize = 5;

/// Changes with no other event between them.
#[derive(Default)]
pub struct Burst {
    changes: usize,
    /// How many events the timeline had after the latest of them.
    events: u64,
}

impl Workspace {
    /// Makes a change for the probe, and notes it if it succeeds.
    pub fn noting(
        &self,
        verb: &str,
        path: &str,
        change: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        change(self)?;
        let (timeline, burst) = (&self.context.timeline, &mut *self.changes.lock());
        burst.changes = if burst.events == timeline.events() { burst.changes + 1 } else { 1 };
        if burst.changes <= MOST_IN_A_BURST {
            let path = timeline.short_excerpt(path.trim_start_matches("./"));
            timeline.note(Lane::Input, format!("the probe {verb} {path}"));
        } else if burst.changes == MOST_IN_A_BURST + 1 {
            timeline.note(Lane::Input, "the probe changes more files");
        }
        burst.events = timeline.events();
        Ok(())
    }
}
