//! Decodes the requests in a run folder's `model.jsonl`.

use std::ops::Range;

use serde_json::Value;

use super::conversation::Message;
use super::dialect::{Anthropic, Chat, Dialect, Gemini, Responses};

pub const FILE: &str = "model.jsonl";

pub struct DecodedRequest {
    pub messages: Vec<Message>,
    /// The rule that the history breaks, and the messages that break it.
    pub broken: Option<(String, Range<usize>)>,
}

/// `None` for a wire that this release does not speak.
pub fn decode(dialect: &str, path: &str, body: &Value) -> Option<DecodedRequest> {
    let dialects: [&dyn Dialect; 4] = [&Chat, &Responses, &Anthropic, &Gemini];
    let dialect = dialects.into_iter().find(|it| it.name() == dialect)?;
    // One entry of a wire's history can be several messages, or part of one.
    let messages_before = |entry: usize| {
        let mut start = body.clone();
        start[dialect.history_key()]
            .as_array_mut()
            .into_iter()
            .for_each(|history| history.truncate(entry));
        dialect.decode(&start).messages.len()
    };
    // One wire names the model in the path.
    let broken = dialect.violation(body, body["model"].as_str().unwrap_or(path)).map(|it| {
        let (first, end) = (messages_before(it.index), messages_before(it.index + 1));
        (format!("{}: “{}”", it.rule, it.refusal), first.min(end.saturating_sub(1))..end)
    });
    Some(DecodedRequest { messages: dialect.decode(body).messages, broken })
}
