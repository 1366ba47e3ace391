//! What the ledgers of some hunts say together.

use std::collections::{BTreeMap, BTreeSet};

use super::folder::Findings;
use super::ledger::{CaseOutcome, Counts, Ledger};
use crate::util::text::count;

#[derive(Default)]
pub struct Coverage {
    pub counts: Counts,
    /// For each check of the hunts' probes, in how many cases it held.
    pub held: BTreeMap<String, usize>,
    /// The cases that have no verdict, by their reason.
    pub unjudged: BTreeMap<String, Vec<String>>,
    /// What the first pass lacks besides the cases that are left.
    missing: BTreeSet<String>,
    /// What hunts that kept no outcomes have tried.
    uncounted: usize,
}

impl Coverage {
    pub fn of(hunts: &[&Findings]) -> Self {
        let (mut coverage, mut builds) = (Self::default(), BTreeMap::<_, Ledger>::new());
        for record in hunts.iter().map(|hunt| &hunt.record) {
            let build = builds.entry((&record.target.name, &record.target.version)).or_default();
            record.ledger().into_iter().for_each(|ledger| build.add(ledger));
            for (check, runs) in &record.effort.held {
                *coverage.held.entry(check.clone()).or_default() += runs;
            }
            coverage.missing.extend(record.effort.unusable.iter().cloned());
            coverage.counts.left += record.effort.untried;
            coverage.uncounted += record.effort.tried;
        }
        builds.values().for_each(|ledger| coverage.add(ledger));
        coverage
    }

    fn add(&mut self, ledger: &Ledger) {
        ledger.count_into(&mut self.counts);
        for (name, probe) in &ledger.probes {
            self.missing.extend(probe.missing_shards().iter().map(|it| format!("shard {it}")));
            for check in &probe.checks {
                self.held.entry(check.clone()).or_default();
            }
            for (case, outcome) in &probe.cases {
                if let CaseOutcome::Held { checks } = outcome {
                    checks.iter().for_each(|it| *self.held.entry(it.clone()).or_default() += 1);
                } else if let Some(reason) = outcome.reason() {
                    let cases = self.unjudged.entry(reason.to_owned()).or_default();
                    cases.push(format!("{name}, {case}"));
                }
            }
        }
    }

    /// Such as "412 held, 9 failed, 3 not exercised, 0 in error".
    pub fn outcomes(&self) -> String {
        match self.uncounted {
            0 => self.counts.to_string(),
            tried => format!("{}, and {tried} that an earlier release tried", self.counts),
        }
    }

    /// What the first pass still lacks, if anything.
    pub fn rest(&self) -> Option<String> {
        let left = self.counts.left;
        let left = (left > 0).then(|| format!("{} left", count(left, "case")));
        let missing = self.missing.iter().map(|it| format!("{it} missing"));
        Some(Vec::from_iter(left.into_iter().chain(missing)).join(", ")).filter(|it| !it.is_empty())
    }

    /// How far the first pass is, unless the hunts had none.
    pub fn first_pass(&self) -> Option<String> {
        let is_counted = self.counts != Counts::default();
        self.rest().or_else(|| is_counted.then(|| "complete".to_owned()))
    }
}
