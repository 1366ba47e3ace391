//! `probehost mcp`, driven line by line, as a client that pipelines, cancels and errs would.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::harness::{Harness, PROBEHOST, RUNS, descendants, eventually, wait_for_end};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

/// A server whose working folder is the harness's `work`. It is killed if its test fails.
pub struct Server {
    process: Child,
    messages: Receiver<Value>,
    last_id: u64,
}

impl Server {
    pub fn start(harness: &Harness, program: &[&str]) -> Self {
        fs::create_dir_all(harness.path("work")).unwrap();
        let mut command = harness.program(PROBEHOST);
        command.args(["mcp", "--isolation", "required", "--idle", "3m", "--"]).args(program);
        command.current_dir(harness.path("work")).env("PROBEHOST_CACHE", harness.path("cache"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            lines.map(|line| line.parse().unwrap()).try_for_each(|it| sender.send(it).ok())
        });
        let mut server = Self { process, messages, last_id: 0 };
        let client = json!({"name": "tests", "version": "1"});
        server.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        server.next();
        server.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    fn write(&mut self, line: impl std::fmt::Display) {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    fn send(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    fn next(&self) -> Value {
        self.messages.recv_timeout(ANSWER_TIMEOUT).expect("an answer")
    }

    /// Gives the result's text, as an `Err` if the tool failed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let id = self.send(tool, arguments);
        let response = self.next();
        assert_eq!(response["id"], id, "{response}");
        text_of(&response)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[track_caller]
fn text_of(response: &Value) -> Result<String, String> {
    let text = response["result"]["content"][0]["text"].as_str();
    let text = text.unwrap_or_else(|| panic!("{response}")).to_owned();
    if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
}

fn wait_for_step(harness: &Harness, text: &str) {
    let has_begun = |run: &std::path::PathBuf| {
        fs::read_to_string(run.join("timeline.jsonl")).is_ok_and(|it| it.contains(text))
    };
    eventually("the step", || harness.list(format!("work/{RUNS}")).into_iter().find(has_begun));
}

#[test]
fn save_makes_only_new_files_inside_the_working_folder() {
    let harness = Harness::new();
    let mut server = Server::start(&harness, &["cat"]);
    let outside = harness.path("outside");
    fs::create_dir(&outside).unwrap();
    harness.write("work/mine.wasm", "canary");
    symlink(&outside, harness.path("work/linked")).unwrap();
    symlink(outside.join("x.wasm"), harness.path("work/dangling.wasm")).unwrap();
    server.call("start", json!({})).unwrap();

    let absolute = outside.join("x.wasm");
    for path in [
        json!([absolute]),
        json!(absolute),
        json!(["../outside/project"]),
        json!("new/../../outside/project"),
        json!("linked/x.wasm"),
        json!("linked/new/project"),
        json!("linked/"),
        json!("dangling.wasm"),
        json!("mine.wasm"),
    ] {
        let saved = server.call("save", json!({"path": path}));
        assert!(saved.is_err() && harness.list("outside").is_empty(), "{path}: {saved:?}");
    }
    assert_eq!(harness.read("work/mine.wasm"), "canary");
    server.call("save", json!({"path": "./new.wasm"})).unwrap();
    server.call("save", json!({"path": "probes/project"})).unwrap();
    assert!(harness.path("work/probes/project/probe.ts").exists());
}

#[test]
fn a_large_paste_arrives_whole_and_a_huge_one_is_refused() {
    let harness = Harness::new();
    let count = "stty -icanon -echo; echo ready; head -c 200000 | wc -c; exec cat";
    let mut server = Server::start(&harness, &["sh", "-c", count]);
    server.call("start", json!({})).unwrap();
    server.call("wait", json!({"text": "ready", "within": "1m"})).unwrap();
    server.call("paste", json!({"text": "x".repeat(200_000)})).unwrap();
    server.call("expect", json!({"text": "200000", "within": "1m"})).unwrap();

    let refused = server.call("paste", json!({"text": "x".repeat(9 << 20)})).unwrap_err();
    assert!(refused.contains("at most"), "{refused}");
    server.call("stop", json!({})).unwrap();
}

#[test]
fn the_run_ends_however_the_server_does() {
    let harness = Harness::new();
    let signals = [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGKILL];
    for (number, signal) in signals.map(Some).into_iter().chain([None]).enumerate() {
        let mut server = Server::start(&harness, &["cat"]);
        server.call("start", json!({})).unwrap();
        let never = format!("never-{number}");
        server.send("wait", json!({"text": never, "within": "1h"}));
        wait_for_step(&harness, &never);
        let processes = descendants(server.process.id());
        let is_cat = |id: &u32| fs::read(format!("/proc/{id}/comm")).is_ok_and(|it| it == b"cat\n");
        assert!(processes.iter().any(is_cat), "the program is not below the server");

        match signal {
            Some(signal) => kill(Pid::from_raw(server.process.id() as i32), signal).unwrap(),
            None => drop(server.process.stdin.take()),
        }
        wait_for_end(&processes);
        let code = signal.map_or(Some(0), |signal| (signal != Signal::SIGKILL).then_some(130));
        assert_eq!(server.process.wait().unwrap().code(), code, "{signal:?}");
    }
    harness.assert_no_temporary_folder();
}

#[test]
fn pipelined_calls_run_in_order() {
    let harness = Harness::new();
    let mut server = Server::start(&harness, &["cat"]);
    server.send("start", json!({}));
    for letter in 'a'..='l' {
        server.send("type", json!({"text": letter}));
    }
    server.send("expect", json!({"text": "abcdefghijkl"}));
    let last = server.send("stop", json!({}));
    for _ in 1..last {
        text_of(&server.next()).unwrap();
    }
}

#[test]
fn a_cancelled_expect_is_dropped_and_blocks_nothing() {
    let harness = Harness::new();
    let mut server = Server::start(&harness, &["cat"]);
    server.call("start", json!({})).unwrap();
    let running = server.send("expect", json!({"text": "never", "within": "1h"}));
    let queued = server.send("type", json!({"text": "unwanted"}));
    wait_for_step(&harness, "never");
    for id in [queued, running] {
        let params = json!({"requestId": id});
        server.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }
    assert_eq!(server.call("type", json!({"text": "next"})).unwrap(), "next\n");
    assert!(server.call("save", json!({"path": "a.wasm"})).unwrap().contains("saved 1 step "));
    assert!(server.call("stop", json!({})).unwrap().starts_with("PASS"));
}

#[test]
fn what_is_no_call_of_a_tool_gets_a_json_rpc_error() {
    let harness = Harness::new();
    let mut server = Server::start(&harness, &["cat"]);
    let id = server.send("attach", json!({}));
    let error_of = |response: Value| (response["id"].clone(), response["error"]["code"].clone());
    assert_eq!(error_of(server.next()), (json!(id), json!(-32602)));
    server.write(r#"{"jsonrpc": "2.0", "id": 7, "method": "#);
    assert_eq!(error_of(server.next()), (Value::Null, json!(-32700)));
    server.write(r#"{"id": 8}"#);
    assert_eq!(error_of(server.next()), (json!(8), json!(-32600)));
    assert!(server.call("show", json!({})).unwrap_err().contains("call `start`"));
}
