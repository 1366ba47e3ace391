use std::time::Duration;

use serde_json::{Value, json};

use super::{Fault, Tools};
use crate::format::timeline::Lane;
use crate::rig::node_client::{NodeClient, wait_for_tasks_to_end};
use crate::rig::testing::{TEST_TIMEOUT, TestEnv, assert_invalid};
use crate::rig::{Error, Result, parse_options};

fn offer(tools: &Tools, tool: Value) -> Result<()> {
    tools.offer(parse_options("tool", &tool.to_string())?)
}

/// Offers the tool `hold`.
fn start(test_env: TestEnv) -> (TestEnv, Tools) {
    let tools = Tools::start(&test_env.context).unwrap();
    offer(&tools, json!({"name": "hold", "description": "Waits"})).unwrap();
    (test_env, tools)
}

fn connect(tools: &Tools) -> NodeClient {
    let client = NodeClient::start("mcp.mjs", &format!("http://{}/mcp", tools.address()));
    assert_eq!(client.next(), json!({"protocol": "2025-11-25"}));
    client
}

fn call(tools: &Tools, client: &NodeClient, progress: bool) -> u32 {
    client.send(json!({"call": {"name": "hold", "arguments": {"n": 1}}, "progress": progress}));
    let call = tools.next_call("hold", TEST_TIMEOUT).unwrap();
    assert_eq!(json!(call), json!({"id": call.id, "tool": "hold", "arguments": {"n": 1}}));
    call.id
}

fn result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

#[test]
fn a_client_lists_the_tools_and_hears_of_a_late_one() {
    let (_test_env, tools) = start(TestEnv::new());
    let client = connect(&tools);
    let any_object = json!({"type": "object", "properties": {}});
    let hold = json!({"name": "hold", "description": "Waits", "inputSchema": any_object});
    assert_eq!(client.ask(json!("list"))["tools"], json!([hold]));

    let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}});
    offer(&tools, json!({"name": "late", "input_schema": schema})).unwrap();
    assert_eq!(client.next(), json!({"changed": true}));
    assert_eq!(client.ask(json!("list"))["tools"][1]["inputSchema"], schema);

    let failure = client.ask(json!({"call": {"name": "absent"}}));
    assert!(failure["error"].to_string().contains("no tool `absent` is offered"), "{failure}");
}

#[test]
fn open_calls_report_progress_and_end_in_any_order() {
    let (test_env, tools) = start(TestEnv::new());
    let client = connect(&tools);
    let (first, second) = (call(&tools, &client, true), call(&tools, &client, false));
    tools.progress(second, 1.0, None, "nobody asked").unwrap();
    tools.progress(first, 1.0, Some(2.0), "half").unwrap();
    assert_eq!(client.next(), json!({"progress": 1, "total": 2, "message": "half"}));
    tools.fail(second, "no luck").unwrap();
    assert_eq!(client.next(), result("no luck", true));
    tools.finish(first, "done").unwrap();
    assert_eq!(client.next(), result("done", false));

    assert_eq!(tools.is_cancelled(first), Ok(false));
    assert_eq!(tools.finish(first, "again"), Err(Error::Gone("tool call 1 has ended".into())));
    let mut notes = test_env.notes(Lane::Tool);
    notes.retain(|text| text.starts_with("call 1"));
    let story = [r#"call 1 of `hold`: {"n":1}"#, "call 1 has done 1 of 2: half"];
    assert_eq!(notes, [story[0], story[1], "call 1 finished: done"]);
}

#[test]
fn a_call_is_cancelled_by_its_own_caller_alone() {
    let (_test_env, tools) = start(TestEnv::new());
    let patient = connect(&tools);
    let held = call(&tools, &patient, false);

    let cancelled = call(&tools, &patient, false);
    assert!(matches!(tools.wait_for_cancel(cancelled, Duration::ZERO), Err(Error::Timeout(_))));
    assert!(patient.ask(json!("cancel"))["error"].is_string());
    tools.wait_for_cancel(cancelled, TEST_TIMEOUT).unwrap();
    assert_eq!(tools.finish(cancelled, ""), Err(Error::Gone("tool call 2 was cancelled".into())));

    let leaving = connect(&tools);
    let left = call(&tools, &leaving, false);
    assert_eq!(leaving.ask(json!("leave")), json!({"left": true}));
    tools.wait_for_cancel(left, TEST_TIMEOUT).unwrap();

    let killed = call(&tools, &connect(&tools), false);
    assert_eq!(patient.ask(json!("list"))["tools"][0]["name"], "hold");
    assert_eq!(tools.is_cancelled(killed), Ok(false), "a lost connection is no cancellation");

    assert_eq!(tools.is_cancelled(held), Ok(false));
    tools.finish(held, "still here").unwrap();
    assert_eq!(patient.next(), result("still here", false));
}

#[test]
fn what_makes_no_sense_is_invalid() {
    let (_test_env, tools) = start(TestEnv::new());
    for (result, complaint) in [
        (offer(&tools, json!({"name": "hold"})), "taken"),
        (offer(&tools, json!({"name": ""})), "needs a name"),
        (offer(&tools, json!({"name": "a", "input_schema": {"type": "string"}})), "`object`"),
        (offer(&tools, json!({"name": "a", "schema": {}})), "unknown field `schema`"),
        (tools.next_call("absent", TEST_TIMEOUT).map(drop), "no tool `absent`"),
        (tools.progress(1, f64::NAN, None, ""), "finite"),
        (tools.finish(1, ""), "no tool call 1"),
        (tools.wait_for_cancel(0, TEST_TIMEOUT), "no tool call 0"),
    ] {
        assert_invalid(result, complaint);
    }
    assert!(matches!(tools.next_call("hold", Duration::ZERO), Err(Error::Timeout(_))));
}

#[test]
fn too_many_open_calls_or_too_large_a_one_end_the_run() {
    for (limit, value, text) in [("handles", "1", ""), ("http-body", "1KiB", &*"x".repeat(2000))] {
        let (test_env, tools) = start(TestEnv::with_limits(&[&format!("{limit}={value}")]));
        let client = connect(&tools);
        call(&tools, &client, false);
        client.send(json!({"call": {"name": "hold", "arguments": {"text": text}}}));
        assert_eq!(tools.next_call("hold", TEST_TIMEOUT), Err(Error::Halted));
        test_env.assert_ended_by(limit);
    }
}

#[test]
fn dropping_the_tools_ends_their_tasks() {
    let (test_env, tools) = start(TestEnv::new());
    let client = connect(&tools);
    client.ask(json!("list"));
    call(&tools, &client, false);
    drop(tools);
    wait_for_tasks_to_end(&test_env.context);
}

#[test]
fn a_web_page_from_elsewhere_is_forbidden() {
    let (test_env, tools) = start(TestEnv::new());
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let status = |origin: &str| {
        let request = http.post(format!("http://{}/mcp", tools.address())).header("origin", origin);
        test_env.context.runtime.block_on(async { request.send().await }).unwrap().status()
    };
    assert_eq!(status("http://example.test"), 403);
    assert_ne!(status("http://localhost:3000"), 403);
}

#[test]
fn a_refusal_and_a_stall_last_until_they_are_healed() {
    let (_test_env, tools) = start(TestEnv::new());
    let client = connect(&tools);
    tools.inject(Fault::Refuse);
    assert_eq!(client.ask(json!("list")), json!({"error": "fetch failed"}));
    tools.inject(Fault::Stall);
    client.send(json!({"call": {"name": "hold", "arguments": {}}}));
    assert!(matches!(tools.next_call("hold", Duration::from_millis(200)), Err(Error::Timeout(_))));
    tools.inject(Fault::Heal);
    tools.finish(tools.next_call("hold", TEST_TIMEOUT).unwrap().id, "done").unwrap();
    assert_eq!(client.next(), result("done", false));
}

#[test]
fn only_a_restart_ends_a_call_and_only_that_or_forgetting_ends_its_session() {
    for (fault, cuts, forgets) in [
        (Fault::Cut, true, false),
        (Fault::ForgetSessions, false, true),
        (Fault::Restart, true, true),
    ] {
        let (_test_env, tools) = start(TestEnv::new());
        let client = connect(&tools);
        let id = call(&tools, &client, true);
        // Once this arrives, the client is reading the call's stream.
        tools.progress(id, 1.0, None, "").unwrap();
        client.next();
        tools.inject(fault);
        if fault == Fault::Restart {
            tools.wait_for_cancel(id, TEST_TIMEOUT).unwrap();
        } else if cuts {
            client.ask(json!("list"));
            assert_eq!(tools.is_cancelled(id), Ok(false));
        } else {
            tools.finish(id, "done").unwrap();
            assert_eq!(client.next(), result("done", false));
        }
        let listed = client.ask(json!("list"));
        assert_eq!(
            listed["error"].to_string().contains("Session not found"),
            forgets,
            "{fault}: {listed}"
        );
        assert_eq!(connect(&tools).ask(json!("list"))["tools"][0]["name"], "hold");
    }
}

#[test]
fn the_script_serves_over_stdio_and_ends_with_its_input_or_a_restart() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    let (_test_env, tools) = start(TestEnv::new());
    let script = tools.serve_stdio().unwrap();
    for restarts in [false, true] {
        let mut command = Command::new("bash");
        let mut server = command
            .args(["-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut answers =
            BufReader::new(output).lines().map(|it| it.unwrap().parse::<Value>().unwrap());
        let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        for mut message in [
            json!({"id": 1, "method": "initialize", "params": client}),
            json!({"method": "notifications/initialized"}),
            json!({"id": 2, "method": "tools/call", "params": {"name": "hold"}}),
        ] {
            message["jsonrpc"] = "2.0".into();
            writeln!(input, "{message}").unwrap();
        }
        tools.finish(tools.next_call("hold", TEST_TIMEOUT).unwrap().id, "done").unwrap();
        assert_eq!(answers.nth(1).unwrap()["result"]["content"][0]["text"], "done");
        if restarts {
            tools.inject(Fault::Restart)
        } else {
            drop(input)
        }
        assert!(answers.next().is_none() && server.wait().unwrap().success());
    }
}

#[test]
fn a_client_of_the_current_revision_needs_no_session_and_cancels_by_leaving() {
    use std::io::Write;

    let (_test_env, tools) = start(TestEnv::new());
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "a", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {}});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "hold", "_meta": meta}}).to_string();
    let mut client = std::net::TcpStream::connect(tools.address()).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n\
        Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\n\
        Mcp-Method: tools/call\r\nMcp-Name: hold";
    write!(client, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let call = tools.next_call("hold", TEST_TIMEOUT).unwrap().id;
    drop(client);
    tools.wait_for_cancel(call, TEST_TIMEOUT).unwrap();
}
