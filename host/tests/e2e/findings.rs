//! What a hunt calls a finding, and what becomes of it in later hunts. The exit code, the summary,
//! `--json`, JUnit and the page must always agree.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use nix::sys::stat::Mode;
use serde_json::{Value, json};

use crate::agent_checks::NOTICE;
use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::{Finished, source};

const HUNT: &[&str] = &["hunt", "--seed", "1", "--jobs", "1", "--json", "--junit", "hunt.xml"];

/// `fixtures/moods.c`, with a FIFO that gives each of its starts a mood.
pub struct Moods {
    pub harness: Harness,
    fifo: Option<File>,
    /// The flags and the command that name the program.
    target: Vec<String>,
}

impl Moods {
    pub fn new() -> Self {
        let harness = Harness::new();
        harness.compile("moods");
        fs::create_dir(harness.path("shared")).unwrap();
        let [shared, fifo] =
            ["shared", "shared/moods"].map(|it| harness.path(it).display().to_string());
        nix::unistd::mkfifo(fifo.as_str(), Mode::S_IRWXU).unwrap();
        let target = ["--expose", &shared, "--", "./app", &fifo].map(String::from).into();
        Self { harness, fifo: None, target }
    }

    /// The next starts get the moods in `first`, and all later ones those in `then`, over and over.
    pub fn set(&mut self, first: &str, then: &str) -> &mut Self {
        self.fifo = None;
        let path = self.harness.path("shared/moods");
        let mut fifo = File::options().read(true).write(true).open(path).unwrap();
        fifo.write_all((first.to_owned() + &then.repeat(4000 / then.len())).as_bytes()).unwrap();
        self.fifo = Some(fifo);
        self
    }

    pub fn hunt(&self, code: i32) -> Finished {
        hunt(&self.harness, &self.target, code)
    }

    /// On a slow machine, a later and longer hunt finishes the shrinking.
    pub fn hunt_until_shrunk(&self) -> Value {
        for time in ["8s", "30s", "2m"] {
            let mut command = self.harness.program(PROBEHOST);
            let hunted = command.args(HUNT).args(["--for", time]).args(&self.target).finish();
            if record(&self.harness)["findings"][0]["shrunk"] == true {
                return hunted.exits(1).result();
            }
        }
        panic!("it was never shrunk: {:#}", record(&self.harness));
    }

    pub fn run(&self, finding: &Value) -> Finished {
        let mut command = self.harness.program(PROBEHOST);
        command.args(["run", finding["file"].as_str().unwrap()]).args(&self.target).finish()
    }
}

pub fn record(harness: &Harness) -> Value {
    let record = fs::read(harness.path("findings/hunt.json")).unwrap_or(b"{}".into());
    serde_json::from_slice(&record).unwrap()
}

/// A short hunt that must exit with `code`, as all that it writes must say too.
#[track_caller]
fn hunt(harness: &Harness, target: &[impl AsRef<std::ffi::OsStr>], code: i32) -> Finished {
    let mut command = harness.program(PROBEHOST);
    let finished = command.args(HUNT).args(["--for", "3s"]).args(target).finish().exits(code);
    let is_there = |it: &&Value| it["status"] != "unconfirmed";
    let there = finished.results().iter().filter(is_there).count();
    let junit = harness.read("hunt.xml");
    assert_eq!(there > 0, code == 1, "{finished:#?}");
    assert_eq!(junit.matches("<failure").count(), there, "{junit}");
    assert!(code == 1 || junit.contains("<error") == (code == 125), "{junit}");
    let page = finished.stderr.rsplit_once("page ").unwrap().1.trim().to_owned();
    let page = harness.read(page);
    assert_eq!(page.matches(r#"<h3 class="fail">"#).count(), there);
    assert!(code == 1 || page.contains(">incomplete</b>") == (code == 125));
    finished.says(&format!("{there} finding"))
}

fn beside(finding: &Value, ending: &str) -> String {
    finding["file"].as_str().unwrap().replace(".wasm", ending)
}

#[test]
fn a_crash_in_half_of_the_starts_is_a_flaky_finding_whose_file_repeats_itself() {
    let mut moods = Moods::new();
    let found = moods.set("", "c.").hunt_until_shrunk();
    let keys = ["steps", "runs", "reproduced", "flaky", "severity", "probe", "links"];
    assert_eq!(json!(keys.map(|key| &found[key])), json!([1, 10, 5, true, "major", "explore", []]));

    moods.set("...", "c").run(&found).exits(1).says("the bug is there: run 4 failed");
    moods.set("", ".").run(&found).exits(0).says("unlikely to be there: 10 runs passed");
    assert_eq!(moods.set("", "c.").hunt(1).result()["status"], "still-there");
}

#[test]
fn a_finding_stays_while_its_file_fails_wherever_and_however_seldom() {
    let mut moods = Moods::new();
    let found = moods.set("", "c").hunt_until_shrunk();
    assert_eq!(found["flaky"], false);
    let (notes, report) = (beside(&found, "/notes.txt"), beside(&found, ".md"));
    moods.harness.write(&notes, "mine");

    let moved = moods.set("", "m").hunt(1).result();
    assert_eq!((&moved["status"], &moved["file"]), (&"still-there".into(), &found["file"]));
    assert_ne!(moved["signature"], found["signature"]);
    assert!(moods.harness.read(&report).contains("crash_there"));

    let edited = moods.harness.read(&report).replace("## Steps", "My guess\n\n## Steps");
    moods.harness.write(&report, &edited);
    let rarer = moods.set("..m", "......m").hunt(1).result();
    assert_eq!((&rarer["flaky"], &rarer["file"]), (&true.into(), &found["file"]));

    // At this rate, one short hunt cannot make the passes that it needs.
    let mut command = moods.set("", ".").harness.program(PROBEHOST);
    command.args(HUNT).args(["--for", "1s"]).args(&moods.target);
    command.finish().exits(125).says("more passes to be gone");
    assert!((0..5).any(|_| command.finish().code == Some(0)));
    moods.hunt(0).says("gone");
    assert_eq!((moods.harness.read(notes), moods.harness.read(report)), ("mine".into(), edited));
    assert!(moods.harness.path(found["file"].as_str().unwrap()).exists());
}

#[test]
fn a_crash_that_never_comes_back_is_still_a_finding() {
    let found = Moods::new().set("c", ".").hunt(1).result();
    assert_eq!(json!([found["reproduced"], found["flaky"]]), json!([0, true]));
    assert!(found["runs"].as_u64() >= Some(5), "{found}");
}

#[test]
fn heap_checks_find_the_steps_of_a_crash_but_do_not_count_for_its_rate() {
    let mut moods = Moods::new();
    let found = moods.set("c", "f").hunt_until_shrunk();
    assert_eq!(json!([found["steps"], found["reproduced"]]), json!([1, 0]));
    let report = moods.harness.read(beside(&found, ".md"));
    assert!(
        report.contains("(never came back)") && report.contains("MALLOC_PERTURB_="),
        "{report}"
    );
}

#[test]
fn a_finding_below_fail_on_is_listed_everywhere_and_fails_nothing() {
    let mut moods = Moods::new();
    let Moods { harness, target, .. } = moods.set("", "c");
    let fail_on = |severity: &str| [&["--fail-on".into(), severity.into()], &target[..]].concat();
    let mut command = harness.program(PROBEHOST);
    let hunted = command.args(HUNT).args(["--for", "3s"]).args(fail_on("critical")).finish();
    let found = hunted.exits(0).says("1 finding in").says("(1 below --fail-on)").result();
    assert_eq!(json!([found["severity"], found["below_fail_on"]]), json!(["major", true]));
    let (junit, page) = (harness.read("hunt.xml"), harness.read("findings/index.html"));
    assert!(junit.contains("<skipped") && !junit.contains("<failure"), "{junit}");
    assert!(page.contains(r#"<h3 class="tolerated">"#) && !page.contains(r#"<h3 class="fail">"#));
    let back = r#"href="../index.html#app-no-crash"#;
    assert!(harness.read(beside(&found, "/report.html")).contains(back));

    assert_eq!(hunt(harness, &fail_on("major"), 1).result()["below_fail_on"], false);
}

#[test]
fn a_hang_that_never_comes_back_is_unconfirmed_until_it_does() {
    let mut moods = Moods::new();
    let seen = moods.set("h", ".").hunt(0).says("1 unconfirmed failure").result();
    assert_eq!(seen["status"], "unconfirmed");
    assert!(moods.harness.read("hunt.xml").contains("<skipped"));

    let again = moods.set("h", ".").hunt(1).result();
    assert_eq!((&again["status"], &again["file"]), (&"still-there".into(), &seen["file"]));
}

#[test]
fn a_crash_that_only_the_tracer_causes_is_no_finding() {
    Moods::new().set("", "t").hunt(0).says("unconfirmed").says("0 of 20 replays without it");
}

#[test]
fn a_finding_is_replayed_with_its_own_files() {
    let harness = Harness::new();
    harness.compile("moods");
    harness.write("mood", "c");
    harness.write("other", "");
    for (files, status) in [("mood", "new"), ("other", "still-there"), ("", "still-there")] {
        let files = if files.is_empty() { vec![] } else { vec!["--file", files] };
        let target = [&files[..], &["--", "./app", "mood"]].concat();
        assert_eq!(hunt(&harness, &target, 1).result()["status"], status);
    }
}

#[test]
fn a_program_that_takes_no_input_is_not_called_sound() {
    let harness = Harness::new();
    hunt(&harness, &["--", "sleep", "1000"], 125).says("has not read any input");
}

#[test]
fn a_hunt_with_no_finding_says_how_long_it_searched_and_what_it_did_not_test() {
    let harness = Harness::new();
    let first = hunt(&harness, &["--", "cat"], 0).says("searched    for ");
    let first = first.says("not tested  file-survives: ");
    assert!(!first.stderr.contains("partial") && !first.stderr.contains("earlier hunts"));
    let explore = record(&harness)["ledgers"]["cat"]["probes"]["explore"].take();
    for meaning in [&explore["summary"], &explore["expects"]["repaint-matches"]] {
        assert!(harness.read("findings/index.html").contains(meaning.as_str().unwrap()));
    }
    hunt(&harness, &["--", "cat"], 0).says("with earlier hunts, for ");
}

#[test]
fn exits_that_no_step_asked_for_are_grouped_in_the_summary() {
    let gives_up = "echo ready; read line; echo; echo no table $$; exit 3";
    let hunted = hunt(&Harness::new(), &["--", "sh", "-c", gives_up], 0);
    assert_eq!(hunted.stderr.matches("it exited with code 3: no table").count(), 1, "{hunted:#?}");
}

#[test]
fn a_failure_that_cannot_be_written_down_is_an_error() {
    let mut moods = Moods::new();
    let file = moods.set("", "c").hunt(1).result()["file"].as_str().unwrap().to_owned();
    fs::remove_dir_all(moods.harness.path("findings")).unwrap();
    moods.harness.write(&format!("{file}/in the way"), "");
    let mut command = moods.harness.program(PROBEHOST);
    command
        .args(HUNT)
        .args(&moods.target)
        .finish()
        .exits(1)
        .says("cannot write")
        .says("ended early");
}

#[test]
fn a_page_that_is_not_ours_is_left_alone() {
    let harness = Harness::new();
    harness.write("findings/index.html", "<title>Mine</title>");
    for _ in 0..2 {
        hunt(&harness, &["--", "cat"], 0).says("findings/hunt.html");
    }
    assert_eq!(harness.read("findings/index.html"), "<title>Mine</title>");
}

#[test]
fn a_report_of_a_hunt_also_has_the_runs_beside_it() {
    let mut moods = Moods::new();
    moods.set("", ".").hunt(0);
    let harness = &moods.harness;
    harness.write("mood", "c");
    harness
        .run("explore", &["--seed", "1", "--out", "runs", "--file", "mood", "--", "./app", "mood"])
        .exits(1);
    let report = ["report", "findings", "runs", "-o", "all.html", "--junit", "all.xml"];
    harness.probehost(&report).exits(0).says("0 findings").says("1 failed");
    assert!(harness.read("all.xml").contains("<failure"));
    let page = harness.read("all.html");
    assert!(page.contains("no-crash") && page.contains(">1 run: 0 passed, 1 failed"));
    harness.probehost(&["report", "findings", "absent"]).exits(2).says("absent");
}

#[test]
fn a_sweep_counts_a_failure_that_shows_only_sometimes() {
    let mut moods = Moods::new();
    let harness = &moods.set("", "yn").harness;
    let [shared, fifo] =
        ["shared", "shared/moods"].map(|it| harness.path(it).display().to_string());
    let coin = format!(r#"open F, "{fifo}"; sysread F, $_, 1; /y/"#);
    let sometimes_silent =
        format!(r#"// ($@ =~ /refused/ && do {{ {coin} }} ? "" : "interrupted")"#);
    harness.write_toy_agent(&[("// die;", r#"// die "refused";"#), (NOTICE, &sometimes_silent)]);
    let sweep = ["sweep", "agent_everyday", "--target", "toy.toml", "--expose", &shared];
    let only = ["--only", "^status-500 .* in prompt$", "--junit", "sweep.xml"];
    harness.probehost(&[&sweep[..], &only].concat()).exits(1).says("2 failed,").says("FAIL 1");
    assert_eq!(harness.read("sweep.xml").matches("<failure").count(), 2);
}

#[test]
fn a_named_probe_hunts_alone_if_it_suits_the_target() {
    let harness = Harness::new();
    harness.write_toy_agent(&[]);
    hunt(&harness, &["--probe", "terminal_manners", "--target", "toy.toml"], 0)
        .says("partial     it was hunted only with terminal_manners");
    let runs = record(&harness)["effort"]["runs"].as_object().unwrap().clone();
    assert_eq!(Vec::from_iter(runs.keys()), ["terminal_manners"]);
    harness
        .probehost(&["hunt", "--probe", "agent_gauntlet", "--", "cat"])
        .exits(2)
        .says("it needs");
}

#[test]
fn a_released_findings_folder_opens_whole_with_what_it_set_aside() {
    let (harness, released) = (Harness::new(), source("host/tests/released/088e3c3"));
    let released = Path::new(&released);
    harness.program("cp").arg("-r").arg(released.join("findings")).arg(".").finish().exits(0);
    let report = harness.probehost(&["report", "findings", "-o", "all.html"]).exits(0);
    report.says("1 finding in 2 runs, and 1 unconfirmed").says("set-aside/app-no-crash-3ca809");

    // Built in another way, so that both crashes have moved.
    harness.program("cc").arg(released.join("app.c")).args(["-g", "-o", "app"]).finish().exits(0);
    let found = hunt(&harness, &["--", "./app"], 1).results();
    let steady = found.iter().find(|it| it["file"] == "findings/app-no-crash-8edfb4.wasm").unwrap();
    assert_eq!((&steady["status"], &steady["probe"]), (&"still-there".into(), &"explore".into()));
    assert!(found.iter().any(|it| it["file"] == "findings/app-no-crash-3ca809.wasm"), "{found:#?}");
    assert!(harness.path("findings/set-aside/app-no-crash-3ca809/trace.json").exists());
    assert!(!harness.path("findings/hunt.html").exists());
}
