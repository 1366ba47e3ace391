use anyhow::Result;
use serde_json::json;

use super::search::*;
use crate::format::probe::Rate;
use crate::format::trace::Step;
use crate::format::trace::testing::{gauntlet, step};
use crate::util::random::Random;

/// Loses data when a crash follows a write of 37 or more, in `percent` of the runs.
struct Disk {
    random: Random,
    percent: u64,
    runs_left: usize,
}

impl Oracle for Disk {
    fn jobs(&self) -> usize {
        2
    }

    fn try_all(&mut self, _: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
        let mut run = |steps: &[Step]| {
            let large =
                |step: &Step| step.arguments.get("size").and_then(|size| size.as_i64()) >= Some(37);
            let buggy =
                steps.iter().skip_while(|step| !large(step)).any(|step| step.action == "crash");
            let Some(left) = self.runs_left.checked_sub(1) else { return Trial::OutOfTime };
            self.runs_left = left;
            if buggy && self.random.below(100) < self.percent {
                Trial::Reproduced(steps.to_vec())
            } else {
                Trial::Not
            }
        };
        Ok(candidates.iter().map(|steps| run(steps)).collect())
    }
}

fn write(file: &str, mode: &str, size: u32) -> Step {
    step("write", json!({"file": file, "mode": mode, "size": size}))
}

fn shrink(percent: u64, runs_left: usize) -> Best {
    let open = |file| step("open", json!({"file": file}));
    let mut steps = vec![open("a"), write("a", "sync", 3), open("b"), write("b", "sync", 90)];
    steps.extend((1..12).map(|size| write("a", "plain", size)));
    steps.extend(["verify", "crash", "verify"].map(|action| step(action, json!({}))));
    let (gauntlet, mut disk) =
        (gauntlet(), Disk { random: Random::new(1, "disk"), percent, runs_left });
    let mut search = Search::new(Some(&gauntlet), &mut disk, steps);
    search.run(None).unwrap();
    search.best
}

fn smallest() -> Vec<Step> {
    vec![
        step("open", json!({"file": "b"})),
        write("b", "plain", 37),
        step("crash", json!({})),
        step("verify", json!({})),
    ]
}

#[test]
fn a_reliable_bug_shrinks_to_its_simplest_steps() {
    assert_eq!(
        shrink(100, usize::MAX),
        Best { steps: smallest(), rate: Rate { failures: 10, runs: 10 }, exhausted: true }
    );
}

#[test]
fn a_bug_that_shows_half_the_time_shrinks_as_far_and_says_so() {
    let best = shrink(50, usize::MAX);
    assert_eq!(best.steps.len(), smallest().len());
    assert!((1..best.rate.runs).contains(&best.rate.failures), "{best:?}");
}

/// Always loses data when a file is opened after a crash. With the two the other way round, it
/// does so in three runs of four.
struct Race(u32);

impl Oracle for Race {
    fn try_all(&mut self, _: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
        let mut run = |steps: &[Step]| {
            let follows = |a: &str, b: &str| {
                steps.iter().skip_while(|it| it.action != a).any(|it| it.action == b)
            };
            let racy = !follows("crash", "open") && follows("open", "crash");
            self.0 += u32::from(racy);
            let fails = follows("crash", "open") || (racy && !self.0.is_multiple_of(4));
            if fails { Trial::Reproduced(steps.to_vec()) } else { Trial::Not }
        };
        Ok(candidates.iter().map(|steps| run(steps)).collect())
    }
}

#[test]
fn a_sure_way_to_the_bug_is_not_traded_for_a_race() {
    let open = |file| step("open", json!({"file": file}));
    let [crash, verify] = ["crash", "verify"].map(|action| step(action, json!({})));
    let steps = vec![open("a"), crash.clone(), open("b"), verify.clone()];
    let (gauntlet, mut race) = (gauntlet(), Race(0));
    let mut search = Search::new(Some(&gauntlet), &mut race, steps);
    search.run(None).unwrap();
    let best = search.best;
    assert!(race.0 > MEASURE_RUNS, "the race should have been taken at first");
    assert_eq!((best.steps, best.rate.failures), (vec![crash, open("b"), verify], 10));
}

#[test]
fn running_out_of_time_keeps_the_best_that_was_confirmed() {
    let best = shrink(100, 12);
    assert!(
        !best.exhausted && best.steps.len() < 18 && best.rate.failures == CONFIRMATIONS,
        "{best:?}"
    );
}

#[test]
fn steps_that_never_fail_again_are_left_whole() {
    let best = shrink(0, usize::MAX);
    assert_eq!((best.steps.len(), best.rate.failures), (18, 0));
}

/// Fails if every third of the first 90 sizes is written, and no write of 1000 is left without the
/// one of 1001 after it. So no large part of a trace can go, and those two only together.
struct Row(usize);

impl Oracle for Row {
    fn try_all(&mut self, _: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
        self.0 += candidates.len();
        let run = |steps: &[Step]| {
            let has = |size: u32| steps.contains(&write("a", "plain", size));
            let fails = (0..90).step_by(3).all(has) && has(1000) == has(1001);
            if fails { Trial::Reproduced(steps.to_vec()) } else { Trial::Not }
        };
        Ok(candidates.iter().map(|steps| run(steps)).collect())
    }
}

#[test]
fn a_long_row_of_keys_goes_bit_by_bit_in_few_runs() {
    let sizes = (0..4).chain([1000, 1001]).chain(4..90);
    let mut steps = vec![step("open", json!({"file": "a"}))];
    steps.extend(sizes.map(|size| write("a", "plain", size)));
    let (mut gauntlet, mut row) = (gauntlet(), Row(0));
    gauntlet.guided = true;
    gauntlet.actions.iter_mut().for_each(|action| action.fixed = true);
    let mut search = Search::new(Some(&gauntlet), &mut row, steps);
    search.run(None).unwrap();
    assert_eq!(search.best.steps.len(), 31);
    assert!(row.0 < 1000, "{} runs", row.0);
}
