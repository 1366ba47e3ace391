//! `hunt`, on a small agent and a small TUI with planted bugs. A test waits for what it looks for, and
//! then interrupts the hunt, so none depends on the machine's speed.

use std::collections::BTreeMap;
use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::agent_checks::{RESUMES_EMPTY, SAYS_NOTHING};
use crate::scene::{Finish, NO_NAMESPACES, PROBEHOST, Running, Scene, eventually};
use crate::support::{Finished, folder};

/// The findings in `hunt.json`, by their check.
fn findings(scene: &Scene) -> BTreeMap<String, Value> {
    let record = fs::read(scene.path("findings/hunt.json")).unwrap_or(b"{}".into());
    let record: Value = serde_json::from_slice(&record).unwrap();
    let findings = record["findings"].as_array().into_iter().flatten();
    findings.map(|it| (it["check"].as_str().unwrap().to_owned(), it.clone())).collect()
}

/// Hunts until each of these checks has a finding with that status.
fn hunt_until(scene: &Scene, target: &[&str], awaited: &[(&str, &str)]) -> Finished {
    let hunt = [
        "hunt",
        "--for",
        "1h",
        "--seed",
        "1",
        "--jobs",
        "2",
        "--isolation",
        "required",
        "--junit",
        "hunt.xml",
    ];
    let mut command = scene.program(PROBEHOST);
    command.env("HOME", scene.path(""));
    let running = Running::start(command.args(hunt).args(target));
    for (check, status) in awaited {
        eventually(check, || findings(scene).remove(*check).filter(|it| it["status"] == *status));
    }
    running.signal(Signal::SIGINT);
    running.finish().exits(130)
}

fn file(finding: &Value, extension: &str) -> String {
    format!("findings/{}.{extension}", finding["name"].as_str().unwrap())
}

#[test]
fn an_easy_bug_hides_no_other_and_a_second_hunt_says_which_are_gone() {
    let (scene, toy) = (Scene::new(), ["--target", "toy.toml"]);
    scene.write_toy_agent(&[RESUMES_EMPTY, SAYS_NOTHING]);
    hunt_until(&scene, &toy, &[("matches-resumed", "new"), ("failure-is-shown", "new")]);
    let silent = &findings(&scene)["failure-is-shown"];
    let report = scene.read(file(silent, "md"));
    for part in [
        "1. Send a prompt",
        "A turn that was given up says so.",
        silent["command"].as_str().unwrap(),
    ] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    assert!(fs::read(scene.path(file(silent, "gif"))).unwrap().starts_with(b"GIF89a"));
    assert!(scene.read("hunt.xml").contains("failure-is-shown"));
    let replayed = scene.run(&file(silent, "wasm"), &toy).exits(1).result();
    assert_eq!(replayed["failure"]["signature"], silent["signature"]);

    scene.write_toy_agent(&[RESUMES_EMPTY]);
    hunt_until(&scene, &toy, &[("matches-resumed", "still-there"), ("failure-is-shown", "gone")]);

    // Two shards that found the same have it once.
    scene.program("cp").args(["-r", "findings", "shard"]).finish().exits(0);
    scene.probehost(&["report", "findings", "shard", "-o", "all.html"]).exits(0);
    assert_eq!(
        scene.read("all.html").matches("Text for a tracker").count(),
        findings(&scene).len()
    );
    scene.assert_no_temporary_folder();
}

#[test]
fn a_crash_four_screens_deep_is_found_and_shrunk_to_its_four_keys() {
    let (scene, app) = (Scene::new(), ["--file", "notes.txt", "--", "./app"]);
    scene.compile("menus");
    scene.write("notes.txt", "mine");
    hunt_until(&scene, &app, &[("no-crash", "new")]).says("SIGSEGV");
    let found = file(&findings(&scene)["no-crash"], "wasm");
    assert!(scene.read(found.replace(".wasm", ".md")).contains("`~/app` of tui-1 crashed"));
    scene.run(&found, &[]).exits(2).says("./app");

    let run = folder(&scene.run(&found, &["--", "./app"]).exits(1).result());
    let shrunk = scene
        .probehost(&["shrink", run.to_str().unwrap(), "-o", "small.wasm", "--json"])
        .exits(0)
        .result();
    assert_eq!(
        shrunk["words"],
        json!(["1. press ctrl+t", "2. press ctrl+k", "3. press ctrl+r", "4. press ctrl+w"])
    );
    assert_eq!(shrunk["reproduced"], shrunk["runs"]);
}

#[test]
fn exploring_a_program_with_no_bug_passes_however_often_it_exits() {
    let scene = Scene::new();
    scene.compile("menus");
    for command in [&["./app", "fixed"][..], &["cat"]] {
        let flags =
            [&["--seed", "1", "--steps", "1500", "--set", "seconds=200", "--"], command].concat();
        let result = scene.run("explore", &flags).exits(0).result();
        assert!(result["facts"]["starts"].as_u64() > Some(1), "{result:#}");
    }
}

#[test]
fn a_hunt_that_cannot_drive_the_agent_does_not_pass() {
    let scene = Scene::new();
    scene.write_toy_agent(&[("=~ /y/", "=~ /yes/")]);
    scene
        .probehost(&["hunt", "--target", "toy.toml", "--isolation", "required"])
        .exits(125)
        .says("could not be run");
}

#[test]
fn random_keys_never_go_to_a_program_that_is_not_confined() {
    let scene = Scene::new();
    let marks_its_start = ["--", "touch", "started"];
    let off = ["hunt", "--isolation", "off"];
    scene.probehost(&[&off[..], &marks_its_start].concat()).exits(2).says("isolation");
    scene
        .inside(NO_NAMESPACES)
        .arg("hunt")
        .args(marks_its_start)
        .finish()
        .exits(125)
        .says("namespaces");
}

#[test]
fn a_command_gets_a_copy_of_the_persons_files() {
    let scene = Scene::new();
    scene.write("notes/a.txt", "mine");
    let overwrites = "grep -q mine notes/a.txt && echo theirs > notes/a.txt && echo changed && cat";
    let flags = ["--steps", "1", "--file", "notes", "--", "sh", "-c", overwrites];
    let run = folder(&scene.run("explore", &flags).exits(0).result());
    assert!(scene.read(run.join("tui-1.cast")).contains("changed"));
    assert_eq!(scene.read("notes/a.txt"), "mine");
    scene.run("explore", &["--file", "absent", "--", "cat"]).exits(2).says("absent");
}
