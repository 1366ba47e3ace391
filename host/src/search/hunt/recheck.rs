//! Replays the findings of earlier hunts. A finding is its reproduction: while that file fails its
//! check, the bug is still there, wherever the code has moved.

use anyhow::{Context, Result};

use super::confirm::NO_TIME;
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::{Finding, Status};
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::format::probe::Rate;
use crate::run::{Job, Plan};
use crate::search::replay::{Goal, Replays, discard};
use crate::search::rule::{FIRST_REPLAYS, Replay, Ruling};
use crate::search::shrink::MEASURE_RUNS;

impl<'a> HuntState<'a> {
    /// `job` runs the reproduction of the finding with this name.
    pub(super) fn recheck(&self, name: &str, job: &Job<'a>) -> Result<()> {
        let earlier = self.hunt.store.lock().finding(name)?.clone();
        let reproduction = job.probe.file.reproduction.as_ref();
        let reproduction = reproduction.with_context(|| format!("{name}.wasm holds no finding"))?;
        let (plan, other) = (Plan::reproduction(reproduction), &|run| self.keep_if_new(job, run));
        let judge = |result: &RunResult| judge(result, &earlier.failure.check);
        let is_unproven = earlier.proof.reproduced == 0
            && Ruling::without_replays(&job.probe.description, &earlier.failure) != Ruling::Finding;
        let missing = missing_passes(&earlier, is_unproven);

        // Each gets one replay, and more only while that leaves the search its time.
        let replays = Replays { engine: self.engine, job, plan, other };
        let mut replayed = replays.until(Goal::FailureOr(1), judge)?;
        let engine = self.engine.until(self.schedule.lock().clock.rechecks_end());
        let replays = Replays { engine, ..replays };
        if replayed.rate.passes() > 0 {
            replayed.add(replays.until(Goal::FailureOr(missing - 1), judge)?)?;
        }
        let is_as_stored = |run: &RunFolder| {
            run.result.signature() == Some(&earlier.failure.signature)
                && run.result.target == earlier.found_on
        };
        let is_measured = replayed.rate.passes() == 0 && earlier.proof.runs >= FIRST_REPLAYS;
        if replayed.failing.as_ref().is_some_and(|it| !is_as_stored(it) || !is_measured) {
            let runs = MEASURE_RUNS.saturating_sub(replayed.rate.runs);
            replayed.add(replays.until(Goal::Runs(runs), judge)?)?;
        }

        let rate = replayed.rate;
        let Some((failure, mut run)) =
            replayed.failing.and_then(|run| Some((run.result.failure.clone()?, run)))
        else {
            let (status, note) = after_passes(&earlier, is_unproven, rate.runs, replayed.obstacle);
            self.announce(&Finding { status, ..earlier });
            return self.hunt.store.lock().update(name, |finding| {
                (finding.status, finding.note) = (status, note);
                finding.passes += rate.runs;
            });
        };
        self.signatures.lock().claim(&failure.signature);
        let replays = Replays { engine: self.engine, ..replays };
        let (status, note) = match replays.rule(&failure, rate, Some(&run.result))? {
            Ruling::Unconfirmed(why) => (Status::Unconfirmed, Some(why)),
            Ruling::Finding | Ruling::Undecided => (Status::StillThere, None),
        };
        let proof = earlier.proof.with_rate(latest_rate(earlier.proof.rate(), rate));
        let mut store = self.hunt.store.lock();
        if is_as_stored(&run)
            && proof.rate() == earlier.proof.rate()
            && store.is_written_up(&earlier)
        {
            discard(run.clone())?;
            store.update(name, |it| (it.status, it.note, it.passes) = (status, note, 0))?;
        } else {
            let entry = Entry { status, note, proof, ..store.entry(name)? };
            store.refresh(job, &mut run, entry)?;
        }
        self.announce(store.finding(name)?);
        self.queue_if_unshrunk(job, store.finding(name)?, &run)
    }
}

/// A run that another check ended may not have got as far as this one.
fn judge(result: &RunResult, check: &str) -> Replay {
    match result.verdict {
        Verdict::Pass => Replay::Passed,
        Verdict::Fail if result.check() == Some(check) => Replay::of(result, true),
        Verdict::Fail | Verdict::Error => Replay::Unjudged,
    }
}

/// How many passes this hunt must see to settle it. An unproven failure has never come back.
fn missing_passes(finding: &Finding, is_unproven: bool) -> u32 {
    let is_in_doubt = is_unproven || finding.status == Status::Unconfirmed;
    let needed = if is_in_doubt { FIRST_REPLAYS } else { finding.proof.rate().passes_needed() };
    match finding.status {
        Status::Unchecked => needed.saturating_sub(finding.passes).max(1),
        _ => needed,
    }
}

/// A few replays that all failed say less than the stored measure does.
fn latest_rate(stored: Rate, now: Rate) -> Rate {
    if now.passes() == 0 && now.runs < stored.runs && stored.failures > 0 { stored } else { now }
}

/// The status and note of a finding that did not fail in this hunt's replays.
fn after_passes(
    finding: &Finding,
    is_unproven: bool,
    passes: u32,
    obstacle: Option<String>,
) -> (Status, Option<String>) {
    let missing = missing_passes(finding, is_unproven);
    match finding.status {
        Status::Unconfirmed | Status::Gone => (finding.status, finding.note.clone()),
        _ if passes >= missing && is_unproven => (
            Status::Unconfirmed,
            Some(format!(
                "it was seen once, and then in {}",
                Rate { failures: 0, runs: finding.passes + passes }
            )),
        ),
        _ if passes >= missing => (Status::Gone, None),
        _ if is_unproven && obstacle.is_none() => (Status::Unchecked, Some(NO_TIME.to_owned())),
        _ => {
            let too_few = format!(
                "it needs {} more passes to be gone, since it failed in {}",
                missing - passes,
                finding.proof.rate()
            );
            let note = obstacle.map_or(too_few, |it| format!("a replay could not be judged: {it}"));
            (Status::Unchecked, Some(note))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finding(reproduced: u32, status: &str, passes: u32) -> Finding {
        let json = json!({"name": "a", "status": status, "found_on": {"name": "app", "version": "1"},
            "check": "no-crash", "message": "", "expected": "", "files": [], "steps": [], "runs": 10,
            "reproduced": reproduced, "needs_its_faults": false, "passes": passes, "found_after_ms": 0,
            "command": ""});
        serde_json::from_value(json).unwrap()
    }

    fn status(finding: &Finding, passes: u32) -> Status {
        after_passes(finding, false, passes, None).0
    }

    #[test]
    fn a_finding_is_gone_only_after_enough_passes_for_its_rate() {
        let (steady, rare) = (finding(10, "unchecked", 0), finding(2, "unchecked", 0));
        assert_eq!([status(&steady, 2), status(&steady, 3)], [Status::Unchecked, Status::Gone]);
        assert_eq!([status(&rare, 20), status(&rare, 50)], [Status::Unchecked, Status::Gone]);
    }

    #[test]
    fn the_passes_of_several_hunts_add_up() {
        assert_eq!(status(&finding(2, "unchecked", 30), 20), Status::Gone);
    }

    #[test]
    fn passes_leave_an_unconfirmed_failure_as_it_is() {
        assert_eq!(status(&finding(0, "unconfirmed", 0), 10), Status::Unconfirmed);
    }

    #[test]
    fn a_failure_that_was_never_proven_cannot_be_gone() {
        let status = |passes| after_passes(&finding(0, "unchecked", 0), true, passes, None).0;
        assert_eq!([status(4), status(5)], [Status::Unchecked, Status::Unconfirmed]);
    }

    #[test]
    fn a_miss_changes_the_stored_rate_and_one_more_failure_does_not() {
        let rate = |failures, runs| Rate { failures, runs };
        assert_eq!(latest_rate(rate(10, 10), rate(1, 1)), rate(10, 10));
        assert_eq!(latest_rate(rate(4, 10), rate(1, 1)), rate(4, 10));
        assert_eq!(latest_rate(rate(10, 10), rate(1, 3)), rate(1, 3));
    }
}
