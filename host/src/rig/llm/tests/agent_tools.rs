use serde_json::{Value, json};

use super::Fixture;
use crate::rig::testing::TestEnv;

const AGENT: &str = r#"
tui.command = ["app"]
[agent]
busy = "busy"
read = { tool = "files.read", arguments = { at = "{path}" } }
edit = { tool = "files.patch", arguments = "{path}\n{old:-}{new:+}" }
"#;

/// The events of a reply to a request that sends its tools as an input item.
fn events(script: Value) -> Vec<Value> {
    let fixture = Fixture::on(TestEnv::with_limits(&[]), AGENT);
    fixture.play(script);
    let tools = json!([{"type": "namespace", "name": "files",
        "tools": [{"type": "custom", "name": "patch"}]}]);
    let input = json!([{"type": "additional_tools", "role": "developer", "tools": tools},
        {"role": "user", "content": "go"}]);
    let reply = fixture.post_to("/v1/responses", &json!({"stream": true, "input": input})).unwrap();
    let request = fixture.model.requests(0).remove(0);
    assert_eq!((json!(request.tools), request.messages), (json!(["files.patch"]), 1));
    let data = reply.body.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| data.parse().unwrap()).collect()
}

fn first<'a>(events: &'a [Value], kind: &str) -> &'a Value {
    events.iter().find(|event| event["type"] == format!("response.{kind}")).expect(kind)
}

#[test]
fn a_custom_tool_gets_its_input_as_free_text() {
    let edit = json!({"edit": {"path": "a", "old": "one", "new": "1"}});
    let events = events(json!([{"midway": {"delay_ms": 0}}, edit]));
    assert_eq!(first(&events, "custom_tool_call_input.delta")["delta"], "a\n-on");
    assert_eq!(first(&events, "custom_tool_call_input.done")["input"], "a\n-one\n+1\n");
    assert_eq!(
        first(&events, "output_item.done")["item"],
        json!({"id": "ctc_1_0", "type": "custom_tool_call", "status": "completed",
            "call_id": "call_1_0", "namespace": "files", "name": "patch", "input": "a\n-one\n+1\n"})
    );
}

#[test]
fn a_tool_that_is_not_listed_keeps_its_namespace() {
    let events = events(json!([{"read": "a"}]));
    let item = &first(&events, "output_item.done")["item"];
    assert_eq!(
        ["type", "namespace", "name", "arguments"].map(|key| &item[key]),
        ["function_call", "files", "read", r#"{"at":"a"}"#]
    );
}

#[test]
fn a_step_for_a_tool_that_the_target_lacks_is_refused() {
    let fixture = Fixture::on(TestEnv::with_limits(&[]), AGENT);
    let refusal = fixture.route(json!({"script": [{"write": {"path": "a", "content": ""}}]}));
    assert!(refusal.unwrap_err().to_string().contains("no [agent.write]"));
}
