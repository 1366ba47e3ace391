//! `NAME.probe.json`: what writes it, what runs it, and that it is trusted no more than a `.wasm`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::findings::{Moods, record};
use crate::harness::{Finish, Harness, NO_NAMESPACES, RUNS};
use crate::live::Session;
use crate::mcp::Server;
use crate::suite::{plant, project, test};
use crate::support::{Finished, folder, source};

const TEXT: &str = "probes/dialog.probe.json";
const WASM: &str = "probes/dialog.wasm";
const PRESS_X: &str = r#"{"action":"press","arguments":{"key":"x"}}"#;
const PRESS_Y: &str = r#"{"action":"press","arguments":{"key":"y"}}"#;
const MOODS: [&str; 3] = ["--", "./app", "mood"];

/// The suite's project, whose saved run is a pair.
fn project_with_a_pair() -> Session {
    let project = project();
    project.live(&["save", TEXT]).exits(0).says("probehost run probes/dialog.probe.json");
    project
}

/// `fixtures/moods.c`, and a `crash.probe.json` whose second key crashes it.
fn crash() -> Harness {
    let harness = Harness::new();
    harness.compile("moods");
    harness.write(
        "crash.probe.json",
        format!(
            r#"{{
  "version": 1,
  "check": "no-crash",
  "rate": {{"failures":10,"runs":10}},
  "found_on": {{"name":"app","version":"1"}},
  "target": {{"command":["./app","mood"]}},
  "trace": {{
    "version": 4,
    "probe": "explore",
    "seed": 1,
    "steps": [
      {PRESS_Y},
      {PRESS_X}
    ]
  }},
  "files": {{"project/mood": {{"text": ["c"]}}}}
}}
"#
        ),
    );
    harness
}

/// Writes `from` as `to`, with one piece of text replaced.
#[track_caller]
fn edit(harness: &Harness, from: &str, to: &str, old: &str, new: &str) {
    let text = harness.read(from);
    assert!(text.contains(old), "no `{old}` in {text}");
    harness.write(to, text.replacen(old, new, 1));
}

fn json_in(harness: &Harness, file: &str) -> Value {
    serde_json::from_str(&harness.read(file)).unwrap()
}

/// Changes whenever a file is written, even with the same bytes.
fn stamp(harness: &Harness, file: &str) -> (u64, i64, i64) {
    let metadata = fs::metadata(harness.path(file)).unwrap();
    (metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
}

fn texts(harness: &Harness) -> usize {
    harness
        .list("findings")
        .iter()
        .filter(|it| it.to_str().unwrap().ends_with(".probe.json"))
        .count()
}

/// Leaves in `findings/` what a clone of a repository with only these files would have.
fn clone_with(harness: &Harness, committed: &[&str]) {
    let contents = Vec::from_iter(committed.iter().map(|file| harness.read(file)));
    fs::remove_dir_all(harness.path("findings")).unwrap();
    committed.iter().zip(contents).for_each(|(file, text)| drop(harness.write(file, text)));
}

/// A shrunk crash that always comes back, with the paths of its text and its `.wasm`.
fn hunted() -> (Moods, String, String) {
    let mut moods = Moods::new();
    let found = moods.set("", "c").hunt_until_shrunk();
    let [text, wasm] = ["text", "file"].map(|key| found[key].as_str().unwrap().to_owned());
    (moods, text, wasm)
}

#[test]
fn a_saved_run_is_a_few_lines_that_run_with_the_snapshots_beside_them() {
    let project = project_with_a_pair();
    fs::remove_file(project.path(WASM)).unwrap();
    let text = project.read(TEXT);
    let lines = Vec::from_iter(text.lines().map(|line| line.trim().trim_end_matches(',')));
    assert_eq!(lines.iter().filter(|line| **line == PRESS_X).count(), 2, "{text}");
    assert!(lines.contains(&r#""saved at 09:15\n""#) && text.len() < 1000, "{text}");
    assert_eq!(json_in(&project, TEXT)["original"]["watch_ms"].as_u64().unwrap() % 1000, 0);

    project.probehost(&["inspect", TEXT]).exits(0).says("2. press x").says("saved at 09:15");
    let save_target = ["inspect", TEXT, "--save-target", "its.toml"];
    project.probehost(&save_target).exits(2).says("carries no target file");
    project.run(TEXT, &["--target", "probehost.toml"]).exits(0);
    plant(&project, "leftover", "");
    test(&project, &[]).exits(1).says("differs from the snapshot `closed`");
    test(&project, &["--update"]).exits(0).says("wrote   probes/dialog.snapshots/closed.txt");
    test(&project, &[]).exits(0).says(&format!("PASS {TEXT}"));
}

#[test]
fn a_pair_is_one_test_and_an_edit_of_its_text_counts() {
    let project = project_with_a_pair();
    for paths in [&[][..], &[WASM, TEXT]] {
        let tested = test(&project, paths).exits(0).says("1 test: 1 passed").says(TEXT);
        assert!(!tested.stderr.contains("differ"), "{}", tested.stderr);
    }
    // The dialog now stays open.
    edit(&project, TEXT, TEXT, &format!("{PRESS_X},"), "");
    test(&project, &[]).exits(1).says("1 test").says(&format!("differ, and this uses {TEXT}"));
    test(&project, &[WASM]).exits(0).says(&format!("probehost build {TEXT}"));
    project.probehost(&["build", TEXT]).exits(0).says(WASM);
    assert!(!test(&project, &[WASM]).exits(1).stderr.contains("differ"));
}

#[test]
fn build_makes_one_whole_file_from_the_text_and_the_same_text_from_that() {
    let project = project_with_a_pair();
    let text = project.read(TEXT);
    project.probehost(&["build", TEXT, "-o", "shared.wasm"]).exits(0).says("probehost.toml");
    fs::remove_dir_all(project.path("probes")).unwrap();
    fs::remove_file(project.path("probehost.toml")).unwrap();
    project.probehost(&["inspect", "shared.wasm", "--save-target", "its.toml"]).exits(0);
    project.run("shared.wasm", &["--target", "its.toml"]).exits(0);

    project.probehost(&["build", "shared.wasm", "-o", "back.probe.json"]).exits(0);
    assert_eq!(project.read("back.probe.json"), text);
    assert!(project.read("back.snapshots/closed.txt").contains("saved at"));
    project.probehost(&["build", "shared.wasm", "-o", "back.json"]).exits(2).says(".probe.json");
}

#[test]
fn the_files_of_a_release_become_text_with_the_same_verdicts() {
    let harness = Harness::new();
    let run = |program, args: &[&str]| harness.program(program).args(args).finish().exits(0);
    run("cp", &["-r", &source("host/tests/released/d590af5/."), "."]);
    for name in ["probes/yank", "findings/app-no-crash-f1a524"] {
        let [wasm, text] = [".wasm", ".probe.json"].map(|end| format!("{name}{end}"));
        harness.probehost(&["build", &wasm, "-o", &text]).exits(0).says("another build of");
    }
    let test = ["test", "--isolation", "required"];
    run("cc", &["app.c", "-o", "app"]);
    harness.probehost(&test).exits(1).says("PASS probes/yank.probe.json").says("2 tests: 1 passed");
    run("cc", &["app.c", "-DFIXED", "-o", "app"]);
    harness.probehost(&test).exits(0).says("2 tests: 2 passed");
}

#[test]
fn only_the_steps_of_a_shipped_probe_can_be_text() {
    let harness = Harness::new();
    let released = source("host/tests/released/d590af5/run");
    let refused = |words: &[&str]| harness.probehost(&[words, &["-o", "a.probe.json"]].concat());
    refused(&["shrink", &released]).exits(2).says("not shipped").says("write a .wasm");
    refused(&["build", &format!("{released}/probe.wasm")]).exits(2).says("no shipped probe");
    refused(&["build", "mischief.wasm"]).exits(2).says("only a reproduction");
    refused(&["build", "tmp"]).exits(2).says("only a reproduction");
    assert!(!harness.path("a.probe.json").exists());
}

#[test]
fn shrink_takes_a_text_and_writes_one() {
    let harness = crash();
    let shrink = |words: &[&str]| {
        harness.probehost(&[&["shrink", "--isolation", "required"], words, &MOODS].concat())
    };
    let run = folder(&harness.run("crash.probe.json", &MOODS).exits(1).result());
    shrink(&[run.to_str().unwrap()]).exits(2).says("-o");
    shrink(&[run.to_str().unwrap(), "-o", "of-run.probe.json"]).exits(0);

    edit(&harness, "crash.probe.json", "sound.probe.json", r#"["c"]"#, r#"["."]"#);
    shrink(&["sound.probe.json"]).exits(125).says("it passed 3 runs");
    edit(&harness, "crash.probe.json", "other.probe.json", "no-crash", "no-orphans");
    shrink(&["other.probe.json"]).exits(2).says("was not made to fail no-crash");

    shrink(&["crash.probe.json"]).exits(0).says("probehost run crash.probe.json");
    for file in ["crash.probe.json", "of-run.probe.json"] {
        assert_eq!(json_in(&harness, file)["trace"]["steps"].to_string(), format!("[{PRESS_X}]"));
        harness.run(file, &MOODS).exits(1);
    }
}

#[test]
fn mcp_saves_a_pair_and_replaces_nothing() {
    let harness = Harness::new();
    let mut server = Server::start(&harness, &["cat"]);
    server.call("start", json!({})).unwrap();
    server.call("type", json!({"text": "hello"})).unwrap();
    server.call("snapshot", json!({"name": "typed"})).unwrap();
    let mut save = |path| server.call("save", json!({"path": path}));
    save("typed.probe.json").unwrap();
    save("typed.wasm").unwrap();
    assert!(save("typed.probe.json").unwrap_err().contains("exists already"));
    assert!(save("../outside.probe.json").unwrap_err().contains("inside the working folder"));
    harness.write("work/mine.snapshots/typed.txt", "mine");
    assert!(save("mine.probe.json").unwrap_err().contains("exists already"));
    let test = ["test", "work", "--isolation", "required", "--", "cat"];
    harness.probehost(&test).exits(0).says("1 test: 1 passed");
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let harness = crash();
    let inspect =
        || harness.probehost(&["inspect", "bad.probe.json"]).exits(2).says("bad.probe.json");
    let conflict = format!("\n<<<<<<< HEAD\n{PRESS_Y},\n=======\n>>>>>>> theirs");
    for (old, new, cause, place) in [
        ("explore", "explorer", "the nearest is explore", "`trace.probe`"),
        ("\"files\"", "\"fiels\"", "unknown field `fiels`", "line 16"),
        ("\"arguments\"", "\"args\"", "unknown field `args`", "line 12"),
        ("\"files\"", r#""original": {"watch": 1}, "files""#, "unknown field `watch`", "line 16"),
        ("\"seed\"", r#""steps": [], "seed""#, "duplicate field `steps`", "line 11"),
        ("press", "pres", "unknown action `pres`", "step 1"),
        ("\"version\": 1,", r#""version": 2, "new": 0,"#, "format version 2", "reads version 1"),
        ("\"version\": 4,", r#""version": 99, "new": 0,"#, "format version 99", "`trace`"),
        (&format!("{PRESS_Y},"), &conflict, "merge conflict", "line 13"),
        (&format!("\n      {PRESS_X}"), "", "trailing comma", "line 13"),
        ("\"failures\":10", "\"failures\":11", "more failures than runs", "`rate`"),
        (r#""text": ["c"]"#, r#""base64": ["?"]"#, "bad `base64`", "`files.project/mood`"),
    ] {
        edit(&harness, "crash.probe.json", "bad.probe.json", old, new);
        inspect().says(cause).says(place);
    }
    let whole = harness.read("crash.probe.json");
    harness.write("bad.probe.json", &whole[..whole.find(PRESS_X).unwrap()]);
    inspect().says("cut short").says("line 13");
    harness.write("bad.probe.json", "");
    inspect().says("empty");
    edit(&harness, "crash.probe.json", "bad.probe.json", "press", "pres");
    harness.probehost(&["build", "bad.probe.json"]).exits(2).says("unknown action");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let harness = crash();
    let inspect =
        || harness.probehost(&["inspect", "crash.probe.json", "--json"]).exits(0).result();
    let (text, expected) = (harness.read("crash.probe.json"), inspect());
    let mut sorted = json_in(&harness, "crash.probe.json");
    sorted.sort_all_objects();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [windows.into(), utf16, sorted.to_string().into(), format!("{sorted:#}").into()] {
        harness.write("crash.probe.json", saved);
        assert_eq!(inspect(), expected);
    }
}

#[test]
fn naming_a_shipped_probe_gets_a_text_no_trust() {
    let project = project_with_a_pair();
    fs::remove_dir_all(project.path(RUNS)).unwrap();
    let target = ["--target", "probehost.toml"];
    for command in ["run", "test", "shrink"] {
        let refused = project.inside(NO_NAMESPACES).args([command, TEXT]).args(target).finish();
        refused.exits(125).says("--isolation off");
    }
    assert!(project.list(RUNS).iter().all(|page| page.is_file()));

    let harness = crash();
    let unconfined = [&["run", "crash.probe.json", "--isolation", "off"][..], &MOODS].concat();
    harness.probehost(&unconfined).exits(2).says("does not run with --isolation off");
}

#[test]
fn a_text_chooses_no_program_and_reaches_nothing_outside_the_project() {
    let harness = crash();
    harness.run("crash.probe.json", &[]).exits(2).says("never chooses the program");
    let (command, outside) = (r#"{"command":["./app","mood"]}"#, harness.path("outside"));
    let run = |old: &str, new: &str, flags: &[&str]| -> Finished {
        edit(&harness, "crash.probe.json", "bad.probe.json", old, new);
        harness.run("bad.probe.json", flags).exits(2)
    };
    run(command, "\"file\"", &[]).says("Pass that file with --target");
    let named = format!("\"app\",\"version\":\"1\"}},\n  \"target\": {command}");
    run(&named, r#""shell.toml","version":"1"},"target":"built-in""#, &[]).says("is not built in");
    run("explore", "./mischief.wasm", &MOODS).says("no shipped probe");
    for key in ["expose", "isolation", "limits", "copy", "tui"] {
        run("\"files\"", &format!("\"{key}\": [], \"files\""), &MOODS).says("unknown field");
    }
    for path in ["../outside", "project/../../outside", "home/.bashrc", outside.to_str().unwrap()] {
        run("project/mood", path, &MOODS).says("is not a path inside the project");
    }
    run("{\"text\"", "{\"mode\": \"4755\", \"text\"", &MOODS).says("the mode");
    let small = [&["--limit", "probe-size=100"][..], &MOODS].concat();
    harness.run("crash.probe.json", &small).exits(2).says("too large");
    assert!(harness.list(RUNS).is_empty() && !outside.exists());
}

#[test]
fn a_snapshot_in_a_wasm_cannot_name_a_file_outside_its_folder() {
    let project = project();
    project.probehost(&["build", WASM, "-o", "shared.wasm"]).exits(0);
    let mut bytes = fs::read(project.path("shared.wasm")).unwrap();
    let name = memchr::memmem::rfind(&bytes, br#"{"closed":"#).unwrap() + 2;
    bytes[name..name + 6].copy_from_slice(b"../out");
    project.write("shared.wasm", bytes);
    let build = ["build", "shared.wasm", "-o", "shared.probe.json"];
    project.probehost(&build).exits(2).says("cannot be the name of a snapshot");
    assert!(!project.path("out.txt").exists());
}

#[test]
fn a_text_holds_no_secret_and_no_path_of_its_author() {
    let session = Session::new();
    session.write("work/.env", "TOKEN=Canary4711env\n");
    session.write("work/notes.txt", "kept\n");
    let own = format!("--config={}", session.path("work/notes.txt").display());
    let command = ["--", "sh", "-c", "echo ready; cat", "--api-key=sk-Canary4711abc", &own];
    let start = [&["start", "--isolation", "required", "--file", "work"][..], &command].concat();
    session.live(&start).exits(0);
    session.live(&["type", "ghp_Canary4711Canary4711Canary4711Canary"]).exits(0);
    session.live(&["save", "saved.probe.json"]).exits(0);

    let text = session.read("saved.probe.json");
    let author = session.path("").components().as_path().display().to_string();
    assert!(!text.contains("Canary") && !text.contains(&author), "{text}");
    assert!(text.contains("--config=./work/notes.txt") && text.contains("kept"), "{text}");
    session.probehost(&["inspect", "saved.probe.json"]).exits(0).says("left out    work/.env");
    session.run("saved.probe.json", &command).exits(125).says("(work/.env)");
}

#[test]
fn a_hunt_rewrites_a_pair_only_for_a_real_change() {
    let (mut moods, text, wasm) = hunted();
    let stamps = |moods: &Moods| [&text, &wasm].map(|file| stamp(&moods.harness, file));
    let before = stamps(&moods);
    assert!(moods.harness.read(&text).contains(&format!("[\n      {PRESS_X}\n    ]")));

    moods.set(".", "c").hunt(1);
    assert_ne!(record(&moods.harness)["findings"][0]["reproduced"], 10);
    // Another build, in which the crash is elsewhere.
    let mut app = fs::read(moods.harness.path("app")).unwrap();
    app.push(0);
    moods.harness.write("app", app);
    assert!(moods.set("", "m").hunt(1).result()["signature"].to_string().contains("crash_there"));
    assert_eq!(stamps(&moods), before);

    moods.set("..m", ".").hunt(1);
    assert_eq!(json_in(&moods.harness, &text)["rate"]["failures"], 1);
    let inspected = moods.harness.probehost(&["inspect", &wasm, "--json"]).result();
    assert_eq!(inspected["reproduction"]["rate"], json_in(&moods.harness, &text)["rate"]);
}

#[test]
fn a_hunt_in_a_fresh_clone_takes_up_the_committed_text() {
    let (moods, text, wasm) = hunted();
    let harness = &moods.harness;
    // Its owner has renamed it, and added a step.
    let renamed = "findings/issue.7.probe.json";
    edit(harness, &text, renamed, PRESS_X, &format!("{PRESS_Y},{PRESS_X}"));
    for committed in [&[renamed][..], &[renamed, "findings/hunt.json"]] {
        clone_with(harness, committed);
        let before = stamp(harness, renamed);
        let found = moods.hunt(1).result();
        let keys = ["status", "text", "steps"].map(|key| &found[key]);
        assert_eq!(json!(keys), json!(["still-there", renamed, 2]));
        assert_eq!((stamp(harness, renamed), texts(harness)), (before, 1));
        assert!(harness.read("findings/issue.7.md").contains("Press `y`"));
        assert!(!harness.path(&wasm).exists());
        moods.run(&found).exits(1);
    }

    edit(harness, renamed, renamed, PRESS_Y, &PRESS_Y.replace("\"y\"", "\"z\""));
    let before = stamp(harness, renamed);
    moods.hunt(1);
    assert_eq!(stamp(harness, renamed), before);
    assert!(harness.read("findings/issue.7.md").contains("Press `z`"));
    harness.probehost(&["inspect", "findings/issue.7.wasm"]).exits(0).says("1. press z");
}

#[test]
fn a_committed_text_that_passes_is_gone_and_stays() {
    let (mut moods, text, _) = hunted();
    clone_with(&moods.harness, &[&text]);
    let before = stamp(&moods.harness, &text);
    moods.set("", ".").hunt(0).says("gone");
    assert_eq!(stamp(&moods.harness, &text), before);

    edit(&moods.harness, &text, &text, "  \"trace\"", "=======\n  \"trace\"");
    let hunt = ["hunt", "--isolation", "required", "--", "./app"];
    moods.harness.probehost(&hunt).exits(2).says(&text).says("merge conflict");
}

#[test]
fn a_longer_way_to_the_same_bug_does_not_replace_a_committed_text() {
    let (mut moods, text, _) = hunted();
    // At this rate it needs a hundred passes, which the hunt has no time for.
    edit(&moods.harness, &text, &text, r#""failures":10"#, r#""failures":1"#);
    edit(&moods.harness, &text, &text, PRESS_X, PRESS_Y);
    clone_with(&moods.harness, &[&text]);
    let before = stamp(&moods.harness, &text);
    let found = moods.set("", "c").hunt_until_shrunk();
    assert_eq!((&found["status"], &found["steps"]), (&"still-there".into(), &1.into()));
    assert_eq!((stamp(&moods.harness, &text), texts(&moods.harness)), (before, 1));
}

#[test]
fn deleting_its_text_forgets_a_finding() {
    let (mut moods, text, wasm) = hunted();
    fs::remove_file(moods.harness.path(&wasm)).unwrap();
    moods.hunt(1).says(&format!("delete {text} too"));
    assert!(moods.harness.path(&wasm).exists());

    fs::remove_file(moods.harness.path(&text)).unwrap();
    moods.set("", ".").hunt(0);
    assert_eq!((&record(&moods.harness)["findings"], texts(&moods.harness)), (&json!([]), 0));
}
