//! The engine, the replays and the queue, with tasks that start no process.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use anyhow::bail;

use super::case::{Case, Stage};
use super::queue::Queue;
use super::replay::isolate;
use super::{Engine, Goal, Pool, Replay, batch, replay_until};
use crate::format::trace::{Step, Trace};
use crate::run::Plan;

fn with_jobs<T>(jobs: usize, test: impl FnOnce(Engine) -> T) -> T {
    test(Pool::new(jobs.try_into().ok()).engine(&|_| Ok(())))
}

#[test]
fn tasks_and_their_own_tasks_fill_the_jobs_and_no_more() {
    let (together, at_once, most) = (Barrier::new(3), AtomicU32::new(0), AtomicU32::new(0));
    let task = |number: u32| {
        most.fetch_max(at_once.fetch_add(1, Relaxed) + 1, Relaxed);
        together.wait();
        at_once.fetch_sub(1, Relaxed);
        Ok(number)
    };
    let nested = with_jobs(3, |engine| engine.map([9], |count| engine.map(0..count, task)));
    assert_eq!((nested.unwrap(), most.into_inner()), (vec![Vec::from_iter(0..9)], 3));
}

#[test]
fn no_task_begins_after_an_error() {
    let mut begun = 0;
    let tasks = (0..5).inspect(|_| begun += 1);
    let task = |number| if number == 1 { bail!("no disk") } else { Ok(()) };
    let error = with_jobs(1, |engine| engine.map(tasks, task)).unwrap_err();
    assert_eq!((error.to_string(), begun), ("no disk".into(), 2));
}

#[test]
fn only_judged_replays_count_and_errors_end_them() {
    use Replay::*;
    let rate = |goal, replays: &[Replay]| {
        let made = AtomicU32::new(0);
        let next = || Ok(Some(replays[made.fetch_add(1, Relaxed) as usize]));
        let rate = with_jobs(1, |engine| replay_until(engine, goal, next)).unwrap();
        (rate.failures, rate.runs)
    };
    assert_eq!(rate(Goal::Runs(3), &[Failed, Unjudged, Passed, Failed]), (2, 3));
    assert_eq!(rate(Goal::FailureOr(9), &[Passed, Failed]), (1, 2));
    assert_eq!(rate(Goal::FailureOr(2), &[Passed, Unjudged, Unjudged, Unjudged]), (0, 1));
}

#[test]
fn no_replay_begins_after_the_deadline() {
    let late = |it: Engine| replay_until(it.until(Instant::now()), Goal::Runs(5), || bail!("late"));
    assert_eq!(with_jobs(2, late).unwrap().runs, 0);
}

#[test]
fn a_failure_is_isolated_to_the_cases_that_it_needs() {
    for needed in [&[23][..], &[22], &[0, 23], &[7, 23], &[3, 16, 23]] {
        let shows = |cases: &[u32]| Ok(needed.iter().all(|it| cases.contains(it)));
        assert_eq!(isolate(&Vec::from_iter(0..24), shows).unwrap(), needed);
    }
}

#[test]
fn a_batch_has_one_leader_and_the_size_that_all_its_cases_allow() {
    let mut queue = Queue::default();
    for (name, company) in [("a", 3), ("Lead", 3), ("alone", 1), ("Lead too", 3), ("b", 3)] {
        let leads = name.starts_with('L');
        queue.push(Case { name: name.into(), company, leads, ..Case::default() }, 0);
    }
    let mut take =
        || Vec::from_iter(queue.take_batch(Stage::FirstPass).into_iter().map(|it| it.name));
    assert_eq!([take(), take(), take()], [&["Lead", "a", "b"][..], &["Lead too"], &["alone"]]);
}

#[test]
fn cases_are_spread_evenly_over_the_fewest_batches() {
    let mut queue = Queue::default();
    (0..25).for_each(|_| queue.push(Case { company: 12, ..Case::default() }, 0));
    assert_eq!([(); 4].map(|()| queue.take_batch(Stage::FirstPass).len()), [9, 8, 8, 0]);
}

#[test]
fn the_cases_of_a_run_share_one_prelude_and_one_ending() {
    let step =
        |action| serde_json::from_value::<Step>(serde_json::json!({"action": action})).unwrap();
    let (prelude, ending) = (vec![step("open")], Some(step("check")));
    let case = |it| Case {
        steps: Some(vec![step(it)]),
        prelude: prelude.clone(),
        ending: ending.clone(),
        ..Case::default()
    };
    let template = Plan::seeded(Trace::new("probe", 1, Default::default()));
    let steps = batch::pack(&template, &[case("a"), case("b")]).trace.steps;
    let steps = Vec::from_iter(steps.iter().map(|it| (&*it.action, it.case)));
    assert_eq!(steps, [("open", None), ("a", Some(1)), ("b", Some(2)), ("check", None)]);
}
