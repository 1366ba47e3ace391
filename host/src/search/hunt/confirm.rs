//! From a failure to a finding: replays it, applies the finding rule, and writes it down.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::describe::effective_trace;
use super::replays::Replays;
use super::schedule::{SeenFailure, UnshrunkFailure};
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::{Finding, Proof, Status};
use crate::format::folder::RunFolder;
use crate::format::probe::Rate;
use crate::format::trace::Trace;
use crate::run::{Job, Plan, interrupt};
use crate::search::finding_rule::Ruling;

impl<'a> HuntState<'a> {
    /// Writes every failure down, whatever its replays show.
    pub(super) fn confirm(&self, seen: SeenFailure<'a>) -> Result<()> {
        let SeenFailure { job, run: first, failure, found_after } = seen;
        let (job, signature) = (&job, &failure.signature);
        let replayed =
            self.replay_first_time(job, &first, signature).and_then(|(replays, rate)| {
                let mut ruling = replays.rule(&failure, rate)?;
                // A failure in a second run has come back, if not in a replay.
                let is_second = !failure.starved && self.signatures.lock().sightings(signature) > 1;
                if rate.failures == 0 && is_second {
                    ruling = Ruling::Finding;
                }
                Ok((ruling, rate, replays.failing, replays.obstacle))
            });
        // An error while replaying ends the hunt, but only after the failure has been written down.
        let ((ruling, rate, failing, obstacle), error) = match replayed {
            Ok(replayed) => (replayed, None),
            Err(error) => {
                let ruling = Ruling::without_replays(&job.probe.description, &failure);
                ((ruling, Rate::default(), None, Some(format!("{error:#}"))), Some(error))
            }
        };
        let (status, note) = match ruling {
            Ruling::Finding => (Status::New, None),
            Ruling::Unconfirmed(why) => (Status::Unconfirmed, Some(why)),
            Ruling::Undecided if interrupt::requested() => {
                (Status::Unconfirmed, Some("the hunt was interrupted while replaying it".into()))
            }
            Ruling::Undecided => (Status::Unchecked, obstacle),
        };
        let mut run = match failing {
            Some(replay) => fs::remove_dir_all(&first.dir).map(|()| replay)?,
            None => first,
        };
        let proof = Proof::default().with_rate(rate);
        let entry = Entry { name: None, status, note, proof, found_after };
        let finding = self.hunt.store.lock().write(job, &mut run, entry)?;
        if rate.failures == 0 {
            self.signatures.lock().release(signature, failure.starved);
        }
        self.announce(&finding);
        if rate.failures > 0 {
            self.queue_if_unshrunk(job, &finding, &run);
        }
        error.map_or(Ok(()), Err)
    }

    /// Tries the steps that had an effect since the program was last reset, then all that had one,
    /// and then all.
    fn replay_first_time<'s>(
        &'s self,
        job: &'s Job<'a>,
        first: &RunFolder,
        signature: &str,
    ) -> Result<(Replays<'s, 'a>, Rate)> {
        let whole = effective_trace(first);
        let replay = |trace: Trace| {
            let mut replays = Replays::new(self, job, Plan::repeating(first, trace));
            replays.first(signature).map(|rate| (replays, rate))
        };
        let effective = first.steps.effective(&whole.steps);
        let gauntlet = job.probe.description.gauntlet.as_ref();
        let latest = gauntlet.map(|it| it.since_reset(&effective).to_vec());
        let mut shorter = Vec::from_iter(latest.into_iter().chain([effective]));
        shorter.dedup();
        for steps in shorter.into_iter().filter(|steps| *steps != whole.steps) {
            let mut trace = whole.clone();
            trace.steps = steps;
            let (replays, rate) = replay(trace)?;
            if rate.failures > 0 {
                return Ok((replays, rate));
            }
        }
        replay(whole)
    }

    pub(super) fn announce(&self, Finding { status, failure, .. }: &Finding) {
        self.hunt.watcher.tell(&format!("{status:12}{}", failure.signature));
    }

    /// `run` is a replay that showed the finding.
    pub(super) fn queue_if_unshrunk(&self, job: &Job<'a>, finding: &Finding, run: &RunFolder) {
        let Finding { name, severity, failure, proof, .. } = finding;
        if finding.is_there() && !proof.shrunk {
            self.schedule.lock().shrink(UnshrunkFailure {
                job: job.clone(),
                attempts: 0,
                name: name.clone(),
                signature: failure.signature.clone(),
                plan: Plan::shrinking(run, effective_trace(run)),
                rate: proof.rate(),
                severity: *severity,
                duration: Duration::from_millis(run.result.duration_ms),
            });
        }
    }
}
