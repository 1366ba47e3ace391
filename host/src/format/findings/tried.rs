//! What the hunts of one target have tried, so that the next goes on from there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::format::target::UNKNOWN_VERSION;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tried {
    /// The target's version in the latest hunt.
    build: String,
    /// The faults and cases are numbered as they are tried. This is the latest number.
    count: u64,
    /// The count when that build was first hunted.
    count_before_build: u64,
    /// For each probe, the number of the latest try of each fault and case.
    cases: BTreeMap<String, BTreeMap<String, u64>>,
    /// For each probe, the seeds that it has run on this build.
    seeds: BTreeMap<String, Vec<u64>>,
}

impl Tried {
    /// On another build everything is untried again, but the order stays.
    pub fn begin(&mut self, build: &str) {
        if self.build != build || build == UNKNOWN_VERSION {
            (self.build, self.count_before_build) = (build.to_owned(), self.count);
            self.seeds.clear();
        }
    }

    pub fn add_case(&mut self, probe: &str, case: String) {
        self.count += 1;
        self.cases.entry(probe.to_owned()).or_default().insert(case, self.count);
    }

    /// Lower for a case that was tried longer ago, and 0 for one that never was.
    pub fn recency(&self, probe: &str, case: &str) -> u64 {
        self.cases.get(probe).and_then(|cases| cases.get(case)).copied().unwrap_or(0)
    }

    /// Whether it was tried on this build.
    pub fn has_case(&self, probe: &str, case: &str) -> bool {
        self.recency(probe, case) > self.count_before_build
    }

    pub fn add_seed(&mut self, probe: &str, seed: u64) {
        self.seeds.entry(probe.to_owned()).or_default().push(seed);
    }

    pub fn seeds(&self, probe: &str) -> &[u64] {
        self.seeds.get(probe).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_build_keeps_the_order_and_forgets_the_rest() {
        let mut tried = Tried::default();
        tried.begin("1");
        ["a", "b", "a"].into_iter().for_each(|case| tried.add_case("probe", case.into()));
        tried.add_seed("probe", 7);
        tried.begin("1");
        assert!(tried.has_case("probe", "b") && tried.seeds("probe") == [7]);
        tried.begin("2");
        assert!(!tried.has_case("probe", "b") && tried.seeds("probe").is_empty());
        assert_eq!(["c", "b", "a"].map(|case| tried.recency("probe", case)), [0, 2, 3]);
    }
}
