//! What turns a probe into a reproduction: the steps to replay, and what they showed.

use serde::{Deserialize, Serialize};

use super::original::OriginalRun;
use super::rate::Rate;
use crate::format::folder::Failure;
use crate::format::target::TargetInfo;
use crate::format::trace::Trace;

/// A trace, and what it showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reproduction {
    version: u32,
    /// Empty for the replay of a live run that passed.
    pub check: String,
    /// Version 1 has none.
    #[serde(default)]
    pub signature: Option<String>,
    pub found_on: TargetInfo,
    /// Version 1 does not say.
    #[serde(default)]
    pub target: Option<TargetSource>,
    pub trace: Trace,
    /// How often it failed when it was made. Versions 1 and 2 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Whether its hunt wrote it before shrinking had finished, so that a later hunt may go on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_shrink: bool,
    /// Versions 1 to 3 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<OriginalRun>,
}

/// Where the target came from that a bug was found with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetSource {
    BuiltIn,
    /// A built-in target's text with the copies that `--file` made. Only those are used.
    BuiltInWithFiles(String),
    /// The file's text. It is for the operator to read and pass: a probe never chooses the program.
    File(String),
}

impl Reproduction {
    pub(super) const VERSION: u32 = 4;

    pub fn new(
        failure: Option<&Failure>,
        found_on: TargetInfo,
        target: TargetSource,
        trace: Trace,
    ) -> Self {
        Self {
            version: Self::VERSION,
            check: failure.map(|it| it.check.clone()).unwrap_or_default(),
            signature: failure.map(|it| it.signature.clone()),
            found_on,
            target: Some(target),
            trace,
            rate: None,
            may_shrink: false,
            original: None,
        }
    }

    pub fn target_file(&self) -> Option<&str> {
        match &self.target {
            Some(TargetSource::File(text) | TargetSource::BuiltInWithFiles(text)) => Some(text),
            Some(TargetSource::BuiltIn) | None => None,
        }
    }
}
