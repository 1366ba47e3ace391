//! Many results in a few lines, as data for the terminal and the summary page to share.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use super::Cell;
use crate::format::folder::{Failure, RunResult, Verdict};
use crate::format::trace::gist;
use crate::util::text::first_line;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub runs: usize,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    /// How many of `passed` had a planted fault that never fired, and so prove nothing.
    pub unfired: usize,
    /// By signature, the most frequent first.
    pub failures: Vec<Group>,
    /// By the first line of the message, the most frequent first.
    pub errors: Vec<Group>,
    /// Those that differ only in their particulars are one group, the most frequent first.
    pub warnings: Vec<Group>,
    pub repeats: Vec<Repeat>,
    /// Visits to each point, over all runs.
    pub coverage: BTreeMap<String, u64>,
    /// The declared points that no run reached.
    pub unreached: Vec<String>,
}

/// Runs that went wrong in the same way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// The check that failed, or the first line of the first of them.
    pub name: String,
    /// The signature that they share, or the like for an error or a warning.
    pub signature: String,
    /// The whole message of the first of `runs`.
    pub message: String,
    /// In order, each once.
    pub seeds: Vec<u64>,
    /// Indexes into the results, in the order of their seeds.
    pub runs: Vec<usize>,
}

/// A seed that ran more than once. It displays as "failed k of n".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub probe: String,
    /// The target's version.
    pub version: String,
    pub seed: u64,
    /// The planted faults, in words.
    pub faults: Option<String>,
    pub runs: usize,
    pub failed: usize,
    pub errored: usize,
}

impl fmt::Display for Repeat {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "failed {} of {}", self.failed, self.runs)?;
        if self.errored > 0 {
            write!(out, ", and {} ended in error", self.errored)?;
        }
        Ok(())
    }
}

impl Summary {
    pub fn of(results: &[RunResult]) -> Self {
        let mut coverage = BTreeMap::<String, u64>::new();
        for (point, visits) in results.iter().flat_map(|result| &result.coverage) {
            *coverage.entry(point.clone()).or_default() += visits;
        }
        let unreached = coverage.iter().filter(|(_, visits)| **visits == 0);
        Self {
            runs: results.len(),
            passed: count(results, Verdict::Pass),
            failed: count(results, Verdict::Fail),
            errored: count(results, Verdict::Error),
            unfired: results.iter().filter(|result| Cell::of(result) == Cell::NeverFired).count(),
            failures: groups(results, |result| result.failure.iter().map(Group::of_failure)),
            errors: groups(results, |result| result.error.iter().map(|it| Group::of(&it.message))),
            warnings: groups(results, |result| result.warnings.iter().map(|it| Group::of(it))),
            repeats: repeats(results),
            unreached: unreached.map(|(point, _)| point.clone()).collect(),
            coverage,
        }
    }
}

fn count<'a>(results: impl IntoIterator<Item = &'a RunResult>, verdict: Verdict) -> usize {
    results.into_iter().filter(|result| result.verdict == verdict).count()
}

impl Group {
    /// That of an error or a warning, with no runs yet.
    fn of(message: &str) -> Self {
        let name = first_line(message).to_owned();
        Self { signature: gist(&name), name, message: message.to_owned(), ..Self::default() }
    }

    fn of_failure(failure: &Failure) -> Self {
        let Failure { check: name, signature, message, .. } = failure.clone();
        Self { name, signature, message, ..Self::default() }
    }
}

fn groups<'a, Groups: Iterator<Item = Group>>(
    results: &'a [RunResult],
    groups_of: impl Fn(&'a RunResult) -> Groups,
) -> Vec<Group> {
    let mut by_seed: Vec<_> = results.iter().enumerate().collect();
    by_seed.sort_by_key(|(_, result)| result.seed);
    let mut groups = BTreeMap::<String, Group>::new();
    for (index, result) in by_seed {
        for group in groups_of(result) {
            let group = groups.entry(group.signature.clone()).or_insert(group);
            group.seeds.push(result.seed);
            group.runs.push(index);
        }
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    for group in &mut groups {
        group.seeds.dedup();
        group.runs.dedup();
    }
    groups.sort_by_key(|group| Reverse(group.runs.len()));
    groups
}

fn repeats(results: &[RunResult]) -> Vec<Repeat> {
    let mut alike = BTreeMap::<_, Vec<&RunResult>>::new();
    for result in results {
        let key = (&result.probe, &result.target.version, result.seed, result.faults_in_words());
        alike.entry(key).or_default().push(result);
    }
    alike
        .into_iter()
        .filter(|(_, runs)| runs.len() > 1)
        .map(|((probe, version, seed, faults), runs)| Repeat {
            probe: probe.clone(),
            version: version.clone(),
            seed,
            faults,
            runs: runs.len(),
            failed: count(runs.iter().copied(), Verdict::Fail),
            errored: count(runs, Verdict::Error),
        })
        .collect()
}

/// The verdict in capitals, and the check if one failed.
pub(super) fn headline(result: &RunResult) -> String {
    let verdict = result.verdict.to_string().to_uppercase();
    result.check().map(|check| format!("{verdict} {check}")).unwrap_or(verdict)
}
