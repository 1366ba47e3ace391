//! OpenAI's Responses.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::error::ErrorKind;
use super::json::{items, text, text_of, typed_event};
use super::openai::{self, OpenAi};
use super::partial_reply::{Block, Change, PartialReply};
use super::traits::{Dialect, Provider, Violation};
use crate::format::conversation::{Call, Conversation, Message, Tool};

const NO_RESULT: (&str, &str) = (Violation::NO_RESULT, "No tool output found for function call");
const NO_CALL: (&str, &str) = (Violation::NO_CALL, "No tool call found for function call output");
const REPEATED_ID: (&str, &str) = (Violation::REPEATED_ID, "Duplicate item found with id");
const LONE_REASONING: (&str, &str) = (
    "reasoning lacks what followed it",
    "Item of type 'reasoning' was provided without its required following item",
);

pub struct Responses;

impl Dialect for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn history_key(&self) -> &'static str {
        "input"
    }

    fn decode(&self, request: &Value) -> Conversation {
        let plain = [("system", "instructions"), ("user", "input")].into_iter();
        let plain = plain
            .filter_map(|(role, key)| Some(Message::new(role, request[key].as_str()?.to_owned())));
        let mut messages = Vec::from_iter(plain);
        let mut offered = Vec::from_iter(items(&request["tools"]).iter().flat_map(tools));
        for item in items(&request["input"]) {
            let id = text(&item["call_id"]);
            match (text(&item["type"]), item["role"].as_str()) {
                ("function_call" | "custom_tool_call", _) => {
                    // A reply's text and calls are items of their own, but one message.
                    let mut reply = messages
                        .pop_if(|last| last.role == "assistant")
                        .unwrap_or(Message::new("assistant", String::new()));
                    let tool = Tool {
                        namespace: item["namespace"].as_str().map(str::to_owned),
                        ..Tool::named(text(&item["name"]))
                    };
                    let arguments =
                        item["arguments"].as_str().unwrap_or(text(&item["input"])).to_owned();
                    reply.calls.push(Call { id: id.to_owned(), name: tool.full_name(), arguments });
                    messages.push(reply);
                }
                ("function_call_output" | "custom_tool_call_output", _) => {
                    messages.push(Message::result(id, text_of(&item["output"])));
                }
                ("additional_tools", _) => {
                    offered.extend(items(&item["tools"]).iter().flat_map(tools));
                }
                (_, Some(role)) => messages.push(Message::new(role, text_of(&item["content"]))),
                _ => {}
            }
        }
        Conversation {
            model: text(&request["model"]).to_owned(),
            streams: request["stream"] == true,
            wants_json: openai::is_json_format(&request["text"]["format"]),
            tools: offered,
            messages,
            ..Conversation::default()
        }
    }

    fn unlisted_tool(&self, name: &str) -> Tool {
        match name.rsplit_once('.') {
            Some((namespace, name)) => {
                Tool { namespace: Some(namespace.into()), ..Tool::named(name) }
            }
            None => Tool::named(name),
        }
    }

    fn violation(&self, request: &Value, _: &str) -> Option<Violation> {
        // In these cases the provider stores part of the history, so a call may be missing from it.
        let input = items(&request["input"]);
        let is_partial = !request["previous_response_id"].is_null()
            || !request["conversation"].is_null()
            || input.iter().any(|item| item["type"] == "item_reference");
        let (mut ids, mut called, mut open) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
        for (index, item) in input.iter().enumerate() {
            if item["id"].as_str().is_some_and(|id| !ids.insert(id)) {
                return Violation::at(index, REPEATED_ID);
            }
            let call = text(&item["call_id"]);
            match text(&item["type"]) {
                "function_call" | "custom_tool_call" => {
                    called.insert(call);
                    open.insert(call, index);
                }
                "function_call_output" | "custom_tool_call_output" => {
                    if !called.contains(call) && !is_partial {
                        return Violation::at(index, NO_CALL);
                    }
                    open.remove(call);
                }
                // The provider knows what followed only an item that it has stored.
                "reasoning" if item["id"].is_string() && request["store"] != false => {
                    let is_the_users = |next: &Value| {
                        next["role"].as_str().is_some_and(|role| role != "assistant")
                            || text(&next["type"]).ends_with("_output")
                    };
                    if input.get(index + 1).is_none_or(is_the_users) {
                        return Violation::at(index, LONE_REASONING);
                    }
                }
                _ => {}
            }
        }
        Violation::at(open.into_values().min()?, NO_RESULT)
    }

    fn fails_in_stream(&self, error_kind: ErrorKind) -> bool {
        error_kind == ErrorKind::ContextOverflow
    }

    fn events(&self, reply: &PartialReply, change: &Change) -> Vec<Value> {
        let about = |kind: &str, response: Value| json!({"type": format!("response.{kind}"), "response": response});
        match change {
            Change::Began => Vec::from(
                ["created", "in_progress"].map(|kind| about(kind, self.full_body(reply, None))),
            ),
            Change::Opened(index) => opening(reply, *index),
            Change::Grew { index, more, .. } => {
                let kind = format!("{}.delta", content_kind(&reply.blocks[*index]));
                vec![item_event(reply, *index, &kind, json!({"delta": more}))]
            }
            Change::Closed(index) => closing(reply, *index),
            Change::Finished(reason) => {
                let response = self.full_body(reply, Some(reason));
                vec![about(text(&response["status"]), response.clone())]
            }
            Change::Failed(api_error) => {
                let error = openai::error(api_error);
                let (code, message) =
                    (error["code"].as_str().unwrap_or("server_error"), &api_error.message);
                let mut response = self.full_body(reply, None);
                response["status"] = "failed".into();
                response["error"] = json!({"code": code, "message": message});
                // The reference has the keys at the top, and the official client reads `error`.
                let event = json!({"type": "error", "code": code, "message": message, "param": null, "error": error});
                vec![event, about("failed", response)]
            }
        }
    }

    fn frame(&self, mut event: Value, number: usize) -> String {
        event["sequence_number"] = number.into();
        typed_event(&event)
    }

    fn event_name(&self, kind: Option<String>) -> Option<String> {
        kind
    }

    fn full_body(&self, reply: &PartialReply, reason: Option<&str>) -> Value {
        let (status, why) = match reason {
            None => ("in_progress", None),
            Some("stop" | "tool_calls") => ("completed", None),
            Some("length") => ("incomplete", Some("max_output_tokens")),
            other => ("incomplete", other),
        };
        let usage = json!({
            "input_tokens": reply.input_tokens, "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": reply.output_tokens(), "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.total_tokens(),
        });
        json!({
            "id": format!("resp_{}", reply.request), "object": "response", "created_at": reply.created,
            "status": status, "error": null, "incomplete_details": why.map(|it| json!({"reason": it})),
            "model": reply.model, "output": Vec::from_iter((0..reply.blocks.len()).map(|at| item(reply, at, true))),
            "usage": reason.map(|_| usage),
        })
    }

    fn provider(&self) -> &'static dyn Provider {
        &OpenAi
    }
}

/// An entry of a request's tools, or those in it if it is a namespace.
fn tools(entry: &Value) -> Vec<Tool> {
    let name = entry["name"].as_str().unwrap_or(text(&entry["type"]));
    if entry["type"] != "namespace" {
        return vec![Tool { is_custom: entry["type"] == "custom", ..Tool::named(name) }];
    }
    let inside = |tool: Tool| Tool { namespace: Some(name.to_owned()), ..tool };
    items(&entry["tools"]).iter().flat_map(tools).map(inside).collect()
}

fn item_id(reply: &PartialReply, index: usize) -> String {
    let prefix = match reply.blocks[index] {
        Block::Text(_) => "msg",
        Block::Reasoning(_) => "rs",
        Block::Call { tool: Tool { is_custom: true, .. }, .. } => "ctc",
        Block::Call { .. } => "fc",
    };
    format!("{prefix}_{}_{index}", reply.request)
}

fn item(reply: &PartialReply, index: usize, is_done: bool) -> Value {
    let (block, id) = (&reply.blocks[index], item_id(reply, index));
    let status = if is_done { "completed" } else { "in_progress" };
    let parts = Vec::from_iter(part(block).filter(|_| is_done).map(|(_, part)| part));
    match block {
        Block::Text(_) => {
            json!({"id": id, "type": "message", "role": "assistant", "status": status, "content": parts})
        }
        Block::Reasoning(_) => {
            // A client that stores nothing at the provider drops reasoning that lacks this.
            let encrypted = is_done.then_some("c2NyaXB0ZWQ=");
            json!({"id": id, "type": "reasoning", "summary": parts, "encrypted_content": encrypted})
        }
        Block::Call { id: call, tool, arguments } => {
            let (kind, key) = match tool.is_custom {
                true => ("custom_tool_call", "input"),
                false => ("function_call", "arguments"),
            };
            let mut item = json!({"id": id, "type": kind, "status": status, "call_id": call,
                "name": tool.name, key: arguments});
            if let Some(namespace) = &tool.namespace {
                item["namespace"] = namespace.as_str().into();
            }
            item
        }
    }
}

/// The name that events use for a block's content part, and the part. A call has none.
fn part(block: &Block) -> Option<(&'static str, Value)> {
    match block {
        Block::Text(text) => {
            Some(("content_part", json!({"type": "output_text", "text": text, "annotations": []})))
        }
        Block::Reasoning(text) => {
            Some(("reasoning_summary_part", json!({"type": "summary_text", "text": text})))
        }
        Block::Call { .. } => None,
    }
}

fn content_kind(block: &Block) -> &'static str {
    match block {
        Block::Text(_) => "output_text",
        Block::Reasoning(_) => "reasoning_summary_text",
        Block::Call { tool, .. } if tool.is_custom => "custom_tool_call_input",
        Block::Call { .. } => "function_call_arguments",
    }
}

fn item_event(reply: &PartialReply, index: usize, kind: &str, mut event: Value) -> Value {
    event["type"] = format!("response.{kind}").into();
    event["item_id"] = item_id(reply, index).into();
    event["output_index"] = index.into();
    match reply.blocks[index] {
        Block::Text(_) => event["content_index"] = 0.into(),
        Block::Reasoning(_) => event["summary_index"] = 0.into(),
        Block::Call { .. } => {}
    }
    event
}

fn part_event(reply: &PartialReply, index: usize, verb: &str) -> Option<Value> {
    let (kind, part) = part(&reply.blocks[index])?;
    Some(item_event(reply, index, &format!("{kind}.{verb}"), json!({"part": part})))
}

fn opening(reply: &PartialReply, index: usize) -> Vec<Value> {
    let added = json!({"type": "response.output_item.added", "output_index": index, "item": item(reply, index, false)});
    [added].into_iter().chain(part_event(reply, index, "added")).collect()
}

fn closing(reply: &PartialReply, index: usize) -> Vec<Value> {
    let block = &reply.blocks[index];
    let content = match block {
        Block::Call { tool, arguments, .. } if tool.is_custom => json!({"input": arguments}),
        Block::Call { tool, arguments, .. } => json!({"name": tool.name, "arguments": arguments}),
        Block::Text(text) | Block::Reasoning(text) => json!({"text": text}),
    };
    let content = item_event(reply, index, &format!("{}.done", content_kind(block)), content);
    let done = json!({"type": "response.output_item.done", "output_index": index, "item": item(reply, index, true)});
    [content].into_iter().chain(part_event(reply, index, "done")).chain([done]).collect()
}
