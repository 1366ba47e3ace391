use proptest::prelude::*;
use serde_json::json;

use super::testing::{gauntlet, step, trace, traces};
use super::*;
use crate::util::fixed_cases::fixed_cases;

/// Plays a model in which only open files can be written. Gives the steps, and those skipped.
fn play(plan: &Trace, steps: Option<u32>) -> (Vec<Step>, Vec<usize>) {
    let mut chooser = Chooser::new(Some(gauntlet()), plan, steps);
    let (mut taken, mut skipped) = (Vec::<Step>::new(), Vec::new());
    loop {
        let opened = taken.iter().filter(|step| step.action == "open");
        let files: Vec<_> = opened.map(|step| &step.arguments["file"]).collect();
        let offers = json!([{"action": "open"}, {"action": "crash"}, {"action": "verify"},
            {"action": "write", "arguments": {"file": files}}]);
        let next = chooser.next(&serde_json::from_value::<Vec<Offer>>(offers).unwrap()).unwrap();
        skipped.extend(next.skipped.iter().map(|(number, _)| number));
        match next.step {
            Some(step) => taken.push(step),
            None => return (taken, skipped),
        }
    }
}

fn seeded(seed: u64) -> Trace {
    Trace::new("files", seed, Default::default())
}

proptest! {
    #![proptest_config(fixed_cases(64))]

    #[test]
    fn a_trace_reads_back_as_it_was_written(trace in traces()) {
        prop_assert_eq!(Trace::parse(&trace.to_json()).unwrap(), trace);
    }

    #[test]
    fn a_seed_takes_its_steps_ends_in_the_last_action_and_replays(seed: u64, count in 1..30u32) {
        let (steps, _) = play(&seeded(seed), Some(count));
        prop_assert_eq!(steps.len() as u32, count);
        prop_assert_eq!(&steps.last().unwrap().action, "verify");
        prop_assert!(steps.iter().all(|step| gauntlet().check_step(step).is_ok()));
        prop_assert_eq!(play(&trace(steps.clone()), None), (steps, vec![]));
    }
}

#[test]
fn a_replay_skips_what_is_not_on_offer_and_adds_the_last_action() {
    let open = step("open", json!({"file": "file-2"}));
    let write = |file| step("write", json!({"file": file, "mode": "sync", "size": 3}));
    let edited = trace(vec![open.clone(), write("file-1"), open.clone(), write("file-2")]);
    let expected = vec![open, write("file-2"), step("verify", json!({}))];
    assert_eq!(play(&edited, None), (expected, vec![2, 3]));
}

#[test]
fn some_seeds_leave_out_an_optional_action_and_none_a_required_one() {
    let weights = |name: &'static str| {
        let action = gauntlet().actions.into_iter().find(|action| action.name == name).unwrap();
        (0..50).map(move |seed| super::chooser::swarm_weight(seed, &action))
    };
    assert!(
        weights("crash").any(|weight| weight == 0) && weights("crash").any(|weight| weight > 0)
    );
    assert!(weights("open").all(|weight| weight > 0));
}

#[test]
fn a_recorded_draw_beats_the_dice_but_must_be_an_option() {
    let mut plan = seeded(1);
    plan.draws = [("kind".into(), "b".into()), ("size".into(), "huge".into())].into();
    let mut chooser = Chooser::new(None, &plan, None);
    assert_eq!(chooser.draw("kind", &["a".into(), "b".into()]).unwrap(), "b");
    assert!(chooser.draw("size", &["small".into()]).unwrap_err().to_string().contains("huge"));
}

#[test]
fn words_show_every_argument() {
    assert_eq!(gauntlet().words(&step("open", json!({"file": "a"}))), "open a");
    assert_eq!(
        gauntlet().words(&step("write", json!({"file": "a", "size": 2}))),
        "write, file a, size 2"
    );
}

#[test]
fn the_one_fault_of_version_1_hits_the_first_request_of_any_tui() {
    let fault = json!({"phase": "send", "method": "GET", "path": "/a", "action": "late-request"});
    let stored = json!({"version": 1, "probe": "files", "seed": 1, "fault": fault});
    let trace = Trace::parse(&stored.to_string()).unwrap();
    assert_eq!(
        trace.faults,
        [PlantedFault::new(FaultAction::LateRequest, "GET", "/a", Some("send"))]
    );
    assert_eq!(Trace::parse(&trace.to_json()).unwrap(), trace);
}

#[test]
fn a_choice_is_told_in_its_words_and_those_must_name_a_choice() {
    let with_words = |words| -> super::Gauntlet {
        let mode = json!({"name": "mode", "type": "choice", "choices": ["r", "w"], "words": words});
        let open =
            json!({"name": "open", "words": "open to {mode}", "weight": 1, "arguments": [mode]});
        serde_json::from_value(json!({"steps": 1, "actions": [open]})).unwrap()
    };
    let gauntlet = with_words(json!({"r": "read"}));
    let told = |mode| gauntlet.words(&step("open", json!({"mode": mode})));
    assert_eq!([told("r"), told("w")], ["open to read", "open to w"]);
    let error = with_words(json!({"x": "run"})).validate().unwrap_err();
    assert_eq!(error.to_string(), "`x` is no choice for `mode` of `open`");
}
