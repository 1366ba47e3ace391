use serde_json::{Value, json};

use super::{Fixture, chat};
use crate::format::timeline::Event;
use crate::rig::Error;
use crate::rig::testing::PASSWORD;

fn conversation() -> Value {
    json!({"model": "m", "tools": [{"type": "function", "function": {"name": "shell"}}],
    "messages": [
        {"role": "system", "content": "be brief"},
        {"role": "user", "content": "the first"},
        {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "the second"}]},
        {"role": "assistant", "content": null},
        {"role": "tool", "content": "its result"},
    ]})
}

fn route_of(fixture: &Fixture, request: &Value) -> Option<u32> {
    fixture.post(request).unwrap();
    fixture.model.requests(0).pop().unwrap().route
}

#[test]
fn a_request_must_meet_every_key_of_a_match() {
    let fixture = Fixture::new(&[]);
    for (key, met, unmet) in [
        ("last_message", json!("result"), json!("second")),
        ("last_role", json!("tool"), json!("user")),
        ("last_user_message", json!("second"), json!("first")),
        ("first_user_message", json!("first"), json!("brief")),
        ("any_message", json!("brief"), json!("third")),
        ("headers", json!({"X-CALLER": "caller-7"}), json!({"x-caller": "caller-8"})),
        ("headers", json!({}), json!({"x-absent": ""})),
        ("tool", json!("shell"), json!("she")),
        ("has_tools", json!(true), json!(false)),
    ] {
        let matching = fixture.route(json!({"match": {key: met}, "script": []})).unwrap();
        let mut almost = json!({"last_message": "result", "tool": "shell"});
        almost[key] = unmet;
        fixture.route(json!({"match": almost, "script": []})).unwrap();
        assert_eq!(route_of(&fixture, &conversation()), Some(matching), "{key}");
    }
}

#[test]
fn the_newest_route_wins_until_it_wears_out_or_is_removed() {
    let fixture = Fixture::new(&[]);
    let old = fixture.route(json!({"script": []})).unwrap();
    let new = fixture.route(json!({"script": [], "times": 2})).unwrap();
    let next = || route_of(&fixture, &chat("hi", false));
    assert_eq!([next(), next(), next()], [new, new, old].map(Some));
    assert_eq!([new, old].map(|route| fixture.model.unroute(route)), [Ok(()), Ok(())]);
    assert_eq!(next(), None);
    assert!(matches!(fixture.model.unroute(new + 1), Err(Error::Invalid(_))));
}

#[test]
fn a_request_is_described_as_the_contract_says() {
    let fixture = Fixture::new(&[]);
    fixture.play(json!([]));
    fixture.post(&conversation()).unwrap();
    let mut request = json!(fixture.model.requests(0)[0]);
    assert!(request["at_ms"].take().is_f64());
    assert_eq!(request["headers"].take()["x-caller"], "caller-7");
    let rest = json!({"id": 1, "at_ms": null, "dialect": "chat", "route": 1, "side_call": false, "model": "m", "stream": false,
        "headers": null, "tools": ["shell"], "messages": 5, "last_role": "tool",
        "last_message": "its result", "state": "done", "fault": null});
    assert_eq!(request, rest);
    assert_eq!(fixture.model.request_body(1).unwrap().get(), conversation().to_string());
}

#[test]
fn only_the_latest_requests_are_kept_and_warnings_stop() {
    let fixture = Fixture::new(&[]);
    for _ in 0..1030 {
        assert_eq!(fixture.post(&chat("hi", false)).unwrap().status, 400);
    }
    let ids = |after| fixture.model.requests(after).iter().map(|it| it.id).collect::<Vec<_>>();
    assert_eq!(ids(0), (7..=1030).collect::<Vec<_>>());
    assert_eq!(ids(1028), [1029, 1030]);
    assert!(fixture.model.request_body(1015).is_ok());
    assert!(matches!(fixture.model.request_body(1014), Err(Error::NotFound(_))));
    let events = fixture.test_env.events();
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Warning { .. })).count(), 11);
}

#[test]
fn a_body_that_is_not_a_chat_is_refused_with_the_cause() {
    let fixture = Fixture::new(&[]);
    fixture.play(json!([]));
    let refusal = fixture.post(&json!({"prompt": "hi"})).unwrap();
    assert_eq!(refusal.status, 400);
    assert!(refusal.body.contains("missing field `messages`"), "{}", refusal.body);
}

#[test]
fn a_note_never_shows_the_start_of_a_password() {
    let fixture = Fixture::new(&[]);
    fixture.post(&chat(&format!("{}{PASSWORD}", "x".repeat(110)), false)).unwrap();
    let events = format!("{:?}", fixture.test_env.events());
    assert!(events.contains("x**********…") && !events.contains(&PASSWORD[..6]), "{events}");
}

#[test]
fn too_large_a_body_or_too_many_routes_or_gates_end_the_run() {
    let fixture = Fixture::new(&["http-body=1KiB"]);
    assert!(fixture.post(&chat(&"x".repeat(2000), false)).is_none());
    fixture.test_env.assert_ended_by("http-body");

    let fixture = Fixture::new(&["handles=1"]);
    fixture.play(json!([]));
    assert_eq!(fixture.route(json!({"script": []})), Err(Error::Halted));
    fixture.test_env.assert_ended_by("handles");

    let fixture = Fixture::new(&["handles=1"]);
    fixture.play(json!([{"gate": "a"}]));
    assert_eq!(["a", "b"].map(|gate| fixture.model.open_gate(gate)), [Ok(()), Err(Error::Halted)]);
    fixture.test_env.assert_ended_by("handles");
}
