//! A stored test passes on a later build only if that build has really taken its steps, and has lived
//! through them.

use serde_json::{Value, json};

use crate::agent_checks::step;
use crate::harness::Finish;
use crate::live::Session;
use crate::support::{Finished, folder, source};

const APP: [&str; 2] = ["--", "./app"];
const SNAPSHOT: &str = "probes/saved.snapshots/after.txt";

/// Builds `fixtures/builds.c` with these macros.
fn build<'a>(project: &'a Session, macros: &[&str]) -> &'a Session {
    let mut cc = project.program("cc");
    cc.args([&source("fixtures/builds.c"), "-o", "app"]);
    cc.args(macros.iter().map(|it| format!("-D{it}"))).finish().exits(0);
    project
}

fn test(project: &Session, flags: &[&str]) -> Finished {
    project.probehost(&[&["test", "--isolation", "required"], flags, &APP].concat())
}

fn hunt(project: &Session) -> Finished {
    let hunt =
        ["hunt", "--for", "1s", "--seed", "1", "--jobs", "1", "--probe", "explore", "--json"];
    project.probehost(&[&hunt[..], &APP].concat())
}

fn keys(keys: &[&str]) -> Vec<Value> {
    keys.iter().map(|key| step("press", json!({"key": key}))).collect()
}

fn replay(project: &Session, probe: &str, steps: &[Value]) -> Finished {
    let trace = json!({"version": 1, "probe": "explore", "seed": 1, "steps": steps});
    project.write("trace.json", trace.to_string());
    project.run(probe, &[&["--trace", "trace.json"][..], &APP].concat())
}

/// A project with the reproduction of a failure at these steps.
fn with_finding(probe: &str, macros: &[&str], steps: &[Value]) -> Session {
    let project = Session::new();
    let run = folder(&replay(build(&project, macros), probe, steps).exits(1).result());
    project.probehost(&["shrink", run.to_str().unwrap(), "-o", "findings/bug.wasm"]).exits(0);
    test(&project, &[]).exits(1);
    project
}

/// A project with a saved live run, which presses `x` and then takes `steps`.
fn with_recording(macros: &[&str], steps: &[&[&str]]) -> Session {
    let project = Session::new();
    build(&project, macros).live(&["start", "--isolation", "required", "--", "./app"]).exits(0);
    project.live(&["press", "x"]).exits(0);
    steps.iter().for_each(|words| drop(project.live(words)));
    project.live(&["save", "probes/saved.wasm"]).exits(0);
    test(&project, &[]).exits(0);
    project
}

#[test]
fn a_crash_that_the_program_catches_is_still_there_in_a_second_hunt() {
    let project = Session::new();
    build(&project, &["AT_START=signal(SIGSEGV, apologise)", "AT_X=CRASH"]);
    for status in ["new", "still-there"] {
        assert_eq!(hunt(&project).exits(1).result()["status"], status);
    }
}

#[test]
fn keys_that_never_reach_the_program_prove_no_fix() {
    // Stored reproductions carry the probe of their release, which drops such keys in silence.
    let released = ["088e3c3/findings/app-no-crash-8edfb4", "d590af5/findings/app-no-crash-f1a524"]
        .map(|it| source(&format!("host/tests/released/{it}/probe.wasm")));
    for probe in ["explore", &released[0], &released[1]] {
        let project = with_finding(probe, &["AT_Y=CRASH"], &keys(&["x", "y"]));
        for (macros, says) in [
            ("AT_KEY=QUIT(1)", "step 2 had no effect"),
            ("AT_KEY=QUIT(0)", "step 2 had no effect"),
            ("AT_START=AFTER(700); QUIT(2)", "proves nothing"),
            ("AT_START=tcsetattr(0, TCSANOW, &found)", "never read its last 2 inputs"),
            ("AT_Y=QUIT(1)", "no proof of a fix"),
        ] {
            test(build(&project, &[macros]), &[]).exits(125).says(says);
        }
        test(build(&project, &["AT_Y=QUIT(0)"]), &[]).exits(0);
        test(build(&project, &[]), &[]).exits(0);
    }
}

#[test]
fn a_hunt_does_not_call_a_finding_gone_whose_keys_were_dropped() {
    let project = Session::new();
    hunt(build(&project, &["AT_X=CRASH"])).exits(1);
    hunt(build(&project, &["AT_KEY=QUIT(1)"])).exits(125).says("could not be checked");
    hunt(build(&project, &[])).exits(0).says("gone");
}

#[test]
fn a_trace_whose_keys_are_dropped_is_an_error() {
    let project = Session::new();
    let steps = keys(&["a", "x", "y"]);
    replay(build(&project, &["AT_X=QUIT(0)"]), "explore", &steps).exits(125).says("step 3");
    replay(build(&project, &["AT_Y=QUIT(0)"]), "explore", &steps).exits(0);
}

#[test]
fn a_click_proves_nothing_once_the_mouse_is_off() {
    let mouse = r#"AT_START=show("\033[?1000h[x] Export")"#;
    let click = step("click", json!({"row": 0, "column": 0, "button": "left"}));
    let project = with_finding("explore", &[mouse, "AT_KEY=CRASH"], &[click]);
    test(build(&project, &[]), &[]).exits(125).says("step 1 had no effect");
    test(build(&project, &[mouse]), &[]).exits(0);
}

#[test]
fn refusing_an_awkward_start_is_a_fix_only_if_a_plain_one_works() {
    let awkward = step("variable", json!({"setting": "NO_COLOR=1"}));
    let if_awkward = |act| format!(r#"AT_START=if (getenv("NO_COLOR")) {act}"#);
    let project = with_finding("explore", &[&if_awkward("CRASH")], &[awkward]);
    test(build(&project, &["AT_START=AFTER(700); QUIT(2)"]), &[]).exits(125);
    test(build(&project, &[&if_awkward("QUIT(2)")]), &[]).exits(0);
}

#[test]
fn a_replay_watches_on_for_as_long_as_its_finding_did() {
    let project = with_finding("explore", &["AT_X=AFTER(900); CRASH"], &keys(&["x"]));
    test(build(&project, &["AT_X=AFTER(1250); CRASH"]), &[]).exits(1).says("SIGSEGV");
    test(build(&project, &["AT_X=AFTER(900)"]), &[]).exits(0);
}

#[test]
fn an_exit_that_the_recording_did_not_have_fails_and_updates_no_snapshot() {
    let project = with_recording(&[], &[&["expect", "exported"], &["snapshot", "after"]]);
    let before = project.read(SNAPSHOT);
    for exit in ["AT_X=QUIT(1)", "AT_X=QUIT(0)", "AT_X=AFTER(300); QUIT(1)"] {
        let result = test(build(&project, &[exit]), &["--json"]).exits(1).result();
        assert_eq!(result["failure"]["check"], "tui-exited", "{exit}");
    }
    test(build(&project, &[r#"AT_X=show("exported, fatal"); QUIT(1)"#]), &["--update"]).exits(1);
    assert_eq!(project.read(SNAPSHOT), before);
}

#[test]
fn the_exit_of_the_recording_is_allowed_and_no_other() {
    let project = with_recording(&["AT_X=AFTER(100); QUIT(3)"], &[]);
    test(build(&project, &["AT_X=QUIT(4)"]), &[]).exits(1).says("exited with code 4");
}

#[test]
fn a_crash_or_a_ruined_screen_just_after_the_last_step_fails() {
    let project = with_recording(&[], &[&["expect", "exported"], &["snapshot", "after"]]);
    test(build(&project, &["AT_X=AFTER(400); CRASH"]), &[]).exits(1).says("no-crash");
    test(build(&project, &[r#"AT_X=AFTER(400); show("ruined")"#]), &[]).exits(1).says("+ruined");
    test(&project, &["--update"]).exits(0);
    assert!(project.read(SNAPSHOT).starts_with("ruined"));
    test(&project, &[]).exits(0);
}

#[test]
fn a_test_watches_for_as_long_as_its_recording_did_and_allows_what_that_saw() {
    let lingers: &[&[&str]] = &[&["snapshot", "after"], &["wait", "never", "--within", "4s"]];
    let project = with_recording(&[], lingers);
    test(build(&project, &["AT_X=AFTER(2500); CRASH"]), &[]).exits(1).says("no-crash");
    let moves_on = r#"AT_X=AFTER(3500); show("later")"#;
    test(build(&project, &[moves_on]), &[]).exits(1).says("+later");
    with_recording(&[moves_on], lingers);
}
