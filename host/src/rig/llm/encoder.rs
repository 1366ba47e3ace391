//! A reply in OpenAI's format: server-sent events, or one object at the end.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::chat::Chat;
use super::script::ToolCall;

/// There is no tokenizer, so usage is this common estimate.
const BYTES_PER_TOKEN: usize = 4;

/// Each method adds to the reply, and gives the bytes to send now, if any.
pub struct Encoder {
    request: u32,
    model: String,
    created: u64,
    streams: bool,
    streams_usage: bool,
    prompt_bytes: usize,
    has_role: bool,
    text: String,
    reasoning: String,
    calls: Vec<Call>,
    /// Without a stream, what `raw` steps sent takes the place of the whole body.
    raw: Option<String>,
}

struct Call {
    id: String,
    name: String,
    arguments: String,
}

impl Call {
    fn to_json(&self) -> Value {
        let function = json!({"name": self.name, "arguments": self.arguments});
        json!({"id": self.id, "type": "function", "function": function})
    }
}

impl Encoder {
    pub fn new(request: u32, chat: &Chat) -> Self {
        Self {
            request,
            model: chat.model.clone(),
            created: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            streams: chat.streams(),
            streams_usage: chat.wants_streamed_usage(),
            prompt_bytes: chat.messages.iter().map(|message| message.text.len()).sum(),
            has_role: false,
            text: String::new(),
            reasoning: String::new(),
            calls: Vec::new(),
            raw: None,
        }
    }

    pub fn content_type(&self) -> &'static str {
        if self.streams { "text/event-stream" } else { "application/json" }
    }

    pub fn text(&mut self, text: &str) -> Option<String> {
        self.text += text;
        self.delta(json!({"content": text}), None)
    }

    pub fn reasoning(&mut self, text: &str) -> Option<String> {
        self.reasoning += text;
        self.delta(json!({"reasoning_content": text}), None)
    }

    pub fn tool_call(&mut self, step: &ToolCall) -> Option<String> {
        let index = self.calls.len();
        let id = step.id.clone().unwrap_or_else(|| format!("call_{}_{index}", self.request));
        let call = Call { id, name: step.name.clone(), arguments: step.arguments() };
        let mut start = call.to_json();
        start["index"] = index.into();
        self.calls.push(call);
        self.delta(json!({"tool_calls": [start]}), None)
    }

    pub fn arguments(&mut self, text: &str) -> Option<String> {
        self.calls.last_mut()?.arguments += text;
        let more = json!({"index": self.calls.len() - 1, "function": {"arguments": text}});
        self.delta(json!({"tool_calls": [more]}), None)
    }

    pub fn raw(&mut self, data: &str) -> Option<String> {
        *self.raw.get_or_insert_default() += data;
        self.streams.then(|| event(data))
    }

    /// The reason of a script that just runs out.
    pub fn natural_reason(&self) -> &'static str {
        if self.calls.is_empty() { "stop" } else { "tool_calls" }
    }

    /// The last bytes of the body. Without a reason, a stream simply stops.
    pub fn finish(&mut self, reason: Option<&str>) -> String {
        if !self.streams {
            return self.raw.take().unwrap_or_else(|| self.whole(reason).to_string());
        }
        if reason.is_none() {
            return String::new();
        }
        let mut last = self.delta(json!({}), reason).unwrap_or_default();
        if self.streams_usage {
            last += &event(&self.envelope(json!([]), Some(self.usage())).to_string());
        }
        last + &event("[DONE]")
    }

    fn delta(&mut self, mut delta: Value, reason: Option<&str>) -> Option<String> {
        if !std::mem::replace(&mut self.has_role, true) {
            delta["role"] = "assistant".into();
        }
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": reason}]);
        self.streams.then(|| event(&self.envelope(choices, None).to_string()))
    }

    fn whole(&self, reason: Option<&str>) -> Value {
        let content = (!self.text.is_empty() || self.calls.is_empty()).then_some(&self.text);
        let mut message = json!({"role": "assistant", "content": content});
        if !self.reasoning.is_empty() {
            message["reasoning_content"] = self.reasoning.as_str().into();
        }
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.iter().map(Call::to_json).collect();
        }
        let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
        self.envelope(choices, Some(self.usage()))
    }

    fn envelope(&self, choices: Value, usage: Option<Value>) -> Value {
        let mut envelope = json!({
            "id": format!("chatcmpl-{}", self.request),
            "object": if self.streams { "chat.completion.chunk" } else { "chat.completion" },
            "created": self.created,
            "model": self.model,
            "choices": choices,
        });
        if let Some(usage) = usage {
            envelope["usage"] = usage;
        }
        envelope
    }

    fn usage(&self) -> Value {
        let arguments: usize = self.calls.iter().map(|call| call.arguments.len()).sum();
        let reply = (self.text.len() + self.reasoning.len() + arguments).div_ceil(BYTES_PER_TOKEN);
        let prompt = self.prompt_bytes.div_ceil(BYTES_PER_TOKEN);
        json!({"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply})
    }
}

/// One event. Each line of the data needs a field of its own.
fn event(data: &str) -> String {
    format!("data: {}\n\n", data.replace('\n', "\ndata: "))
}

pub fn error_body(message: &str) -> String {
    json!({"error": {"message": message, "type": "probehost", "param": null, "code": null}})
        .to_string()
}
