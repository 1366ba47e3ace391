//! The run that a reproduction was made from, which its replays are held against.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::format::exit::{Exit, TUI_EXITED};
use crate::format::folder::RunFolder;

/// A person may leave a live run alone for minutes before saving it.
const LONGEST_WATCH_OF_A_RECORDING: Duration = Duration::from_secs(10);
/// A replay may be slower than the run that failed.
const MARGIN: f64 = 1.5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OriginalRun {
    /// For how long a replay goes on once its last step has begun.
    pub watch_ms: u64,
    /// Whether the screen of its last snapshot stayed for all that time.
    pub screen_stayed: bool,
    /// The numbers of its steps that had no effect.
    pub no_effect: BTreeSet<u32>,
    /// How many of its last inputs the program never read.
    pub unread_inputs: usize,
    /// The ways in which the program ended by itself, other than by its bug.
    pub exits: BTreeSet<Exit>,
}

impl OriginalRun {
    pub fn of(run: &RunFolder) -> Self {
        let time = run.steps.since_last_step().unwrap_or_default();
        let watch = match &run.result.failure {
            None => time.min(LONGEST_WATCH_OF_A_RECORDING),
            // The replay makes that wait again if it has to.
            Some(failure) if failure.timed_out => Duration::ZERO,
            // In whole seconds, so that one failure gives one file.
            Some(_) => Duration::from_secs_f64((time.as_secs_f64() * MARGIN).ceil()),
        };
        let exits = run.result.exits.iter().filter(|_| run.result.check() != Some(TUI_EXITED));
        Self {
            watch_ms: watch.as_millis() as u64,
            screen_stayed: false,
            no_effect: run.steps.no_effect.keys().copied().collect(),
            unread_inputs: run.steps.unread_inputs,
            exits: exits.map(|it| it.exit).collect(),
        }
    }

    pub fn watch(&self) -> Duration {
        Duration::from_millis(self.watch_ms)
    }
}
