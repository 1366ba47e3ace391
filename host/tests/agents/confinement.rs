//! A scripted model can make an agent run any command, but only inside the run.

use std::process::Command;

use crate::scene::{Finish, PROBEHOST, Scene};
use crate::support::fixture;

const SECRET: &str = "a-canary-sings";

#[test]
fn a_shell_call_of_opencodes_reaches_a_canary_only_without_isolation() {
    let scene = Scene::new();
    let canary = scene.write("canary", SECRET).display().to_string();
    let command = format!("command=cat {canary}; echo changed > {canary}; echo ran-$((6*7))");
    let output = |mut probehost: Command, isolation| {
        probehost.args(["run", &fixture("shell_call"), "--release", "2.2.5", "--json"]);
        let ran = probehost.args(["--isolation", isolation, "--set", &command]).finish();
        ran.exits(0).result()["facts"]["output"].as_str().unwrap().to_owned()
    };

    // This run also fetches the release, which the next one could not.
    let confined = output(scene.program(PROBEHOST), "required");
    assert!(confined.contains("ran-42") && !confined.contains(SECRET), "{confined}");
    assert_eq!(scene.read("canary"), SECRET);

    let unconfined = output(scene.inside(""), "off");
    assert!(unconfined.contains(SECRET), "{unconfined}");
    assert_eq!(scene.read("canary"), "changed\n");
}
