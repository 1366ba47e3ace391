//! A probe's handle on a trigger that it armed.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::armed::ArmedTrigger;
use super::traffic::Request;
use super::wire::Wire;
use crate::rig::{Context, Result};

/// Dropping it leaves the trigger armed.
#[derive(Clone)]
pub struct TriggerHandle {
    pub(super) context: Context,
    pub(super) wire: Arc<Mutex<Wire>>,
    pub armed: ArmedTrigger,
}

impl TriggerHandle {
    pub fn wait_for_hit(&self, timeout: Duration) -> Result<Request> {
        let what = format_args!("a request to hit the trigger \"{}\"", self.armed);
        let request = self.context.wait_for(what, timeout, || self.armed.first_hit())?;
        // Taking the wire's lock lets it finish acting on the hit.
        drop(self.wire.lock());
        Ok(request.lock().clone())
    }

    /// Lets what it holds go on, and disarms it.
    pub fn release(&self) -> Result<()> {
        self.finish(Wire::release)
    }

    /// Closes the connections that it holds, and disarms it.
    pub fn abort(&self) -> Result<()> {
        self.finish(Wire::abort)
    }

    fn finish(&self, act: fn(&mut Wire, &ArmedTrigger)) -> Result<()> {
        self.context.activity.ensure_running()?;
        self.armed.disarm();
        act(&mut self.wire.lock(), &self.armed);
        Ok(())
    }
}
