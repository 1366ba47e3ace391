//! `hunt.json`. This is a stored format: any change but an addition needs a version and an upgrade.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Status};
use super::ledger::{Counts, Ledger};
use crate::format::exit::Exit;
use crate::format::target::TargetInfo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// What the latest hunt into this folder ran.
    pub target: TargetInfo,
    pub seed: u64,
    pub effort: SearchStats,
    /// What the ledger of that target says.
    #[serde(default)]
    pub cases: Counts,
    pub findings: Vec<Finding>,
    /// By the name of each target that was hunted into this folder.
    #[serde(default)]
    pub ledgers: BTreeMap<String, Ledger>,
}

/// What the latest hunt did besides its findings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SearchStats {
    pub duration_ms: u64,
    /// How many runs of each probe the search made.
    pub runs: BTreeMap<String, usize>,
    /// How many steps those took.
    pub steps: u64,
    /// A sample of the screens that they reached.
    #[serde(default)]
    pub screens: Vec<String>,
    /// The probes that could not be run on this target.
    pub unusable: Vec<String>,
    /// One for each kind of error that a run of the search ended in.
    pub errors: Vec<ErrorGroup>,
    #[serde(default)]
    pub exits: Vec<ExitGroup>,
    /// Why the hunt did not come to its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// Up to version 2, a hunt kept no ledger, and counted in how many runs each check held.
    #[serde(default, skip_serializing)]
    pub held: BTreeMap<String, usize>,
    #[serde(default, skip_serializing)]
    pub tried: usize,
    #[serde(default, skip_serializing)]
    pub untried: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorGroup {
    pub text: String,
    /// The rest of the message, such as the last screen.
    #[serde(default)]
    pub detail: String,
    pub times: usize,
    /// A run folder that shows it, as a path from the hunt's folder.
    pub evidence: PathBuf,
}

/// Exits of the program that no step asked for, and that have the same code and last words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExitGroup {
    pub exit: Exit,
    pub last_words: String,
    pub times: usize,
}

impl fmt::Display for ExitGroup {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}× it {}", self.times, self.exit)?;
        if self.last_words.is_empty() { Ok(()) } else { write!(out, ": {}", self.last_words) }
    }
}

impl Record {
    pub const VERSION: u32 = 3;

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledgers.get(&self.target.name)
    }

    pub fn note_hunt(&mut self, has_named_probes: bool) {
        self.ledgers.entry(self.target.name.clone()).or_default().note_hunt(has_named_probes);
    }

    /// Why "no findings" could not be believed of this hunt. With no gap, it can.
    pub fn gaps(&self) -> Vec<String> {
        let SearchStats { runs, errors, unusable, unfinished, .. } = &self.effort;
        let mut gaps = Vec::from_iter(unfinished.clone());
        gaps.extend(
            unusable.iter().map(|probe| format!("{probe} could not be run on this target")),
        );
        let errors: usize = errors.iter().map(|error| error.times).sum();
        if gaps.is_empty() && runs.values().sum::<usize>() <= errors {
            gaps.push("no run could be judged".to_owned());
        }
        let probes = self.ledger().into_iter().flat_map(|ledger| &ledger.probes);
        for (name, probe) in
            probes.filter(|(it, _)| runs.contains_key(*it) && !unusable.contains(it))
        {
            gaps.extend(probe.many_misses().map(|misses| {
                format!("{name} has no verdict for {misses} of its {} cases", probe.cases.len())
            }));
        }
        let Counts { held, failed, not_exercised, .. } = self.cases;
        if gaps.is_empty() && held + failed == 0 && not_exercised > 0 {
            gaps.push("no case was exercised".to_owned());
        }
        let unchecked = self.findings.iter().filter(|finding| self.left_unchecked(finding));
        gaps.extend(unchecked.map(|finding| format!("{} could not be checked", finding.name)));
        gaps
    }

    /// A folder can also hold the findings of other targets, which are not this hunt's to check.
    pub fn left_unchecked(&self, finding: &Finding) -> bool {
        finding.status == Status::Unchecked && finding.found_on.name == self.target.name
    }
}
