use std::time::Duration;

use super::duration;
use crate::wasm::bindings::wit::clock;
use crate::wasm::store::State;

/// A change to a file wakes no wait, so the probe looks again at least this often.
const MAX_WAIT: Duration = Duration::from_millis(100);

impl clock::Host for State {
    fn now(&mut self) -> wasmtime::Result<f64> {
        Ok(self.session_between_steps()?.rig.context.timeline.now_ms())
    }

    fn wait_for_activity(&mut self, timeout: u32) -> wasmtime::Result<()> {
        let (activity, seen) = (self.session()?.rig.context.activity.clone(), self.activity_seen);
        let news = || Some(activity.count()).filter(|count| *count != seen);
        self.activity_seen =
            activity.wait_until(duration(timeout).min(MAX_WAIT), news)?.unwrap_or(seen);
        Ok(())
    }
}
