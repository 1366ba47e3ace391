//! Replays the findings of earlier hunts. A finding is its reproduction: while that file fails its
//! check, the bug is still there, wherever the code has moved.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};

use super::replays::Replays;
use super::state::HuntState;
use super::store::Entry;
use crate::format::findings::{Finding, Status};
use crate::format::folder::{RunResult, Verdict};
use crate::format::probe::Rate;
use crate::run::{Job, Plan};
use crate::search::finding_rule::{FIRST_REPLAYS, Replay, Ruling};
use crate::search::shrink::MEASURE_RUNS;

/// A rare bug needs many passes to be gone. Beyond these, it gets them only while there is time.
const PASSES_ALWAYS_MADE: u32 = 20;

impl<'a> HuntState<'a> {
    /// `job` runs the reproduction of the finding with this name.
    pub(super) fn recheck(&self, name: &str, job: &Job<'a>) -> Result<()> {
        let earlier = self.hunt.store.lock().finding(name)?.clone();
        let reproduction = job.probe.file.reproduction.as_ref();
        let reproduction = reproduction.with_context(|| format!("{name}.wasm holds no finding"))?;
        let mut replays = Replays::new(self, job, Plan::reproduction(reproduction));
        let (missing, deadline) = (missing_passes(&earlier), self.began + self.hunt.search / 2);
        let rate = replays.until(
            |rate| is_enough(rate, missing, Instant::now() < deadline),
            |result| judge(result, &earlier.failure.check),
        )?;
        let Some((mut run, failure)) =
            replays.failing.clone().and_then(|run| run.result.failure.clone().map(|it| (run, it)))
        else {
            let (status, note) = after_passes(&earlier, rate.runs, replays.obstacle);
            self.hunt.watcher.tell(&format!("{status:12}{}", earlier.failure.signature));
            return self.hunt.store.lock().update(name, |finding| {
                (finding.status, finding.note) = (status, note);
                finding.passes += rate.runs;
            });
        };
        self.signatures.lock().claim(&failure.signature);
        let (status, note) = match replays.rule(&failure, rate)? {
            Ruling::Unconfirmed(why) => (Status::Unconfirmed, Some(why)),
            Ruling::Finding | Ruling::Undecided => (Status::StillThere, None),
        };
        let proof = earlier.proof.with_rate(latest_rate(earlier.proof.rate(), rate));
        let mut store = self.hunt.store.lock();
        let is_as_stored = failure.signature == earlier.failure.signature
            && proof.rate() == earlier.proof.rate()
            && run.result.target == earlier.found_on;
        if is_as_stored {
            fs::remove_dir_all(&run.dir)?;
            store.update(name, |it| (it.status, it.note, it.passes) = (status, note, 0))?;
        } else {
            let entry = Entry { status, note, proof, ..store.entry(name)? };
            store.write(job, &mut run, entry)?;
        }
        self.announce(store.finding(name)?);
        self.queue_if_unshrunk(job, store.finding(name)?, &run);
        Ok(())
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

/// How many passes this hunt must see before the finding is gone.
fn missing_passes(finding: &Finding) -> u32 {
    let needed = match finding.status {
        Status::Unconfirmed => 0,
        _ => finding.proof.rate().passes_needed(),
    };
    needed.saturating_sub(finding.passes).max(FIRST_REPLAYS)
}

/// With time to spare, the rate is measured again, since a rebuild may have changed it.
fn is_enough(rate: Rate, missing_passes: u32, has_time: bool) -> bool {
    match (rate.failures > 0, has_time) {
        (true, true) => rate.runs >= MEASURE_RUNS,
        (true, false) => true,
        (false, true) => rate.runs >= missing_passes.max(MEASURE_RUNS),
        (false, false) => rate.runs >= missing_passes.min(PASSES_ALWAYS_MADE),
    }
}

/// A few replays that all failed say less than the stored measure does.
fn latest_rate(stored: Rate, now: Rate) -> Rate {
    if now.passes() == 0 && now.runs < stored.runs && stored.failures > 0 { stored } else { now }
}

/// The status and note of a finding that did not fail in this hunt's replays.
fn after_passes(
    finding: &Finding,
    passes: u32,
    obstacle: Option<String>,
) -> (Status, Option<String>) {
    let missing = missing_passes(finding);
    match finding.status {
        Status::Unconfirmed | Status::Gone => (finding.status, finding.note.clone()),
        _ if passes >= missing => (Status::Gone, None),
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
        after_passes(finding, passes, None).0
    }

    #[test]
    fn a_finding_is_gone_only_after_enough_passes_for_its_rate() {
        let (steady, rare) = (finding(10, "unchecked", 0), finding(2, "unchecked", 0));
        assert_eq!([status(&steady, 4), status(&steady, 5)], [Status::Unchecked, Status::Gone]);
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
    fn a_miss_changes_the_stored_rate_and_one_more_failure_does_not() {
        let rate = |failures, runs| Rate { failures, runs };
        assert_eq!(latest_rate(rate(10, 10), rate(1, 1)), rate(10, 10));
        assert_eq!(latest_rate(rate(4, 10), rate(1, 1)), rate(4, 10));
        assert_eq!(latest_rate(rate(10, 10), rate(1, 3)), rate(1, 3));
    }
}
