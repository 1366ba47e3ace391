//! What the model says, and when. The host plays a script by itself, so a reply keeps flowing while
//! the probe does something else.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::encode::{Object, millis};
use crate::llm::Gate;

/// A reply, step by step. One that just runs out ends normally.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Script(Vec<Value>);

impl Script {
    /// A script with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends one chunk of text.
    pub fn text(self, text: &str) -> Self {
        self.step(json!({"text": text}))
    }

    /// Sends one chunk of reasoning.
    pub fn reasoning(self, text: &str) -> Self {
        self.step(json!({"reasoning": text}))
    }

    /// Calls a tool. A JSON string as `arguments` is sent as it is, and [`arguments`](Self::arguments)
    /// continues it.
    pub fn tool_call(self, name: &str, arguments: Value) -> Self {
        self.step(json!({"tool_call": {"name": name, "arguments": arguments}}))
    }

    /// Calls a tool under a chosen id instead of a fresh one.
    pub fn tool_call_with_id(self, id: &str, name: &str, arguments: Value) -> Self {
        self.step(json!({"tool_call": {"id": id, "name": name, "arguments": arguments}}))
    }

    /// Has the agent run a command, through the shell tool that its target file names.
    pub fn shell(self, command: &str) -> Self {
        self.step(json!({"shell": command}))
    }

    /// Has the agent read a file. It gets the path as it is, here and in the next two steps.
    pub fn read(self, path: &str) -> Self {
        self.step(json!({"read": path}))
    }

    /// Has the agent create or replace a file.
    pub fn write(self, path: &str, content: &str) -> Self {
        self.step(json!({"write": {"path": path, "content": content}}))
    }

    /// Has the agent replace `old` by `new` in a file. Some agents take only whole lines; see
    /// [`Agent::tool`](crate::agent::Agent::tool).
    pub fn edit(self, path: &str, old: &str, new: &str) -> Self {
        self.step(json!({"edit": {"path": path, "old": old, "new": new}}))
    }

    /// Calls one of the probe's own tools, by the name that the agent gives it.
    pub fn mcp_call(self, name: &str, arguments: Value) -> Self {
        self.step(json!({"mcp_call": {"name": name, "arguments": arguments}}))
    }

    /// Continues the last call's arguments, so that a gate can stand inside them.
    pub fn arguments(self, fragment: &str) -> Self {
        self.step(json!({"arguments": fragment}))
    }

    /// Holds the reply until the gate is open.
    pub fn gate(self, gate: &Gate) -> Self {
        self.step(json!({"gate": gate.name()}))
    }

    /// Plays `between` half way through the next step, which is text or a call. It is one step: a gate,
    /// a delay or a failure of the stream.
    pub fn midway(self, between: Self) -> Self {
        between.0.into_iter().fold(self, |script, step| script.step(json!({"midway": step})))
    }

    /// Paces the stream.
    pub fn delay(self, delay: Duration) -> Self {
        self.step(json!({"delay_ms": millis(delay)}))
    }

    /// Reports this as the size of the request, which can bring on a compaction. It goes before any output.
    pub fn input_tokens(self, tokens: u32) -> Self {
        self.step(json!({"input_tokens": tokens}))
    }

    /// Ends with this reason, such as `stop` or `length`.
    pub fn finish(self, reason: &str) -> Self {
        self.step(json!({"finish": reason}))
    }

    /// Fails the request. Only gates and delays may come before it.
    pub fn status(self, status: Status) -> Self {
        self.step(json!({"status": status}))
    }

    /// Fails the request as the wire's provider would. Only gates and delays may come before it.
    pub fn error(self, trouble: Trouble) -> Self {
        self.step(json!({"error": trouble}))
    }

    /// Ends the stream with the provider's error event.
    pub fn stream_error(self, trouble: Trouble) -> Self {
        self.step(json!({"stream_error": trouble}))
    }

    /// Sends this as an event's data, well formed or not.
    pub fn raw(self, data: &str) -> Self {
        self.step(json!({"raw": data}))
    }

    /// Breaks the connection.
    pub fn cut(self) -> Self {
        self.step(json!("cut"))
    }

    /// Ends the body cleanly, with no finish reason.
    pub fn end(self) -> Self {
        self.step(json!("end"))
    }

    /// Sends nothing more. As the first step, it stalls before the headers.
    pub fn stall(self) -> Self {
        self.step(json!("stall"))
    }

    /// Hands the request to [`Llm::next_request`](crate::llm::Llm::next_request).
    pub fn manual(self) -> Self {
        self.step(json!("manual"))
    }

    /// Goes on with the steps of another script.
    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    fn step(mut self, step: Value) -> Self {
        self.0.push(step);
        self
    }
}

/// The ways in which every provider fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Trouble {
    /// Too many requests.
    RateLimit,
    /// An internal error.
    Server,
    /// No capacity for now.
    Overloaded,
    /// The conversation is too long for the model.
    ContextOverflow,
}

/// The HTTP response with which a script fails a request.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Status(Object);

impl Status {
    /// A response with this code.
    pub fn new(code: u16) -> Self {
        Self(Object::default().with("code", code))
    }

    /// Adds a header, such as `retry-after`.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.with_entry("headers", name, value))
    }

    /// Sets the body.
    pub fn body(self, body: &str) -> Self {
        Self(self.0.with("body", body))
    }
}

/// Which requests get a script. A request must meet every condition; texts match if contained.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Route(Object);

impl Route {
    /// Plays `script` for every request, until conditions narrow that.
    pub fn new(script: Script) -> Self {
        Self(Object::default().with("match", Object::default()).with("script", script))
    }

    /// The conversation's last message holds `text`.
    pub fn last_message(self, text: &str) -> Self {
        self.when("last_message", text)
    }

    /// The last message has this role, such as `user` or `tool`.
    pub fn last_role(self, role: &str) -> Self {
        self.when("last_role", role)
    }

    /// The user's last message holds `text`.
    pub fn last_user_message(self, text: &str) -> Self {
        self.when("last_user_message", text)
    }

    /// The user's first message holds `text`.
    pub fn first_user_message(self, text: &str) -> Self {
        self.when("first_user_message", text)
    }

    /// Some message holds `text`.
    pub fn any_message(self, text: &str) -> Self {
        self.when("any_message", text)
    }

    /// One of the instructions holds `text`.
    pub fn system_message(self, text: &str) -> Self {
        self.when("system_message", text)
    }

    /// The model's name holds `text`.
    pub fn model(self, text: &str) -> Self {
        self.when("model", text)
    }

    /// This many replies have called tools since the user's last message.
    pub fn rounds(self, rounds: u32) -> Self {
        self.when("rounds", rounds)
    }

    /// The reply must be a JSON document, or need not be.
    pub fn wants_json(self, wanted: bool) -> Self {
        self.when("wants_json", wanted)
    }

    /// The target file knows the request as a side call, or does not.
    pub fn side_call(self, wanted: bool) -> Self {
        self.when("side_call", wanted)
    }

    /// The request has this header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0.entry("match")["headers"][name] = json!(value);
        self
    }

    /// The request offers a tool of this name.
    pub fn tool(self, name: &str) -> Self {
        self.when("tool", name)
    }

    /// The request offers some tool, or none.
    pub fn has_tools(self, any: bool) -> Self {
        self.when("has_tools", any)
    }

    /// Removes the route after this many requests.
    pub fn times(self, times: u32) -> Self {
        Self(self.0.with("times", times))
    }

    fn when(self, key: &str, value: impl Serialize) -> Self {
        Self(self.0.with_entry("match", key, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_has_the_shape_that_the_wit_gives() {
        let busy = Script::new().status(Status::new(429).header("retry-after", "1"));
        let script = Script::new().delay(Duration::from_millis(50)).then(busy).cut();
        let route =
            Route::new(script).last_message("hi").header("a", "1").header("b", "2").times(1);
        let expected = json!({
            "match": {"last_message": "hi", "headers": {"a": "1", "b": "2"}},
            "script": [{"delay_ms": 50}, {"status": {"code": 429, "headers": {"retry-after": "1"}}}, "cut"],
            "times": 1});
        assert_eq!(json!(route), expected);
    }
}
