//! Where a hunt's files are, and what several hunts say together.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::finding::Finding;
use super::record::Record;
use crate::format::document;

pub struct Findings {
    pub dir: PathBuf,
    pub record: Record,
}

impl Findings {
    pub const RECORD: &str = "hunt.json";
    pub const PAGE: &str = "index.html";
    /// Where runs are made. Only one run of each kind of error stays.
    pub const RUNS: &str = "runs";

    pub fn open(dir: &Path) -> Result<Self> {
        let file = dir.join(Self::RECORD);
        let record = document::parse_versioned(&document::read_text(&file)?, Record::VERSION)
            .with_context(|| format!("cannot use {}", file.display()))?;
        Ok(Self { dir: dir.to_owned(), record })
    }

    pub fn file(&self, finding: &Finding, extension: &str) -> PathBuf {
        self.dir.join(format!("{}.{extension}", finding.name))
    }

    /// The run folder that shows a finding.
    pub fn evidence(&self, finding: &Finding) -> PathBuf {
        self.dir.join(finding.evidence.as_ref().unwrap_or(&finding.name))
    }
}

/// Each finding of these hunts once for each release, in its surest and smallest form. Those that matter most come first.
pub fn distinct<'a>(hunts: &[&'a Findings]) -> Vec<(&'a Findings, &'a Finding)> {
    let all = hunts.iter().flat_map(|hunt| hunt.record.findings.iter().map(move |it| (*hunt, it)));
    let (mut all, mut seen) = (Vec::from_iter(all), BTreeSet::new());
    all.sort_by_key(|(_, it)| (it.status, Reverse(it.proof.reproduced), it.steps.len()));
    all.retain(|(hunt, it)| {
        seen.insert((&it.found_on.name, &hunt.record.target.version, &it.failure.signature))
    });
    all.sort_by_key(|(_, it)| {
        ((!it.is_there()).then_some(it.status), it.severity, it.found_after_ms)
    });
    all
}
