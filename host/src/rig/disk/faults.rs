//! Which fault fires at which call: those that a trace plants, and those that the probe arms.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::format::target::PathPattern;
use crate::format::trace::{DiskCall, FaultAction, Message, Phase, PlantedFault};
use crate::rig::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    action: FaultAction,
    #[serde(default = "write")]
    call: DiskCall,
    path: Option<PathPattern>,
    #[serde(default)]
    skip: u32,
}

fn write() -> DiskCall {
    DiskCall::Write
}

#[derive(Clone, Debug, Serialize)]
pub struct Fired {
    pub action: FaultAction,
    pub call: DiskCall,
    /// The file's real path in the workspace.
    pub path: String,
    /// Its place in the trace, unless the probe armed it.
    #[serde(skip)]
    pub(super) index: Option<usize>,
}

#[derive(Default)]
pub struct Faults {
    planted: Vec<PlantedFault>,
    armed: Vec<Trigger>,
    phase: Phase,
    /// How often each message has passed in each phase.
    passed: HashMap<(Phase, DiskCall, String), u32>,
    fired: Vec<Fired>,
    was_shown: bool,
    /// The fault that has filled the disk.
    full: Option<Fired>,
}

impl Faults {
    pub fn new(planted: &[PlantedFault]) -> Self {
        Self { planted: planted.to_vec(), ..Self::default() }
    }

    pub fn arm(&mut self, trigger: Trigger) -> Result<()> {
        let Trigger { action, call, .. } = trigger;
        let possible = FaultAction::on_disk(call);
        if !possible.contains(&action) {
            let names = Vec::from_iter(possible.iter().map(ToString::to_string)).join(", ");
            let why = format!("`{action}` cannot happen to `{call}`; what can is [{names}]");
            return Err(Error::Invalid(why));
        }
        self.armed.push(trigger);
        Ok(())
    }

    pub fn enter_phase(&mut self, phase: &Phase) {
        self.phase = phase.clone();
    }

    /// Counts a call on the file at `path`, whose general name is `name`. Gives which occurrence in
    /// this phase it is, and the fault that fires at it.
    pub fn pass(&mut self, call: DiskCall, path: &Path, name: &str) -> (u32, Option<Fired>) {
        let count = self.passed.entry((self.phase.clone(), call, name.to_owned())).or_default();
        *count += 1;
        let (occurrence, message) = (*count, Message::Disk { call, path: name.to_owned() });
        let is_due = |it: &PlantedFault| {
            it.applies_in(&self.phase) && it.message == message && it.occurrence.get() == occurrence
        };
        let index = self.planted.iter().position(is_due);
        let action =
            index.map(|it| self.planted[it].action).or_else(|| self.take_armed(call, path));
        let fired =
            action.map(|action| Fired { action, call, path: path.display().to_string(), index });
        if action == Some(FaultAction::DiskFull) {
            self.full.clone_from(&fired);
        }
        self.fired.extend(fired.clone());
        (occurrence, fired)
    }

    fn take_armed(&mut self, call: DiskCall, path: &Path) -> Option<FaultAction> {
        let is_due = |it: &mut Trigger| {
            let matches = it.call == call && it.path.as_ref().is_none_or(|it| it.covers(path));
            let left = it.skip;
            it.skip = left.saturating_sub(matches.into());
            matches && left == 0
        };
        let due = self.armed.iter_mut().position(is_due)?;
        Some(self.armed.remove(due).action)
    }

    pub fn is_full(&self) -> bool {
        self.full.is_some()
    }

    /// Says whether the disk was full, and no longer is.
    pub fn make_room(&mut self, armed_too: bool) -> bool {
        if armed_too {
            self.armed.clear();
        }
        self.full.take_if(|fired| armed_too || fired.index.is_some()).is_some()
    }

    pub fn latest(&self) -> Option<&Fired> {
        self.fired.last()
    }

    pub fn show(&mut self) -> Vec<Fired> {
        self.was_shown |= !self.fired.is_empty();
        self.fired.clone()
    }

    pub fn unnoticed(&self) -> Option<Fired> {
        self.fired.iter().find(|fired| fired.index.is_some() && !self.was_shown).cloned()
    }
}
