//! A step that never happened proves nothing, and no report lists it.

use serde_json::{Value, json};

use crate::agent_checks::{RESUMES_EMPTY, step};
use crate::live::Session;
use crate::support::{Finished, Workdir, folder};

const TOY: [&str; 2] = ["--target", "toy.toml"];
/// The toy agent then never sends a command's result to the model.
const STOPS_AT_A_RESULT: (&str, &str) =
    ("content => $result };", "content => $result };\nreturn 'error: it cannot go on';");

fn interrupt_at_the_result() -> Value {
    step("interrupt", json!({"answer": "command", "when": "result"}))
}

fn shrink(workdir: &Workdir, steps: &[Value]) -> Finished {
    let trace = json!({"version": 3, "probe": "agent_gauntlet", "seed": 1, "steps": steps});
    workdir.write("trace.json", trace.to_string());
    let ran = workdir.run("agent_gauntlet", &[&TOY[..], &["--trace", "trace.json"]].concat());
    let run = folder(&ran.exits(1).result());
    workdir.probehost(&["shrink", run.to_str().unwrap(), "-o", "bug.wasm", "--json"]).exits(0)
}

#[test]
fn an_interrupt_at_a_stage_that_is_never_reached_proves_no_fix() {
    let workdir = Workdir::new();
    let crashes = ("sub { die }", "sub { kill 'SEGV', $$ if defined $ran; die }");
    let notes_the_command = ("my $result = <STDIN>", "my $result = $ran = <STDIN>");
    workdir.write_toy_agent(&[crashes, notes_the_command]);
    let mut shrunk = shrink(&workdir, &[interrupt_at_the_result()]).result();
    assert!(shrunk["words"][0].take().as_str().unwrap().contains("reaches the model"));

    workdir.write_toy_agent(&[crashes, notes_the_command, STOPS_AT_A_RESULT]);
    workdir.run("bug.wasm", &TOY).exits(125).says("the turn never came to that stage");
    workdir.write_toy_agent(&[]);
    workdir.run("bug.wasm", &TOY).exits(0);
}

#[test]
fn a_turn_whose_interrupt_never_came_is_told_as_the_plain_turn_that_it_was() {
    let workdir = Workdir::new();
    let forgets_the_call = "content => $result };\nsplice @$history, -2; return 'error: no more';";
    workdir.write_toy_agent(&[(STOPS_AT_A_RESULT.0, forgets_the_call), RESUMES_EMPTY]);
    let words = shrink(&workdir, &[interrupt_at_the_result()]).result()["words"].to_string();
    assert!(words.contains("a shell command") && !words.contains("interrupt"), "{words}");
}

#[test]
fn idle_waits_for_the_turn_of_the_latest_prompt() {
    let session = Session::new();
    // It looks idle for a while after it has taken a prompt.
    session.write_toy_agent(&[(
        "chomp $prompt;",
        "chomp $prompt; sleep 1; next if $prompt eq '/help';",
    )]);
    session.live(&[&["start", "--isolation", "required"][..], &TOY].concat()).exits(0);
    session.live(&["prompt", "hello"]).exits(0);
    session.live(&["agent", "idle"]).exits(0).says("Done.");
    session.live(&["prompt", "/help"]).exits(0);
    session.live(&["agent", "idle"]).exits(0);
}
