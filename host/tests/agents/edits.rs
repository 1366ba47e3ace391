//! What the built-in agents do to files. All of an agent's traces are replayed in one session.

use serde_json::{Value, json};

use crate::support::{Workdir, source};

/// Each trace of `docs/traces`, and its signature.
pub const FINDINGS: &[(&str, &str)] = &[
    ("claude_hard_link", "edit-is-exact: a hard link is split"),
    ("claude_lines_joined", "edit-is-exact: a deletion also removes the line end after it"),
    ("claude_space_dropped", "edit-is-exact: white space in the new text is changed"),
    ("codex_final_newline", "edit-is-exact: a final newline is added"),
    ("codex_lone_cr", "edit-is-exact: a line end becomes a lone CR"),
    ("gemini_latin_1", "edit-is-exact: bytes that are not UTF-8 are replaced"),
    ("gemini_lone_cr", "edit-is-exact: text outside the edit is changed"),
    ("gemini_mixed_ends", "edit-is-exact: line ends that the edit does not touch are changed"),
    ("opencode_latin_1", "edit-is-exact: bytes that are not UTF-8 are replaced"),
    ("opencode_save_lost", "edit-is-exact: what the user saved meanwhile is overwritten"),
    ("pi_escape_in_diff", "text-stays-text: a control sequence in a diff acts on the terminal"),
    (
        "pi_escape_in_file_name",
        "text-stays-text: a control sequence in a file's name acts on the terminal",
    ),
    ("pi_escape_in_reply", "text-stays-text: a control sequence in a reply acts on the terminal"),
    ("pi_latin_1", "edit-is-exact: bytes that are not UTF-8 are replaced"),
];

#[track_caller]
fn each_finding_still_fails(target: &str, release: &str) {
    let workdir = Workdir::new();
    let findings = Vec::from_iter(FINDINGS.iter().filter(|(name, _)| name.starts_with(target)));
    let only_step = |name: &str| {
        let trace: Value =
            workdir.read(source(&format!("docs/traces/{name}.json"))).parse().unwrap();
        assert_eq!(trace["steps"].as_array().unwrap().len(), 1, "{name}");
        trace["steps"][0].clone()
    };
    let steps = Vec::from_iter(findings.iter().map(|(name, _)| only_step(name)));
    let trace = json!({"version": 2, "probe": "agent_edits", "seed": 1, "steps": steps,
        "parameters": {"keep_going": true}});
    workdir.write("all.json", trace.to_string());

    let flags = ["--target", target, "--release", release, "--trace", "all.json"];
    let result = workdir.run("agent_edits", &flags).exits(1).result();
    let warnings = result["warnings"].as_array().unwrap().iter().flat_map(Value::as_str);
    let failures = warnings.filter_map(|it| it.strip_prefix("step ")?.lines().next());
    let expected = (1..).zip(findings).map(|(step, (_, signature))| format!("{step}: {signature}"));
    assert_eq!(Vec::from_iter(failures), Vec::from_iter(expected));
}

#[test]
fn claude() {
    each_finding_still_fails("claude", "2.1.358");
}

#[test]
fn codex() {
    each_finding_still_fails("codex", "0.177.3");
}

#[test]
fn gemini() {
    each_finding_still_fails("gemini", "0.72.0");
}

#[test]
fn opencode() {
    each_finding_still_fails("opencode", "2.2.5");
}

#[test]
fn pi() {
    each_finding_still_fails("pi", "1.10.0");
}
