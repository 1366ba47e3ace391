//! The interfaces that a dialect and a provider implement.

use std::borrow::Cow;

use serde_json::Value;

use super::error::{ApiError, ErrorKind};
use super::partial_reply::{Change, PartialReply};
use crate::format::conversation::{Conversation, Tool};

pub trait Dialect: Sync {
    fn name(&self) -> &'static str;

    /// The key of a request that holds its history.
    fn history_key(&self) -> &'static str;

    /// Ignores whatever routes do not match on, because clients differ in it.
    fn decode(&self, request: &Value) -> Conversation;

    /// The tool that a script means by a name that the request does not list. A program may leave
    /// some of its tools for the model to search for.
    fn unlisted_tool(&self, name: &str) -> Tool {
        Tool::named(name)
    }

    /// A request's body, with what is mended that this provider is not known to refuse.
    fn mend<'a>(&self, body: &'a str) -> Cow<'a, str> {
        body.into()
    }

    /// The first thing in a request's history for which the real provider would refuse it.
    fn violation(&self, request: &Value, model: &str) -> Option<Violation>;

    /// Whether the provider begins a stream, and sends this kind of error inside it.
    fn fails_in_stream(&self, _: ErrorKind) -> bool {
        false
    }

    /// The events that tell a client of a change to its reply.
    fn events(&self, reply: &PartialReply, change: &Change) -> Vec<Value>;

    /// An event as it is sent. `number` counts a reply's events from 0.
    fn frame(&self, event: Value, number: usize) -> String;

    /// The name of the server-sent event whose data has this `type`, if the wire names its events.
    fn event_name(&self, _kind: Option<String>) -> Option<String> {
        None
    }

    /// The body of the reply to a request that asked for no stream.
    fn full_body(&self, reply: &PartialReply, reason: Option<&str>) -> Value;

    fn provider(&self) -> &'static dyn Provider;
}

/// What is the same on all of one provider's wires.
pub trait Provider: Sync {
    /// The status and the message that the provider gives for this kind of error.
    fn api_error(&self, error_kind: ErrorKind) -> ApiError;

    fn error_body(&self, api_error: &ApiError) -> Value;

    fn token_count(&self, tokens: usize) -> Value;

    fn model_list(&self, names: &[&str]) -> Value;
}

#[derive(Debug)]
pub struct Violation {
    /// The name of the rule, which is the same on every wire.
    pub rule: &'static str,
    /// The place in the history, from 0.
    pub index: usize,
    /// The provider's error message. `docs/model.md` lists them all.
    pub refusal: &'static str,
}

impl Violation {
    pub(super) const NO_RESULT: &str = "a call has no result";
    pub(super) const NO_CALL: &str = "a result has no call";
    pub(super) const REPEATED_ID: &str = "an id is repeated";
    pub(super) const EMPTY: &str = "a message is empty";
    pub(super) const OUT_OF_ORDER: &str = "roles are out of order";
    pub(super) const UNSIGNED: &str = "reasoning has lost its signature";
    pub(super) const ENDS_ON_MODEL: &str = "the history ends on the model";

    pub(super) fn at(index: usize, (rule, refusal): (&'static str, &'static str)) -> Option<Self> {
        Some(Self { rule, index, refusal })
    }
}
