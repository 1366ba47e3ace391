//! The faults that a sweep had no time for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::format::trace::PlantedFault;
use crate::util::text::count;

#[derive(Default)]
pub struct Untried {
    /// Each with how many are left on it, the most first.
    pub routes: Vec<(String, usize)>,
}

impl Untried {
    /// Each entry has the faults of one run.
    pub fn of(entries: &[Vec<PlantedFault>]) -> Self {
        let mut routes = BTreeMap::<_, usize>::new();
        for fault in entries.iter().filter_map(|entry| entry.last()) {
            *routes.entry(fault.message.route()).or_default() += 1;
        }
        let mut routes = Vec::from_iter(routes);
        routes.sort_by_key(|(_, faults)| Reverse(*faults));
        Self { routes }
    }

    pub fn faults(&self) -> usize {
        self.routes.iter().map(|(_, faults)| faults).sum()
    }

    /// Such as "5 faults, on 2 routes".
    pub fn in_words(&self) -> String {
        format!("{}, on {}", count(self.faults(), "fault"), count(self.routes.len(), "route"))
    }
}
