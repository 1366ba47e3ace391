//! What the probe can learn about requests. Only the latest are kept, so memory stays flat.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;
use serde_json::value::RawValue;

use super::incoming::Incoming;
use super::routes::Routed;
use crate::format::conversation::Tool;
use crate::format::trace::FaultAction;
use crate::rig::{Error, Result};
use crate::util::bounded::push_bounded;
use crate::util::text::clip;

const MAX_REQUESTS: usize = 1024;
const MAX_BODIES: usize = 16;
/// Far above any real message, and still small when every kept request has one.
const MAX_MESSAGE_BYTES: usize = 256 * 1024;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Request {
    pub id: u32,
    pub at_ms: f64,
    pub dialect: &'static str,
    pub route: Option<u32>,
    /// Whether the target file lists it as a side call, such as the request for a title.
    pub side_call: bool,
    pub model: String,
    pub stream: bool,
    pub headers: BTreeMap<String, String>,
    pub tools: Vec<String>,
    pub messages: usize,
    pub last_role: String,
    pub last_message: String,
    pub state: RequestState,
    /// What a trace or a sweep did to its reply.
    pub fault: Option<FaultAction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequestState {
    Playing,
    Done,
    HungUp,
}

/// The request with which a turn begins.
#[derive(Clone)]
pub enum FirstRequest {
    OnRoute(u32),
    /// An agent may reword a prompt, so its text is only one sign of it.
    After {
        request: u32,
        prompt: String,
        is_queued: bool,
    },
}

#[derive(Default)]
pub(super) struct Requests {
    last_id: u32,
    latest: VecDeque<Request>,
    bodies: VecDeque<(u32, Box<RawValue>)>,
    playing: BTreeSet<u32>,
    /// The requests at a `manual` step that the probe has not fetched yet, however old they are.
    pub pending_manual: VecDeque<Request>,
}

impl Requests {
    pub fn add(
        &mut self,
        at_ms: f64,
        incoming @ Incoming { dialect, conversation, .. }: &Incoming,
        Routed { route, side_call, .. }: &Routed,
        body: Box<RawValue>,
    ) -> Request {
        self.last_id += 1;
        let last = conversation.last_non_instruction().or(conversation.messages.last());
        let request = Request {
            id: self.last_id,
            at_ms,
            dialect: dialect.name(),
            route: *route,
            side_call: *side_call,
            model: conversation.model.clone(),
            stream: conversation.streams,
            headers: incoming.public_headers(),
            tools: conversation.tools.iter().map(Tool::full_name).collect(),
            messages: conversation.messages.len(),
            last_role: last.map(|message| message.role.clone()).unwrap_or_default(),
            last_message: clip(last.map_or("", |message| &message.text), MAX_MESSAGE_BYTES)
                .into_owned(),
            state: RequestState::Playing,
            fault: None,
        };
        self.playing.insert(request.id);
        push_bounded(&mut self.latest, request.clone(), MAX_REQUESTS);
        push_bounded(&mut self.bodies, (request.id, body), MAX_BODIES);
        request
    }

    pub fn end(&mut self, id: u32, state: RequestState) {
        self.playing.remove(&id);
        self.copies(id).for_each(|request| request.state = state);
    }

    pub fn record_fault(&mut self, id: u32, fault: FaultAction) {
        self.copies(id).for_each(|request| request.fault = Some(fault));
    }

    fn copies(&mut self, id: u32) -> impl Iterator<Item = &mut Request> {
        let kept = self.latest.iter_mut().chain(&mut self.pending_manual);
        kept.filter(move |request| request.id == id)
    }

    pub fn after(&self, id: u32) -> Vec<Request> {
        self.latest.iter().filter(|request| request.id > id).cloned().collect()
    }

    /// Up to `limit` requests, and fewer if they are large. Only the last page is empty.
    pub fn page(&self, after: u32, limit: usize) -> Vec<Request> {
        let mut bytes = 0;
        let fits = |request: &&Request| {
            let has_room = bytes < PAGE_BYTES;
            bytes += request.last_message.len();
            has_room
        };
        let newer = self.latest.iter().filter(|it| it.id > after);
        newer.take(limit.max(1)).take_while(fits).cloned().collect()
    }

    /// Whether a reply is in progress. Side calls do not count.
    pub fn is_replying(&self) -> bool {
        self.latest.iter().any(|it| it.state == RequestState::Playing && !it.side_call)
    }

    pub fn last_id(&self) -> u32 {
        self.last_id
    }

    pub fn has_come(&self, first: &FirstRequest) -> bool {
        self.latest.iter().any(|it| match first {
            FirstRequest::OnRoute(route) => it.route == Some(*route),
            FirstRequest::After { request, prompt, is_queued } => {
                // The turn before a queued prompt goes on with requests of its own.
                let is_new_turn =
                    !is_queued || it.last_role == "user" || it.last_message.contains(prompt);
                it.id > *request && !it.side_call && is_new_turn
            }
        })
    }

    pub fn body(&self, id: u32) -> Result<Box<RawValue>> {
        let found = self.bodies.iter().find(|(kept, _)| *kept == id);
        found.map(|(_, body)| body.clone()).ok_or_else(|| {
            Error::NotFound(format!("model request {id} is not one of the latest {MAX_BODIES}"))
        })
    }

    /// Why a request that is not waiting for an answer cannot have one.
    pub fn why_unanswerable(&self, id: u32) -> Error {
        let hung_up = |it: &Request| it.id == id && it.state == RequestState::HungUp;
        if !(1..=self.last_id).contains(&id) {
            Error::Invalid(format!("there is no model request {id}"))
        } else if self.playing.contains(&id) {
            Error::Invalid(format!("model request {id} has not reached a `manual` step"))
        } else if self.latest.iter().any(hung_up) {
            Error::Gone(format!("the client of model request {id} hung up"))
        } else {
            Error::Gone(format!("the reply to model request {id} has ended"))
        }
    }
}
