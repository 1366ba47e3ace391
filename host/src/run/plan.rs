//! What one run does.

use super::protocol::{Live, PassRequirements};
use crate::format::trace::Trace;

#[derive(Clone, Debug)]
pub struct Plan {
    /// The seed, the parameters and any planted faults; for a replay, also the draws and steps.
    pub trace: Trace,
    pub replay: bool,
    /// How many steps to generate, if not as many as the probe declares.
    pub steps: Option<u32>,
    pub requirements: PassRequirements,
    /// Whether the timeline notes each point at which a fault could be injected.
    pub survey: bool,
    /// Whether those points include the calls on the disk.
    pub surveys_disk: bool,
    /// Starts the target with no tracer, to rule that out as the cause of a failure.
    pub untraced: bool,
    /// Takes each screen as its snapshot, where it would be compared.
    pub records_snapshots: bool,
    pub live: Option<Live>,
}

impl Plan {
    /// Generates the steps from the trace's seed.
    pub fn seeded(trace: Trace) -> Self {
        Self {
            trace,
            replay: false,
            steps: None,
            requirements: PassRequirements::default(),
            survey: false,
            surveys_disk: false,
            untraced: false,
            records_snapshots: false,
            live: None,
        }
    }

    pub fn replay(trace: Trace) -> Self {
        Self { replay: true, ..Self::seeded(trace) }
    }

    pub fn reproduction(trace: Trace) -> Self {
        Self {
            requirements: PassRequirements { every_step: true, ..PassRequirements::default() },
            ..Self::replay(trace)
        }
    }
}
