//! Google's `generateContent`. The request's path, not its body, names the model and asks for a stream.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::error::{ApiError, ErrorKind};
use super::json::{items, text, text_of};
use super::partial_reply::{Block, Change, PartialReply};
use super::traits::{Dialect, Provider, Violation};
use crate::format::conversation::{Call, Conversation, Message, Tool};

const NO_RESULT: (&str, &str) = (
    Violation::NO_RESULT,
    "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn",
);
const NO_CALL: (&str, &str) = (
    Violation::NO_CALL,
    "Please ensure that function response turn comes immediately after a function call turn",
);
const OUT_OF_ORDER: (&str, &str) = (
    Violation::OUT_OF_ORDER,
    "Please ensure that function call turn comes immediately after a user turn or after a function response turn",
);
const EMPTY: (&str, &str) = (Violation::EMPTY, "contents.parts must not be empty");
const UNSIGNED: (&str, &str) =
    (Violation::UNSIGNED, "Function call is missing a thought_signature in functionCall parts");
const ENDS_ON_MODEL: (&str, &str) =
    (Violation::ENDS_ON_MODEL, "Requests ending with a model turn are not supported");

/// A placeholder for the provider's signature on the first call of a reply.
const SIGNATURE: &str = "c2NyaXB0ZWQ=";

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"gemini-(\d+(\.\d)?)\b").expect("the pattern is valid"));

pub struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn history_key(&self) -> &'static str {
        "contents"
    }

    fn decode(&self, request: &Value) -> Conversation {
        let system = field(request, "systemInstruction")
            .map(|it| Message::new("system", text_of(&it["parts"])));
        let history = items(&request["contents"]).iter().flat_map(messages);
        let functions = items(&request["tools"])
            .iter()
            .flat_map(|it| field(it, "functionDeclarations"))
            .flat_map(items);
        let format =
            field(request, "generationConfig").and_then(|it| field(it, "responseMimeType"));
        Conversation {
            wants_json: format.is_some_and(|it| it == "application/json"),
            tools: functions.map(|function| Tool::named(text(&function["name"]))).collect(),
            messages: system.into_iter().chain(history).collect(),
            ..Conversation::default()
        }
    }

    /// Half a surrogate pair becomes U+FFFD.
    fn mend<'a>(&self, body: &'a str) -> Cow<'a, str> {
        static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..").expect("it is valid")
        });
        ESCAPE.replace_all(body, |it: &Captures| {
            it.get(1).map_or("\u{fffd}", |it| it.as_str()).to_owned()
        })
    }

    fn violation(&self, request: &Value, model: &str) -> Option<Violation> {
        let turns = items(&request["contents"]);
        // Neighbouring turns of the model count as one, which is how a client may record a stream.
        let (mut calls, mut caller, mut user_has_spoken) = (0, 0, false);
        for (index, turn) in turns.iter().enumerate() {
            let results = parts(turn, "functionResponse").count();
            if items(&turn["parts"]).is_empty() {
                return Violation::at(index, EMPTY);
            } else if turn["role"] == "model" {
                let more = parts(turn, "functionCall").count();
                if more > 0 && !user_has_spoken {
                    return Violation::at(index, OUT_OF_ORDER);
                }
                (calls, caller) = (calls + more, if more > 0 { index } else { caller });
            } else if results > 0 && calls == 0 {
                return Violation::at(index, NO_CALL);
            } else if results > calls {
                return Violation::at(index, (Violation::NO_CALL, NO_RESULT.1));
            } else if results < calls {
                return Violation::at(caller, NO_RESULT);
            } else {
                (calls, user_has_spoken) = (0, true);
            }
        }
        let version: f32 = VERSION.captures(model)?[1].parse().ok()?;
        let ends_on_model = turns.last()?["role"] == "model" && version >= 3.6;
        match first_unsigned_call(turns).filter(|_| version >= 3.0) {
            Some(index) => Violation::at(index, UNSIGNED),
            None => Violation::at(turns.len() - 1, ENDS_ON_MODEL).filter(|_| ends_on_model),
        }
    }

    fn events(&self, reply: &PartialReply, change: &Change) -> Vec<Value> {
        // Only the last chunk has a reason, and a call comes whole or not at all.
        let (parts, reason) = match change {
            Change::Grew { index, more, .. } if !reply.blocks[*index].is_call() => {
                (part(&reply.blocks[*index], more), None)
            }
            Change::Closed(index) if reply.blocks[*index].is_call() => {
                (signed_part(reply, *index), None)
            }
            Change::Finished(reason) => (Some(json!({"text": ""})), Some(*reason)),
            Change::Failed(api_error) => return vec![self.error_body(api_error)],
            _ => (None, None),
        };
        Vec::from_iter(parts.map(|part| response(reply, vec![part], reason)))
    }

    fn frame(&self, event: Value, _: usize) -> String {
        // The provider writes an error into the stream as bare JSON.
        if event["error"].is_null() {
            format!("data: {event}\r\n\r\n")
        } else {
            format!("{event}\n")
        }
    }

    fn full_body(&self, reply: &PartialReply, reason: Option<&str>) -> Value {
        let parts = (0..reply.blocks.len()).filter_map(|index| signed_part(reply, index));
        response(reply, parts.collect(), reason)
    }

    fn provider(&self) -> &'static dyn Provider {
        &Self
    }
}

impl Provider for Gemini {
    fn api_error(&self, error_kind: ErrorKind) -> ApiError {
        let (status, message) = match error_kind {
            ErrorKind::RateLimit => (429, "Resource has been exhausted (e.g. check quota)."),
            ErrorKind::Server => (500, "An internal error has occurred."),
            ErrorKind::Overloaded => (503, "The model is overloaded. Please try again later."),
            ErrorKind::ContextOverflow => (
                400,
                "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
            ),
        };
        ApiError::of(error_kind, status, message)
    }

    fn error_body(&self, api_error: &ApiError) -> Value {
        let code = api_error.status.as_u16();
        let status = match code {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        let mut error = json!({"code": code, "message": api_error.message, "status": status});
        if api_error.error_kind == Some(ErrorKind::RateLimit) {
            error["details"] =
                json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}]);
        }
        json!({"error": error})
    }

    fn token_count(&self, tokens: usize) -> Value {
        json!({"totalTokens": tokens})
    }

    fn model_list(&self, names: &[&str]) -> Value {
        let model = |name| {
            json!({"name": format!("models/{name}"), "displayName": name,
            "supportedGenerationMethods": ["generateContent", "countTokens"]})
        };
        json!({"models": Vec::from_iter(names.iter().map(model))})
    }
}

/// The provider takes each key in snake case too.
fn field<'a>(object: &'a Value, camel_case: &str) -> Option<&'a Value> {
    let snake_case = || {
        let letter =
            |it: char| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase());
        String::from_iter(camel_case.chars().flat_map(letter))
    };
    object.get(camel_case).or_else(|| object.get(snake_case())).filter(|it| !it.is_null())
}

/// Since the user last spoke, the first call of each reply must have its signature.
fn first_unsigned_call(turns: &[Value]) -> Option<usize> {
    let is_the_users =
        |turn: &Value| turn["role"] != "model" && parts(turn, "functionResponse").count() == 0;
    let mut is_first = true;
    (turns.iter().rposition(is_the_users)?..turns.len()).find(|index| {
        let turn = &turns[*index];
        is_first |= turn["role"] != "model";
        let call = items(&turn["parts"]).iter().find(|part| field(part, "functionCall").is_some());
        call.is_some_and(|call| {
            std::mem::take(&mut is_first) && field(call, "thoughtSignature").is_none()
        })
    })
}

fn parts<'a>(turn: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&turn["parts"]).iter().filter_map(move |part| field(part, kind))
}

/// Splits a turn into its tool results, followed by the rest of it.
fn messages(turn: &Value) -> Vec<Message> {
    // Ids are optional on this wire.
    let id =
        |function: &Value| function["id"].as_str().unwrap_or(text(&function["name"])).to_owned();
    let result = |result: &Value| {
        let response = &result["response"];
        let told = response["output"].as_str().or(response["error"].as_str());
        Message::result(&id(result), told.map_or_else(|| response.to_string(), str::to_owned))
    };
    let call = |call: &Value| Call {
        id: id(call),
        name: text(&call["name"]).to_owned(),
        arguments: call["args"].to_string(),
    };
    let spoken = items(&turn["parts"]).iter().filter(|part| part["thought"] != true);
    let spoken = Vec::from_iter(spoken.filter_map(|part| part["text"].as_str()));
    // The model's parts are the chunks of one stream.
    let (role, between) = if turn["role"] == "model" { ("assistant", "") } else { ("user", "\n") };
    let rest = Message::new(role, spoken.join(between));
    let rest = Message { calls: parts(turn, "functionCall").map(call).collect(), ..rest };
    rest.preceded_by(parts(turn, "functionResponse").map(result).collect())
}

/// `None` for a call whose arguments are not JSON.
fn part(block: &Block, content: &str) -> Option<Value> {
    Some(match block {
        Block::Text(_) => json!({"text": content}),
        Block::Reasoning(_) => json!({"text": content, "thought": true}),
        Block::Call { id, tool, .. } => {
            let mut call = json!({"name": tool.name, "args": content.parse::<Value>().ok()?});
            if !id.is_empty() {
                call["id"] = id.as_str().into();
            }
            json!({"functionCall": call})
        }
    })
}

fn whole_part(block: &Block) -> Option<Value> {
    part(block, block.content())
}

fn signed_part(reply: &PartialReply, index: usize) -> Option<Value> {
    let mut part = whole_part(&reply.blocks[index])?;
    if reply.blocks.iter().position(Block::is_call) == Some(index) {
        part["thoughtSignature"] = SIGNATURE.into();
    }
    Some(part)
}

fn response(reply: &PartialReply, parts: Vec<Value>, reason: Option<&str>) -> Value {
    let mut candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
    if let Some(reason) = reason {
        candidate["finishReason"] = match reason {
            "length" => "MAX_TOKENS",
            "content_filter" => "SAFETY",
            _ if reply.blocks.iter().any(|block| whole_part(block).is_none()) => {
                "MALFORMED_FUNCTION_CALL"
            }
            "stop" | "tool_calls" => "STOP",
            other => other,
        }
        .into();
    }
    let usage = json!({"promptTokenCount": reply.input_tokens, "candidatesTokenCount": reply.output_tokens(),
        "totalTokenCount": reply.total_tokens()});
    json!({"candidates": [candidate], "usageMetadata": usage, "modelVersion": reply.model,
        "responseId": format!("resp-{}", reply.request)})
}
