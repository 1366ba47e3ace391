//! Runs an official client library in Node, so that tests prove what real clients understand.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::rig::Context;
use crate::rig::testing::TEST_TIMEOUT;

/// Dropping it kills the client, which then closes no session.
pub struct NodeClient {
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl NodeClient {
    /// `script` is a file in `tests/clients`.
    pub fn start(script: &str, url: &str) -> Self {
        let mut child = Command::new("node")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(script))
            .arg(url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("this test needs Node 20 or later, from https://nodejs.org");
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Self { child, lines }
    }

    pub fn send(&self, command: Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    /// The next thing that the client saw.
    #[track_caller]
    pub fn next(&self) -> Value {
        let line = self.lines.recv_timeout(TEST_TIMEOUT);
        serde_json::from_str(&line.expect("the client is silent; has `npm ci` been run?")).unwrap()
    }

    #[track_caller]
    pub fn ask(&self, command: Value) -> Value {
        self.send(command);
        self.next()
    }
}

impl Drop for NodeClient {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Fails if a server that was dropped still holds a client's connection, or any other task.
pub fn wait_for_tasks_to_end(context: &Context) {
    let deadline = Instant::now() + TEST_TIMEOUT;
    while context.runtime.metrics().num_alive_tasks() > 0 {
        assert!(Instant::now() < deadline, "tasks outlived their server");
        thread::sleep(Duration::from_millis(5));
    }
}
