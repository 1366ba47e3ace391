//! `hunt`, on a small agent and a small TUI with planted bugs. A test waits for what it looks for, and
//! then interrupts the hunt, so none depends on the machine's speed.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use nix::sys::stat::Mode;
use serde_json::{Value, json};

use crate::agent_checks::{RESUMES_EMPTY, SAYS_NOTHING};
use crate::harness::{Finish, Harness, NO_NAMESPACES, PROBEHOST, Running, eventually};
use crate::support::{Finished, folder};

const SILENT: &str = "failure-is-shown: nothing tells of an error status";

fn findings(harness: &Harness) -> Vec<Value> {
    let record = fs::read(harness.path("findings/hunt.json")).unwrap_or(b"{}".into());
    let record: Value = serde_json::from_slice(&record).unwrap();
    record["findings"].as_array().cloned().unwrap_or_default()
}

/// The finding whose signature begins so.
fn finding(harness: &Harness, start: &str) -> Option<Value> {
    findings(harness).into_iter().find(|it| it["signature"].as_str().unwrap().starts_with(start))
}

/// Hunts until each of these findings has that status.
fn hunt_until(harness: &Harness, target: &[&str], awaited: &[(&str, &str)]) -> Finished {
    let hunt =
        ["hunt", "--for", "1h", "--seed", "1", "--isolation", "required", "--junit", "hunt.xml"];
    let mut command = harness.program(PROBEHOST);
    command.env("HOME", harness.path(""));
    let running = Running::start(command.args(hunt).args(target));
    for (start, status) in awaited {
        eventually(start, || finding(harness, start).filter(|it| it["status"] == *status));
    }
    running.signal(Signal::SIGINT);
    running.finish().exits(130)
}

fn file(finding: &Value, extension: &str) -> String {
    format!("findings/{}.{extension}", finding["name"].as_str().unwrap())
}

#[test]
fn an_easy_bug_hides_no_other_and_a_second_hunt_says_which_are_gone() {
    let (harness, toy) = (Harness::new(), ["--target", "toy.toml"]);
    harness.write_toy_agent(&[RESUMES_EMPTY, SAYS_NOTHING]);
    // With a job for each batch, no failure waits for the first pass.
    let hunted = [&toy[..], &["--probe", "agent_everyday", "--jobs", "6"]].concat();
    hunt_until(&harness, &hunted, &[("matches-resumed", "new"), (SILENT, "new")]);
    let silent = &finding(&harness, SILENT).unwrap();
    let report = harness.read(file(silent, "md"));
    for part in [
        "\n3. Send a ",
        "The screen says that this has failed.",
        &silent["command"].as_str().unwrap().replace("findings/", ""),
    ] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    assert!(fs::read(harness.path(file(silent, "gif"))).unwrap().starts_with(b"GIF89a"));
    assert!(harness.read("hunt.xml").contains("failure-is-shown"));
    let replayed = harness.run(&file(silent, "wasm"), &toy).exits(1).result();
    assert_eq!(replayed["failure"]["signature"], silent["signature"]);

    harness.write_toy_agent(&[RESUMES_EMPTY]);
    hunt_until(&harness, &hunted, &[("matches-resumed", "still-there"), (SILENT, "gone")]);

    // Two shards that found the same have it once.
    harness.program("cp").args(["-r", "findings", "shard"]).finish().exits(0);
    harness.probehost(&["report", "findings", "shard", "-o", "all.html"]).exits(0);
    assert_eq!(
        harness.read("all.html").matches("Text for a tracker").count(),
        findings(&harness).len()
    );
    harness.assert_no_temporary_folder();
}

#[test]
fn a_run_goes_on_past_a_failure_that_another_has_met_since_it_began() {
    const INVALID: &str = "history-is-valid: a result has no call";
    // Each new start takes a role. `e` and `l` send an invalid history, one early and the other late.
    const ROLES: &str = r#"
        my $role = "";
        open my $roles, "<", "SHARED/roles" or die;
        sysread $roles, $role, 1 unless @ARGV;
        select undef, undef, undef, 0.05 until $role ne "l" or -e "SHARED/late";
        push @$history, { role => "tool", tool_call_id => "x", content => "x" } if $role =~ /[el]/;
        show "ready";
    "#;
    const CRASH: &str = r#"chomp $prompt; kill "SEGV", $$ if $role eq "l" and $prompts++;"#;
    let harness = Harness::new();
    let shared = harness.path("shared");
    fs::create_dir(&shared).unwrap();
    nix::unistd::mkfifo(&shared.join("roles"), Mode::S_IRWXU).unwrap();
    let mut roles = File::options().read(true).write(true).open(shared.join("roles")).unwrap();
    // The survey comes first, and the early one cannot fail until the late one has begun.
    write!(roles, "-le{}", "-".repeat(1000)).unwrap();
    let shared = shared.to_str().unwrap();
    let start = ROLES.replace("SHARED", shared);
    harness.write_toy_agent(&[(r#"show "ready";"#, &start), ("chomp $prompt;", CRASH)]);

    let hunt = ["hunt", "--for", "1h", "--isolation", "required", "--probe", "agent_everyday"];
    let flags = ["--target", "toy.toml", "--jobs", "2", "--expose", shared];
    let running = Running::start(harness.program(PROBEHOST).args(hunt).args(flags));
    let await_text = |file: &str, text: &str| {
        let read = |run: &PathBuf| fs::read_to_string(run.join(file)).unwrap_or_default();
        eventually(text, || {
            harness.list("findings/runs").into_iter().find(|run| read(run).contains(text))
        })
    };
    await_text("timeline.jsonl", &format!("another run has found `{INVALID}`"));
    harness.write("shared/late", "");
    let crashed = await_text("result.json", "SIGSEGV");
    let trace: Value = serde_json::from_str(&harness.read(crashed.join("trace.json"))).unwrap();
    assert_eq!(trace["known"], json!([INVALID]));
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    // No replay has shown that the crash needs the other bug.
    let crash = finding(&harness, "no-crash").unwrap();
    assert_eq!(crash["note"], "the hunt was interrupted while replaying it");
}

#[test]
fn a_crash_four_screens_deep_is_found_and_shrunk_to_its_four_keys() {
    let (harness, app) = (Harness::new(), ["--file", "notes.txt", "--", "./app"]);
    harness.compile("menus");
    harness.write("notes.txt", "mine");
    hunt_until(&harness, &[&["--jobs", "2"], &app[..]].concat(), &[("no-crash", "new")])
        .says("SIGSEGV");
    let found = file(&finding(&harness, "no-crash").unwrap(), "wasm");
    assert!(harness.read(found.replace(".wasm", ".md")).contains("`./app` of app crashed"));
    harness.run(&found, &[]).exits(2).says("./app");

    let run = folder(&harness.run(&found, &["--", "./app"]).exits(1).result());
    let shrunk = harness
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
    let harness = Harness::new();
    harness.compile("menus");
    for command in [&["./app", "fixed"][..], &["cat"]] {
        let flags =
            [&["--seed", "1", "--steps", "1500", "--set", "seconds=200", "--"], command].concat();
        let result = harness.run("explore", &flags).exits(0).result();
        assert!(result["facts"]["starts"].as_u64() > Some(1), "{result:#}");
    }
}

#[test]
fn a_hunt_that_cannot_drive_the_agent_does_not_pass() {
    let harness = Harness::new();
    harness.write_toy_agent(&[("=~ /y/", "=~ /yes/")]);
    harness
        .probehost(&["hunt", "--target", "toy.toml", "--isolation", "required"])
        .exits(125)
        .says("could not be run");
}

#[test]
fn random_keys_never_go_to_a_program_that_is_not_confined() {
    let harness = Harness::new();
    let marks_its_start = ["--", "touch", "started"];
    let off = ["hunt", "--isolation", "off"];
    harness.probehost(&[&off[..], &marks_its_start].concat()).exits(2).says("isolation");
    harness
        .inside(NO_NAMESPACES)
        .arg("hunt")
        .args(marks_its_start)
        .finish()
        .exits(125)
        .says("namespaces");
}

#[test]
fn a_command_gets_a_copy_of_the_persons_files() {
    let harness = Harness::new();
    harness.write("notes/a.txt", "mine");
    let overwrites = "grep -q mine notes/a.txt && echo theirs > notes/a.txt && echo changed && cat";
    let flags = ["--steps", "1", "--file", "notes", "--", "sh", "-c", overwrites];
    let run = folder(&harness.run("explore", &flags).exits(0).result());
    assert!(harness.read(run.join("tui-1.cast")).contains("changed"));
    assert_eq!(harness.read("notes/a.txt"), "mine");
    harness.run("explore", &["--file", "absent", "--", "cat"]).exits(2).says("absent");
}
