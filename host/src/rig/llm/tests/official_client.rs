use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Fixture, chat, script};
use crate::format::timeline::{Event, Lane};
use crate::rig::Error;
use crate::rig::llm::{GateStatus, RequestState};
use crate::rig::node_client::{NodeClient, wait_for_tasks_to_end};
use crate::rig::testing::TEST_TIMEOUT;

fn start() -> (Fixture, NodeClient) {
    let fixture = Fixture::new(&[]);
    let client = NodeClient::start("openai.mjs", &format!("http://{}/v1", fixture.model.address()));
    (fixture, client)
}

fn ask(stream: bool) -> Value {
    json!({"request": chat("hello", stream)})
}

fn watch() -> Value {
    json!({"request": chat("hello", true), "deltas": true})
}

#[test]
fn text_reasoning_calls_and_usage_arrive_with_and_without_a_stream() {
    let (fixture, client) = start();
    fixture.play(json!([
        {"input_tokens": 2}, {"reasoning": "hm"}, {"text": "Grüße,\n"}, {"delay_ms": 20}, {"text": "世界"},
        {"tool_call": {"name": "shell", "arguments": {"command": "ls"}}},
        {"tool_call": {"id": "mine", "name": "read", "arguments": "{\"a\":"}}, {"arguments": "1}"},
    ]));
    let mut streamed = chat("hello", true);
    streamed["stream_options"] = json!({"include_usage": true});
    let fresh_ids = [streamed, chat("hello", false)].map(|request| {
        let began = Instant::now();
        let reply = client.ask(json!({"request": request}));
        assert!(began.elapsed() >= Duration::from_millis(20));
        let message = &reply["choices"][0]["message"];
        assert_eq!(message["content"], "Grüße,\n世界", "{reply}");
        assert_eq!(message["reasoning_content"], "hm");
        let calls = &message["tool_calls"];
        assert_eq!(
            calls[0]["function"],
            json!({"name": "shell", "arguments": r#"{"command":"ls"}"#})
        );
        assert_eq!(calls[1]["function"], json!({"name": "read", "arguments": r#"{"a":1}"#}));
        assert_eq!(calls[1]["id"], "mine");
        assert_eq!(reply["choices"][0]["finish_reason"], "tool_calls");
        let usage = json!({"prompt_tokens": 2, "completion_tokens": 10, "total_tokens": 12});
        assert_eq!(reply["usage"], usage);
        calls[0]["id"].clone()
    });
    assert_ne!(fresh_ids[0], fresh_ids[1]);

    for (steps, reason) in [(json!([]), "stop"), (json!([{"finish": "length"}]), "length")] {
        fixture.play(steps);
        for stream in [true, false] {
            assert_eq!(client.ask(ask(stream))["choices"][0]["finish_reason"], reason);
        }
    }
}

#[test]
fn a_gate_holds_a_reply_inside_its_arguments_until_it_is_opened() {
    let (fixture, client) = start();
    let model = &fixture.model;
    fixture.play(json!([
        {"tool_call": {"name": "shell", "arguments": "["}}, {"gate": "g"}, {"arguments": "]"},
    ]));
    assert_eq!(client.ask(watch())["delta"]["tool_calls"][0]["function"]["arguments"], "[");
    model.wait_for_gate("g", TEST_TIMEOUT).unwrap();
    assert_eq!(model.requests(0)[0].state, RequestState::Playing);

    model.open_gate("g").unwrap();
    model.close_gate("g").unwrap();
    assert_eq!(model.gate_status("g"), GateStatus { reached: 1, ..GateStatus::default() });
    assert!(matches!(model.wait_for_gate("g", Duration::ZERO), Err(Error::Timeout(_))));
    assert_eq!(client.next()["delta"]["tool_calls"][0]["function"]["arguments"], "]");
    assert_eq!(client.next(), json!({"delta": {}}));
    assert_eq!(client.next()["choices"][0]["finish_reason"], "tool_calls");
    assert_eq!(model.requests(0)[0].state, RequestState::Done);

    model.open_gate("g").unwrap();
    assert_eq!(client.ask(ask(true))["choices"][0]["finish_reason"], "tool_calls");
    assert_eq!(model.gate_status("g").reached, 2);
    model.wait_for_gate("g", Duration::ZERO).unwrap();
}

#[test]
fn a_hang_up_is_seen_before_and_after_the_headers() {
    let (fixture, client) = start();
    let model = &fixture.model;
    for (gate, steps, stream) in [
        ("before", json!([{"gate": "before"}]), true),
        ("after", json!([{"text": "a"}, {"gate": "after"}]), true),
        ("whole", json!([{"text": "a"}, {"gate": "whole"}]), false),
    ] {
        fixture.play(steps);
        client.send(ask(stream));
        model.wait_for_gate(gate, TEST_TIMEOUT).unwrap();
        assert!(matches!(model.wait_for_hang_up(gate, Duration::ZERO), Err(Error::Timeout(_))));
        assert_eq!(client.ask(json!("abort"))["error"], "APIUserAbortError");
        model.wait_for_hang_up(gate, TEST_TIMEOUT).unwrap();
        let status = GateStatus { open: false, reached: 1, waiting: 0, hung_up: 1 };
        assert_eq!(model.gate_status(gate), status);
        assert_eq!(model.requests(0).pop().unwrap().state, RequestState::HungUp);
    }
    let told = [
        "request 1 (user: “hello”) plays route 1",
        "request 1 is held at gate `before`",
        "request 1 lost its client at gate `before`",
    ];
    assert_eq!(fixture.test_env.notes(Lane::Model)[..3], told);
}

#[test]
fn a_status_reaches_the_client_and_its_retry_gets_the_next_route() {
    let (fixture, client) = start();
    let status = json!({"code": 429, "headers": {"Retry-After-Ms": "1"},
        "body": r#"{"error": {"message": "slow down"}}"#});
    fixture.play(json!([{"delay_ms": 1}, {"status": status}]));
    for stream in [true, false] {
        let failure = client.ask(ask(stream));
        assert_eq!(failure["error"], "RateLimitError");
        assert_eq!(failure["message"], "429 slow down");
        assert_eq!(failure["headers"]["retry-after-ms"], "1");
    }
    fixture.play(json!([{"status": {"code": 503}}]));
    assert_eq!(client.ask(ask(true))["message"], "503 Service Unavailable");

    fixture.play(json!([{"text": "at last"}]));
    fixture.route(json!({"script": [{"status": status}], "times": 2})).unwrap();
    let reply = client.ask(json!({"request": chat("hello", true), "retries": 2}));
    assert_eq!(reply["choices"][0]["message"]["content"], "at last");
}

#[test]
fn each_broken_reply_fails_the_client_in_its_own_way() {
    let (fixture, client) = start();
    for (steps, stream, complaint) in [
        (json!(["cut"]), true, "Connection error"),
        (json!([{"text": "a"}, "cut"]), false, "Connection error"),
        (json!([{"text": "a"}, "cut"]), true, "terminated"),
        (json!([{"text": "a"}, "end"]), true, "missing finish_reason"),
        (json!([{"text": "a"}, {"raw": "{oops"}]), true, "JSON"),
        (json!([{"raw": "{oops"}]), false, "JSON"),
        (json!([{"raw": "{\"error\":\n{\"message\": \"overloaded\"}}"}]), true, "overloaded"),
    ] {
        fixture.play(steps.clone());
        let failure = client.ask(ask(stream));
        assert!(failure["message"].to_string().contains(complaint), "{steps}: {failure}");
    }
    assert!(fixture.model.requests(0).iter().all(|request| request.state == RequestState::Done));
}

#[test]
fn a_stall_lasts_until_the_client_gives_up() {
    let (fixture, client) = start();
    let await_state = |after: u32, state: RequestState| {
        let look = || fixture.model.requests(after).pop().filter(|it| it.state == state);
        fixture.test_env.context.wait_for(format!("{state:?}"), TEST_TIMEOUT, look).unwrap();
    };
    for (after, steps) in [(0, json!(["stall"])), (1, json!([{"text": "a"}, "stall"]))] {
        fixture.play(steps);
        client.send(ask(true));
        await_state(after, RequestState::Playing);
        assert_eq!(client.ask(json!("abort"))["error"], "APIUserAbortError");
        await_state(after, RequestState::HungUp);
    }
}

#[test]
fn a_manual_reply_stays_open_between_answers() {
    let (fixture, client) = start();
    let model = &fixture.model;
    fixture.play(json!(["manual"]));
    client.send(watch());
    let id = model.next_request(TEST_TIMEOUT).unwrap().id;
    assert!(matches!(model.next_request(Duration::ZERO), Err(Error::Timeout(_))));
    for word in ["one", "two"] {
        model.answer(id, script(json!([{"text": word}]))).unwrap();
        assert_eq!(client.next()["delta"]["content"], word);
    }
    let too_late = script(json!([{"status": {"code": 500}}]));
    assert!(matches!(model.answer(id, too_late), Err(Error::Invalid(_))));
    assert!(matches!(model.answer(id + 1, script(json!([]))), Err(Error::Invalid(_))));
    model.answer(id, script(json!([{"finish": "stop"}]))).unwrap();
    assert!(matches!(model.answer(id, script(json!([]))), Err(Error::Gone(_))));
    assert_eq!(client.next(), json!({"delta": {}}));
    assert_eq!(client.next()["choices"][0]["message"]["content"], "onetwo");

    client.send(ask(true));
    let id = model.next_request(TEST_TIMEOUT).unwrap().id;
    model.answer(id, script(json!([{"gate": "g"}]))).unwrap();
    model.wait_for_gate("g", TEST_TIMEOUT).unwrap();
    drop(client);
    model.wait_for_hang_up("g", TEST_TIMEOUT).unwrap();
    let hung_up = Error::Gone("the client of model request 2 hung up".to_owned());
    assert_eq!(model.answer(id, script(json!([]))), Err(hung_up));
}

#[test]
fn an_unmatched_request_is_not_retried_and_its_key_is_not_recorded() {
    let (fixture, client) = start();
    let failure = client.ask(json!({"request": chat("hello", true), "retries": 3}));
    assert_eq!(failure["error"], "BadRequestError");
    let requests = fixture.model.requests(0);
    assert_eq!((requests.len(), requests[0].route), (1, None));
    assert_eq!(requests[0].state, RequestState::Done);
    let events = fixture.test_env.events();
    let text = "model request 1 (user: “hello”) matches no route".to_owned();
    assert!(events.contains(&Event::Warning { text }));
    for record in [format!("{requests:?}"), format!("{events:?}")] {
        assert!(record.contains("user-agent") && !record.contains("sk-not-for"), "{record}");
    }
}

#[test]
fn dropping_the_model_cuts_its_replies_and_ends_its_tasks() {
    let (fixture, client) = start();
    fixture.play(json!([{"gate": "g"}]));
    client.send(ask(true));
    let Fixture { model, test_env, .. } = fixture;
    model.wait_for_gate("g", TEST_TIMEOUT).unwrap();
    drop(model);
    assert_eq!(client.next()["error"], "APIConnectionError");
    wait_for_tasks_to_end(&test_env.context);
}
