//! A request for a reply, as it came in.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use serde_json::Value;

use crate::format::conversation::Conversation;
use crate::format::dialect::Dialect;

/// A header whose name holds one of these is never recorded or shown to the probe.
const CREDENTIAL_WORDS: [&str; 7] =
    ["auth", "cookie", "credential", "key", "password", "secret", "token"];

pub struct Incoming {
    pub dialect: &'static dyn Dialect,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub conversation: Conversation,
}

impl Incoming {
    /// The headers without credentials.
    pub fn public_headers(&self) -> BTreeMap<String, String> {
        let is_public = |name: &&str| !CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
        let names = self.headers.keys().map(|name| name.as_str()).filter(is_public);
        names.filter_map(|name| Some((name.to_owned(), self.header(name)?))).collect()
    }

    /// One that is repeated has its values joined with commas.
    pub fn header(&self, name: &str) -> Option<String> {
        let values = self.headers.get_all(name).iter();
        let texts: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (!texts.is_empty()).then(|| texts.join(", "))
    }
}
