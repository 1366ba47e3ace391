//! The steps beyond keys, the mouse and the window. An empty text stands for one that was not given.

use probehost_sdk::{Action, Gauntlet};
use probehost_steps::Input;
use serde::Deserialize;

const A_DAY: i64 = 24 * 3600;

pub fn all() -> Gauntlet {
    let patient = |action: Action| action.integer("seconds", 1..=A_DAY);
    let sight = |name, words| {
        patient(Action::new(name, words).choice("how", ["shows", "matches", "lacks"]).text("text"))
    };
    let reply = ["text", "when", "gate", "shell", "call", "arguments", "failure"];
    let traps = ["drop-request", "drop-response", "late-request", "late-response", "status-503"];
    let verbs = ["idle", "busy", "approve", "refuse", "interrupt", "exit", "resume"];
    let others = [
        Action::new("signal", "send it the signal {signal}").reference("signal"),
        sight("wait", "wait up to {seconds} s until the screen {how} {text}"),
        sight("expect", "expect within {seconds} s that the screen {how} {text}")
            .reference("check"),
        reply.iter().fold(Action::new("reply", "script a reply of the model"), |action, name| {
            action.text(name)
        }),
        patient(
            Action::new("wait-held", "wait up to {seconds} s until a reply is held at {gate}")
                .reference("gate"),
        ),
        Action::new("release", "release the replies that are held at {gate}").reference("gate"),
        Action::new("read", "read {what}").choice("what", ["model", "conversation", "tui"]),
        Action::new("wire", "the TUI's wire: {how}").choice("how", ["offline", "heal", "cut"]),
        Action::new("trap", "{how} on the next {method} {path}")
            .choice("how", traps)
            .reference("method")
            .reference("path"),
        Action::new("mcp", "the MCP server: {how}")
            .choice("how", ["refuse", "stall", "heal", "cut", "forget-sessions", "restart"]),
        patient(Action::new("answer-tool", "answer a call of the tool with {text}").text("text")),
        Action::new("restart-server", "restart the server with {signal}")
            .choice("signal", ["TERM", "KILL"]),
        Action::new("api", "call the API: {method} {path}")
            .reference("method")
            .reference("path")
            .text("json"),
        Action::new("prompt", "send the prompt {text}").text("text"),
        patient(Action::new("agent", "the agent: {how}").choice("how", verbs)),
    ];
    // With a shorter wait or another text, an expectation would fail for a reason of its own.
    let actions = Input::actions().into_iter().chain(others.map(Action::fixed));
    actions.fold(Gauntlet::new(u32::MAX), Gauntlet::action).guided()
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Move {
    Signal { signal: String },
    Wait(Sight),
    Expect(Sight),
    Reply(Reply),
    WaitHeld { gate: String, seconds: u64 },
    Release { gate: String },
    Read { what: String },
    Wire { how: String },
    Trap { how: String, method: String, path: String },
    Mcp { how: String },
    AnswerTool { text: String, seconds: u64 },
    RestartServer { signal: String },
    Api { method: String, path: String, json: String },
    Prompt { text: String },
    Agent { how: String, seconds: u64 },
}

#[derive(Deserialize)]
pub struct Sight {
    pub how: String,
    pub text: String,
    pub seconds: u64,
    #[serde(default)]
    pub check: String,
}

#[derive(Deserialize)]
pub struct Reply {
    pub text: String,
    pub when: String,
    pub gate: String,
    pub shell: String,
    pub call: String,
    pub arguments: String,
    pub failure: String,
}
