//! OpenAI's chat completions.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::json::{event, items, text, text_of};
use super::openai::{self, OpenAi};
use super::partial_reply::{Block, Change, PartialReply};
use super::traits::{Dialect, Provider, Violation};
use crate::format::conversation::{Call, Conversation, Message, Tool};

const NO_RESULT: (&str, &str) = (
    Violation::NO_RESULT,
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'",
);
const NO_CALL: (&str, &str) = (
    Violation::NO_CALL,
    "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'",
);
const REPEATED_ID: (&str, &str) = (Violation::REPEATED_ID, "Duplicate value for 'tool_call_id'");
const EMPTY: (&str, &str) =
    (Violation::EMPTY, "Invalid value for 'content': expected a string, got null");

const NO_CALLS: (&str, &str) = (
    "a list of calls is empty",
    "Invalid 'tool_calls': empty array. Expected an array with minimum length 1",
);

pub struct Chat;

impl Dialect for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn history_key(&self) -> &'static str {
        "messages"
    }

    fn decode(&self, request: &Value) -> Conversation {
        let call = |call: &Value| Call {
            id: text(&call["id"]).to_owned(),
            name: text(&call["function"]["name"]).to_owned(),
            arguments: text(&call["function"]["arguments"]).to_owned(),
        };
        let message = |message: &Value| Message {
            calls: items(&message["tool_calls"]).iter().map(call).collect(),
            answers: message["tool_call_id"].as_str().map(str::to_owned),
            ..Message::new(text(&message["role"]), text_of(&message["content"]))
        };
        let tool = |tool: &Value| {
            tool["function"]["name"].as_str().or(tool["custom"]["name"].as_str()).map(Tool::named)
        };
        Conversation {
            model: text(&request["model"]).to_owned(),
            streams: request["stream"] == true,
            streams_usage: request["stream_options"]["include_usage"] == true,
            wants_json: openai::is_json_format(&request["response_format"]),
            tools: items(&request["tools"]).iter().filter_map(tool).collect(),
            messages: items(&request["messages"]).iter().map(message).collect(),
        }
    }

    fn violation(&self, request: &Value, _: &str) -> Option<Violation> {
        // The latest message with calls, and those of them that are still open or were answered.
        let (mut caller, mut open, mut answered) = (0, BTreeSet::new(), BTreeSet::new());
        for (index, message) in items(&request["messages"]).iter().enumerate() {
            if message["role"] == "tool" {
                let id = text(&message["tool_call_id"]);
                if !answered.insert(id) {
                    return Violation::at(index, REPEATED_ID);
                } else if !open.remove(id) {
                    return Violation::at(index, NO_CALL);
                }
                continue;
            }
            if !open.is_empty() {
                break;
            }
            if message["tool_calls"].as_array().is_some_and(Vec::is_empty) {
                return Violation::at(index, NO_CALLS);
            }
            open = items(&message["tool_calls"]).iter().map(|call| text(&call["id"])).collect();
            (caller, answered) = (index, BTreeSet::new());
            let says_nothing = ["content", "function_call", "refusal", "audio"]
                .iter()
                .all(|key| message[key].is_null());
            if says_nothing && open.is_empty() {
                return Violation::at(index, EMPTY);
            }
        }
        Violation::at(caller, NO_RESULT).filter(|_| !open.is_empty())
    }

    fn events(&self, reply: &PartialReply, change: &Change) -> Vec<Value> {
        let chunk = |delta: Value, reason: Option<&str>| {
            let choices = json!([{"index": 0, "delta": delta, "finish_reason": reason}]);
            envelope(reply, "chat.completion.chunk", choices)
        };
        match change {
            Change::Began | Change::Opened(_) | Change::Closed(_) => Vec::new(),
            Change::Grew { index, more, is_first } => {
                vec![chunk(delta(reply, *index, more, *is_first), None)]
            }
            Change::Finished(reason) => {
                let mut last = envelope(reply, "chat.completion.chunk", json!([]));
                last["usage"] = usage(reply);
                let mut events = vec![chunk(json!({}), Some(reason))];
                events.extend(reply.streams_usage.then_some(last));
                events.push("[DONE]".into());
                events
            }
            Change::Failed(api_error) => vec![OpenAi.error_body(api_error)],
        }
    }

    fn frame(&self, mut data: Value, number: usize) -> String {
        if let Some(delta) = data.pointer_mut("/choices/0/delta").filter(|_| number == 0) {
            delta["role"] = "assistant".into();
        }
        event(None, &data.as_str().map_or_else(|| data.to_string(), str::to_owned))
    }

    fn full_body(&self, reply: &PartialReply, reason: Option<&str>) -> Value {
        let (mut text, mut reasoning, mut calls) = (String::new(), String::new(), Vec::new());
        for block in &reply.blocks {
            match block {
                Block::Text(more) => text += more,
                Block::Reasoning(more) => reasoning += more,
                Block::Call { id, tool, arguments } => calls.push(call(id, tool, arguments)),
            }
        }
        let content = (!text.is_empty() || calls.is_empty()).then_some(text);
        let mut message = json!({"role": "assistant", "content": content});
        if !reasoning.is_empty() {
            message["reasoning_content"] = reasoning.into();
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
        let mut whole = envelope(reply, "chat.completion", choices);
        whole["usage"] = usage(reply);
        whole
    }

    fn provider(&self) -> &'static dyn Provider {
        &OpenAi
    }
}

fn delta(reply: &PartialReply, index: usize, more: &str, is_first: bool) -> Value {
    match &reply.blocks[index] {
        Block::Text(_) => json!({"content": more}),
        Block::Reasoning(_) => json!({"reasoning_content": more}),
        Block::Call { id, tool, .. } => {
            let mut part = if is_first {
                call(id, tool, more)
            } else {
                json!({"function": {"arguments": more}})
            };
            part["index"] = reply.blocks[..index].iter().filter(|it| it.is_call()).count().into();
            json!({"tool_calls": [part]})
        }
    }
}

fn call(id: &str, tool: &Tool, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": tool.name, "arguments": arguments}})
}

fn envelope(reply: &PartialReply, object: &str, choices: Value) -> Value {
    json!({"id": format!("chatcmpl-{}", reply.request), "object": object, "created": reply.created,
        "model": reply.model, "choices": choices})
}

fn usage(reply: &PartialReply) -> Value {
    json!({"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens(),
        "total_tokens": reply.total_tokens()})
}
