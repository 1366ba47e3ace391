//! The file tools, on the zoo's tiny agent. The zoo itself hunts for each kind of damage.

use serde_json::json;

use crate::support::{Finished, Workdir, folder, source};

/// Runs a probe on the tiny agent, with `old` replaced by `new` in its target file.
fn run(workdir: &Workdir, probe: &str, [old, new]: [&str; 2], flags: &[&str]) -> Finished {
    let folder = source("fixtures/zoo/tiny_agent");
    let target = workdir.read(format!("{folder}/target.toml"));
    assert!(target.contains(old), "{old}");
    workdir.write(
        "tiny.toml",
        target.replace("./agent", &format!("{folder}/agent")).replace(old, new),
    );
    workdir.run(probe, &[&["--target", "tiny.toml"], flags].concat())
}

/// Replays one case.
fn replay(file: &str, path: &str, replacement: [&str; 2]) -> Finished {
    let workdir = Workdir::new();
    let arguments = json!({"file": file, "change": "word", "path": path, "timing": "undisturbed"});
    let steps = json!([{"action": "change", "arguments": arguments}]);
    let trace = json!({"version": 2, "probe": "agent_edits", "seed": 1, "steps": steps});
    workdir.write("trace.json", trace.to_string());
    run(&workdir, "agent_edits", replacement, &["--trace", "trace.json"])
}

#[test]
fn the_tour_tries_the_file_tools() {
    let tour = |replacement| run(&Workdir::new(), "agent_tour", replacement, &[]);
    tour(["", ""]).exits(0);
    for (replacement, check) in [
        ([r#"old = "{old}""#, r#"old = "{old}?""#], "file-is-changed"),
        (["Changed", "Edited"], "success-is-reported"),
    ] {
        assert_eq!(tour(replacement).exits(1).result()["failure"]["check"], check);
    }
}

#[test]
fn a_failure_shows_the_bytes() {
    let result = replay("latin-1", "ordinary", ["--bug=", "--bug=not-utf8"]).exits(1).result();
    let message = result["failure"]["message"].as_str().unwrap();
    for line in [
        r#"before:   "caf\xe9\ntwo\nend\n""#,
        r#"expected: "caf\xe9\n2\nend\n""#,
        r#"got:      "caf\xef\xbf\xbd\n2\nend\n""#,
    ] {
        assert!(message.contains(line), "{message}");
    }
}

#[test]
fn the_persons_save_is_on_the_timeline() {
    let workdir = Workdir::new();
    let arguments = json!({"file": "plain", "change": "word", "path": "ordinary", "timing": "saved-after-read"});
    let steps = json!([{"action": "change", "arguments": arguments}]);
    let trace = json!({"version": 2, "probe": "agent_edits", "seed": 1, "steps": steps});
    workdir.write("trace.json", trace.to_string());
    let result =
        run(&workdir, "agent_edits", ["", ""], &["--trace", "trace.json"]).exits(0).result();
    let timeline = workdir.read(folder(&result).join("timeline.jsonl"));
    let (_, after_the_read) = timeline.split_once(r#""lane":"model""#).unwrap();
    assert!(after_the_read.contains(r#""kind":"file-changed","path":"project/"#), "{timeline}");
}

#[test]
fn a_wrong_target_file_is_neither_a_finding_nor_a_pass() {
    replay("tabs", "symlink", ["Changed", "Edited"]).exits(125).says("run agent_tour");
    let no_match = [r#"old = "{old}""#, r#"old = "{old}?""#];
    replay("plain", "ordinary", no_match).exits(125).says("run agent_tour");
}

#[test]
fn declining_an_edit_passes_only_if_a_plain_one_is_made() {
    let declines = |switch| replay("latin-1", "ordinary", ["--bug=", switch]);
    declines("--bug=declines-latin-1").exits(0);
    declines("--bug=declines-all").exits(125).says("a plain change was not made");
}
