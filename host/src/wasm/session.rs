//! What the imports act on during `run`.

use std::sync::Arc;
use std::time::Duration;

use crate::format::trace::Chooser;
use crate::rig::final_watch::FinalWatch;
use crate::rig::remote::Remote;
use crate::rig::step_effects::StepEffects;
use crate::rig::{Result, Rig};

pub struct Session {
    pub rig: Arc<Rig>,
    pub chooser: Chooser,
    /// How many steps of a replay were not on offer.
    pub skipped: usize,
    /// The case of the latest step.
    pub case: Option<u32>,
    /// See [`Chooser::wind_up`].
    pub winds_up_after: Option<Duration>,
    /// In a live run, the steps come from here.
    pub remote: Option<Arc<Remote>>,
    pub effects: StepEffects,
    /// `None` if the run has none, or has had it.
    pub final_watch: Option<FinalWatch>,
    /// Whether the probe has only looked since its latest snapshot.
    pub(super) ends_on_a_snapshot: bool,
}

impl Session {
    pub fn new(rig: &Arc<Rig>, chooser: Chooser, remote: Option<Arc<Remote>>) -> Self {
        Self {
            rig: Arc::clone(rig),
            chooser,
            skipped: 0,
            case: None,
            winds_up_after: None,
            remote,
            effects: StepEffects::default(),
            final_watch: None,
            ends_on_a_snapshot: false,
        }
    }

    /// For when the steps are over.
    pub fn watch_on(&mut self) -> Result<()> {
        let Some(watch) = self.final_watch.take() else { return Ok(()) };
        watch.run(&self.rig, self.effects.last_began, self.ends_on_a_snapshot)
    }
}
