use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{Fixture, chat};
use crate::rig::Error;
use crate::rig::testing::assert_invalid;
use crate::util::fixed_cases::fixed_cases;

#[test]
fn a_mistake_in_a_rule_is_named() {
    let fixture = Fixture::new(&[]);
    let status = |status: Value| json!({"script": [{"status": status}]});
    for (rule, complaint) in [
        (json!({"match": {"last_mesage": "a"}, "script": []}), "`match.last_mesage`"),
        (json!({"script": [], "times": 0}), "`times`"),
        (json!({"script": [{"gate": "g"}, {"txet": "a"}]}), "`script[1]`: unknown variant `txet`"),
        (json!({"script": [{"text": "a", "gate": "g"}]}), "`script[0]`: a step is"),
        (json!({"script": [{"tool_call": {"name": "a", "args": {}}}]}), "unknown field `args`"),
        (json!({"script": ["stall", {"text": "a"}]}), "`script[1]`: the step before it ends"),
        (json!({"script": ["manual", {"text": "a"}]}), "`script[1]`: it follows `manual`"),
        (json!({"script": [{"text": "a"}, {"status": {"code": 500}}]}), "only gates and delays"),
        (json!({"script": [{"tool_call": {"name": "a"}}, {"arguments": "}"}]}), "must continue"),
        (status(json!({"code": 100})), "from 200 to 599"),
        (status(json!({"code": 500, "headers": {"a": "b\r\nc: d"}})), "header `a`"),
        (status(json!({"code": 500, "headers": {"Content-Length": "1"}})), "frames the body"),
    ] {
        assert_invalid(fixture.route(rule), complaint);
    }
}

/// Mostly sound steps, in any order, and now and then a malformed one. Nothing that blocks.
fn step() -> impl Strategy<Value = Value> {
    let text = || "(?s).{0,6}";
    let key = prop::sample::select(&["text", "tool_call", "status", "delay_ms", "cut", "what"][..]);
    prop_oneof![
        6 => text().prop_map(|text| json!({"text": text})),
        2 => text().prop_map(|text| json!({"reasoning": text})),
        4 => text().prop_map(|text| json!({"tool_call": {"name": "t", "arguments": text}})),
        2 => text().prop_map(|text| json!({"arguments": text})),
        2 => prop::sample::select(vec![json!({"gate": "open"}), json!({"delay_ms": 0})]),
        2 => prop::sample::select(vec![json!({"finish": "length"}), json!("end"), json!("cut")]),
        1 => (key, -5..0).prop_map(|(key, junk)| json!({key: junk})),
    ]
}

/// What a client makes of a reply.
#[derive(Debug, Default, PartialEq)]
struct Decoded {
    text: String,
    reasoning: String,
    arguments: Vec<String>,
    reason: Option<String>,
}

impl Decoded {
    /// What a script means, or `None` if it is unsound.
    fn meant_by(steps: &[Value]) -> Option<Self> {
        let (mut decoded, mut ended) = (Self::default(), false);
        for step in steps {
            let (key, value) = match step.as_object() {
                Some(step) => step.iter().next().map(|(key, value)| (key.as_str(), value))?,
                None => ("end", &Value::Null),
            };
            match key {
                _ if ended => return None,
                "text" => decoded.text += value.as_str()?,
                "reasoning" => decoded.reasoning += value.as_str()?,
                "tool_call" => decoded.arguments.push(value["arguments"].as_str()?.to_owned()),
                "arguments" => *decoded.arguments.last_mut()? += value.as_str()?,
                "finish" | "end" => {
                    (decoded.reason, ended) = (value.as_str().map(Into::into), true)
                }
                "gate" | "delay_ms" if value.as_i64().unwrap_or(0) == 0 => {}
                _ => return None,
            }
        }
        if !ended {
            let reason = if decoded.arguments.is_empty() { "stop" } else { "tool_calls" };
            decoded.reason = Some(reason.to_owned());
        }
        Some(decoded)
    }

    /// `part` is `delta` for the events of a stream, and `message` for a whole reply.
    fn parse<'a>(documents: impl IntoIterator<Item = &'a str>, part: &str) -> Self {
        let mut decoded = Self::default();
        for document in documents {
            let choice = &serde_json::from_str::<Value>(document).unwrap()["choices"][0];
            decoded.text += choice[part]["content"].as_str().unwrap_or_default();
            decoded.reasoning += choice[part]["reasoning_content"].as_str().unwrap_or_default();
            for call in choice[part]["tool_calls"].as_array().into_iter().flatten() {
                if call["id"].is_string() {
                    decoded.arguments.push(String::new());
                }
                let index =
                    call["index"].as_u64().map_or(decoded.arguments.len() - 1, |it| it as _);
                decoded.arguments[index] += call["function"]["arguments"].as_str().unwrap();
            }
            decoded.reason = choice["finish_reason"].as_str().map(Into::into);
        }
        decoded
    }
}

#[test]
fn any_script_is_refused_or_heard_as_it_was_written() {
    let fixture = Fixture::new(&[]);
    fixture.model.open_gate("open").unwrap();
    let config = fixed_cases(ProptestConfig::default().cases);
    let check = |steps: Vec<Value>| {
        let routed = fixture.route(json!({"script": steps, "times": 2}));
        let Some(meant) = Decoded::meant_by(&steps) else {
            prop_assert!(matches!(routed, Err(Error::Invalid(why)) if why.contains("`script[")));
            return Ok(());
        };
        prop_assert!(routed.is_ok(), "{routed:?}");
        let is_cut = steps.last() == Some(&json!("cut"));

        let whole =
            fixture.post(&chat("hi", false)).map(|it| Decoded::parse([&*it.body], "message"));
        prop_assert_eq!(whole.as_ref(), meant.reason.is_some().then_some(&meant));

        let (body, is_whole) =
            fixture.post(&chat("hi", true)).map(|it| (it.body, it.is_whole)).unwrap_or_default();
        prop_assert_eq!(is_whole, !is_cut);
        let events = body.strip_suffix("data: [DONE]\n\n");
        prop_assert_eq!(events.is_some(), meant.reason.is_some());
        let events = events.unwrap_or(&body).split_terminator("\n\n");
        let events = events.map(|event| event.strip_prefix("data: ").unwrap());
        prop_assert_eq!(Decoded::parse(events, "delta"), meant);
        Ok(())
    };
    TestRunner::new(config).run(&prop::collection::vec(step(), 0..7), check).unwrap();
}
