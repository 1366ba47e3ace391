use anyhow::Result;
use serde_json::json;

use super::oracle::{Oracle, Reproduced, Stage, Trial};
use super::search::*;
use crate::format::probe::Rate;
use crate::format::trace::testing::{gauntlet, step, trace};
use crate::format::trace::{Gauntlet, Step, Trace};
use crate::util::random::Random;

/// Stands in for a program, whose function says whether some steps fail.
struct Program<F> {
    fails: F,
    runs: usize,
    steps: usize,
    most_runs: usize,
}

impl<F: FnMut(&[Step]) -> bool> Oracle for Program<F> {
    fn jobs(&self) -> usize {
        2
    }

    fn try_all(&mut self, _: Stage, candidates: &[&Trace]) -> Result<Vec<Trial>> {
        let run = |Trace { steps, .. }: &Trace| {
            if self.runs == self.most_runs {
                return Trial::OutOfTime;
            }
            (self.runs, self.steps) = (self.runs + 1, self.steps + steps.len());
            match (self.fails)(steps) {
                true => {
                    Trial::Reproduced(Reproduced { steps: steps.clone(), effective: steps.clone() })
                }
                false => Trial::Not,
            }
        };
        Ok(candidates.iter().copied().map(run).collect())
    }
}

impl<F: FnMut(&[Step]) -> bool> Program<F> {
    fn new(fails: F) -> Self {
        Self { fails, runs: 0, steps: 0, most_runs: usize::MAX }
    }

    fn shrink(&mut self, gauntlet: &Gauntlet, steps: Vec<Step>) -> Best {
        let gauntlet = Some(gauntlet);
        let mut search =
            Search { gauntlet, oracle: self, measured: Vec::new(), runs: Runs::USUAL, error: None };
        let best = search.run_until_steady(trace(steps)).unwrap();
        assert!(search.error.is_none());
        best
    }
}

fn write(file: &str, mode: &str, size: u32) -> Step {
    step("write", json!({"file": file, "mode": mode, "size": size}))
}

/// Loses data when a crash follows a write of 37 or more, in `percent` of the runs.
fn shrink_disk(percent: u64, most_runs: usize) -> Best {
    let open = |file| step("open", json!({"file": file}));
    let mut steps = vec![open("a"), write("a", "sync", 3), open("b"), write("b", "sync", 90)];
    steps.extend((1..12).map(|size| write("a", "plain", size)));
    steps.extend(["verify", "crash", "verify"].map(|action| step(action, json!({}))));
    let mut random = Random::new(1, "disk");
    let fails = |steps: &[Step]| {
        let is_large =
            |step: &Step| step.arguments.get("size").and_then(|it| it.as_i64()) >= Some(37);
        steps.iter().skip_while(|it| !is_large(it)).any(|it| it.action == "crash")
            && random.below(100) < percent
    };
    Program { most_runs, ..Program::new(fails) }.shrink(&gauntlet(), steps)
}

fn smallest() -> Vec<Step> {
    let [crash, verify] = ["crash", "verify"].map(|action| step(action, json!({})));
    vec![step("open", json!({"file": "b"})), write("b", "plain", 37), crash, verify]
}

#[test]
fn a_reliable_bug_shrinks_to_its_simplest_steps() {
    let rate = Rate { failures: 10, runs: 10 };
    assert_eq!(
        shrink_disk(100, usize::MAX),
        Best { trace: trace(smallest()), rate, is_finished: true }
    );
}

#[test]
fn a_bug_that_shows_half_the_time_shrinks_as_far_and_says_so() {
    let best = shrink_disk(50, usize::MAX);
    assert_eq!(best.trace.steps.len(), smallest().len());
    assert!(best.rate.is_flaky() && best.rate.failures > 0, "{best:?}");
}

#[test]
fn running_out_of_time_keeps_the_best_so_far() {
    let best = shrink_disk(100, 12);
    assert!(!best.is_finished && best.trace.steps.len() < 18, "{best:?}");
}

#[test]
fn steps_that_never_fail_again_are_left_whole() {
    let best = shrink_disk(0, usize::MAX);
    assert_eq!((best.trace.steps.len(), best.rate.failures), (18, 0));
}

#[test]
fn a_sure_way_to_the_bug_is_not_traded_for_a_race() {
    let open = |file| step("open", json!({"file": file}));
    let [crash, verify] = ["crash", "verify"].map(|action| step(action, json!({})));
    let mut races = 0_u32;
    // An open after a crash always fails, and one before it three times in four.
    let fails = |steps: &[Step]| {
        let follows = |a: &str, b: &str| {
            steps.iter().skip_while(|it| it.action != a).any(|it| it.action == b)
        };
        let is_racy = !follows("crash", "open") && follows("open", "crash");
        races += u32::from(is_racy);
        follows("crash", "open") || (is_racy && !races.is_multiple_of(4))
    };
    let steps = vec![crash.clone(), verify.clone(), open("b"), crash.clone(), verify.clone()];
    let best = Program::new(fails).shrink(&gauntlet(), steps);
    assert!(races > MEASURE_RUNS, "the race should have been taken at first");
    assert_eq!((best.trace.steps, best.rate.failures), (vec![crash, open("b"), verify], 10));
}

fn keyboard() -> Gauntlet {
    let actions = json!([
        {"name": "press", "weight": 1, "arguments": [{"name": "key", "type": "reference"}]},
        {"name": "paste", "weight": 1, "arguments": [{"name": "text", "type": "text"}]},
        {"name": "type", "weight": 1, "arguments": [{"name": "text", "type": "text"}]},
        {"name": "restart", "weight": 1}]);
    let gauntlet = json!({"steps": 1, "guided": true, "reset": "restart", "actions": actions});
    serde_json::from_value(gauntlet).unwrap()
}

fn press(key: impl ToString) -> Step {
    step("press", json!({"key": key.to_string()}))
}

#[test]
fn four_of_4000_keys_are_found_in_few_runs() {
    for places in [[0, 1333, 2666, 3999], [700, 701, 3100, 3999], [10, 1990, 2010, 3999]] {
        let needed = places.map(press);
        let mut program = Program::new(|steps| needed.iter().all(|it| steps.contains(it)));
        let best = program.shrink(&keyboard(), (0..4000).map(press).collect());
        assert_eq!(best.trace.steps, needed);
        assert!(
            program.runs < 100 && program.steps < 12 * 4000,
            "{} {}",
            program.runs,
            program.steps
        );
    }
}

#[test]
fn keys_that_can_go_only_together_do() {
    let mut program = Program::new(|steps| {
        let has = |key: u32| steps.contains(&press(key));
        (0..90).step_by(3).all(has) && has(1000) == has(1001)
    });
    let keys = (0..4).chain([1000, 1001]).chain(4..88);
    assert_eq!(program.shrink(&keyboard(), keys.map(press).collect()).trace.steps.len(), 30);
    assert!(program.runs < 1000, "{} runs", program.runs);
}

#[test]
fn many_keys_that_are_all_needed_are_typed_as_one_text() {
    let text = |step: &Step| step.arguments.values().next().unwrap().as_str().unwrap().to_owned();
    let mut program =
        Program::new(|steps| steps.iter().map(text).collect::<String>() == "a long secret");
    let best = program.shrink(&keyboard(), "a long secret".chars().map(press).collect());
    assert_eq!(best.trace.steps, [step("type", json!({"text": "a long secret"}))]);
}

#[test]
fn a_long_paste_is_cut_to_the_least_that_fails() {
    let paste = |length: usize| step("paste", json!({"text": "a".repeat(length)}));
    let length = |step: &Step| step.arguments["text"].as_str().unwrap().len();
    let mut program = Program::new(|steps| steps.iter().any(|it| length(it) >= 81));
    assert_eq!(program.shrink(&keyboard(), vec![paste(600)]).trace.steps, [paste(81)]);
    assert!(program.runs < 40, "{} runs", program.runs);
}

#[test]
fn keys_that_only_let_a_timer_run_out_give_way_to_a_wait() {
    // Each key takes a millisecond, and `x` fails once 300 have passed since `a`.
    let mut program = Program::new(|steps| {
        let between = steps.iter().skip_while(|it| it.arguments["key"] != "a");
        let time: u32 =
            between.take_while(|it| **it != press("x")).map(|it| it.wait_ms.max(1)).sum();
        time >= 300 && steps.contains(&press("x"))
    });
    let steps = [press("a")].into_iter().chain((0..400).map(press)).chain([press("x")]);
    let best = program.shrink(&keyboard(), steps.collect());
    assert_eq!(best.trace.steps, [Step { wait_ms: 500, ..press("a") }, press("x")]);
    assert!(program.runs < 200, "{} runs", program.runs);
}

#[test]
fn a_failure_that_shows_during_a_restart_is_cut_to_the_start_before_it() {
    let restart = step("restart", json!({}));
    let steps = [press("a"), restart.clone(), press("b"), restart];
    assert_eq!(keyboard().since_reset(&steps), [press("b")]);
}
