//! From a failure to a finding: replays it, applies the finding rule, and writes it down.

use anyhow::Result;

use super::describe::effective_trace;
use super::schedule::{SeenFailure, UnshrunkFailure};
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::{Finding, Proof, Status};
use crate::format::folder::{Failure, RunFolder};
use crate::run::{Job, Plan, interrupt};
use crate::search::agenda::Batch;
use crate::search::replay::{Goal, Replayed, Replays, discard, isolate};
use crate::search::rule::{FIRST_REPLAYS, Ruling};
use crate::search::shrink::{FEW_STEPS, Subject};
use crate::search::{Event, batch};

const REPLAYS_OF_A_PART: u32 = 2;

pub(super) const NO_TIME: &str =
    "there was no time to replay it; a longer hunt into this folder does";

impl<'a> HuntState<'a> {
    /// Writes every failure down, whatever its replays show.
    pub(super) fn confirm(&self, mut seen: SeenFailure<'a>) -> Result<()> {
        // An error while replaying ends the hunt, but only after the failure has been written down.
        let ((ruling, replayed), error) = match self.judge(&mut seen) {
            Ok(judged) => (judged, None),
            Err(error) => {
                let ruling = Ruling::without_replays(&seen.job.probe.description, &seen.failure);
                let obstacle = Some(format!("{error:#}"));
                ((ruling, Replayed { obstacle, ..Replayed::default() }), Some(error))
            }
        };
        let SeenFailure { job, run: first, failure, found_after, .. } = seen;
        let Replayed { rate, failing, obstacle } = replayed;
        let (status, note) = match ruling {
            Ruling::Finding => (Status::New, None),
            Ruling::Unconfirmed(why) => (Status::Unconfirmed, Some(why)),
            Ruling::Undecided if interrupt::requested() => {
                (Status::Unconfirmed, Some("the hunt was interrupted while replaying it".into()))
            }
            Ruling::Undecided => (Status::Unchecked, obstacle.or(Some(NO_TIME.to_owned()))),
        };
        let mut run = match failing {
            Some(replay) => discard(first).map(|()| replay)?,
            None => first,
        };
        let proof = Proof::default().with_rate(rate);
        let entry = Entry { name: None, status, note, proof, found_after };
        let finding = self.hunt.store.lock().write(&job, &mut run, entry)?;
        self.announce(&finding);
        if rate.failures > 0 {
            self.signatures.lock().claim(&failure.signature);
        } else if !failure.starved && self.signatures.lock().release(&failure.signature) {
            self.schedule.lock().agenda.reopen(&failure.signature);
        }
        // A crash that has not come back may do so with the aids of a shrink.
        if rate.failures > 0 || (run.result.crash.is_some() && finding.proof.reproduced == 0) {
            self.queue_if_unshrunk(&job, &finding, &run)?;
        }
        error.map_or(Ok(()), Err)
    }

    fn judge(&self, seen: &mut SeenFailure<'a>) -> Result<(Ruling, Replayed)> {
        let SeenFailure { job, run, failure, batch, .. } = seen;
        let unconfirmed = |why: String| Ok((Ruling::Unconfirmed(why), Replayed::default()));
        if let Some(batch) = batch {
            if self.schedule.lock().agenda.is_in_doubt(batch.probe) {
                return unconfirmed(
                    "the agent's plain story does not pass, so its target file may be the cause"
                        .into(),
                );
            }
            if self.isolate(job, batch, run)? > 1
                && let Some(earlier) = batch::excused_bug(run)?
            {
                // It may well show alone, if there had been time to try that.
                if self.engine.has_stopped() {
                    return Ok((Ruling::Undecided, Replayed::default()));
                }
                return unconfirmed(format!("it was seen only after another bug, `{earlier}`"));
            }
        }
        let (ruling, replayed) = self.replay_first_time(job, run, failure)?;
        // A failure in a second run has come back, if not in a replay.
        let is_second =
            !failure.starved && self.signatures.lock().sightings(&failure.signature) > 1;
        Ok((
            if replayed.rate.failures == 0 && is_second { Ruling::Finding } else { ruling },
            replayed,
        ))
    }

    /// Replaces `run` with one that has fewer of the batch's cases, and says how many those are.
    fn isolate(&self, job: &Job<'a>, batch: &Batch, run: &mut RunFolder) -> Result<usize> {
        if batch.cases.len() == 1 {
            return Ok(1);
        }
        let signature = run.result.signature().unwrap_or_default().to_owned();
        let mut template = batch.plan.clone();
        template.trace.known = self.signatures.lock().known();
        template.trace.known.remove(&signature);
        let needed = isolate(&batch.cases[..=batch::last_begun(run)], |cases| {
            let (engine, other) = (self.engine, &|run| self.keep_if_new(job, run));
            let replays = Replays { engine, job, plan: batch::pack(&template, cases), other };
            let Some(smaller) = replays.of_signature(Goal::Runs(1), &signature)?.failing else {
                return Ok(false);
            };
            discard(std::mem::replace(run, smaller)).map(|()| true)
        })?;
        Ok(needed.len())
    }

    /// Tries the steps that had an effect since the program was last reset, then all that had one,
    /// and then all.
    fn replay_first_time(
        &self,
        job: &Job<'a>,
        first: &RunFolder,
        failure: &Failure,
    ) -> Result<(Ruling, Replayed)> {
        let whole = effective_trace(first);
        let effective = first.steps.effective(&whole.steps);
        let gauntlet = job.probe.description.gauntlet.as_ref();
        let latest = gauntlet.map(|it| it.since_reset(&effective).to_vec());
        let mut rows = Vec::from_iter(latest.into_iter().chain([effective, whole.steps.clone()]));
        rows.dedup();
        let (engine, other) = (self.engine, &|run| self.keep_if_new(job, run));
        loop {
            let plan = Plan::repeating(first, whole.with_steps(rows.remove(0)));
            // Many steps are slow to replay, and it is the rate of the shrunk ones that counts.
            let goal = match plan.trace.steps.len() {
                ..=FEW_STEPS => Goal::Runs(FIRST_REPLAYS),
                _ if rows.is_empty() => Goal::FailureOr(FIRST_REPLAYS),
                _ => Goal::FailureOr(REPLAYS_OF_A_PART),
            };
            let replays = Replays { engine, job, plan, other };
            let replayed = replays.of_signature(goal, &failure.signature)?;
            if replayed.rate.failures > 0 || rows.is_empty() {
                let traced = replayed.failing.as_ref().map(|run| &run.result);
                return Ok((replays.rule(failure, replayed.rate, traced)?, replayed));
            }
        }
    }

    pub(super) fn announce(&self, Finding { status, failure, .. }: &Finding) {
        self.engine.tell(Event::News(&format!("{status:12}{}", failure.signature)));
    }

    /// `run` showed the finding.
    pub(super) fn queue_if_unshrunk(
        &self,
        job: &Job<'a>,
        finding: &Finding,
        run: &RunFolder,
    ) -> Result<()> {
        let Finding { name, severity, proof, .. } = finding;
        if finding.is_there() && !proof.shrunk {
            self.schedule.lock().shrink(UnshrunkFailure {
                job: job.clone(),
                name: name.clone(),
                subject: Subject::of(run, effective_trace(run), Some(proof.rate()))?,
                severity: *severity,
                attempts: 0,
                vain_attempts: 0,
            });
        }
        Ok(())
    }
}
