//! What the hunts of one release of one target say together.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;

use super::finding::Finding;
use super::folder::{Findings, distinct};
use super::ledger::{CaseOutcome, Counts, Ledger};
use crate::format::trace::GeneralCheck;
use crate::util::text::count;

#[derive(Default)]
pub struct Build<'a> {
    /// The target's name and version.
    pub name: String,
    pub hunts: Vec<&'a Findings>,
    /// Theirs, added up.
    pub ledger: Ledger,
    pub counts: Counts,
    /// For each check of the hunts' probes, in how many cases it held.
    pub held: BTreeMap<String, usize>,
}

impl<'a> Build<'a> {
    /// In the order in which the hunts first have them.
    pub fn all(hunts: &[&'a Findings]) -> Vec<Self> {
        let name =
            |it: &Findings| format!("{} {}", it.record.target.name, it.record.target.version);
        let mut seen = BTreeSet::new();
        let names = hunts.iter().map(|hunt| name(hunt)).filter(|it| seen.insert(it.clone()));
        let build = |own: String| {
            Self::of(hunts.iter().copied().filter(|hunt| name(hunt) == own).collect(), own.clone())
        };
        names.map(build).collect()
    }

    fn of(hunts: Vec<&'a Findings>, name: String) -> Self {
        let mut build = Self { name, ..Self::default() };
        for record in hunts.iter().map(|hunt| &hunt.record) {
            record.ledger().into_iter().for_each(|ledger| build.ledger.add(ledger));
            for (check, runs) in &record.effort.held {
                *build.held.entry(check.clone()).or_default() += runs;
            }
            build.counts.left += record.effort.untried;
        }
        for probe in build.ledger.probes.values() {
            probe.count_into(&mut build.counts);
            for check in &probe.checks {
                build.held.entry(check.clone()).or_default();
            }
            for outcome in probe.cases.values() {
                if let CaseOutcome::Held { checks } = outcome {
                    checks.iter().for_each(|it| *build.held.entry(it.clone()).or_default() += 1);
                }
            }
        }
        Self { hunts, ..build }
    }

    /// A folder can also hold the findings of other targets, which are left out.
    pub fn findings(&self) -> impl Iterator<Item = (&'a Findings, &'a Finding)> + use<'a> {
        let all = distinct(&self.hunts).into_iter();
        all.filter(|(hunt, finding)| finding.found_on.name == hunt.record.target.name)
    }

    pub fn gaps(&self) -> BTreeSet<String> {
        self.hunts.iter().flat_map(|hunt| hunt.record.gaps()).collect()
    }

    pub fn is_unusable(&self, probe: &str) -> bool {
        self.hunts.iter().flat_map(|hunt| &hunt.record.effort.unusable).any(|it| it == probe)
    }

    /// The probes that were run, if every hunt named its own.
    pub fn only_probes(&self) -> Option<String> {
        let names = self.ledger.used_probes().map(|(name, _)| name);
        self.ledger.only_named_probes.then(|| Vec::from_iter(names).join(", "))
    }

    /// What should be, where `check` holds. Up to version 2, a record lacks those of a probe's own checks.
    pub fn meaning(&self, check: &str) -> Option<&str> {
        let general = GeneralCheck::from_str(check, false).map(GeneralCheck::holds_when);
        let own = self.ledger.probes.values().find_map(|probe| probe.expects.get(check));
        general.ok().or(own.map(String::as_str))
    }

    /// Such as "412 held, 9 failed, 3 not exercised, 0 in error".
    pub fn outcomes(&self) -> String {
        match self.hunts.iter().map(|hunt| hunt.record.effort.tried).sum() {
            0_usize => self.counts.to_string(),
            tried => format!("{}, and {tried} that an earlier release tried", self.counts),
        }
    }

    /// What the first pass still lacks, if anything.
    pub fn rest(&self) -> Option<String> {
        let left = self.counts.left;
        let left = (left > 0).then(|| format!("{} left", count(left, "case")));
        let shards = self.ledger.probes.values().flat_map(|probe| probe.missing_shards());
        let unusable = self.hunts.iter().flat_map(|hunt| hunt.record.effort.unusable.clone());
        let missing = BTreeSet::from_iter(shards.map(|it| format!("shard {it}")).chain(unusable));
        let missing = missing.iter().map(|it| format!("{it} missing"));
        Some(Vec::from_iter(left.into_iter().chain(missing)).join(", ")).filter(|it| !it.is_empty())
    }

    /// How far the first pass is, unless the hunts had none.
    pub fn first_pass(&self) -> Option<String> {
        let is_counted = self.counts != Counts::default();
        self.rest().or_else(|| is_counted.then(|| "complete".to_owned()))
    }
}
