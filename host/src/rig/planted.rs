//! The fault that `sweep`, or a trace that it found, plants without the probe's knowledge.

use std::time::Duration;

use super::proxy::{Action, Armed, Pattern, Proxy, Trigger};
use super::{Context, Result};
use crate::target::Http;
use crate::trace::{FaultAction, PlantedFault};

/// Long enough for the probe's next steps to overtake the message, and short enough to stay below
/// the timeouts of programs and probes.
const LATE_BY: Duration = Duration::from_secs(3);

pub struct Planted {
    phase: Option<String>,
    trigger: Trigger,
    /// Set while the fault's phase lasts, and kept once it has hit.
    armed: Option<Armed>,
}

impl Planted {
    pub fn new(fault: PlantedFault, http: &Http) -> Result<Self> {
        let pattern =
            Pattern::new(Some(&fault.method), None, Some(&http.route_pattern(&fault.path)))?;
        let action = match fault.action {
            FaultAction::DropRequest => Action::DropRequest,
            FaultAction::DropResponse => Action::DropResponse,
            FaultAction::LateRequest => Action::HoldRequest(Some(LATE_BY)),
            FaultAction::LateResponse => Action::HoldResponse(Some(LATE_BY)),
            FaultAction::Status503 => Action::Status { status: 503, body: String::new() },
        };
        Ok(Self {
            phase: fault.phase,
            trigger: Trigger { planted: true, ..Trigger::new(pattern, action) },
            armed: None,
        })
    }

    /// Arms the fault if this is its phase, and disarms it if not. It fires at most once.
    pub fn enter<'a>(
        &mut self,
        context: &Context,
        phase: Option<&str>,
        mut proxies: impl Iterator<Item = &'a Proxy>,
    ) -> Result<()> {
        self.armed.iter().for_each(Armed::disarm);
        self.armed.take_if(|armed| armed.hits() == 0);
        if self.armed.is_none() && self.phase.as_deref() == phase {
            self.armed = Some(Armed::new(context, self.trigger.clone()));
            proxies.try_for_each(|proxy| self.cover(proxy))?;
        }
        Ok(())
    }

    /// Extends an armed fault to one more TUI.
    pub fn cover(&self, proxy: &Proxy) -> Result<()> {
        self.armed.iter().try_for_each(|armed| proxy.arm_shared(armed))
    }
}
