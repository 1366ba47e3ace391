//! Decodes the requests in a run folder's `model.jsonl`.

use serde_json::{Value, json};

use super::conversation::Message;
use super::dialect::{Anthropic, Chat, Dialect, Gemini, Responses};

pub const FILE: &str = "model.jsonl";

/// `None` for a wire that this release does not speak.
pub fn dialect(name: &str) -> Option<&'static dyn Dialect> {
    let dialects: [&dyn Dialect; 4] = [&Chat, &Responses, &Anthropic, &Gemini];
    dialects.into_iter().find(|it| it.name() == name)
}

/// What one entry of a history holds. Some wires put results and text into one, and these then keep
/// the order in which they were sent.
pub fn decode_entry(dialect: &dyn Dialect, entry: &Value) -> Vec<Message> {
    let decode = |entry: &Value| dialect.decode(&json!({dialect.history_key(): [entry]})).messages;
    let whole = decode(entry);
    let parts =
        ["parts", "content"].into_iter().find_map(|key| Some((key, entry[key].as_array()?)));
    match parts.filter(|_| whole.len() > 1) {
        Some((key, parts)) => parts
            .iter()
            .flat_map(|part| decode(&json!({"role": entry["role"], key: [part]})))
            .collect(),
        None => whole,
    }
}
