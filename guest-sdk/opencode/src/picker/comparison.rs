//! The rule for spinners: a root's is on exactly when it or a descendant is active on the server.

use std::collections::BTreeMap;
use std::fmt;

use probehost_sdk::{Error, Probe, Result};

use super::PickerView;

pub(super) const CHECK: &str = "picker-matches-active";

/// The picker's spinners beside the server's active set. It prints as a map of the spinners.
#[derive(Clone, Debug)]
pub struct Comparison(Vec<Root>);

#[derive(Clone, Debug)]
struct Root {
    title: String,
    spins: bool,
    active_family: Vec<String>,
}

impl Comparison {
    /// `families` gives, for each root's title, the titles of the active sessions in its family.
    pub(super) fn new(
        view: Option<PickerView>,
        families: &BTreeMap<String, Vec<String>>,
    ) -> Result<Self> {
        let Some(view) = view else { return Err(Error::unjudged("the picker is not on screen")) };
        let root = |(title, family): (&String, &Vec<String>)| {
            let mut active_family = family.clone();
            active_family.sort();
            Ok(Root { title: title.clone(), spins: view.is_running(title)?, active_family })
        };
        families.iter().map(root).collect::<Result<_>>().map(Self)
    }

    /// For each root's title, whether its row had a spinner.
    pub fn spinners(&self) -> BTreeMap<&str, bool> {
        self.0.iter().map(|root| (root.title.as_str(), root.spins)).collect()
    }

    /// Whether every spinner was right.
    pub fn agrees(&self) -> bool {
        self.disagreements().is_empty()
    }

    /// Fails `picker-matches-active` unless every spinner was right.
    #[track_caller]
    pub fn check(&self, probe: &Probe) -> Result<()> {
        let cause = if self.0.iter().any(|root| !root.spins && !root.active_family.is_empty()) {
            "an active root is idle in the picker"
        } else {
            "an idle root is running in the picker"
        };
        probe.check(CHECK).because(cause).that(self.agrees(), self.disagreements().join("; "))
    }

    pub(super) fn disagreements(&self) -> Vec<String> {
        let explain =
            |Root { title, spins, active_family }: &Root| match (spins, &active_family[..]) {
                (true, []) => {
                    Some(format!("{title} is running in the picker, but idle on the server"))
                }
                (false, [_, ..]) => Some(format!(
                    "{title} is idle in the picker, but active on the server through {}",
                    active_family.join(", ")
                )),
                _ => None,
            };
        self.0.iter().filter_map(explain).collect()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words =
            |root: &Root| format!("{} {}", root.title, if root.spins { "running" } else { "idle" });
        out.write_str(&self.0.iter().map(words).collect::<Vec<_>>().join(", "))
    }
}
