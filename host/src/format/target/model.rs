//! `[model]`: what the scripted model must know of a program in order to tell its turns apart.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::values::Pattern;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSection {
    /// The models to list, for a program that asks.
    pub names: Vec<String>,
    /// Text that the program itself adds to a user's message.
    pub context: Vec<Pattern>,
    pub side_calls: Vec<SideCall>,
}

/// A request that is no part of the conversation, such as one for a title.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SideCall {
    #[serde(rename = "match")]
    pub matcher: Matcher,
    /// The reply.
    pub text: String,
    /// Whether a probe's own routes may answer it instead.
    #[serde(default)]
    pub fallback: bool,
}

/// Which requests are meant. `wit/llm.wit` documents the keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matcher {
    pub last_message: Option<String>,
    pub last_role: Option<String>,
    pub last_user_message: Option<String>,
    pub first_user_message: Option<String>,
    pub any_message: Option<String>,
    pub system_message: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    pub model: Option<String>,
    pub tool: Option<String>,
    pub has_tools: Option<bool>,
    pub wants_json: Option<bool>,
    pub rounds: Option<usize>,
    pub side_call: Option<bool>,
}
