//! One entry of `hunt.json`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::document::file_stem;
use crate::format::folder::Failure;
use crate::format::probe::Rate;
use crate::format::target::TargetInfo;
use crate::format::trace::{Aids, Link, Severity};
use crate::util::digest::sha256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// What its files are called. It stays the same when a rebuild changes the signature.
    pub name: String,
    /// The program, the harm and the trigger. Opening a record of an earlier release fills it in.
    #[serde(default)]
    pub title: String,
    pub status: Status,
    /// Why it is unconfirmed or unchecked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The reason with which the latest hunt's target lists it as a known bug.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    /// Whether it is less severe than the latest hunt's `--fail-on`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub below_fail_on: bool,
    /// Whether its reproduction is also kept as text. Then deleting that forgets the finding.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_text: bool,
    #[serde(default = "major")]
    pub severity: Severity,
    /// The probe that found it.
    #[serde(default)]
    pub probe: String,
    /// The links on which its reproduction plants faults.
    #[serde(default)]
    pub links: Vec<Link>,
    pub found_on: TargetInfo,
    /// What a program that was given as a command says to `--version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program_version: Option<String>,
    #[serde(flatten)]
    pub failure: Failure,
    pub expected: String,
    /// The files and variables that the run had, but that its reproduction does not carry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// In plain words, each with the faults that are planted in it.
    pub steps: Vec<String>,
    #[serde(flatten)]
    pub proof: Proof,
    /// How many replays have passed since the last that failed, over all hunts.
    #[serde(default)]
    pub passes: u32,
    pub found_after_ms: u64,
    pub command: String,
    /// Its run folder, if that is not called by its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
}

fn major() -> Severity {
    Severity::Major
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    New,
    StillThere,
    /// It was seen, but may not be the program's fault.
    Unconfirmed,
    /// Its replays could not tell whether it is still there, or it belongs to another target.
    Unchecked,
    Gone,
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::New => "new",
            Self::StillThere => "still there",
            Self::Unconfirmed => "unconfirmed",
            Self::Unchecked => "unchecked",
            Self::Gone => "gone",
        })
    }
}

/// What the replays of a reproduction showed.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Proof {
    pub runs: u32,
    pub reproduced: u32,
    /// Whether it was seen to go away without its planted faults.
    pub needs_its_faults: bool,
    /// If not, the next hunt goes on shrinking it.
    #[serde(default)]
    pub shrunk: bool,
    /// What makes its steps fail steadily, where they do not by themselves.
    #[serde(default, skip_serializing_if = "Aids::is_none")]
    pub aids: Aids,
}

impl Proof {
    pub fn rate(self) -> Rate {
        Rate { failures: self.reproduced, runs: self.runs }
    }

    pub fn with_rate(self, rate: Rate) -> Self {
        Self { runs: rate.runs, reproduced: rate.failures, ..self }
    }
}

impl Finding {
    /// The same in every hunt, so that shards agree.
    pub fn name_for(target: &str, failure: &Failure) -> String {
        let hash = &sha256(failure.signature.as_bytes())[..6];
        format!("{}-{}-{hash}", file_stem(target), file_stem(&failure.check))
    }

    /// Whether the latest hunt saw it fail.
    pub fn is_there(&self) -> bool {
        matches!(self.status, Status::New | Status::StillThere)
    }

    pub fn fails_its_hunt(&self) -> bool {
        self.is_there() && self.known.is_none() && !self.below_fail_on
    }

    /// Why its steps cannot be trusted as they stand. Every view shows this beside the title.
    pub fn caveat(&self) -> Option<&'static str> {
        match self.proof {
            Proof { runs: 0, .. } => Some("not replayed"),
            Proof { reproduced: 0, .. } => Some("never came back"),
            Proof { shrunk: false, .. } => Some("not shrunk"),
            _ => None,
        }
    }

    pub fn is_flaky(&self) -> bool {
        self.proof.rate().is_flaky()
    }

    /// The program and its version, for people.
    pub fn version(&self) -> String {
        let TargetInfo { name, version } = &self.found_on;
        match &self.program_version {
            Some(said) => format!("{said} ({name} {version})"),
            None => format!("{name} {version}"),
        }
    }
}
