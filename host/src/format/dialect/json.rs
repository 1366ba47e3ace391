//! Lenient reading of a request's JSON, and the framing of events.

use serde_json::Value;

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text of a content value, which is a string, null or a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = items(content).iter().map(|part| &part["text"]);
    Vec::from_iter(parts.chain([content]).filter_map(Value::as_str)).join("\n")
}

/// A server-sent event. Each line of the data needs a field of its own.
pub fn event(name: Option<&str>, data: &str) -> String {
    let name = name.map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {}\n\n", data.replace('\n', "\ndata: "))
}

/// An event that is named after its `type`.
pub fn typed_event(data: &Value) -> String {
    event(data["type"].as_str(), &data.to_string())
}
