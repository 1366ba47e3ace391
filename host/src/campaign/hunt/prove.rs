//! From a failure to a finding: confirm it, shrink it, measure it, and check it again in a later hunt.

use std::fs;

use anyhow::{Context, Result};

use super::Party;
use super::schedule::Suspect;
use crate::campaign::shrink::{Progress, Shrink, Shrunk};
use crate::evidence::findings::{Finding, Proof, Status};
use crate::format::folder::{RunFolder, Verdict};
use crate::format::trace::Trace;
use crate::run::{Job, Plan};
use crate::util::text::count;

/// How many replays a failure gets to come back once.
const TRIES: usize = 2;
/// Of ten replays, so many must fail.
const STEADY_TENTHS: u32 = 9;

impl<'a> Party<'a> {
    /// A failure that comes back is written down at once, so that an interrupt loses nothing.
    pub(super) fn confirm(&self, job: &'a Job<'a>, first: RunFolder) -> Result<()> {
        let (found_after, signature) = (self.began.elapsed(), signature(&first)?);
        let mut trace = first.trace.clone();
        let mut fired = first.result.faults.iter().map(|fault| fault.fired);
        trace.faults.retain(|_| fired.next() == Some(true));
        let (mut latest, gauntlet) = (trace.clone(), job.probe.description.gauntlet.as_ref());
        latest.steps = gauntlet.map_or(&[][..], |it| it.since_reset(&trace.steps)).to_vec();
        let replayed = match self.replay(job, &latest, signature)? {
            (None, _) if latest != trace => self.replay(job, &trace, signature)?,
            replayed => replayed,
        };
        let (Some(run), runs) = replayed else {
            return self.give_up(&first, "it did not come back");
        };
        fs::remove_dir_all(&first.dir)?;
        let proof = Proof { runs: runs + 1, reproduced: 2, needs_its_faults: false };
        let suspect = self.write_down(Suspect { job, run, found_after }, proof)?;
        self.hunt.watcher.tell(&format!("found      {}", self::signature(&suspect.run)?));
        self.schedule.lock().suspects.push_back(suspect);
        Ok(())
    }

    pub(super) fn shrink(&self, mut suspect: Suspect<'a>) -> Result<()> {
        let (job, signature) = (suspect.job, &signature(&suspect.run)?.to_owned());
        let (trace, budget) = (&suspect.run.trace, self.time_left());
        let shrunk = Shrink { job, trace, signature, jobs: 1, budget, progress: self }.run();
        let Ok(Shrunk { trace, best, needs_its_faults }) = shrunk else {
            return self.give_up(&suspect.run, "it did not come back");
        };
        let needs_its_faults = needs_its_faults && !trace.faults.is_empty();
        let tally = format!("{} of {}", best.reproduced, count(best.runs as usize, "replay"));
        // With fewer than ten replays, there is room for no miss.
        if best.reproduced * 10 < best.runs * STEADY_TENTHS {
            return self.give_up(&suspect.run, &format!("it came back in only {tally}"));
        }
        if trace != suspect.run.trace {
            let (Some(run), _) = self.replay(job, &trace, signature)? else { return Ok(()) };
            suspect.run = run;
        }
        if best.runs >= 2 {
            self.write_down(
                suspect,
                Proof { runs: best.runs, reproduced: best.reproduced, needs_its_faults },
            )?;
            self.hunt.watcher.tell(&format!(
                "shrunk     {signature}: {}, {tally}",
                count(trace.steps.len(), "step")
            ));
        }
        Ok(())
    }

    /// `job` runs the file of an earlier finding. Only a pass shows that its bug has gone.
    pub(super) fn recheck(&self, job: &Job) -> Result<()> {
        let reproduction = job.probe.file.reproduction.as_ref();
        let (signature, trace) = reproduction
            .and_then(|it| Some((it.signature.as_deref()?, &it.trace)))
            .with_context(|| format!("{} holds no finding", job.names.probe))?;
        let mut status = Status::Gone;
        for _ in 0..TRIES {
            let run = job.run_unrendered(&Plan::reproduction(trace.clone()), self)?;
            fs::remove_dir_all(&run.dir)?;
            if run.result.signature() == Some(signature) {
                status = Status::StillThere;
                self.take(signature);
                break;
            } else if run.result.verdict != Verdict::Pass {
                status = Status::Unchecked;
            }
        }
        self.hunt.watcher.tell(&format!("{:10} {signature}", status.to_string()));
        self.hunt.findings.lock().rechecked(signature, status)
    }

    /// Gives a run that failed in the same way, if one did, and how many runs that took.
    fn replay(
        &self,
        job: &Job,
        trace: &Trace,
        signature: &str,
    ) -> Result<(Option<RunFolder>, u32)> {
        for runs in (1..).take(TRIES).take_while(|_| !self.is_over()) {
            let job = self.named_after(job, signature);
            let run = job.run_unrendered(&Plan::reproduction(trace.clone()), self)?;
            if run.result.signature() == Some(signature) && run.result.faults_fired() {
                return Ok((Some(run), runs));
            }
            fs::remove_dir_all(run.dir)?;
        }
        Ok((None, 0))
    }

    /// The same job, with the finding's file in its commands. That carries the project's files.
    fn named_after<'j>(&self, job: &Job<'j>, signature: &str) -> Job<'j> {
        job.saved_as(&self.hunt.findings.lock().file_for(signature))
    }

    fn write_down(&self, mut suspect: Suspect<'a>, proof: Proof) -> Result<Suspect<'a>> {
        let Suspect { job, run, found_after } = &mut suspect;
        let failure = run.result.failure.clone().context("a finding needs a failure")?;
        run.manifest.again = self.named_after(job, &failure.signature).command();
        run.result.faults.iter_mut().for_each(|fault| fault.confirmed = true);
        let file = job.probe.file.packed_with(&job.reproduction(&failure, run.trace.clone()));
        let finding =
            Finding::of(run, &job.probe.description, &job.stored_target()?, proof, *found_after)?;
        self.hunt.findings.lock().add(finding, &file, run)?;
        Ok(suspect)
    }

    /// What is not steady is no finding. Its evidence is kept for whoever wants to look.
    fn give_up(&self, run: &RunFolder, why: &str) -> Result<()> {
        let signature = signature(run)?;
        if let Some(standing) = self.signatures.lock().get_mut(signature) {
            (standing.is_taken, standing.disappointments) = (false, standing.disappointments + 1);
        }
        let why = if self.is_over() { "there was no time to prove it" } else { why };
        let evidence = self.hunt.findings.lock().set_aside(run)?;
        self.effort.lock().doubt(signature, why, evidence);
        self.hunt.watcher.tell(&format!("set aside  {signature}: {why}"));
        Ok(())
    }
}

fn signature(run: &RunFolder) -> Result<&str> {
    run.result.signature().context("a finding needs a failure")
}

impl Progress for Party<'_> {
    fn ran(&self, _: usize) {}

    fn improved(&self, _: usize) {}
}
