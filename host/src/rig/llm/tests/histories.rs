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
            dialect.violation(&request, "scripted").map_or("", |violation| violation.rule)
        });
        assert_eq!(found, expected, "{words}");
    }
    let continued =
        json!({"previous_response_id": "resp_1", "input": history("responses", "result:a")});
    assert!(Responses.violation(&continued, "scripted").is_none());
}

#[track_caller]
fn rule_of(dialect: &dyn Dialect, model: &str, request: Value) -> &'static str {
    dialect.violation(&request, model).map_or("", |violation| violation.rule)
}

#[test]
fn messages_refuses_each_broken_block_and_takes_its_sound_twin() {
    let user = json!({"role": "user", "content": "hi"});
    let of = |middle: Value| rule_of(&Anthropic, "m", json!({"messages": [user, middle, user]}));
    let reply = |blocks: Value| json!({"role": "assistant", "content": blocks});
    let text = |text: &str| json!({"type": "text", "text": text});

    let fixture = Fixture::new(&[]);
    fixture.play(json!([{"reasoning": "hm"}, {"text": "ho"}]));
    let sent = fixture.post_to("/v1/messages", &json!({"messages": [user]})).unwrap().body;
    let mut blocks = sent.parse::<Value>().unwrap()["content"].take();
    assert_eq!(of(reply(blocks.clone())), "");
    blocks[0]["thinking"] = "".into();
    assert_eq!(of(reply(blocks.clone())), "reasoning is changed");
    blocks[0]["signature"] = "".into();
    assert_eq!(of(reply(blocks)), "reasoning has lost its signature");

    assert_eq!(of(reply(json!([text("\n\n")]))), "a message is empty");
    assert_eq!(of(reply(json!([text("\n\n"), text("ho")]))), "");
    assert_eq!(of(json!({"role": "system", "content": "be brief"})), "roles are out of order");
    assert_eq!(of(json!({"role": "system", "content": []})), "");

    for (is_error, expected) in [(true, "a message is empty"), (false, "")] {
        let mut messages = history("messages", "user call:a result:a");
        messages[2]["content"][0]["is_error"] = is_error.into();
        assert_eq!(rule_of(&Anthropic, "m", json!({"messages": messages})), expected);
    }
    for (marks, expected) in [(5, "there are too many cache marks"), (4, "")] {
        let system = vec![json!({"text": "a", "cache_control": {"type": "ephemeral"}}); marks];
        assert_eq!(
            rule_of(&Anthropic, "m", json!({"system": system, "messages": [user]})),
            expected
        );
    }
}

#[test]
fn some_rules_hold_only_for_later_models() {
    let (ends, unsigned) = ("the history ends on the model", "reasoning has lost its signature");
    let cases: [(&dyn Dialect, _, _, _); 9] = [
        (&Anthropic, "claude-opus-4-6", "user reply", ends),
        (&Anthropic, "claude-sonnet-5", "user reply", ends),
        (&Anthropic, "claude-opus-4-20250514", "user reply", ""),
        (&Anthropic, "claude-haiku-4-5", "user reply", ""),
        (&Gemini, "gemini-3.6-flash", "user reply", ends),
        (&Gemini, "gemini-2.5-flash", "user reply", ""),
        (&Gemini, "gemini-3-pro-preview", "user call:a result:a", unsigned),
        (&Gemini, "gemini-3-pro-preview", "user call:a result:a reply user", ""),
        (&Gemini, "gemini-2.5-flash", "user call:a result:a", ""),
    ];
    for (dialect, model, words, expected) in cases {
        let request = json!({dialect.history_key(): history(dialect.name(), words)});
        assert_eq!(rule_of(dialect, model, request), expected, "{model}: {words}");
    }
    let mut signed = history("gemini", "user call:a,b result:a,b");
    signed[1]["parts"][0]["thought_signature"] = "abc".into();
    assert_eq!(rule_of(&Gemini, "gemini-3-pro-preview", json!({"contents": signed})), "");
}

#[test]
fn openai_refuses_an_empty_list_of_calls_and_stored_reasoning_alone() {
    let reply = json!({"role": "assistant", "content": "ho", "tool_calls": []});
    assert_eq!(rule_of(&Chat, "m", json!({"messages": [reply]})), "a list of calls is empty");

    let (reasoning, lone) =
        (json!({"type": "reasoning", "id": "rs_1"}), "reasoning lacks what followed it");
    for (next, store, expected) in [("user", true, lone), ("reply", true, ""), ("user", false, "")]
    {
        let request = json!({"store": store, "input": [reasoning, history("responses", next)[0]]});
        assert_eq!(rule_of(&Responses, "m", request), expected, "{next}");
    }
}

#[test]
fn gemini_reads_keys_in_snake_case() {
    let text = json!({"contents": history("gemini", "user call:a user")}).to_string();
    let request: Value = text.replace("functionCall", "function_call").parse().unwrap();
    assert_eq!(Gemini.decode(&request).messages[1].calls[0].name, "a");
    assert_eq!(rule_of(&Gemini, "m", request), "a call has no result");
}

#[test]
fn half_a_surrogate_pair_is_refused_recorded_and_reported() {
    let (fixture, (sender, reports)) = (Fixture::new(&[]), mpsc::channel());
    fixture.model.on_invalid_request(move |it| sender.send(it.rule).unwrap());
    fixture.play(json!([]));
    let body = r#"{"messages": [{"role": "user", "content": "cut at \ud83d"}]}"#;
    assert_eq!(fixture.post_to("/v1/chat/completions", &body).unwrap().status, 400);
    assert_eq!(Vec::from_iter(reports.try_iter()), ["the body cannot be read"]);
    assert!(fixture.model.request_body(1).unwrap().get().contains("cut at"));
    assert!(fixture.log().contains("cut at"));
}

#[test]
fn gemini_is_not_known_to_refuse_half_a_surrogate_pair() {
    let mended = Gemini.mend(r#""\ud83d \uD83D\uDE00 \\ud83d \ude00""#);
    assert_eq!(mended.parse::<Value>().unwrap(), "\u{fffd} 😀 \\ud83d \u{fffd}");
}

#[test]
fn usage_counts_the_whole_request_unless_a_script_sets_it() {
    let request = json!({"messages": [], "tools": [{"function": {"name": "x".repeat(80_000)}}]});
    for (script, expected) in [(json!([]), 20_000..20_100), (json!([{"input_tokens": 7}]), 7..8)] {
        let fixture = Fixture::new(&[]);
        fixture.play(script);
        let reply: Value = fixture.post(&request).unwrap().body.parse().unwrap();
        assert!(expected.contains(&reply["usage"]["prompt_tokens"].as_u64().unwrap()), "{reply}");
    }
}

#[test]
fn a_broken_history_is_answered_and_reported_once() {
    let broken = json!({"messages": history("chat", "user call:a user")});
    let (fixture, (sender, reports)) = (Fixture::new(&[]), mpsc::channel());
    fixture.model.on_invalid_request(move |it| {
        sender.send((it.request, it.place.clone())).unwrap();
    });
    fixture.play(json!([]));
    assert_eq!([(); 2].map(|()| fixture.post(&broken).unwrap().status), [200; 2]);
    assert_eq!(Vec::from_iter(reports.try_iter()), [(1, "`messages[1]`".to_owned())]);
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
    let with_context = json!({"messages": [user("hi"), user("<cwd>/</cwd>")]});
    assert!(fixture.post(&with_context).unwrap().body.contains("the turn"));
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
    let log = fixture.log();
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
