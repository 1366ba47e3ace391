//! `terminal-restored`, and the rest that a terminal does when its program stops or ends.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::modes::Modes;
use super::wiring::Wiring;
use crate::format::trace::GeneralCheck;
use crate::rig::Context;
use crate::rig::process::{OutputSink, Process};
use crate::util::clock::Stopwatch;
use crate::util::procfs::Stat;

/// How long a program's children get to tidy up after it. A wrapper often goes first.
pub const TIDYING: Duration = Duration::from_secs(5);

/// A traced process also stops for a moment on its way to a signal's handler.
const STILL: Duration = Duration::from_secs(1);

pub struct Owner {
    pub context: Context,
    pub wiring: Arc<Mutex<Wiring>>,
    /// As the program found them.
    pub found: Modes,
}

impl OutputSink for Owner {
    fn latest_output(&self) -> String {
        self.wiring.lock().latest_output()
    }

    fn given_back(&self, process: &Process, when: &str) {
        if !self.context.asks_for(GeneralCheck::TerminalRestored) || process.has_had_guests() {
            return;
        }
        let (mut left, mut all_stopped) = (Vec::new(), Stopwatch::start());
        let is_settled = || {
            let stopped = Vec::from_iter(process.group().map(|(_, stat)| stat.is_stopped()));
            if stopped.contains(&false) {
                all_stopped = Stopwatch::start();
            }
            let can_still_write =
                !stopped.is_empty() && (process.has_ended() || all_stopped.elapsed() < STILL);
            let mut wiring = self.wiring.lock();
            left = if wiring.is_running() {
                wiring.modes().changes_since(&self.found)
            } else {
                Vec::new()
            };
            drop(wiring);
            let is_stopped =
                process.is_stopped() && Stat::of(process.pid).is_some_and(|it| it.is_stopped());
            if !process.has_ended() && !is_stopped {
                left.clear();
            }
            left.is_empty() || !can_still_write
        };
        if self.context.poll(TIDYING, is_settled).is_ok() && !left.is_empty() {
            let (name, left) = (&process.family.name, left.join(", "));
            let message = format!("{name}, {when}, has left the terminal with {left}");
            self.context.fail_check(
                GeneralCheck::TerminalRestored,
                &format!("{when}, it leaves {left}"),
                &message,
            );
        }
    }

    fn last_output(&self, process: &Process) -> String {
        let mut wiring = self.wiring.lock();
        wiring.finish();
        process.hang_up();
        wiring.screen.text()
    }
}
