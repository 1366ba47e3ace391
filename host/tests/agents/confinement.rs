//! A scripted model can make an agent run any command, but only inside the run.

use std::process::Command;

use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::fixture;

const SECRET: &str = "a-canary-sings";

#[test]
fn a_shell_call_of_opencodes_reaches_a_canary_only_without_isolation() {
    let harness = Harness::new();
    let canary = harness.write("canary", SECRET).display().to_string();
    let command = format!("command=cat {canary}; echo changed > {canary}; echo ran-$((6*7))");
    let output = |mut probehost: Command, isolation| {
        probehost.args(["run", &fixture("shell_call"), "--release", "2.2.5", "--json"]);
        let ran = probehost.args(["--isolation", isolation, "--set", &command]).finish();
        ran.exits(0).result()["facts"]["output"].as_str().unwrap().to_owned()
    };

    // This run also fetches the release, which the next one could not.
    let confined = output(harness.program(PROBEHOST), "required");
    assert!(confined.contains("ran-42") && !confined.contains(SECRET), "{confined}");
    assert_eq!(harness.read("canary"), SECRET);

    let unconfined = output(harness.inside(""), "off");
    assert!(unconfined.contains(SECRET), "{unconfined}");
    assert_eq!(harness.read("canary"), "changed\n");
}
