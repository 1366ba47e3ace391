//! Each built-in agent, by nothing but its target file.

use crate::support::{Workdir, fixture, source};

#[track_caller]
fn takes_the_tour(target: &str, lacks: &[&str]) {
    let result = Workdir::new().run("agent_tour", &["--target", target]).exits(0).result();
    let warnings = result["warnings"].as_array().unwrap().iter().flat_map(|it| it.as_str());
    let left_out = warnings.filter_map(|it| it.split_once("does not offer `")?.1.split('`').next());
    assert_eq!(Vec::from_iter(left_out), lacks);
}

/// What the tour leaves out: a refusal, and the probe's own tools.
#[track_caller]
fn heeds_a_refusal_and_calls_a_tool(target: &str) {
    Workdir::new().run(&fixture("agent_extras"), &["--target", target]).exits(0);
}

#[test]
fn claude() {
    takes_the_tour("claude", &[]);
    heeds_a_refusal_and_calls_a_tool("claude");
}

#[test]
fn codex() {
    takes_the_tour("codex", &[]);
    heeds_a_refusal_and_calls_a_tool("codex");
}

#[test]
fn codex_with_a_model_that_calls_its_tools_from_code() {
    takes_the_tour(&source("fixtures/codex_code_mode.toml"), &["read"]);
}

#[test]
fn gemini() {
    takes_the_tour("gemini", &[]);
    heeds_a_refusal_and_calls_a_tool("gemini");
}

#[test]
fn opencode() {
    takes_the_tour("opencode", &[]);
    heeds_a_refusal_and_calls_a_tool("opencode");
}

#[test]
fn pi() {
    takes_the_tour("pi", &["approval"]);
    heeds_a_refusal_and_calls_a_tool("pi");
}

/// On the quickest of them. `make soak` runs it on all.
#[test]
fn the_everyday_story_passes_untouched() {
    Workdir::new().run("agent_everyday", &["--target", "pi"]).exits(0);
}
