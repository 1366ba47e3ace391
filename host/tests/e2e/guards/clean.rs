//! `probehost clean` removes only what probehost made, and never a run in progress.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::releases::Registry;
use crate::scene::{Finish, PROBEHOST, RUNS, Scene, descendants, wait_for_end};
use crate::support::{Finished, folder};

/// Always on a cache of the test's own.
fn clean(scene: &Scene) -> Finished {
    let mut command = scene.program(PROBEHOST);
    command.arg("clean").env("PROBEHOST_CACHE", scene.path("cache")).finish().exits(0)
}

#[test]
fn runs_pages_and_the_cache_go() {
    let registry = Registry::new();
    registry.run("1.0.0").args(["--seeds", "1..2"]).finish().exits(0);
    registry.run("9.9.9").finish().exits(125);
    // An error leaves a screenshot.
    registry.run("1.0.0").args(["--set", "act=panic"]).finish().exits(125).says("on purpose");
    let scene = &registry.0;
    clean(scene).says("removed 3 runs");
    let left = [scene.list(RUNS), scene.list("cache")].concat();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn what_a_person_made_or_renamed_stays() {
    let scene = Scene::new();
    let results = scene.mischief(&[]).args(["--seeds", "1..2"]).finish().exits(0).results();
    let [annotated, renamed] = [0, 1].map(|run| scene.path(folder(&results[run])));
    fs::rename(renamed, scene.path(RUNS).join("keep")).unwrap();
    let theirs = [
        &format!("{}/notes.txt", annotated.display()),
        &format!("{RUNS}/notes.html"),
        &format!("{RUNS}/other/result.json"),
        "pictures/1-holiday.png",
        "cache/notes.txt",
        "cache/compiled/notes.txt",
        "cache/releases/mine@1.0.0/app",
        "tmp/probehost-mine/notes.txt",
    ]
    .map(|file| scene.write(file, "mine"));
    symlink(scene.path("pictures"), annotated.join("screenshots")).unwrap();

    clean(&scene).says("removed 1 run ");
    assert!(!annotated.join("result.json").exists());
    assert!(scene.path(RUNS).join("keep/result.json").exists());
    for file in theirs {
        assert_eq!(scene.read(file), "mine");
    }
}

#[test]
fn a_run_in_progress_stays_until_all_of_it_is_killed() {
    let scene = Scene::new();
    let mut command = scene.mischief(&["tui=echo ready; cat", "act=wait"]);
    let (running, run) = scene.begin(command.env("PROBEHOST_CACHE", scene.path("cache")));
    clean(&scene).says("kept 1 run in progress").says("kept the cache");
    assert!(run.join("timeline.jsonl").exists());
    assert_eq!((scene.list("tmp").len(), scene.list("cache/compiled").len()), (1, 2));

    // The launcher goes first and probehost next, so that neither can tidy up.
    let processes = descendants(running.id());
    kill(Pid::from_raw(processes[0] as i32), Signal::SIGKILL).unwrap();
    running.signal(Signal::SIGKILL);
    running.finish();
    wait_for_end(&processes);
    clean(&scene).says("removed 1 run ").says("removed 1 abandoned temporary folder");
    assert!(!run.exists());
    scene.assert_no_temporary_folder();
}

#[test]
fn a_release_stays_if_it_has_been_used_lately() {
    let registry = Registry::new();
    registry.run("1.0.0").finish().exits(0);
    let scene = &registry.0;
    for (time, stays) in [("1d", true), ("1ms", false)] {
        let mut command = scene.program(PROBEHOST);
        command
            .args(["clean", "--unused-for", time])
            .env("PROBEHOST_CACHE", scene.path("cache"))
            .finish()
            .exits(0);
        assert_eq!(scene.path("cache/releases/app@1.0.0").exists(), stays);
    }
    assert_eq!(scene.list(RUNS).len(), 1);
}

#[test]
fn runs_share_their_probes_bytes_and_each_is_whole_without_the_other() {
    let scene = Scene::new();
    let results = scene.mischief(&[]).args(["--seeds", "1..2"]).finish().exits(0).results();
    let [first, second] = [0, 1].map(|run| scene.path(folder(&results[run])).join("probe.wasm"));
    assert_eq!(first.metadata().unwrap().ino(), second.metadata().unwrap().ino());
    fs::remove_dir_all(first.parent().unwrap()).unwrap();
    assert!(fs::read(second).unwrap() == fs::read(scene.path("mischief.wasm")).unwrap());
}
