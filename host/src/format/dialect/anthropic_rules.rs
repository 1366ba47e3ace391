//! The histories that Anthropic's Messages refuses.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::json::{items, text};
use super::traits::Violation;
use crate::util::digest::sha256;

type Rule = (&'static str, &'static str);

const NO_RESULT: Rule = (
    Violation::NO_RESULT,
    "`tool_use` ids were found without `tool_result` blocks immediately after",
);
const NO_CALL: Rule =
    (Violation::NO_CALL, "unexpected `tool_use_id` found in `tool_result` blocks");
const REPEATED_CALL: Rule = (Violation::REPEATED_ID, "`tool_use` ids must be unique");
const REPEATED_RESULT: Rule = (Violation::REPEATED_ID, "each tool_use must have a single result");
const EMPTY: Rule = (
    Violation::EMPTY,
    "all messages must have non-empty content except for the optional final assistant message",
);
const EMPTY_TEXT: Rule = (Violation::EMPTY, "text content blocks must be non-empty");
const BLANK_TEXT: Rule = (Violation::EMPTY, "text content blocks must contain non-whitespace text");
const EMPTY_ERROR: Rule = (Violation::EMPTY, "content cannot be empty if `is_error` is true");
const UNSIGNED: Rule = (Violation::UNSIGNED, "Invalid `signature` in `thinking` block");
const CHANGED_THINKING: Rule = (
    "reasoning is changed",
    "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified",
);
const MISPLACED_SYSTEM: Rule =
    (Violation::OUT_OF_ORDER, "role 'system' must precede an 'assistant' message or end the array");
const CACHE_MARKS: Rule =
    ("there are too many cache marks", "A maximum of 4 blocks with cache_control may be provided");
const PREFILL: Rule = (
    Violation::ENDS_ON_MODEL,
    "This model does not support assistant message prefill. The conversation must end with a user message",
);

const MAX_CACHE_MARKS: usize = 4;
/// A signature that begins otherwise came from a `raw` step, and its thinking is not known.
const OUR_SIGNATURE: &str = "cHJvYmVob3N0";

/// Claude 4.6 and later.
static REFUSES_PREFILL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"claude-[a-z]+-(4[-.][6-9]|[5-9])\b").expect("the pattern is valid")
});

/// It depends on the text, as the provider's does, so a change shows with no state kept.
pub fn signature(thinking: &str) -> String {
    format!("{OUR_SIGNATURE}{}", sha256(thinking.as_bytes()))
}

pub fn violation(request: &Value, model: &str) -> Option<Violation> {
    let messages = items(&request["messages"]);
    let last = messages.iter().rposition(|it| it["role"] != "system")?;
    let ends_on_model = messages[last]["role"] == "assistant" && REFUSES_PREFILL.is_match(model);
    calls_and_results(messages)
        .or_else(|| {
            (0..messages.len()).find_map(|index| Violation::at(index, content(messages, index)?))
        })
        .or_else(|| {
            Violation::at(last, CACHE_MARKS).filter(|_| cache_marks(request) > MAX_CACHE_MARKS)
        })
        .or_else(|| Violation::at(last, PREFILL).filter(|_| ends_on_model))
}

fn blocks(message: &Value) -> &[Value] {
    let content = &message["content"];
    if content.is_string() { std::slice::from_ref(content) } else { items(content) }
}

fn is_empty(content: &Value) -> bool {
    text(content).is_empty() && items(content).is_empty()
}

/// The provider joins neighbouring messages of one role, so this goes block by block.
fn calls_and_results(messages: &[Value]) -> Option<Violation> {
    let (mut called, mut answered) = (BTreeSet::new(), BTreeSet::new());
    let (mut caller, mut open, mut is_answering) = (0, BTreeSet::new(), false);
    for (index, message) in messages.iter().enumerate().filter(|(_, it)| it["role"] != "system") {
        let is_from_user = message["role"] == "user";
        for block in blocks(message) {
            if block["type"] != "tool_result" && !open.is_empty() && (is_from_user || is_answering)
            {
                return Violation::at(caller, NO_RESULT);
            }
            is_answering = is_from_user;
            let (id, call) = (text(&block["id"]), text(&block["tool_use_id"]));
            match text(&block["type"]) {
                "tool_use" if !called.insert(id) => return Violation::at(index, REPEATED_CALL),
                "tool_use" => {
                    open.insert(id);
                    caller = index;
                }
                "tool_result" if !answered.insert(call) => {
                    return Violation::at(index, REPEATED_RESULT);
                }
                "tool_result" if !open.remove(call) => return Violation::at(index, NO_CALL),
                _ => {}
            }
        }
    }
    Violation::at(caller, NO_RESULT).filter(|_| !open.is_empty())
}

/// What is wrong with one message.
fn content(messages: &[Value], index: usize) -> Option<Rule> {
    let (message, later) = (&messages[index], &messages[index + 1..]);
    if message["role"] == "system" {
        let next = later.iter().find(|it| it["role"] != "system");
        // One that only changes a setting may stand anywhere.
        let is_misplaced =
            !is_empty(&message["content"]) && next.is_some_and(|it| it["role"] == "user");
        return is_misplaced.then_some(MISPLACED_SYSTEM);
    }
    if is_empty(&message["content"]) {
        return (message["role"] == "user" || !later.is_empty()).then_some(EMPTY);
    }
    let is_latest_reply = later.iter().all(|it| it["role"] != "assistant");
    let of_block = |block: &Value| match (text(&block["type"]), text(&block["signature"])) {
        ("text", _) if block["text"] == "" => Some(EMPTY_TEXT),
        ("tool_result", _) if block["is_error"] == true && is_empty(&block["content"]) => {
            Some(EMPTY_ERROR)
        }
        ("thinking", "") => Some(UNSIGNED),
        ("thinking", signed) if is_latest_reply && signed.starts_with(OUR_SIGNATURE) => {
            (signed != signature(text(&block["thinking"]))).then_some(CHANGED_THINKING)
        }
        _ => None,
    };
    // White space beside other blocks is what the model itself often sends.
    let is_blank = |block: &Value| {
        block.as_str().or(block["text"].as_str()).is_some_and(|it| it.trim().is_empty())
    };
    let all_blank = blocks(message).iter().all(is_blank);
    blocks(message).iter().find_map(of_block).or(all_blank.then_some(BLANK_TEXT))
}

fn cache_marks(request: &Value) -> usize {
    let of_messages = items(&request["messages"]).iter().flat_map(blocks);
    let all = items(&request["tools"]).iter().chain(items(&request["system"])).chain(of_messages);
    all.filter(|block| !block["cache_control"].is_null()).count()
}
