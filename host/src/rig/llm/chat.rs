//! The parts of a chat request that routes look at. Clients differ, so the rest is ignored.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A header whose name holds one of these is never recorded or shown to the probe.
const CREDENTIAL_WORDS: [&str; 7] =
    ["auth", "cookie", "credential", "key", "password", "secret", "token"];

#[derive(Deserialize)]
pub struct Chat {
    #[serde(default)]
    pub model: String,
    pub messages: Vec<Message>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    tools: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize)]
pub struct Message {
    pub role: String,
    #[serde(default, rename = "content", deserialize_with = "text_of_content")]
    pub text: String,
}

/// Content is a string, null, or parts, of which those with text count.
fn text_of_content<'de, D: Deserializer<'de>>(parser: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(parser)? {
        Value::String(text) => text,
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    })
}

impl Chat {
    pub fn streams(&self) -> bool {
        self.stream == Some(true)
    }

    pub fn wants_streamed_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().flatten().filter_map(|tool| {
            tool["function"]["name"].as_str().or_else(|| tool["custom"]["name"].as_str())
        })
    }

    pub fn user_messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| message.role == "user")
    }
}

/// The headers without credentials. One that is repeated has its values joined with commas.
pub fn public_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let is_public = |name: &&str| !CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
    let names = headers.keys().map(|name| name.as_str()).filter(is_public);
    names.filter_map(|name| Some((name.to_owned(), header_text(headers, name)?))).collect()
}

pub fn header_text(headers: &HeaderMap, name: &str) -> Option<String> {
    let values = headers.get_all(name).iter();
    let texts: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!texts.is_empty()).then(|| texts.join(", "))
}
