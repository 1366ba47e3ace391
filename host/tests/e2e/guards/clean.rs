//! `probehost clean` removes only what probehost made, and never a run in progress.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::releases::Registry;
use crate::harness::{Finish, Harness, PROBEHOST, RUNS, descendants, wait_for_end};
use crate::support::{Finished, folder};

/// Always on a cache of the test's own.
fn clean(harness: &Harness) -> Finished {
    let mut command = harness.program(PROBEHOST);
    command.arg("clean").env("PROBEHOST_CACHE", harness.path("cache")).finish().exits(0)
}

#[test]
fn runs_pages_and_the_cache_go() {
    let registry = Registry::new();
    registry.run("1.0.0").args(["--seeds", "1..2"]).finish().exits(0);
    registry.run("9.9.9").finish().exits(125);
    // An error leaves a screenshot.
    registry.run("1.0.0").args(["--set", "act=panic"]).finish().exits(125).says("on purpose");
    let harness = &registry.0;
    clean(harness).says("removed 3 runs");
    let left = [harness.list(RUNS), harness.list("cache")].concat();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn what_a_person_made_or_renamed_stays() {
    let harness = Harness::new();
    let results = harness.mischief(&[]).args(["--seeds", "1..2"]).finish().exits(0).results();
    let [annotated, renamed] = [0, 1].map(|run| harness.path(folder(&results[run])));
    fs::rename(renamed, harness.path(RUNS).join("keep")).unwrap();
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
    .map(|file| harness.write(file, "mine"));
    symlink(harness.path("pictures"), annotated.join("screenshots")).unwrap();

    clean(&harness).says("removed 1 run ");
    assert!(!annotated.join("result.json").exists());
    assert!(harness.path(RUNS).join("keep/result.json").exists());
    for file in theirs {
        assert_eq!(harness.read(file), "mine");
    }
}

#[test]
fn a_run_in_progress_stays_until_all_of_it_is_killed() {
    let harness = Harness::new();
    let mut command = harness.mischief(&["tui=echo ready; cat", "act=wait"]);
    let (running, run) = harness.begin(command.env("PROBEHOST_CACHE", harness.path("cache")));
    clean(&harness).says("kept 1 run in progress").says("kept the cache");
    assert!(run.join("timeline.jsonl").exists());
    assert_eq!((harness.list("tmp").len(), harness.list("cache/compiled").len()), (1, 2));

    // The launcher goes first and probehost next, so that neither can tidy up.
    let processes = descendants(running.id());
    kill(Pid::from_raw(processes[0] as i32), Signal::SIGKILL).unwrap();
    running.signal(Signal::SIGKILL);
    running.finish();
    wait_for_end(&processes);
    clean(&harness).says("removed 1 run ").says("removed 1 abandoned temporary folder");
    assert!(!run.exists());
    harness.assert_no_temporary_folder();
}

#[test]
fn a_release_stays_if_it_has_been_used_lately() {
    let registry = Registry::new();
    registry.run("1.0.0").finish().exits(0);
    let harness = &registry.0;
    for (time, stays) in [("1d", true), ("1ms", false)] {
        let mut command = harness.program(PROBEHOST);
        command
            .args(["clean", "--unused-for", time])
            .env("PROBEHOST_CACHE", harness.path("cache"))
            .finish()
            .exits(0);
        assert_eq!(harness.path("cache/releases/app@1.0.0").exists(), stays);
    }
    assert_eq!(harness.list(RUNS).len(), 1);
}

#[test]
fn runs_share_their_probes_bytes_and_each_is_whole_without_the_other() {
    let harness = Harness::new();
    let results = harness.mischief(&[]).args(["--seeds", "1..2"]).finish().exits(0).results();
    let [first, second] = [0, 1].map(|run| harness.path(folder(&results[run])).join("probe.wasm"));
    assert_eq!(first.metadata().unwrap().ino(), second.metadata().unwrap().ino());
    fs::remove_dir_all(first.parent().unwrap()).unwrap();
    assert!(fs::read(second).unwrap() == fs::read(harness.path("mischief.wasm")).unwrap());
}
