//! Keeps a run going after its last step. A program may crash, exit or redraw on a timer, well after
//! it has read its input and gone to sleep.

use std::time::Duration;

use super::{Result, Rig};
use crate::format::timeline::Event;

/// A replay is watched for at least this long.
pub const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// A screen is let off this much sooner than in the recording, where its timer may have been about due.
const TIMER_SLACK: Duration = Duration::from_millis(500);

pub struct FinalWatch {
    /// It lasts until this long after the last step began.
    pub after_last_step: Duration,
    /// And for at least this long.
    pub least: Duration,
    /// Whether the last snapshot's screen is known to stay for all of `after_last_step`.
    pub screen_stays: bool,
    /// Tells that the run will now mostly sleep.
    pub on_begin: fn(),
}

impl FinalWatch {
    /// Whatever goes wrong meanwhile halts the run. `ends_on_a_snapshot` says that the probe has done
    /// nothing to the target since its latest snapshot.
    pub fn run(self, rig: &Rig, last_step: Duration, ends_on_a_snapshot: bool) -> Result<()> {
        let (context, now) = (&rig.context, || rig.context.timeline.elapsed());
        let recorded_end = last_step + self.after_last_step;
        let end = recorded_end.max(now() + self.least);
        let has_ended = || {
            let has_server =
                rig.server().and_then(|it| it.process()).is_ok_and(|it| !it.has_ended());
            let mut tuis = rig.tuis().into_iter().filter(|it| !it.terminal.is_closed());
            (!has_server && tuis.all(|it| it.terminal.has_exited())).then_some(())
        };
        if has_ended().is_some() {
            return Ok(());
        }
        context.timeline.record(Event::Watching);
        (self.on_begin)();
        if let Some((_, tui)) = rig.latest_tui().filter(|_| ends_on_a_snapshot) {
            let known = self.screen_stays.then(|| recorded_end.saturating_sub(TIMER_SLACK));
            rig.snapshots.hold_latest(&tui.terminal, known.unwrap_or_default())?;
        }
        context.activity.wait_until(end.saturating_sub(now()), has_ended).map(drop)
    }
}
