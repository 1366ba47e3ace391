//! A request's headers, as routes and the evidence see them.

use std::collections::BTreeMap;

use axum::http::HeaderMap;

/// A header whose name holds one of these is never recorded or shown to the probe.
const CREDENTIAL_WORDS: [&str; 7] =
    ["auth", "cookie", "credential", "key", "password", "secret", "token"];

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
