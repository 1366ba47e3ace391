//! A request for a reply, as it came in.

use axum::http::HeaderMap;
use serde_json::Value;

use crate::format::conversation::Conversation;
use crate::format::dialect::Dialect;

pub struct Incoming {
    pub dialect: &'static dyn Dialect,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub conversation: Conversation,
}
