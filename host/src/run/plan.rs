//! What one run does.

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::exit::TUI_EXITED;
use crate::format::folder::RunFolder;
use crate::format::probe::{OriginalRun, Reproduction};
use crate::format::trace::{Aids, Gauntlet, Trace};
use crate::rig::Patience;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The seed, the parameters and any planted faults; for a replay, also the draws and steps.
    pub trace: Trace,
    pub replay: bool,
    /// How many steps to generate, if not as many as the probe declares.
    pub steps: Option<u32>,
    pub requirements: PassRequirements,
    /// Whether the program is watched for a while after the probe has passed.
    pub watches_on: bool,
    /// Without that, it is watched until this long after its last step began.
    pub brief_watch: Option<Duration>,
    pub patience: Patience,
    /// The probe's parameter that takes that as a percentage. The trace keeps its own value.
    pub patience_parameter: Option<String>,
    pub aids: Aids,
    /// The time after which the run begins no more cases, or rolls no more steps.
    pub winds_up_after: Option<Duration>,
    /// The run that this one repeats, if that is known.
    pub original: Option<OriginalRun>,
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

/// What a run must have done for its pass to count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PassRequirements {
    /// No step may be skipped.
    pub every_step: bool,
    /// Not all may be.
    pub some_step: bool,
    /// Every planted fault must fire.
    pub every_fault: bool,
    /// The steps must reach the program: each of them with `every_step`, and otherwise some.
    pub effect: bool,
    /// A TUI may end by itself only as it did in the original run, whatever the probe allows.
    pub no_new_exit: bool,
}

impl Default for PassRequirements {
    fn default() -> Self {
        Self {
            every_step: false,
            some_step: true,
            every_fault: true,
            effect: false,
            no_new_exit: false,
        }
    }
}

/// A run that takes commands on a socket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    /// A listening socket, which the run's processes inherit.
    pub listener: RawFd,
    /// It ends after this long with no command.
    pub idle: Duration,
    /// If set, the run's own probe takes none, and this one takes over if that fails.
    pub successor: Option<KeepAliveProbe>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepAliveProbe {
    pub compiled: PathBuf,
    pub gauntlet: Option<Gauntlet>,
    pub parameters: BTreeMap<String, Value>,
}

impl Plan {
    /// Generates the steps from the trace's seed.
    pub fn seeded(trace: Trace) -> Self {
        Self { trace, ..Self::default() }
    }

    pub fn replay(trace: Trace) -> Self {
        Self { replay: true, ..Self::seeded(trace) }
    }

    /// A trace that the operator gave, whose pass must have tested something.
    pub fn given(trace: Trace) -> Self {
        let requirements = PassRequirements { effect: true, ..PassRequirements::default() };
        Self { requirements, watches_on: true, ..Self::replay(trace) }
    }

    /// Its pass says that a bug is gone, or that a recording still holds.
    pub fn reproduction(Reproduction { check, trace, original, .. }: &Reproduction) -> Self {
        let mut plan = Self { original: original.clone(), ..Self::given(trace.clone()) };
        plan.requirements.every_step = true;
        plan.requirements.no_new_exit = check.is_empty() || check == TUI_EXITED;
        plan
    }

    /// Looks for the failure of `run` again, on the same build.
    pub fn repeating(run: &RunFolder, trace: Trace) -> Self {
        let original = Some(OriginalRun::of(run));
        let mut plan = Self { watches_on: true, original, ..Self::replay(trace) };
        plan.requirements.every_step = true;
        plan.requirements.no_new_exit = run.result.check() == Some(TUI_EXITED);
        plan
    }
}
