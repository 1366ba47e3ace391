//! `bisect` on published releases, and `git bisect run` on a checkout.

use std::env;
use std::path::Path;

use serde_json::json;

use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::source;

/// The changelog of semver says that 5.5.0 brought coercion.
const SEMVER: &str = r#"
version = 2
name = "semver"
binary.name = "semver"
release = { package = "semver", default = "7.6.0" }
tui = { command = ["sh", "-c", '"$0" --coerce v42; echo ended; exec cat', "{bin}"], ready = "ended" }
"#;

const MENUS: &str = r#"
version = 2
name = "menus"
binary.name = "menus"
dev.command = ["{dev}/menus"]
tui = { command = ["{bin}"], ready = "Exit" }
"#;

fn bisect(harness: &Harness, words: &str) -> serde_json::Value {
    let words = format!("bisect {words} --json --isolation required");
    let found =
        harness.probehost(&Vec::from_iter(words.split(' '))).exits(0).results().pop().unwrap();
    assert!(harness.path(found["page"].as_str().unwrap()).exists());
    json!([found["last_bad"], found["first_good"]])
}

#[test]
fn it_names_the_release_that_fixed_opencodes_idle_root() {
    let words = "reconnect_child_family --bad 2.0.15 --good 2.2.5 --repeat 1";
    assert_eq!(bisect(&Harness::new(), words), json!(["2.0.15", "2.1.2"]));
}

#[test]
fn it_finds_a_change_among_dozens_of_releases() {
    let harness = Harness::new();
    harness.write("semver.toml", SEMVER);
    let probe = "mischief.wasm --set tui=- --set act=judge-eventually --set with=42.0.0";
    let words = format!("{probe} --target semver.toml --bad 3.0.0 --good 7.6.0 --repeat 1");
    assert_eq!(bisect(&harness, &words), json!(["5.4.1", "5.5.0"]));
}

#[test]
fn the_documented_line_finds_the_commit_and_skips_one_that_does_not_build() {
    let harness = Harness::new();
    let in_checkout = |script: &str| {
        let binaries = Path::new(PROBEHOST).parent().unwrap().display();
        let mut shell = harness.program("sh");
        shell.args(["-ec", script]).current_dir(harness.path("checkout"));
        shell.env("PATH", format!("{binaries}:{}", env::var("PATH").unwrap()));
        shell.env("GIT_CONFIG_GLOBAL", harness.path("gitconfig")).finish().exits(0)
    };
    harness.write("gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
    harness.write("app.toml", MENUS);
    harness.write("checkout/Makefile", ".PHONY: all\nall:\n\tcc menus.c -o menus\n");
    in_checkout("git init");
    let crashes = harness.read(source("fixtures/menus.c"));
    let (sound, broken) = (crashes.replace("count == 1", "count == 2"), "no C".to_owned());
    for (number, code) in
        [&sound, &sound, &sound, &broken, &sound, &crashes, &crashes].iter().enumerate()
    {
        harness.write("checkout/menus.c", format!("{code}// {number}\n"));
        in_checkout(&format!("git add Makefile menus.c; git commit -m 'Change {number}'"));
    }
    let press = |key| json!({"action": "press", "arguments": {"key": format!("ctrl+{key}")}});
    let steps = ["t", "k", "r", "w"].map(press);
    harness.write(
        "crash.json",
        json!({"version": 2, "probe": "explore", "seed": 1, "steps": steps}).to_string(),
    );

    let docs = harness.read(source("docs/campaigns.md"));
    let line = docs.lines().find(|line| line.starts_with("git bisect run")).unwrap();
    let line = line.replace("../repro.wasm", "explore --trace ../crash.json");
    let said = in_checkout(&format!("git bisect start HEAD HEAD~6; {line}; git bisect log")).stdout;
    let logged = |how: &str| said.lines().find(|line| line.starts_with(how)).expect(&said);
    assert!(logged("# skip").ends_with("Change 3"), "{said}");
    assert!(logged("# first bad commit").ends_with("Change 5"), "{said}");
}
