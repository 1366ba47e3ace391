//! A run folder. `run.json` is written before the run and the timeline during it. The result, the
//! proof and the trace all follow from those two, so a run that was killed has them too.

mod manifest;
mod remove;
mod result;
mod steps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

pub use manifest::Manifest;
pub use remove::remove_run;
pub use result::{ErrorInfo, Failure, FaultResult, RunResult, Verdict};
pub use steps::StepLog;

use crate::format::document;
use crate::format::exit::UnaskedExit;
use crate::format::snapshot::Compared;
use crate::format::timeline::{self, Entry, Event, Outcome};
use crate::format::trace::{PlantedFault, Trace, signature};

/// A run folder's documents. Its timeline and recordings can be long, so they stay on disk.
#[derive(Clone, Debug)]
pub struct RunFolder {
    pub dir: PathBuf,
    pub manifest: Manifest,
    pub result: RunResult,
    pub attachments: Map<String, Value>,
    /// Each comparison with a snapshot, in order.
    pub snapshots: Vec<Compared>,
    /// The draws and steps that happened.
    pub trace: Trace,
    pub steps: StepLog,
    /// What the probe gave as the cause of each check's failure.
    causes: BTreeMap<String, String>,
    /// The checks that failed only because a wait ran out, each with whether the target was starved.
    timed_out: BTreeMap<String, bool>,
}

impl RunFolder {
    pub const RESULT: &str = "result.json";
    pub const PROOF: &str = "proof.json";
    pub const TRACE: &str = "trace.json";
    pub const REPORT: &str = "report.html";
    pub const PROBE: &str = "probe.wasm";
    pub const TARGET: &str = "target.toml";

    /// Opens a finished run, or one that was killed, whose verdict is then `error`.
    pub fn open(dir: &Path) -> Result<Self> {
        let read = |name: &str| document::read_text(&dir.join(name));
        let open = || -> Result<Self> {
            let manifest = document::parse_versioned(&read(Manifest::FILE)?, Manifest::VERSION)
                .context(Manifest::FILE)?;
            let killed = Outcome::error("the run was killed before it had a verdict");
            let mut run = Self::conclude(dir, manifest, killed)?;
            if dir.join(Self::RESULT).exists() {
                let stored = document::parse_versioned(&read(Self::RESULT)?, 1);
                run.result = RunResult { dir: dir.to_owned(), ..stored.context(Self::RESULT)? };
            }
            if let Some(Failure { check, message, .. }) =
                run.result.failure.take_if(|it| it.signature.is_empty())
            {
                run.set_outcome(Outcome::Fail { check, message });
            }
            Ok(run)
        };
        open().with_context(|| format!("{} is not a usable run folder", dir.display()))
    }

    /// Gathers what the timeline says about a run that has just ended in `outcome`.
    pub fn conclude(dir: &Path, manifest: Manifest, outcome: Outcome) -> Result<Self> {
        let mut run = Self::without_timeline(dir, manifest, outcome.clone());
        for entry in run.entries()? {
            run.apply(entry?);
        }
        run.set_outcome(outcome);
        Ok(run)
    }

    /// A run of which only the plan and the outcome are known.
    pub fn without_timeline(dir: &Path, manifest: Manifest, outcome: Outcome) -> Self {
        let mut trace = manifest.plan.clone();
        (trace.draws, trace.steps) = (BTreeMap::new(), Vec::new());
        let unfired = |planted: &PlantedFault| FaultResult {
            planted: planted.clone(),
            fired: false,
            confirmed: false,
        };
        let result = RunResult {
            schema: 1,
            probe: trace.probe.clone(),
            seed: trace.seed,
            coverage: manifest.coverage.iter().map(|point| (point.clone(), 0)).collect(),
            target: manifest.target.clone(),
            isolation: manifest.isolation.clone(),
            dir: dir.to_owned(),
            label: manifest.label.clone(),
            faults: trace.faults.iter().map(unfired).collect(),
            ..RunResult::default()
        };
        let mut run = Self {
            dir: dir.to_owned(),
            manifest,
            result,
            attachments: Map::new(),
            snapshots: Vec::new(),
            trace,
            steps: StepLog::default(),
            causes: BTreeMap::new(),
            timed_out: BTreeMap::new(),
        };
        run.set_outcome(outcome);
        run
    }

    pub fn set_outcome(&mut self, outcome: Outcome) {
        let result = &mut self.result;
        (result.verdict, result.failure, result.error) = match outcome {
            Outcome::Pass => (Verdict::Pass, None, None),
            Outcome::Fail { check, message } => {
                let cause = self.causes.get(&check).map(String::as_str);
                let signature = signature(&check, cause, &message);
                let wait = self.timed_out.get(&check);
                let (timed_out, starved) = (wait.is_some(), wait == Some(&true));
                let failure = Failure { check, message, signature, timed_out, starved };
                (Verdict::Fail, Some(failure), None)
            }
            Outcome::Error { message } => (Verdict::Error, None, Some(ErrorInfo { message })),
        };
    }

    /// The timeline, in order. It is empty for a run that ended before it began one.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
        let exists = self.dir.join(timeline::FILE).exists();
        Ok(exists.then(|| timeline::read(&self.dir)).transpose()?.into_iter().flatten())
    }

    fn apply(&mut self, entry: Entry) {
        self.steps.apply(&entry);
        let result = &mut self.result;
        result.duration_ms = entry.at_ms as u64;
        match entry.event {
            Event::Draw { name, value } => drop(self.trace.draws.insert(name, value)),
            Event::Step { step, .. } => {
                self.trace.steps.push(step);
                result.steps += 1;
            }
            Event::StepDropped => result.steps -= u32::from(self.trace.steps.pop().is_some()),
            Event::Fact { name, value } => drop(result.facts.insert(name, value)),
            Event::Attachment { name, value } => drop(self.attachments.insert(name, value)),
            Event::Snapshot { compared } => self.snapshots.push(compared),
            Event::Cover { point } => *result.coverage.entry(point).or_default() += 1,
            Event::Cause { check, cause } => drop(self.causes.insert(check, cause)),
            Event::TimedOut { check, starved } => drop(self.timed_out.insert(check, starved)),
            // The run may have learnt of it on its way, and a replay must go on past it too.
            Event::Excused { signature, known: true, .. } => _ = self.trace.known.insert(signature),
            Event::Crash { crash } => drop(result.crash.get_or_insert(crash)),
            Event::UnaskedExit { exit, last_words } => {
                UnaskedExit::count_in(&mut result.exits, exit, last_words);
            }
            Event::Warning { text } => result.warnings.push(text),
            Event::FaultFired { index } => {
                result.faults.get_mut(index).into_iter().for_each(|fault| fault.fired = true);
            }
            _ => {}
        }
    }

    /// Writes the trace, the proof and, last, the result: a folder that has one is complete.
    pub fn save(&self) -> Result<()> {
        let proof = json!({
            "version": 1,
            "probe": { "name": self.result.probe, "sha256": self.manifest.probe_sha256 },
            "target": self.result.target,
            "seed": self.result.seed,
            "parameters": self.trace.parameters,
            "verdict": self.result.verdict,
            "failure": self.result.failure,
            "facts": self.result.facts,
            "attachments": self.attachments,
        });
        document::write_whole(&self.dir.join(Self::TRACE), self.trace.to_json().as_bytes())?;
        document::write_json(&self.dir.join(Self::PROOF), &proof)?;
        document::write_json(&self.dir.join(Self::RESULT), &self.result)
    }
}
