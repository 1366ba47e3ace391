//! A hunt's folder: for each finding a file that replays it, a bug report, a GIF and the evidence of
//! one run, and one page for them all. It is brought up to date at every change.

mod bug_report;
mod record;

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

pub use record::{Effort, Finding, Proof, Record, Remark, Status};

use super::{export, render, write_hunt_page};
use crate::format::document;
use crate::format::folder::{Manifest, RunFolder};
use crate::format::target::TargetInfo;

const VERSION: u32 = 1;
/// Where the evidence goes of failures that are no findings.
const SET_ASIDE: &str = "set-aside";

pub struct Findings {
    pub dir: PathBuf,
    pub record: Record,
    /// A second hunt at the same time would write over this one's record.
    _lock: Option<File>,
}

impl Findings {
    pub const RECORD: &str = "hunt.json";
    pub const PAGE: &str = "index.html";
    /// Where runs are made. Only one of each kind of error stays.
    pub const RUNS: &str = "runs";

    pub fn open(dir: &Path) -> Result<Self> {
        let file = dir.join(Self::RECORD);
        let record = document::parse_versioned(&document::read_text(&file)?, VERSION)
            .with_context(|| format!("cannot use {}", file.display()))?;
        Ok(Self { dir: dir.to_owned(), record, _lock: None })
    }

    /// Takes over what an earlier hunt left, as unchecked. A finding whose file was deleted is forgotten.
    pub fn begin(dir: &Path, target: TargetInfo, seed: u64) -> Result<Self> {
        let shown = dir.display();
        let lock = fs::create_dir_all(dir).and_then(|()| File::open(dir));
        let lock = lock.with_context(|| format!("cannot use the folder {shown}"))?;
        lock.try_lock().map_err(|_| {
            anyhow!("another hunt is writing to {shown}; choose another with --findings")
        })?;
        let earlier = dir.join(Self::RECORD).exists().then(|| Self::open(dir)).transpose()?;
        let mut findings = earlier.map(|it| it.record.findings).unwrap_or_default();
        findings.retain(|finding| dir.join(format!("{}.wasm", finding.name)).exists());
        findings.iter_mut().for_each(|finding| finding.status = Status::Unchecked);
        let record = Record { version: VERSION, target, seed, effort: Effort::default(), findings };
        Ok(Self { dir: dir.to_owned(), record, _lock: Some(lock) })
    }

    /// One of a finding's files, or with no extension, the folder of its evidence.
    pub fn path(&self, finding: &Finding, extension: &str) -> PathBuf {
        self.dir.join(&finding.name).with_extension(extension)
    }

    pub fn file_for(&self, signature: &str) -> PathBuf {
        self.dir.join(self.name_for(signature)).with_extension("wasm")
    }

    /// Adds a finding or replaces it, and moves its run into the folder.
    pub fn add(
        &mut self,
        finding: Finding,
        reproduction: &[u8],
        run: &mut RunFolder,
    ) -> Result<()> {
        let evidence = self.path(&finding, "");
        if run.dir != evidence {
            move_run(run, &evidence)?;
            if run
                .dir
                .read_dir()?
                .flatten()
                .any(|file| file.path().extension() == Some("cast".as_ref()))
            {
                export(run, None, None, &self.path(&finding, "gif"))?;
            }
        }
        document::write_whole(&self.path(&finding, "wasm"), reproduction)?;
        document::write_whole(&self.path(&finding, "md"), bug_report::write(&finding).as_bytes())?;
        self.record.findings.retain(|other| other.name != finding.name);
        self.record.findings.push(finding);
        self.record.findings.sort_by_key(|finding| finding.found_after_ms);
        self.save()
    }

    pub fn rechecked(&mut self, signature: &str, status: Status) -> Result<()> {
        let name = self.name_for(signature);
        self.record
            .findings
            .iter_mut()
            .filter(|it| it.name == name)
            .for_each(|it| it.status = status);
        self.save()
    }

    /// Takes back a finding of this hunt, if the run is one's, and gives where the run is now.
    pub fn set_aside(&mut self, run: &RunFolder) -> Result<PathBuf> {
        let (mut run, name) =
            (run.clone(), self.name_for(run.result.signature().unwrap_or_default()));
        move_run(&mut run, &self.dir.join(SET_ASIDE).join(&name))?;
        let is_taken_back = |it: &mut Finding| it.name == name && it.status == Status::New;
        for finding in Vec::from_iter(self.record.findings.extract_if(.., is_taken_back)) {
            for file in ["wasm", "md", "gif"].map(|extension| self.path(&finding, extension)) {
                file.exists().then(|| fs::remove_file(file)).transpose()?;
            }
        }
        self.save().map(|()| run.dir)
    }

    pub fn close(&mut self, mut effort: Effort) -> Result<()> {
        for Remark { evidence, .. } in effort.errors.iter_mut().chain(&mut effort.doubts) {
            *evidence = evidence.strip_prefix(&self.dir)?.to_owned();
        }
        self.record.effort = effort;
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        document::write_json(&self.dir.join(Self::RECORD), &self.record)?;
        write_hunt_page(&[self], &self.dir.join(Self::PAGE))
    }

    fn name_for(&self, signature: &str) -> String {
        record::name(&self.record.target.name, signature)
    }
}

/// Each finding of these hunts once, in its surest and smallest form.
pub fn distinct<'a>(hunts: &[&'a Findings]) -> Vec<(&'a Findings, &'a Finding)> {
    let all = hunts.iter().flat_map(|hunt| hunt.record.findings.iter().map(move |it| (*hunt, it)));
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|(_, it)| (&it.name, it.status, Reverse(it.proof.reproduced), it.steps.len()));
    all.dedup_by_key(|(_, it)| &it.name);
    all.sort_by_key(|(_, it)| (it.status, it.found_after_ms));
    all
}

/// A hunt's runs are made below its folder, so this never crosses file systems.
fn move_run(run: &mut RunFolder, to: &Path) -> Result<()> {
    let moved = || {
        to.exists().then(|| fs::remove_dir_all(to)).transpose()?;
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::rename(&run.dir, to)
    };
    moved().with_context(|| format!("cannot write {}", to.display()))?;
    (run.dir, run.result.dir) = (to.to_owned(), to.to_owned());
    document::write_json(&to.join(Manifest::FILE), &run.manifest)?;
    run.save()?;
    render(run)
}
