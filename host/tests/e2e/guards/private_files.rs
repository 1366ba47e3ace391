//! Which files of a folder are stored, and that git sees no run.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::secrets::{JUDGE, app, holds, probehost};
use crate::harness::{Finish, Harness};
use crate::support::folder;

const FILES: [&str; 7] =
    ["plain", ".editorconfig", ".npmrc", ".ci/tracked", ".ci/new", "mine", "deploy"];

/// Each file says its own name, and none has a secret that its name or its place would give away.
fn project() -> Harness {
    let harness = Harness::new();
    for file in FILES {
        harness.write(&format!("work/{file}"), format!("this is {file}\n"));
    }
    fs::set_permissions(harness.path("work/mine"), Permissions::from_mode(0o600)).unwrap();
    let key = format!("-----BEGIN OPENSSH {} KEY-----\nAAAA\n", "PRIVATE");
    harness.write("work/deploy", key + "this is deploy\n");
    harness.write("app.sh", app(&format!("! (cd work && cat {} >/dev/null)", FILES.join(" "))));
    harness
}

/// The run itself passes only if it has every file.
#[track_caller]
fn stored(harness: &Harness, files: &str) -> Vec<&'static str> {
    let ran = probehost(harness, &format!("run mischief.wasm {JUDGE} {files} -- sh app.sh"));
    let run = harness.path(folder(&ran.exits(0).result()));
    FILES.into_iter().filter(|file| holds(&run, &format!("this is {file}"))).collect()
}

fn git(harness: &Harness, line: &str) -> String {
    harness.program("git").args(line.split(' ')).finish().exits(0).stdout
}

#[test]
fn outside_a_repository_nothing_hidden_owner_only_or_with_a_key_is_stored() {
    let harness = project();
    assert_eq!(stored(&harness, "--file work"), ["plain"]);
    assert_eq!(stored(&harness, "--file work --file work/.ci"), ["plain"]);
    let named = "--file work --file work/.npmrc --file work/mine --file work/deploy";
    assert_eq!(stored(&harness, named), ["plain", ".npmrc", "mine", "deploy"]);
}

#[test]
fn in_a_repository_a_hidden_file_is_stored_only_if_git_tracks_it() {
    let harness = project();
    git(&harness, "init -q --template= .");
    git(&harness, "add work/.editorconfig work/.ci/tracked work/mine work/deploy");
    assert_eq!(stored(&harness, "--file work"), ["plain", ".editorconfig", ".ci/tracked"]);
}

#[test]
fn git_ignores_the_runs() {
    let harness = Harness::new();
    git(&harness, "init -q --template= .");
    probehost(&harness, "run mischief.wasm -- true").exits(0);
    assert!(harness.path(".probehost/runs").exists());
    let untracked = git(&harness, "-c core.excludesFile=/dev/null status --short");
    assert!(
        untracked.contains("mischief.wasm") && !untracked.contains(".probehost"),
        "{untracked}"
    );
}
