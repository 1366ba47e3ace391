//! What every dialect does.

use serde_json::Value;

use super::error::{Problem, Trouble};
use super::partial_reply::{Change, Draft};
use crate::format::conversation::Conversation;

pub trait Dialect: Sync {
    fn name(&self) -> &'static str;

    /// The key of a request that holds its history.
    fn history_key(&self) -> &'static str;

    /// Clients differ, so whatever routes do not look at is ignored.
    fn decode(&self, request: &Value) -> Conversation;

    /// The first thing in a request's history for which the real provider would refuse it.
    fn violation(&self, request: &Value) -> Option<Violation>;

    /// The events that tell a client of a change to its reply.
    fn events(&self, reply: &Draft, change: &Change) -> Vec<Value>;

    /// An event as it is sent. `number` counts a reply's events from 0.
    fn frame(&self, event: Value, number: usize) -> String;

    /// The name under which a client reads an event with data of this `type`, or of none.
    fn name_of_event(&self, _kind: Option<String>) -> Option<String> {
        None
    }

    /// The reply to a request without a stream.
    fn whole(&self, reply: &Draft, reason: Option<&str>) -> Value;

    fn provider(&self) -> &'static dyn Provider;
}

/// What is the same on all of one provider's wires.
pub trait Provider: Sync {
    /// The status and the words that the provider has for a kind of trouble.
    fn problem(&self, trouble: Trouble) -> Problem;

    fn error_body(&self, problem: &Problem) -> Value;

    fn token_count(&self, tokens: usize) -> Value;

    fn model_list(&self, names: &[&str]) -> Value;
}

#[derive(Debug)]
pub struct Violation {
    /// The same words for the same kind, on every wire.
    pub rule: &'static str,
    /// The place in the history, from 0.
    pub index: usize,
    /// What the provider says to it. `docs/model.md` lists them all.
    pub refusal: &'static str,
}

impl Violation {
    pub(super) const NO_RESULT: &str = "a call has no result";
    pub(super) const NO_CALL: &str = "a result has no call";
    pub(super) const REPEATED_ID: &str = "an id is repeated";
    pub(super) const EMPTY: &str = "a message is empty";
    pub(super) const OUT_OF_ORDER: &str = "roles are out of order";

    pub(super) fn at(index: usize, (rule, refusal): (&'static str, &'static str)) -> Option<Self> {
        Some(Self { rule, index, refusal })
    }
}
