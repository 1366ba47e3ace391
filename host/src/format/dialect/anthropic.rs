//! Anthropic's Messages.

use serde_json::{Value, json};

use super::anthropic_rules::{self, signature};
use super::error::{ApiError, ErrorKind};
use super::json::{items, text, text_of, typed_event};
use super::partial_reply::{Block, Change, PartialReply};
use super::traits::{Dialect, Provider, Violation};
use crate::format::conversation::{Call, Conversation, Message, Tool};

pub struct Anthropic;

impl Dialect for Anthropic {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn history_key(&self) -> &'static str {
        "messages"
    }

    fn decode(&self, request: &Value) -> Conversation {
        let system = request.get("system").map(|system| Message::new("system", text_of(system)));
        let history = items(&request["messages"]).iter().flat_map(messages);
        let tool = |tool: &Value| Tool::named(text(&tool["name"]));
        Conversation {
            model: text(&request["model"]).to_owned(),
            streams: request["stream"] == true,
            wants_json: !request["output_config"]["format"].is_null()
                || !request["output_format"].is_null(),
            tools: items(&request["tools"]).iter().map(tool).collect(),
            messages: system.into_iter().chain(history).collect(),
            ..Conversation::default()
        }
    }

    fn violation(&self, request: &Value, model: &str) -> Option<Violation> {
        anthropic_rules::violation(request, model)
    }

    fn events(&self, reply: &PartialReply, change: &Change) -> Vec<Value> {
        let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        match change {
            Change::Began => {
                vec![json!({"type": "message_start", "message": self.full_body(reply, None)})]
            }
            Change::Opened(index) => {
                vec![
                    json!({"type": "content_block_start", "index": index, "content_block": block(&reply.blocks[*index], false)}),
                ]
            }
            Change::Grew { index, more, .. } => vec![delta(
                *index,
                match reply.blocks[*index] {
                    Block::Text(_) => json!({"type": "text_delta", "text": more}),
                    Block::Reasoning(_) => json!({"type": "thinking_delta", "thinking": more}),
                    Block::Call { .. } => json!({"type": "input_json_delta", "partial_json": more}),
                },
            )],
            Change::Closed(index) => {
                let stop = json!({"type": "content_block_stop", "index": index});
                let Block::Reasoning(thinking) = &reply.blocks[*index] else { return vec![stop] };
                let signed = json!({"type": "signature_delta", "signature": signature(thinking)});
                vec![delta(*index, signed), stop]
            }
            Change::Finished(reason) => vec![
                json!({"type": "message_delta", "usage": usage(reply),
                    "delta": {"stop_reason": stop_reason(reason), "stop_sequence": null}}),
                json!({"type": "message_stop"}),
            ],
            Change::Failed(api_error) => vec![self.error_body(api_error)],
        }
    }

    fn frame(&self, event: Value, _: usize) -> String {
        typed_event(&event)
    }

    fn event_name(&self, kind: Option<String>) -> Option<String> {
        // Clients skip an event that has no name.
        kind.or_else(|| Some("content_block_delta".to_owned()))
    }

    fn full_body(&self, reply: &PartialReply, reason: Option<&str>) -> Value {
        json!({
            "id": format!("msg_{}", reply.request), "type": "message", "role": "assistant", "model": reply.model,
            "content": Vec::from_iter(reply.blocks.iter().map(|it| block(it, true))),
            "stop_reason": reason.map(stop_reason), "stop_sequence": null, "usage": usage(reply),
        })
    }

    fn provider(&self) -> &'static dyn Provider {
        &Self
    }
}

impl Provider for Anthropic {
    fn api_error(&self, error_kind: ErrorKind) -> ApiError {
        let (status, message) = match error_kind {
            ErrorKind::RateLimit => {
                (429, "This request would exceed your organization's rate limit.")
            }
            ErrorKind::Server => (500, "Internal server error"),
            ErrorKind::Overloaded => (529, "Overloaded"),
            ErrorKind::ContextOverflow => {
                (400, "prompt is too long: 210000 tokens > 200000 maximum")
            }
        };
        ApiError::of(error_kind, status, message)
    }

    fn error_body(&self, api_error: &ApiError) -> Value {
        let kind = match api_error.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": api_error.message}})
    }

    fn token_count(&self, tokens: usize) -> Value {
        json!({"input_tokens": tokens})
    }

    fn model_list(&self, names: &[&str]) -> Value {
        let model = |name| json!({"type": "model", "id": name, "display_name": name, "created_at": "1970-01-01T00:00:00Z"});
        json!({"data": Vec::from_iter(names.iter().map(model)), "has_more": false,
            "first_id": names.first(), "last_id": names.last()})
    }
}

/// Splits a message into its tool results, followed by the rest of it.
fn messages(message: &Value) -> Vec<Message> {
    let of_type =
        |kind| items(&message["content"]).iter().filter(move |block| block["type"] == kind);
    let result =
        |block: &Value| Message::result(text(&block["tool_use_id"]), text_of(&block["content"]));
    let call = |block: &Value| Call {
        id: text(&block["id"]).to_owned(),
        name: text(&block["name"]).to_owned(),
        arguments: block["input"].to_string(),
    };
    let rest = Message::new(text(&message["role"]), text_of(&message["content"]));
    let rest = Message { calls: of_type("tool_use").map(call).collect(), ..rest };
    rest.preceded_by(of_type("tool_result").map(result).collect())
}

fn block(block: &Block, is_signed: bool) -> Value {
    match block {
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Reasoning(text) => {
            let signature = if is_signed { signature(text) } else { String::new() };
            json!({"type": "thinking", "thinking": text, "signature": signature})
        }
        Block::Call { id, tool, arguments } => {
            let input: Value = arguments.parse().unwrap_or_else(|_| json!({}));
            json!({"type": "tool_use", "id": id, "name": tool.name, "input": input})
        }
    }
}

fn stop_reason(reason: &str) -> &str {
    match reason {
        "stop" => "end_turn",
        "length" => "max_tokens",
        "tool_calls" => "tool_use",
        "content_filter" => "refusal",
        other => other,
    }
}

fn usage(reply: &PartialReply) -> Value {
    json!({"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens()})
}
