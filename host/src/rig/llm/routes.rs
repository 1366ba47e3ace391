//! Which script a request gets.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use axum::http::HeaderMap;
use serde::Deserialize;

use super::chat::{Chat, Message, header_text};
use super::script::Script;
use crate::rig::{Error, Result};

/// A script, and the requests that get it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default, rename = "match")]
    matcher: Matcher,
    pub(super) script: Script,
    times: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Matcher {
    last_message: Option<String>,
    last_role: Option<String>,
    last_user_message: Option<String>,
    first_user_message: Option<String>,
    any_message: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    tool: Option<String>,
    has_tools: Option<bool>,
}

impl Matcher {
    fn matches(&self, chat: &Chat, headers: &HeaderMap) -> bool {
        let last = chat.messages.last();
        let has_header = |(name, text): (&String, &String)| {
            header_text(headers, name).is_some_and(|value| value.contains(text))
        };
        says(&self.last_message, last)
            && self.last_role.as_ref().is_none_or(|role| last.is_some_and(|it| it.role == *role))
            && says(&self.last_user_message, chat.user_messages().next_back())
            && says(&self.first_user_message, chat.user_messages().next())
            && says(&self.any_message, &chat.messages)
            && self.headers.iter().flatten().all(has_header)
            && self.tool.as_ref().is_none_or(|tool| chat.tool_names().any(|name| name == tool))
            && self.has_tools.is_none_or(|wanted| chat.tool_names().next().is_some() == wanted)
    }
}

/// Whether one of the messages holds the text, if a text is asked for.
fn says<'a>(text: &Option<String>, messages: impl IntoIterator<Item = &'a Message>) -> bool {
    text.as_ref().is_none_or(|text| messages.into_iter().any(|it| it.text.contains(text)))
}

#[derive(Default)]
pub(super) struct Routes {
    live: BTreeMap<u32, Rule>,
    last_id: u32,
}

impl Routes {
    pub fn count(&self) -> usize {
        self.live.len()
    }

    pub fn add(&mut self, rule: Rule) -> u32 {
        self.last_id += 1;
        self.live.insert(self.last_id, rule);
        self.last_id
    }

    /// A route that wore out may be removed too: the probe cannot know whether it just did.
    pub fn remove(&mut self, id: u32) -> Result<()> {
        if !(1..=self.last_id).contains(&id) {
            return Err(Error::Invalid(format!("there is no model route {id}")));
        }
        self.live.remove(&id);
        Ok(())
    }

    /// Uses the newest route that matches.
    pub fn take(&mut self, chat: &Chat, headers: &HeaderMap) -> Option<(u32, Script)> {
        let (&id, rule) =
            self.live.iter_mut().rfind(|(_, rule)| rule.matcher.matches(chat, headers))?;
        let script = rule.script.clone();
        if let Some(times) = rule.times {
            rule.times = NonZeroU32::new(times.get() - 1);
            if rule.times.is_none() {
                self.live.remove(&id);
            }
        }
        Some((id, script))
    }
}
