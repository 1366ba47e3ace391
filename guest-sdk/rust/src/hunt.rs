//! What a probe gives a hunt to try.

use serde::Serialize;

use crate::Step;
use crate::encode::Object;

/// Where a hunt gets a probe's cases, and which targets the probe suits.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Hunt(Object);

impl Hunt {
    /// The story with no fault, and then a case for each fault on these links, such as `model`. With
    /// no links, all but `disk` are swept.
    pub fn sweep(links: &[&str]) -> Self {
        Self(Object::default().with("method", "sweep").with("links", links))
    }

    /// A case for each step of the gauntlet's story. A probe that is no gauntlet is one case.
    pub fn cases() -> Self {
        Self(Object::default().with("method", "cases"))
    }

    /// One seed after another.
    pub fn seeds() -> Self {
        Self(Object::default().with("method", "seeds"))
    }

    /// Lists a case for the first pass.
    pub fn case(self, steps: &[Step]) -> Self {
        Self(self.0.with_item("cases", steps))
    }

    /// Gives the step that ends a run of listed cases, such as a final check.
    pub fn ending(self, step: Step) -> Self {
        Self(self.0.with("ending", step))
    }

    /// Lets so many cases share one run. The probe must leave the program fit for more after each.
    pub fn batch(self, cases: u32) -> Self {
        Self(self.0.with("batch", cases))
    }

    /// Makes all the probe's cases wait until the first pass of the other probes is over.
    pub fn late(self) -> Self {
        Self(self.0.with("late", true))
    }

    /// Gives a parameter another value in the hunt's seeded runs.
    pub fn setting(self, parameter: &str, value: impl Serialize) -> Self {
        Self(self.0.with_entry("settings", parameter, value))
    }

    /// For seeds: the links on which to sweep the stories that the probe suggests.
    pub fn sweeps(self, links: &[&str]) -> Self {
        Self(self.0.with("links", links))
    }

    /// Names what the target must have: `tui`, `server`, `agent`, or an agent's ability such as `shell`.
    pub fn needs(self, part: &str) -> Self {
        Self(self.0.with_item("needs", part))
    }

    /// Leaves the probe out on a target that has this part, unless the user names it with `--probe`.
    pub fn unless(self, part: &str) -> Self {
        Self(self.0.with_item("unless", part))
    }

    /// Names the parameter that says for how many seconds a seeded run goes on.
    pub fn duration(self, parameter: &str) -> Self {
        Self(self.0.with("duration", parameter))
    }

    /// Names the parameter that says for how many seconds the probe waits before its first input.
    pub fn delay(self, parameter: &str) -> Self {
        Self(self.0.with("delay", parameter))
    }

    /// Names the parameter that says which percentage of its usual time a program gets before the probe
    /// takes it to hang. A shrink lowers it for its candidates, and proves its result with the default.
    pub fn patience(self, parameter: &str) -> Self {
        Self(self.0.with("patience", parameter))
    }
}
