//! `live`, `run --keep-alive` and `mcp`. Each test has a cache, and so names, of its own.

use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::Signal;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use crate::harness::{Finish, Harness, PROBEHOST, Running, eventually, wait_for_end};
use crate::support::{Finished, folder, source};

/// Ends its live run, however the test ends.
pub struct Session(Harness);

impl Session {
    pub fn new() -> Self {
        Self(Harness::new())
    }

    fn start(target: &[&str]) -> Self {
        let session = Self::new();
        session.write_toy_agent(&[]);
        session.live(&[&["start", "--isolation", "required"], target].concat()).exits(0);
        session
    }

    fn cached(&self, program: &str) -> Command {
        let mut command = self.program(program);
        command.env("PROBEHOST_CACHE", self.path("cache"));
        command
    }

    pub fn live(&self, words: &[&str]) -> Finished {
        self.cached(PROBEHOST).arg("live").args(words).finish()
    }
}

impl Deref for Session {
    type Target = Harness;

    fn deref(&self) -> &Harness {
        &self.0
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.live(&["stop"]);
    }
}

const VIM: [&str; 4] = ["--", "vim", "-u", "NONE"];

#[test]
fn a_segfault_fails_the_run_and_its_saved_replay() {
    let session = Session::new();
    session.write(
        "app.c",
        "#include <stdio.h>\nint main() { puts(\"ready\"); getchar(); return *(volatile int *)0; }",
    );
    session.program("cc").args(["app.c", "-o", "app"]).finish().exits(0);
    session.live(&["start", "--isolation", "required", "--", "./app"]).exits(0);
    session.live(&["press", "enter"]);
    session.live(&["save", "crash.wasm"]).exits(0);
    let stopped = session.live(&["stop", "--json"]).exits(1).result();
    assert_eq!(stopped["failure"]["check"], "no-crash");

    assert_eq!(
        session.run("crash.wasm", &["--", "./app"]).exits(1).result()["failure"]["check"],
        "no-crash"
    );
}

#[test]
fn a_named_target_gets_the_files_too() {
    let session = Session::new();
    session.write("notes.txt", "from outside");
    session
        .live(&["start", "--isolation", "required", "--target", "vim", "--file", "notes.txt"])
        .exits(0);
    session.live(&["holds", "notes.txt", "from outside"]).exits(0);
}

#[test]
fn a_failed_wait_is_dropped_and_a_failed_expect_is_the_verdict() {
    let session = Session::start(&VIM);
    session.live(&["type", "ihello"]).exits(0).says("hello");
    session.live(&["wait", "absent", "--within", "1s"]).exits(1);
    session.live(&["press", "nonsense"]).exits(2).says("nonsense");
    assert_eq!(session.live(&["expect", "hello", "--json"]).exits(0).result()["ok"], true);
    session.live(&["save", "passes.wasm"]).exits(0).says("2 steps");
    session.live(&["press", "escape", "u"]).exits(0);
    session.live(&["expect", "hello", "--within", "1s", "--check", "text-stays"]).exits(1);
    session.live(&["show", "--png", "screen.png"]).exits(0);
    assert!(fs::read(session.path("screen.png")).unwrap().starts_with(b"\x89PNG"));
    session.live(&["save", "fails.wasm"]).exits(0);
    session.live(&["start", "--", "cat"]).exits(2).says("still going");

    let stopped = session.live(&["stop", "--json"]).exits(1).result();
    assert_eq!(stopped["failure"]["check"], "text-stays");
    assert!(session.path(folder(&stopped)).join("report.html").exists());
    session.run("passes.wasm", &VIM).exits(0);
    assert_eq!(session.run("fails.wasm", &VIM).exits(1).result()["failure"]["check"], "text-stays");
}

#[test]
fn an_agents_reply_is_scripted_held_and_read() {
    let session = Session::start(&["--target", "toy.toml"]);
    for step in [
        &["reply", "--when", "List", "--shell", "echo $((6 * 7))", "--hold", "call"][..],
        &["prompt", "List it"],
        &["held", "call"],
        &["agent", "busy"],
        &["release", "call"],
        &["agent", "approve"],
        &["expect", "Done."],
    ] {
        session.live(step).exits(0);
    }
    session.live(&["requests", "conversation"]).exits(0).says("42");
    session.live(&["save", "agent.wasm"]).exits(0);
    session.live(&["stop"]).exits(0);
    session.run("agent.wasm", &["--target", "toy.toml"]).exits(0);
}

#[test]
fn a_forgotten_run_ends_by_itself() {
    let session = Session::start(&["--idle", "1s", "--", "cat"]);
    let result = session.path("cache/live/default.run/result.json");
    eventually("the run to end", || result.exists().then_some(()));
    session.live(&["type", "late"]).exits(125).says("has ended");
}

#[test]
fn the_socket_is_the_operators_alone() {
    let session = Session::start(&["--", "sh"]);
    let folder = session.path("cache/live");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0);
    let socket = folder.join("default.sock");
    assert!(socket.exists());
    session.live(&["type", &format!("test -e {}; echo status $?\n", socket.display())]).exits(0);
    session.live(&["expect", "status 1"]).exits(0);
}

#[test]
fn what_a_person_types_becomes_steps() {
    let session = Session::start(&["--", "cat"]);
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut attach = CommandBuilder::new(PROBEHOST);
    attach.args(["live", "attach"]);
    attach.env("PROBEHOST_CACHE", session.path("cache"));
    let mut child = pty.slave.spawn_command(attach).unwrap();
    drop(pty.slave);

    let (mut reader, mut keyboard) =
        (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
    let (mut terminal, mut buffer) = (vt100::Parser::default(), [0; 4096]);
    for (awaited, keys) in [("leaves", "héllo\r"), ("héllo", "\x1d")] {
        while !terminal.screen().contents().contains(awaited) {
            let length = reader.read(&mut buffer).unwrap();
            assert!(length > 0, "{}", terminal.screen().contents());
            terminal.process(&buffer[..length]);
        }
        keyboard.write_all(keys.as_bytes()).unwrap();
    }
    std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    session.live(&["save", "typed.wasm"]).exits(0);
    session.probehost(&["inspect", "typed.wasm"]).exits(0).says("héllo").says("press enter");
}

#[test]
fn a_failed_run_can_be_kept_alive_at_its_failure() {
    let session = Session::new();
    session.write_toy_agent(&[(r#"retrieve("history")"#, "[]")]);
    let run =
        ["run", "agent_tour", "--target", "toy.toml", "--isolation", "required", "--keep-alive"];
    session.cached(PROBEHOST).args(run).finish().exits(1).says("kept alive");
    session.live(&["type", "still here"]).exits(0).says("still here");
    let stopped = session.live(&["stop", "--json"]).exits(1).result();
    assert_eq!(stopped["failure"]["check"], "resume-keeps-the-conversation");
}

#[test]
fn the_official_mcp_client_drives_only_the_operators_program() {
    let session = Session::new();
    let calls = json!([
        ["start", {"command": ["sh"]}],
        ["start", {}],
        ["type", {"text": "--not a flag"}],
        ["show", {"png": true}],
        ["expect", {"text": "absent", "within": "1s"}],
        ["save", {"path": "../outside.wasm"}],
        ["save", {"path": "saved.wasm"}],
    ]);
    let mut client = session.cached("node");
    client.args([&source("host/tests/clients/live.mjs"), &calls.to_string(), PROBEHOST]);
    let seen =
        client.args(["mcp", "--isolation", "required", "--", "cat"]).finish().exits(0).results();

    let tools = seen[0].as_array().unwrap();
    assert!(tools.contains(&json!("reply")) && !tools.contains(&json!("attach")), "{tools:?}");
    let failed = Vec::from_iter(seen[1..].iter().map(|result| result["isError"] == true));
    assert_eq!(failed, [true, false, false, false, true, true, false], "{seen:#?}");
    assert_eq!(seen[3]["content"][0]["text"], "--not a flag\n");
    assert_eq!(seen[4]["content"][1]["mimeType"], "image/png");
    session.run("saved.wasm", &["--", "cat"]).exits(1);
}

impl Session {
    /// Begins an `expect` that would wait for an hour.
    fn begin_endless_expect(&self) -> Running {
        let expect = ["live", "expect", "never-shown", "--within", "1h"];
        let running = Running::start(self.cached(PROBEHOST).args(expect));
        let timeline = self.path("cache/live/default.run/timeline.jsonl");
        let has_begun = || fs::read_to_string(&timeline).unwrap().contains("never-shown");
        eventually("the step to begin", || has_begun().then_some(()));
        running
    }

    /// Fails the test where [`Self::live`] would hang.
    fn live_without_hanging(&self, words: &[&str]) -> Finished {
        let running = Running::start(self.cached(PROBEHOST).arg("live").args(words));
        wait_for_end(&[running.id()]);
        running.finish()
    }
}

#[test]
fn show_save_and_stop_do_not_wait_behind_a_step() {
    let session = Session::start(&["--", "cat"]);
    session.live(&["type", "hello"]).exits(0);
    let expect = session.begin_endless_expect();
    session.live_without_hanging(&["show"]).exits(0).says("hello");
    session.live_without_hanging(&["save", "so_far.wasm"]).exits(0).says("saved 1 step ");
    assert_eq!(session.live_without_hanging(&["stop", "--json"]).exits(0).result()["steps"], 1);
    expect.finish().exits(125).says("cancelled");
}

#[test]
fn ctrl_c_drops_a_step_that_is_waiting() {
    let session = Session::start(&["--", "cat"]);
    let expect = session.begin_endless_expect();
    expect.signal(Signal::SIGINT);
    expect.finish().exits(130);
    session.live_without_hanging(&["type", "hello"]).exits(0);
    session.live(&["expect", "hello"]).exits(0);
    assert_eq!(session.live(&["stop", "--json"]).exits(0).result()["steps"], 2);
}
