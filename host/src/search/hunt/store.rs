//! Keeps a hunt's folder up to date. It never deletes an earlier hunt's finding, or a file that its
//! owner put there.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::describe::{describe, effective_trace, write_report};
use super::saved::{Cost, Saved, Wasm, finding_in_file};
use super::upgrade;
use crate::format::document;
use crate::format::findings::{Finding, Findings, Ledger, Proof, Record, SearchStats, Status};
use crate::format::folder::{Manifest, RunFolder, remove_run};
use crate::format::probe::{OriginalRun, Pair, Reproduction};
use crate::format::target::{Known, TargetInfo};
use crate::format::trace::{Severity, is_listed_as};
use crate::report::{self, Summary, bug_report, views};
use crate::run::Job;

pub struct Store {
    pub findings: Findings,
    pub page: PathBuf,
    tolerance: Tolerance,
    saved: Saved,
    /// The findings whose report and evidence may be of other steps than their text has now.
    outdated: BTreeSet<String>,
    /// A second hunt at the same time would write over this one's record.
    _lock: File,
}

/// Which findings leave the exit code at 0.
pub struct Tolerance {
    pub known: Vec<Known>,
    pub fail_on: Severity,
}

/// What a hunt knows of a finding, beside what its run shows.
pub(super) struct Entry {
    /// Of the finding that this replaces. Without it, that is the one with the same signature.
    pub name: Option<String>,
    pub status: Status,
    pub note: Option<String>,
    pub proof: Proof,
    pub found_after: Duration,
}

impl Entry {
    fn applied_to(&self, finding: Finding) -> Finding {
        let (status, note, proof) = (self.status, self.note.clone(), self.proof);
        Finding {
            status,
            note,
            proof,
            found_after_ms: self.found_after.as_millis() as u64,
            ..finding
        }
    }
}

impl Store {
    /// Takes over what earlier hunts left. A finding whose reproduction was deleted is forgotten.
    pub fn begin(dir: &Path, target: TargetInfo, tolerance: Tolerance, seed: u64) -> Result<Self> {
        let shown = dir.display();
        let lock = fs::create_dir_all(dir).and_then(|()| File::open(dir));
        let lock = lock.with_context(|| format!("cannot use the folder {shown}"))?;
        lock.try_lock().map_err(|_| {
            anyhow!("another hunt is writing to {shown}; choose another with --findings")
        })?;
        let has_record = dir.join(Findings::RECORD).exists();
        let earlier = has_record.then(|| upgrade::open(dir)).transpose()?;
        let findings = earlier.as_ref().map(|it| earlier_findings(it, &target)).transpose()?;
        let findings = findings.unwrap_or_default();
        let mut ledgers = earlier.map(|it| it.record.ledgers).unwrap_or_default();
        let ledger = ledgers.entry(target.name.clone()).or_default();
        ledger.begin(&target.version);
        let (version, cases) = (Record::VERSION, ledger.counts());
        let unfinished = Some("the hunt has not finished".to_owned());
        let effort = SearchStats { unfinished, ..SearchStats::default() };
        let record = Record { version, target, seed, effort, cases, findings, ledgers };
        let findings = Findings { dir: dir.to_owned(), record };
        let (saved, outdated) = Default::default();
        Ok(Self { findings, page: page_in(dir), tolerance, saved, outdated, _lock: lock })
    }

    /// The names and files of this target's findings, and of each text that the record lacks, as it
    /// does after a fresh clone.
    pub fn earlier_files(&self) -> Result<Vec<(String, Pair)>> {
        let (Findings { dir, record }, mut unrecorded) = (&self.findings, BTreeSet::new());
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            // As in `probehost test`, a hidden file is no test.
            let is_new = |name: &&str| !name.starts_with('.') && self.finding(name).is_err();
            let name = Pair::name_of_text(&path).filter(|it| !it.is_empty()).filter(is_new);
            unrecorded.extend(name.map(str::to_owned));
        }
        let own = record.findings.iter().filter(|it| it.found_on.name == record.target.name);
        let names = own.map(|it| it.name.clone()).chain(unrecorded);
        Ok(names.map(|name| (name.clone(), self.pair(&name))).collect())
    }

    /// Brings a finding's record and its `.wasm` into line with the reproduction that `job` runs.
    pub fn take_up(&mut self, name: &str, job: &Job) -> Result<()> {
        let pair = self.pair(name);
        let wasm = self.saved.take_up(name, &pair, job)?;
        let mut finding = finding_in_file(name, job)?;
        match self.finding(name).ok().cloned() {
            Some(recorded)
                if wasm != Wasm::Outdated && recorded.failure.check == finding.failure.check =>
            {
                finding = recorded;
            }
            recorded => {
                finding.proof.shrunk |= recorded.is_some_and(|it| it.proof.shrunk);
                self.outdated.insert(name.to_owned());
            }
        }
        finding.has_text = pair.text.exists();
        self.put(finding);
        Ok(())
    }

    /// Whether its report and its evidence are there, and are of the steps that it has now.
    pub(super) fn is_written_up(&self, finding: &Finding) -> bool {
        !self.outdated.contains(&finding.name) && self.findings.evidence(finding).exists()
    }

    pub(super) fn save_ledger(&mut self, ledger: Ledger) -> Result<()> {
        let record = &mut self.findings.record;
        record.cases = ledger.counts();
        record.ledgers.insert(record.target.name.clone(), ledger);
        self.save_record()
    }

    pub(super) fn finding(&self, name: &str) -> Result<&Finding> {
        let found = self.findings.record.findings.iter().find(|it| it.name == name);
        found.with_context(|| format!("there is no finding {name}"))
    }

    /// Another finding's shrink may have finished it, or it may have been merged.
    pub(super) fn is_unshrunk(&self, name: &str) -> bool {
        self.finding(name).is_ok_and(|it| !it.proof.shrunk)
    }

    pub(super) fn entry(&self, name: &str) -> Result<Entry> {
        let Finding { name, status, note, proof, found_after_ms, .. } = self.finding(name)?.clone();
        let found_after = Duration::from_millis(found_after_ms);
        Ok(Entry { name: Some(name), status, note, proof, found_after })
    }

    /// Changes a finding in the record, and leaves its files as they are.
    pub(super) fn update(&mut self, name: &str, change: impl FnOnce(&mut Finding)) -> Result<()> {
        let finding = self.findings.record.findings.iter_mut().find(|it| it.name == name);
        change(finding.with_context(|| format!("there is no finding {name}"))?);
        self.save()
    }

    /// Adds a finding or replaces it, and takes over the folder of its run.
    pub(super) fn write(
        &mut self,
        job: &Job,
        run: &mut RunFolder,
        entry: Entry,
    ) -> Result<Finding> {
        let mut finding = entry.applied_to(describe(job, run)?);
        let cost = Cost::of(&finding, &run.trace);
        match (entry.name, self.with_signature_of(&finding, job).cloned()) {
            (Some(name), _) if self.cost_to_beat(&name).is_some_and(|it| it < cost) => {
                fs::remove_dir_all(&run.dir)?;
                return self.finding(&name).cloned();
            }
            (Some(name), _) => finding.name = name,
            (None, None) => finding.name = self.unused_name(&finding.name),
            (None, Some(earlier)) => {
                let is_from_this_hunt = matches!(earlier.status, Status::New | Status::Unconfirmed);
                let status = if is_from_this_hunt { Status::New } else { Status::StillThere };
                // A reproduction that has worked is not given up for one that never has.
                let never_worked = earlier.proof.reproduced > 0 && finding.proof.reproduced == 0;
                if never_worked || self.cost_to_beat(&earlier.name).is_some_and(|it| it <= cost) {
                    fs::remove_dir_all(&run.dir)?;
                    // If other steps show the bug, the file's passes go on adding up until it is replaced.
                    let passes = if never_worked { 0 } else { earlier.passes };
                    let seen =
                        |it: &mut Finding| (it.status, it.note, it.passes) = (status, None, passes);
                    if !finding.failure.starved && (never_worked || finding.is_there()) {
                        self.update(&earlier.name, seen)?;
                    }
                    return self.finding(&earlier.name).cloned();
                }
                finding.name = earlier.name;
                finding.status = if finding.is_there() { status } else { finding.status };
            }
        }
        let reproduction = reproduction_of(job, &finding, run);
        self.write_files(job, &mut finding, run, &reproduction).map(|()| finding)
    }

    /// A finding of this hunt whose fewer steps have another's signature is that other, whose name
    /// this gives.
    pub(super) fn merge(&mut self, name: &str, signature: &str) -> Result<Option<String>> {
        let own = self.finding(name)?.clone();
        let is_same = |it: &&Finding| {
            it.name != name
                && it.is_there()
                && (&it.found_on.name, &*it.failure.signature) == (&own.found_on.name, signature)
        };
        let other = self.findings.record.findings.iter().find(is_same).map(|it| it.name.clone());
        let (report, Pair { text, wasm }) = (self.findings.file(&own, "md"), self.pair(name));
        if other.is_none() || self.saved.has(name) || bug_report::is_edited(&report) {
            return Ok(None);
        }
        self.findings.record.findings.retain(|it| it.name != name);
        self.save()?;
        let files = [text, wasm, report, self.findings.file(&own, "gif")];
        files.iter().filter(|it| it.exists()).try_for_each(fs::remove_file)?;
        remove_run(&self.findings.evidence(&own)).map(|()| other)
    }

    /// Writes a finding up again from a replay of its own file, whose steps and files stay as they are.
    pub(super) fn refresh(&mut self, job: &Job, run: &mut RunFolder, entry: Entry) -> Result<()> {
        let mut finding = entry.applied_to(describe(job, run)?);
        finding.name = entry.name.unwrap_or(finding.name);
        let mut reproduction = reproduction_of(job, &finding, run);
        if let Some(own) = job.probe.file.reproduction.clone() {
            (reproduction.trace, reproduction.target) =
                (own.trace, own.target.or(reproduction.target));
            reproduction.original = own.original.or(reproduction.original);
        }
        self.write_files(job, &mut finding, run, &reproduction)
    }

    /// The cost of the file that an earlier hunt left for a finding, if that may still show the bug.
    fn cost_to_beat(&self, name: &str) -> Option<Cost> {
        let (finding, reproduction) = (self.finding(name).ok()?, self.saved.untouched(name)?);
        // With no pass either, its replays ended in error.
        let can_be_replayed = finding.is_there() || finding.passes > 0;
        (can_be_replayed && finding.status != Status::Gone)
            .then(|| Cost::of(finding, &reproduction.trace))
    }

    pub(super) fn close(&mut self, mut effort: SearchStats, ledger: Ledger) -> Result<()> {
        for error in &mut effort.errors {
            error.evidence = error.evidence.strip_prefix(&self.findings.dir)?.to_owned();
        }
        self.findings.record.effort = effort;
        self.save_ledger(ledger)?;
        self.save()
    }

    /// The record and the reproduction come first: if the disk is full, they are what must not be lost.
    fn write_files(
        &mut self,
        job: &Job,
        finding: &mut Finding,
        run: &mut RunFolder,
        reproduction: &Reproduction,
    ) -> Result<()> {
        let [gif, report] = ["gif", "md"].map(|it| self.findings.file(finding, it));
        let pair = self.pair(&finding.name);
        finding.command = job.saved_as(&pair.wasm).command();
        let saved = self.saved.write(&finding.name, &pair, job, reproduction);
        finding.has_text = pair.text.exists();
        self.put(finding.clone());
        saved?;
        self.save_record()?;
        write_report(job, finding, run, &report)?;

        run.manifest.again.clone_from(&finding.command);
        run.result.unconfirmed = !finding.is_there();
        for fault in &mut run.result.faults {
            fault.confirmed = fault.fired && finding.is_there();
        }
        move_run(run, &self.findings.evidence(finding))?;
        report::render_in_hunt(run, &self.page)?;
        if has_a_recording(run)? {
            report::export_judged(run, &gif)?;
        }
        self.save()
    }

    fn put(&mut self, finding: Finding) {
        let all = &mut self.findings.record.findings;
        all.retain(|other| other.name != finding.name);
        all.push(finding);
        all.sort_by_key(|it| (it.severity, it.found_after_ms));
    }

    fn pair(&self, name: &str) -> Pair {
        Pair::named(&self.findings.dir, name)
    }

    /// A probe that is not shipped cannot take the place of a text.
    fn with_signature_of(&self, finding: &Finding, job: &Job) -> Option<&Finding> {
        let key = |it: &Finding| (it.found_on.name.clone(), it.failure.signature.clone());
        let mut same = self.findings.record.findings.iter().filter(|it| key(it) == key(finding));
        same.find(|it| !it.has_text || job.probe.file.is_shipped())
    }

    /// A finding keeps its name when its signature changes, so the usual one can be taken.
    fn unused_name(&self, usual: &str) -> String {
        let is_free = |name: &String| self.finding(name).is_err() && !self.pair(name).text.exists();
        numbered(usual).find(is_free).unwrap_or_default()
    }

    fn save_record(&mut self) -> Result<()> {
        let Tolerance { known, fail_on } = &self.tolerance;
        for finding in &mut self.findings.record.findings {
            finding.below_fail_on = finding.severity > *fail_on;
            let known =
                known.iter().find(|it| is_listed_as(&finding.failure.signature, &it.signature));
            finding.known = known.map(|it| it.reason.clone());
        }
        document::write_json(&self.findings.dir.join(Findings::RECORD), &self.findings.record)
    }

    fn save(&mut self) -> Result<()> {
        self.save_record()?;
        views::html::write(&[&Summary::of_hunts(&[&self.findings])], &self.page)
    }
}

fn reproduction_of(job: &Job, finding: &Finding, run: &RunFolder) -> Reproduction {
    let mut reproduction =
        job.reproduction(&finding.failure, effective_trace(run), Some(OriginalRun::of(run)));
    // A failure that may not be a bug has no rate that passes would have to outweigh.
    reproduction.rate =
        Some(finding.proof.rate()).filter(|it| it.failures > 0 || finding.is_there());
    reproduction.may_shrink = !finding.proof.shrunk;
    reproduction
}

/// Until it is replayed, nobody knows whether a finding is still there.
fn earlier_findings(earlier: &Findings, target: &TargetInfo) -> Result<Vec<Finding>> {
    if earlier.record.version == 1 {
        upgrade::pack_set_aside(earlier)?;
    }
    let mut findings = earlier.record.findings.clone();
    findings.retain(|finding| {
        let Pair { text, wasm } = Pair::named(&earlier.dir, &finding.name);
        text.exists() || (wasm.exists() && !finding.has_text)
    });
    for finding in findings.iter_mut().filter(|finding| finding.is_there()) {
        let is_foreign = finding.found_on.name != target.name;
        finding.status = Status::Unchecked;
        finding.note = is_foreign.then(|| "it belongs to another target".to_owned());
    }
    Ok(findings)
}

/// `index.html`, unless that is somebody else's.
fn page_in(dir: &Path) -> PathBuf {
    let others = numbered("hunt").map(|name| format!("{name}.html"));
    let mut pages = [Findings::PAGE.to_owned()].into_iter().chain(others).map(|it| dir.join(it));
    let is_free = |page: &PathBuf| page.symlink_metadata().is_err() || report::is_hunt_page(page);
    pages.find(is_free).unwrap_or_default()
}

/// `name`, `name-2`, `name-3` and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain((2..).map(move |number| format!("{name}-{number}")))
}

/// Takes the place of an earlier run in `to`. Other files there stay.
fn move_run(run: &mut RunFolder, to: &Path) -> Result<()> {
    // A hunt's runs are made below its folder, so this never crosses file systems.
    let moved = remove_run(to).and_then(|()| move_into(&run.dir, to));
    moved.with_context(|| format!("cannot write {}", to.display()))?;
    (run.dir, run.result.dir) = (to.to_owned(), to.to_owned());
    document::write_json(&to.join(Manifest::FILE), &run.manifest)?;
    run.save()
}

fn move_into(from: &Path, to: &Path) -> Result<()> {
    if !(from.is_dir() && to.is_dir()) {
        return Ok(fs::rename(from, to)?);
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        move_into(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(fs::remove_dir(from)?)
}

fn has_a_recording(run: &RunFolder) -> Result<bool> {
    Ok(run.dir.read_dir()?.flatten().any(|file| file.path().extension() == Some("cast".as_ref())))
}
