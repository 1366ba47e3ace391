//! One script on every wire, as each provider's official client reads it.

use serde_json::{Value, json};

use super::Fixture;
use crate::format::timeline::Event;
use crate::rig::node_client::NodeClient;
use crate::rig::testing::{TEST_TIMEOUT, TestEnv};

const WIRES: [&str; 4] = ["chat", "responses", "messages", "gemini"];

fn start() -> (Fixture, NodeClient) {
    let fixture = Fixture::on(TestEnv::with_limits(&[]), "model.names = ['small', 'large']");
    let client = NodeClient::start("wires.mjs", &format!("http://{}", fixture.model.address()));
    (fixture, client)
}

fn ask(wire: &str, stream: bool) -> Value {
    json!({"wire": wire, "stream": stream})
}

#[test]
fn a_reply_arrives_whole_and_what_the_client_sends_back_is_a_valid_history() {
    let (fixture, client) = start();
    fixture.play(json!([
        {"input_tokens": 2}, {"reasoning": "hm"}, {"text": "Grüße,\n"}, {"text": "世界"},
        {"tool_call": {"name": "shell", "arguments": {"command": "ls"}}},
        {"tool_call": {"name": "read", "arguments": "{\"a\":"}}, {"arguments": "1}"},
    ]));
    let after_results = json!({"last_role": "tool", "last_user_message": "hello", "rounds": 1});
    fixture.route(json!({"match": after_results, "script": [{"text": "thanks"}]})).unwrap();
    for (wire, reason) in WIRES.into_iter().zip(["tool_calls", "completed", "tool_use", "STOP"]) {
        for stream in [true, false] {
            let mut reply = client.ask(ask(wire, stream));
            let history = reply["next"].take();
            let expected = json!({"text": "Grüße,\n世界", "reasoning": "hm", "reason": reason, "usage": [2, 10],
                "calls": [["shell", {"command": "ls"}], ["read", {"a": 1}]], "next": null});
            assert_eq!(reply, expected, "{wire}, stream: {stream}");

            let reply = client.ask(json!({"wire": wire, "stream": stream, "history": history}));
            assert_eq!(reply["text"], "thanks", "{wire}: {history}");
            let seen = fixture.model.conversation();
            assert_eq!(
                Vec::from_iter(seen.iter().map(|it| &it.role)),
                ["user", "assistant", "tool", "tool"],
                "{wire}"
            );
            assert_eq!((&*seen[1].text, &*seen[3].text), ("Grüße,\n世界", "done"), "{wire}");
            assert_eq!(seen[3].answers.as_ref(), Some(&seen[1].calls[1].id));
            assert_eq!(fixture.model.requests(0).pop().unwrap().dialect, wire);
        }
    }
    let events = fixture.test_env.events();
    assert!(!events.iter().any(|event| matches!(event, Event::Warning { .. })), "{events:?}");
    let log = fixture.log();
    assert!(log.contains("世界") && !log.contains("sk-not-for"));
}

#[test]
fn a_gate_holds_a_reply_and_each_wire_has_its_word_for_a_limit() {
    let (fixture, client) = start();
    for (wire, reason) in
        WIRES.into_iter().zip(["length", "max_output_tokens", "max_tokens", "MAX_TOKENS"])
    {
        fixture.play(json!([{"text": "a"}, {"gate": wire}, {"text": "b"}, {"finish": "length"}]));
        client.send(ask(wire, true));
        fixture.model.wait_for_gate(wire, TEST_TIMEOUT).unwrap();
        assert!(fixture.model.is_replying());
        fixture.model.open_gate(wire).unwrap();
        let reply = client.next();
        assert_eq!([&reply["text"], &reply["reason"]], ["ab", reason], "{reply}");
    }
}

#[test]
fn each_trouble_has_its_providers_status_and_words() {
    let (fixture, client) = start();
    for (error_kind, statuses, words) in [
        (
            "rate-limit",
            [429; 4],
            ["Rate limit", "Rate limit", "rate_limit_error", "RESOURCE_EXHAUSTED"],
        ),
        ("server", [500; 4], ["server had", "server had", "api_error", "INTERNAL"]),
        (
            "overloaded",
            [503, 503, 529, 503],
            ["overloaded", "overloaded", "overloaded_error", "UNAVAILABLE"],
        ),
        (
            "context-overflow",
            [400; 4],
            ["context window", "context window", "too long", "token count"],
        ),
    ] {
        for ((wire, status), words) in WIRES.into_iter().zip(statuses).zip(words) {
            fixture.play(json!([{"error": error_kind}]));
            let refused = client.ask(ask(wire, true));
            let is_in_stream = (wire, error_kind) == ("responses", "context-overflow");
            assert_eq!(
                refused["status"],
                json!((!is_in_stream).then_some(status)),
                "{wire}, {error_kind}: {refused}"
            );
            // Google's client knows an error only if one read brings nothing else.
            let before = Vec::from_iter((wire != "gemini").then(|| json!({"text": "a"})));
            fixture.play([before, vec![json!({"stream_error": error_kind})]].concat().into());
            for failed in [refused, client.ask(ask(wire, true)), client.ask(ask(wire, false))] {
                assert!(
                    failed["failure"].to_string().contains(words),
                    "{wire}, {error_kind}: {failed}"
                );
            }
        }
    }
}

#[test]
fn no_broken_reply_passes_for_a_finished_one() {
    let (fixture, client) = start();
    for wire in WIRES {
        for steps in [
            json!(["cut"]),
            json!([{"text": "a"}, "cut"]),
            json!([{"text": "a"}, {"raw": "{oops"}]),
        ] {
            fixture.play(steps.clone());
            for stream in [true, false] {
                let reply = client.ask(ask(wire, stream));
                assert!(reply["failure"].is_string(), "{wire}, {steps}: {reply}");
            }
        }
        fixture.play(json!([{"text": "a"}, "end"]));
        let reply = client.ask(ask(wire, true));
        assert!(reply["reason"].is_null() || reply["reason"] == "in_progress", "{wire}: {reply}");
    }
}

#[test]
fn tokens_are_counted_and_models_listed_without_a_route() {
    let (fixture, client) = start();
    for wire in WIRES {
        let prefix = if wire == "gemini" { "models/" } else { "" };
        let names = json!(["small", "large"].map(|name| format!("{prefix}{name}")));
        assert_eq!(client.ask(json!({"wire": wire, "act": "list"})), names);
    }
    for wire in &WIRES[1..] {
        // The clients wrap the same short text in more or less JSON.
        let tokens = client.ask(json!({"wire": wire, "act": "count"}));
        assert!((2..40).contains(&tokens.as_u64().unwrap()), "{wire}: {tokens}");
    }
    assert!(fixture.model.requests(0).is_empty());
}
