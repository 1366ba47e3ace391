//! Which script a request gets.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;

use super::incoming::Incoming;
use super::script::Script;
use crate::format::conversation::{Conversation, Message, Tool};
use crate::format::target::{Matcher, SideCall};
use crate::rig::{Error, Result};

/// A script, and the requests that get it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default, rename = "match")]
    matcher: Matcher,
    pub(super) script: Script,
    times: Option<NonZeroU32>,
    #[serde(skip)]
    turn: Option<Turn>,
}

/// Tells a real turn from a side call that quotes its prompt and that the target file does not
/// list.
#[derive(Clone, Debug)]
struct Turn {
    shell_tool: Option<String>,
    /// The user's whole message, once a request has brought it.
    message: Option<String>,
}

impl Turn {
    /// Fails, with the reason, if a request contains the prompt but does not belong to this turn.
    fn check(&mut self, conversation: &Conversation) -> std::result::Result<(), String> {
        let offered = Vec::from_iter(conversation.tools.iter().map(Tool::full_name));
        if let Some(shell) = self.shell_tool.as_ref().filter(|it| !offered.contains(it)) {
            return Err(format!(
                "it offers the tools [{}], and not the agent's `{shell}`",
                offered.join(", ")
            ));
        }
        let message = conversation.user_messages().next_back().map_or("", |it| it.text.trim());
        if self.message.get_or_insert_with(|| message.to_owned()) != message {
            return Err("an earlier request had the prompt within other words".to_owned());
        }
        Ok(())
    }
}

impl Rule {
    /// Answers `prompt` after `rounds` rounds of tool calls. A retry gets the same reply.
    pub fn for_turn(prompt: &str, rounds: usize, script: Script, shell_tool: Option<&str>) -> Self {
        let last_user_message = Some(prompt.trim().to_owned());
        let matcher = Matcher { last_user_message, rounds: Some(rounds), ..Matcher::default() };
        let turn = Turn { shell_tool: shell_tool.map(str::to_owned), message: None };
        Self { matcher, script, times: None, turn: Some(turn) }
    }
}

fn matches(matcher: &Matcher, request @ Incoming { conversation, .. }: &Incoming) -> bool {
    let is_last = |last: Option<&Message>| {
        any_contains(&matcher.last_message, last)
            && matcher.last_role.as_ref().is_none_or(|role| last.is_some_and(|it| it.role == *role))
    };
    let has_header = |(name, text): (&String, &String)| {
        request.header(name).is_some_and(|value| value.contains(text))
    };
    let (messages, tools) = (&conversation.messages, &conversation.tools);
    (is_last(messages.last()) || is_last(conversation.last_non_instruction()))
        && any_contains(&matcher.last_user_message, conversation.user_messages().next_back())
        && any_contains(&matcher.first_user_message, conversation.user_messages().next())
        && any_contains(&matcher.any_message, messages)
        && any_contains(&matcher.system_message, messages.iter().filter(|it| it.is_instruction()))
        && matcher.headers.iter().flatten().all(has_header)
        && matcher.model.as_ref().is_none_or(|model| conversation.model.contains(model))
        && matcher.tool.as_ref().is_none_or(|name| tools.iter().any(|it| it.full_name() == *name))
        && matcher.has_tools.is_none_or(|wanted| tools.is_empty() != wanted)
        && matcher.wants_json.is_none_or(|wanted| conversation.wants_json == wanted)
        && matcher.rounds.is_none_or(|rounds| conversation.rounds() == rounds)
}

/// Whether one of the messages holds the text, if a text is asked for.
fn any_contains<'a>(
    text: &Option<String>,
    messages: impl IntoIterator<Item = &'a Message>,
) -> bool {
    text.as_ref().is_none_or(|text| messages.into_iter().any(|it| it.text.contains(text)))
}

/// What becomes of a request. Without a script, it is refused.
pub(super) struct Routed {
    pub route: Option<u32>,
    pub side_call: bool,
    pub script: Option<Script>,
    /// Why the request was not treated as the turn whose prompt it contains.
    pub mismatch: Option<String>,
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

    /// Removing a route that has used up its `times` is no error, since the probe cannot know when
    /// it has.
    pub fn remove(&mut self, id: u32) -> Result<()> {
        if !(1..=self.last_id).contains(&id) {
            return Err(Error::Invalid(format!("there is no model route {id}")));
        }
        self.live.remove(&id);
        Ok(())
    }

    /// A side call gets the target's answer, and any other request the newest route that matches.
    pub fn take(&mut self, request: &Incoming, side_calls: &[SideCall]) -> Routed {
        let side_call = side_calls.iter().find(|call| matches(&call.matcher, request));
        let mut mismatch = None;
        let mut answers = |rule: &mut Rule| {
            let is_candidate = side_call.is_none_or(|call| call.fallback && rule.turn.is_none())
                && rule.matcher.side_call.is_none_or(|wanted| wanted == side_call.is_some())
                && matches(&rule.matcher, request);
            let turn = rule.turn.as_mut().filter(|_| is_candidate);
            let Some(Err(why)) = turn.map(|it| it.check(&request.conversation)) else {
                return is_candidate;
            };
            mismatch.get_or_insert(why);
            false
        };
        let newest =
            self.live.iter_mut().rev().find_map(|(id, rule)| answers(rule).then_some((*id, rule)));
        let Some((id, rule)) = newest else {
            let script = side_call.map(|call| Script::from_text(&call.text));
            return Routed { route: None, side_call: side_call.is_some(), script, mismatch };
        };
        let script = Some(rule.script.clone());
        if let Some(times) = rule.times {
            rule.times = NonZeroU32::new(times.get() - 1);
            if rule.times.is_none() {
                self.live.remove(&id);
            }
        }
        Routed { route: Some(id), side_call: side_call.is_some(), script, mismatch: None }
    }
}
