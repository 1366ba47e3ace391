//! The only count of what was tested: what became of each case, over all hunts of one build.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::probe::Description;
use crate::format::target::UNKNOWN_VERSION;
use crate::format::trace::{GeneralCheck, Link};

/// So few cases without a verdict are no gap, however few were tried.
const TOLERATED_MISSES: usize = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The target's version.
    pub build: String,
    pub probes: BTreeMap<String, ProbeLedger>,
    /// How long those hunts took together.
    #[serde(default)]
    pub duration_ms: u64,
    /// Whether each of them was given its probes with `--probe`.
    #[serde(default)]
    pub only_named_probes: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbeLedger {
    /// By the name of each case.
    pub cases: BTreeMap<String, CaseOutcome>,
    /// The names of the first pass, under the shard that they fell to, such as `1/1`.
    pub first_pass: BTreeMap<String, BTreeSet<String>>,
    /// The checks that the probe can put to the test.
    pub checks: BTreeSet<String>,
    /// What the probe says of itself, and of each check of its own.
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub expects: BTreeMap<String, String>,
    /// Numbers the cases as they are tried. It outlives a build, so that the next begins with those
    /// that were tried longest ago.
    pub order: BTreeMap<String, u64>,
}

/// Where two hunts disagree, the later variant stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum CaseOutcome {
    Error {
        reason: String,
    },
    /// Its steps did not reach the program, or its fault did not fire.
    NotExercised {
        reason: String,
    },
    /// Not exercised either, but nothing went wrong: it needs what the target lacks, or more time.
    Inapplicable {
        reason: String,
    },
    Held {
        checks: BTreeSet<String>,
    },
    Failed {
        signature: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub held: usize,
    pub failed: usize,
    pub not_exercised: usize,
    pub error: usize,
    /// Of the first pass.
    pub left: usize,
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { held, failed, not_exercised, error, .. } = self;
        write!(out, "{held} held, {failed} failed, {not_exercised} not exercised, {error} in error")
    }
}

impl fmt::Display for CaseOutcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Error { reason } => write!(out, "error ({reason})"),
            Self::NotExercised { reason } | Self::Inapplicable { reason } => {
                write!(out, "not exercised ({reason})")
            }
            Self::Held { .. } => write!(out, "held"),
            Self::Failed { signature } => write!(out, "failed ({signature})"),
        }
    }
}

impl CaseOutcome {
    /// Why it has no verdict, if it has none.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Error { reason }
            | Self::NotExercised { reason }
            | Self::Inapplicable { reason } => Some(reason),
            Self::Held { .. } | Self::Failed { .. } => None,
        }
    }

    /// Whether another try might give it a verdict.
    pub fn is_a_miss(&self) -> bool {
        matches!(self, Self::Error { .. } | Self::NotExercised { .. })
    }
}

impl Ledger {
    /// On another build everything is untried again.
    pub fn begin(&mut self, build: &str) {
        if self.build != build || build == UNKNOWN_VERSION {
            build.clone_into(&mut self.build);
            (self.duration_ms, self.only_named_probes) = (0, false);
            for probe in self.probes.values_mut() {
                *probe = ProbeLedger { order: probe.order.clone(), ..ProbeLedger::default() };
            }
        }
    }

    pub fn of(&mut self, probe: &str) -> &mut ProbeLedger {
        self.probes.entry(probe.to_owned()).or_default()
    }

    /// Comes before a hunt's probes are entered. One hunt with the usual probes is enough for a build.
    pub fn note_hunt(&mut self, has_named_probes: bool) {
        let is_first = self.used_probes().next().is_none();
        self.only_named_probes = has_named_probes && (self.only_named_probes || is_first);
    }

    /// Without those that only hunted an earlier build.
    pub fn used_probes(&self) -> impl Iterator<Item = (&str, &ProbeLedger)> {
        let used =
            self.probes.iter().filter(|(_, it)| !it.first_pass.is_empty() || !it.cases.is_empty());
        used.map(|(name, probe)| (name.as_str(), probe))
    }

    /// Takes in another folder's ledger of the same build.
    pub fn add(&mut self, other: &Self) {
        self.note_hunt(other.only_named_probes);
        self.duration_ms += other.duration_ms;
        for (name, other) in &other.probes {
            let own = self.of(name);
            for (case, outcome) in &other.cases {
                if own.cases.get(case) < Some(outcome) {
                    own.cases.insert(case.clone(), outcome.clone());
                }
            }
            for (shard, names) in &other.first_pass {
                own.first_pass.entry(shard.clone()).or_default().extend(names.iter().cloned());
            }
            own.checks.extend(other.checks.iter().cloned());
            own.expects.extend(other.expects.clone());
            if own.summary.is_empty() {
                own.summary.clone_from(&other.summary);
            }
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.probes.values().for_each(|probe| probe.count_into(&mut counts));
        counts
    }
}

impl ProbeLedger {
    pub fn describe(&mut self, description: &Description) {
        let Description { summary, checks, .. } = description;
        // Every disk fault brings this check with it.
        let implied =
            description.hunt().links.contains(&Link::Disk).then_some(&GeneralCheck::FileSurvives);
        self.checks.extend(checks.iter().chain(implied).map(ToString::to_string));
        for (check, sentence) in description.own_checks() {
            self.checks.insert(check.clone());
            self.expects.insert(check.clone(), sentence.clone());
        }
        self.summary.clone_from(summary);
    }

    pub fn count_into(&self, counts: &mut Counts) {
        counts.left += self.left().len();
        for outcome in self.cases.values() {
            *match outcome {
                CaseOutcome::Held { .. } => &mut counts.held,
                CaseOutcome::Failed { .. } => &mut counts.failed,
                CaseOutcome::Error { .. } => &mut counts.error,
                _ => &mut counts.not_exercised,
            } += 1;
        }
    }

    /// A verdict is never given up for a try that has none.
    pub fn record(&mut self, case: &str, outcome: CaseOutcome) {
        if outcome.reason().is_none() || !self.is_judged(case) {
            self.cases.insert(case.to_owned(), outcome);
        }
    }

    pub fn note_try(&mut self, case: &str) {
        let latest = self.order.values().max().copied().unwrap_or(0);
        self.order.insert(case.to_owned(), latest + 1);
    }

    pub fn is_judged(&self, case: &str) -> bool {
        self.cases.get(case).is_some_and(|it| it.reason().is_none())
    }

    pub fn left(&self) -> BTreeSet<&String> {
        self.first_pass.values().flatten().filter(|it| !self.cases.contains_key(*it)).collect()
    }

    /// The shards that no hunt has run, of the split that lacks the fewest.
    pub fn missing_shards(&self) -> Vec<String> {
        let splits = self.first_pass.keys().filter_map(|it| it.split_once('/')?.1.parse().ok());
        let missing = |count: usize| {
            let shards = (1..=count).map(|index| format!("{index}/{count}"));
            Vec::from_iter(shards.filter(|it| !self.first_pass.contains_key(it)))
        };
        splits.map(missing).min_by_key(Vec::len).unwrap_or_default()
    }

    /// How many of its cases have no verdict although they apply, if that is over a third.
    pub fn many_misses(&self) -> Option<usize> {
        let misses = self.cases.values().filter(|it| it.is_a_miss()).count();
        (misses > TOLERATED_MISSES && misses * 3 > self.cases.len()).then_some(misses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held() -> CaseOutcome {
        CaseOutcome::Held { checks: BTreeSet::new() }
    }

    fn error() -> CaseOutcome {
        CaseOutcome::Error { reason: "no start".into() }
    }

    fn shard(name: &str, first_pass: &[&str], tried: &[(&str, CaseOutcome)]) -> Ledger {
        let mut ledger = Ledger::default();
        let probe = ledger.of("probe");
        probe.first_pass.insert(name.into(), first_pass.iter().map(|&it| it.into()).collect());
        tried.iter().for_each(|(case, outcome)| probe.record(case, outcome.clone()));
        ledger
    }

    #[test]
    fn shards_add_up_and_a_case_counts_once() {
        let mut all = shard("1/2", &["story", "a"], &[("story", held()), ("a", error())]);
        assert_eq!(all.of("probe").missing_shards(), ["2/2"]);
        all.add(&shard("2/2", &["story", "b", "c"], &[("story", error()), ("b", held())]));
        assert!(all.of("probe").missing_shards().is_empty());
        assert_eq!(all.counts(), Counts { held: 2, error: 1, left: 1, ..Counts::default() });
    }

    #[test]
    fn a_build_is_partial_until_a_hunt_with_the_usual_probes() {
        let mut ledger = Ledger::default();
        for (has_named_probes, is_partial) in
            [(true, true), (true, true), (false, false), (true, false)]
        {
            ledger.note_hunt(has_named_probes);
            ledger.of("probe").record("a", held());
            assert_eq!(ledger.only_named_probes, is_partial);
        }
        ledger.begin("2");
        ledger.note_hunt(true);
        assert!(ledger.only_named_probes);
    }

    #[test]
    fn a_new_build_keeps_the_order_and_forgets_the_rest() {
        let mut ledger = shard("1/1", &["a"], &[("a", held()), ("a", error())]);
        ["a", "b", "a"].into_iter().for_each(|case| ledger.of("probe").note_try(case));
        ledger.begin("");
        assert_eq!(ledger.counts().held, 1);
        ledger.begin("2");
        assert_eq!(ledger.counts(), Counts::default());
        assert_eq!(Vec::from_iter(ledger.of("probe").order.values()), [&3, &2]);
    }
}
