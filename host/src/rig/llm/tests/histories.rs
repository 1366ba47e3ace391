//! What the model makes of a request's history.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::{Fixture, chat};
use crate::format::dialect::{Anthropic, Chat, Dialect, Gemini, Responses};
use crate::rig::testing::TestEnv;

/// A history on a wire, from words: `user`, `reply`, `empty`, `call:a,b` and `result:a,b`.
fn history(wire: &str, words: &str) -> Value {
    let entries = |word: &str| -> Vec<Value> {
        let (kind, ids) = word.split_once(':').unwrap_or((word, ""));
        let each = |make: fn(&str) -> Value| Vec::from_iter(ids.split(',').map(make));
        vec![match (wire, kind) {
            ("gemini", "user") => json!({"role": "user", "parts": [{"text": "hi"}]}),
            ("gemini", "reply") => json!({"role": "model", "parts": [{"text": "ho"}]}),
            ("gemini", "empty") => json!({"role": "model", "parts": []}),
            ("gemini", "call") => {
                json!({"role": "model", "parts": each(|id| json!({"functionCall": {"name": id}}))})
            }
            ("gemini", _) => {
                json!({"role": "user", "parts": each(|id| json!({"functionResponse": {"name": id}}))})
            }
            (_, "user") => json!({"role": "user", "content": "hi"}),
            (_, "reply") => json!({"role": "assistant", "content": "ho"}),
            ("chat", "empty") => json!({"role": "assistant", "content": null}),
            (_, "empty") => json!({"role": "assistant", "content": []}),
            ("chat", "call") => {
                json!({"role": "assistant", "tool_calls": each(|id| json!({"id": id}))})
            }
            ("chat", _) => {
                return each(|id| json!({"role": "tool", "tool_call_id": id, "content": ""}));
            }
            ("responses", "call") => {
                return each(|id| json!({"type": "function_call", "id": id, "call_id": id}));
            }
            ("responses", _) => {
                return each(|id| json!({"type": "function_call_output", "call_id": id}));
            }
            (_, "call") => {
                json!({"role": "assistant", "content": each(|id| json!({"type": "tool_use", "id": id}))})
            }
            _ => {
                json!({"role": "user", "content": each(|id| json!({"type": "tool_result", "tool_use_id": id}))})
            }
        }]
    };
    words.split(' ').flat_map(entries).collect()
}

#[test]
fn each_wire_refuses_what_its_provider_refuses_and_no_more() {
    let (open, orphan) = ("a call has no result", "a result has no call");
    let (repeated, empty, order) =
        ("an id is repeated", "a message is empty", "roles are out of order");
    let dialects: [&dyn Dialect; 4] = [&Chat, &Responses, &Anthropic, &Gemini];
    for (words, expected) in [
        ("user reply user", [""; 4]),
        ("user user reply reply user", [""; 4]),
        ("user reply call:a,b result:b,a user call:c result:c", [""; 4]),
        ("user call:a user", [open; 4]),
        ("user call:a,b result:a reply user", [open; 4]),
        ("user reply result:a", [orphan; 4]),
        ("user call:a user result:a", [open, "", open, open]),
        ("user call:a result:a,a", [repeated, "", repeated, orphan]),
        ("user call:a result:a call:a result:a", ["", repeated, repeated, ""]),
        ("user empty user", [empty, "", empty, empty]),
        ("user empty", [empty, "", "", empty]),
        ("call:a result:a", ["", "", "", order]),
    ] {
        let found = dialects.map(|dialect| {
            let request = json!({dialect.history_key(): history(dialect.name(), words)});
            dialect.violation(&request).map_or("", |violation| violation.rule)
        });
        assert_eq!(found, expected, "{words}");
    }
    let continued =
        json!({"previous_response_id": "resp_1", "input": history("responses", "result:a")});
    assert!(Responses.violation(&continued).is_none());
}

#[test]
fn a_broken_history_is_answered_and_reported_once() {
    let broken = json!({"messages": history("chat", "user call:a user")});
    let (fixture, (sender, reports)) = (Fixture::new(&[]), mpsc::channel());
    fixture.model.on_invalid_request(move |it| {
        sender.send((it.request, it.key.to_owned(), it.violation.index)).unwrap();
    });
    fixture.play(json!([]));
    assert_eq!([(); 2].map(|()| fixture.post(&broken).unwrap().status), [200; 2]);
    assert_eq!(Vec::from_iter(reports.try_iter()), [(1, "messages".to_owned(), 1)]);
}

#[test]
fn a_side_call_and_added_context_are_no_part_of_the_conversation() {
    let sections = "[model]\ncontext = ['<cwd>.*</cwd>']\nside_calls = [{ match.system_message = 'title', text = 'A title' }]";
    let fixture = Fixture::on(TestEnv::with_limits(&[]), sections);
    let turn =
        json!({"match": {"last_user_message": "hi"}, "script": [{"text": "the turn"}], "times": 1});
    fixture.route(turn).unwrap();
    let user = |text: &str| json!({"role": "user", "content": text});
    let title = json!({"tools": [{"function": {"name": "sh"}}], "messages": [{"role": "system", "content": "a title for"}, user("hi")]});
    assert!(fixture.post(&title).unwrap().body.contains("A title"));
    assert!(
        fixture
            .post(&json!({"messages": [user("hi"), user("<cwd>/</cwd>")]}))
            .unwrap()
            .body
            .contains("the turn")
    );
    fixture.post(&title);
    let seen = fixture.model.conversation();
    assert_eq!(
        Vec::from_iter(seen.iter().map(|it| [&it.role, &it.text])),
        [["user", "hi"], ["system", "<cwd>/</cwd>"]]
    );
    assert_eq!(
        Vec::from_iter(fixture.model.requests(0).iter().map(|it| it.side_call)),
        [true, false, true]
    );
}

#[test]
fn the_log_gives_back_every_request_and_reply_and_holds_a_repeated_message_once() {
    let fixture = Fixture::new(&[]);
    fixture.play(json!([{"text": "a"}, {"text": "b"}]));
    let mut request = chat("only once", true);
    let exchanges = [1, 2, 3].map(|turn| {
        request["messages"]
            .as_array_mut()
            .unwrap()
            .push(json!({"role": "user", "content": turn.to_string()}));
        (request.clone(), fixture.post(&request).unwrap().body)
    });
    let log =
        std::fs::read_to_string(fixture.test_env.context.timeline.folder().join("model.jsonl"))
            .unwrap();
    assert_eq!(log.matches("only once").count(), 1);
    let lines = Vec::from_iter(log.lines().map(|line| line.parse::<Value>().unwrap()));
    let part = |number: &Value| {
        lines.iter().find(|line| line["part"] == *number).unwrap()["value"].clone()
    };
    for (id, (request, reply)) in (1..).zip(exchanges) {
        let of_kind =
            |kind| lines.iter().filter(move |line| line["kind"] == kind && line["request"] == id);
        let keys = of_kind("request").next().unwrap()["body"].as_object().unwrap().iter();
        let whole = |it: &Value| {
            it.as_array().map_or_else(|| part(it), |all| all.iter().map(part).collect())
        };
        assert_eq!(Value::from_iter(keys.map(|(key, it)| (key, whole(it)))), request);
        assert_eq!(
            String::from_iter(of_kind("reply").map(|line| line["text"].as_str().unwrap())),
            reply
        );
    }
}

#[test]
fn a_page_of_requests_is_bounded_by_count_and_by_size() {
    let fixture = Fixture::new(&[]);
    fixture.play(json!([]));
    for _ in 0..6 {
        fixture.post(&chat(&"x".repeat(256 << 10), false));
    }
    let page = |after, most| {
        Vec::from_iter(fixture.model.request_page(after, most).iter().map(|it| it.id))
    };
    assert_eq!(
        [page(1, 2), page(0, 100), page(4, 100), page(6, 100)],
        [vec![2, 3], vec![1, 2, 3, 4], vec![5, 6], vec![]]
    );
}
