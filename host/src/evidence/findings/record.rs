//! `hunt.json`. This is a stored format: add to it, and change nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::format::document::file_stem;
use crate::format::folder::{Failure, RunFolder, RunResult};
use crate::format::probe::Description;
use crate::format::target::{Target, TargetInfo};
use crate::format::timeline::Event;
use crate::format::trace::gist;
use crate::util::digest::sha256;
use crate::util::text::{first_line, shell_line};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub(super) version: u32,
    /// What the latest hunt into this folder ran.
    pub target: TargetInfo,
    pub seed: u64,
    pub effort: Effort,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// What its files and the folder of its evidence are called.
    pub name: String,
    pub status: Status,
    pub found_on: TargetInfo,
    #[serde(flatten)]
    pub failure: Failure,
    pub expected: String,
    /// For a target that was a command line: that, and the files of its project.
    pub started_as: Option<String>,
    pub files: Vec<String>,
    /// In plain words, each with the faults that strike in it.
    pub steps: Vec<String>,
    #[serde(flatten)]
    pub proof: Proof,
    pub found_after_ms: u64,
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    New,
    StillThere,
    /// Its replay could not be judged, or it belongs to another target.
    Unchecked,
    Gone,
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::New => "new",
            Self::StillThere => "still there",
            Self::Unchecked => "unchecked",
            Self::Gone => "gone",
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub runs: u32,
    pub reproduced: u32,
    /// Whether it was seen to go away without its planted faults.
    pub needs_its_faults: bool,
}

/// What a hunt did besides its findings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effort {
    pub duration_ms: u64,
    /// How many runs of each probe the search made.
    pub runs: BTreeMap<String, usize>,
    /// How many steps those took.
    pub steps: u64,
    /// The faults and acts that there was no time for.
    pub untried: usize,
    /// The probes that could not be run on this target.
    pub unusable: Vec<String>,
    pub errors: Vec<Remark>,
    /// The failures that did not come back steadily.
    pub doubts: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    pub text: String,
    pub times: usize,
    /// A run folder that shows it. The record gives it from the hunt's folder.
    pub evidence: PathBuf,
}

impl Effort {
    /// Says whether the run ended in an error of a new kind.
    pub fn count_error(&mut self, result: &RunResult) -> bool {
        let Some(text) = result.error.as_ref().map(|error| first_line(&error.message)) else {
            return false;
        };
        if let Some(known) = self.errors.iter_mut().find(|it| gist(&it.text) == gist(text)) {
            known.times += 1;
            return false;
        }
        self.errors.push(Remark { text: text.to_owned(), times: 1, evidence: result.dir.clone() });
        true
    }

    pub fn doubt(&mut self, signature: &str, why: &str, evidence: PathBuf) {
        self.doubts.push(Remark { text: format!("{signature} ({why})"), times: 1, evidence });
    }
}

impl Finding {
    pub fn of(
        run: &RunFolder,
        probe: &Description,
        target: &Target,
        proof: Proof,
        found_after: Duration,
    ) -> Result<Self> {
        let failure = run.result.failure.clone().context("a finding needs a failure")?;
        Ok(Self {
            name: name(&run.result.target.name, &failure.signature),
            status: Status::New,
            found_on: run.result.target.clone(),
            expected: probe.expectation(&failure.check).to_owned(),
            failure,
            started_as: (!target.command_line.is_empty()).then(|| shell_line(&target.command_line)),
            files: target
                .files
                .keys()
                .filter_map(|it| Some(it.0.strip_prefix("project/")?.to_owned()))
                .collect(),
            steps: steps_in_words(run)?,
            proof,
            found_after_ms: found_after.as_millis() as u64,
            command: run.manifest.again.clone(),
        })
    }

    /// Whether the latest hunt saw it fail.
    pub fn is_there(&self) -> bool {
        matches!(self.status, Status::New | Status::StillThere)
    }

    /// The signature without its check.
    pub fn cause(&self) -> &str {
        let Failure { check, signature, .. } = &self.failure;
        signature.strip_prefix(&format!("{check}: ")).unwrap_or(signature)
    }
}

/// The same in every hunt, so that shards and later hunts agree.
pub(super) fn name(target: &str, signature: &str) -> String {
    let check = signature.split(": ").next().unwrap_or_default();
    format!("{}-{}-{}", file_stem(target), file_stem(check), &sha256(signature.as_bytes())[..6])
}

fn steps_in_words(run: &RunFolder) -> Result<Vec<String>> {
    let mut steps: Vec<String> = Vec::new();
    for entry in run.entries()? {
        match entry?.event {
            Event::Step { words, .. } => steps.push(words),
            Event::FaultFired { index } if let Some(fault) = run.trace.faults.get(index) => {
                match steps.last_mut() {
                    Some(step) => *step += &format!("; {}", fault.in_plain_words()),
                    None => steps.push(fault.in_plain_words()),
                }
            }
            _ => {}
        }
    }
    Ok(steps)
}
