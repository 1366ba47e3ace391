//! What crossed one wire, for the probe to read and for the timeline. It never sees a header.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::format::timeline::{Event, Lane};
use crate::format::trace::Link;
use crate::rig::Context;
use crate::util::bounded::push_bounded;

const MAX_REQUESTS: usize = 4096;

/// A request that reached the proxy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Request {
    pub id: u32,
    pub connection: u32,
    pub method: String,
    pub path: String,
    /// What follows the `?`; empty if nothing does.
    pub query: String,
    pub at_ms: f64,
    pub status: Option<u16>,
    pub state: RequestState,
}

/// How much of the response has been passed on to the TUI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RequestState {
    Pending,
    Responding,
    Done,
    Failed,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// A request whose status and state stay current for all who keep it.
pub(super) type SharedRequest = Arc<Mutex<Request>>;

pub(super) struct Traffic {
    context: Context,
    tui: String,
    last_id: u32,
    latest: VecDeque<SharedRequest>,
    /// By connection and id. An event stream stays here long after it has left `latest`.
    in_progress: BTreeMap<(u32, u32), SharedRequest>,
}

impl Traffic {
    pub fn new(context: &Context, tui: &str) -> Self {
        Self {
            context: context.clone(),
            tui: tui.to_owned(),
            last_id: 0,
            latest: VecDeque::new(),
            in_progress: BTreeMap::new(),
        }
    }

    pub fn tui(&self) -> &str {
        &self.tui
    }

    pub fn watches_events(&self) -> bool {
        self.context.fault_points.is_enabled()
    }

    /// Whether a planted fault breaks this response just before an event of this kind.
    pub fn breaks_before(&self, request: &Request, kind: &str) -> bool {
        let link = Link::Tui(self.tui.clone());
        self.context.fault_points.pass(&link, &request.method, &request.path, kind).is_some()
    }

    /// Notes a fault on the timeline.
    pub fn note(&self, text: impl fmt::Display) {
        self.context.timeline.note(Lane::Fault, format!("{}: {text}", self.tui));
    }

    pub fn begin(&mut self, connection: u32, method: &str, target: &str) -> SharedRequest {
        self.last_id += 1;
        let (id, timeline) = (self.last_id, &self.context.timeline);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let request = Arc::new(Mutex::new(Request {
            id,
            connection,
            method: method.to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            at_ms: timeline.now_ms(),
            status: None,
            state: RequestState::Pending,
        }));
        let (tui, method, path) = (self.tui.clone(), method.to_owned(), path.to_owned());
        timeline.record(Event::Request { tui, id, method, path });
        push_bounded(&mut self.latest, Arc::clone(&request), MAX_REQUESTS);
        self.in_progress.insert((connection, id), Arc::clone(&request));
        self.context.activity.bump();
        request
    }

    /// The head of the response was passed on.
    pub fn respond(&self, request: &SharedRequest, status: u16) {
        let mut request = request.lock();
        (request.status, request.state) = (Some(status), RequestState::Responding);
        self.record_response(&request);
        self.context.activity.bump();
    }

    pub fn end(&mut self, request: &SharedRequest, state: RequestState) {
        let mut request = request.lock();
        self.in_progress.remove(&(request.connection, request.id));
        request.state = state;
        if request.status.is_none() {
            self.record_response(&request);
        }
        self.context.activity.bump();
    }

    /// Nothing more will reach the TUI on this connection.
    pub fn fail_all(&mut self, connection: u32) {
        let unfinished: Vec<SharedRequest> = self.in_progress(connection).cloned().collect();
        unfinished.iter().for_each(|request| self.end(request, RequestState::Failed));
    }

    /// Oldest first. There are several only if the TUI pipelines.
    pub fn in_progress(&self, connection: u32) -> impl Iterator<Item = &SharedRequest> {
        self.in_progress.range((connection, 0)..=(connection, u32::MAX)).map(|(_, request)| request)
    }

    pub fn after(&self, id: u32) -> Vec<Request> {
        let newer = self.last_id.saturating_sub(id) as usize;
        let first = self.latest.len().saturating_sub(newer);
        self.latest.range(first..).map(|request| request.lock().clone()).collect()
    }

    fn record_response(&self, &Request { id, status, .. }: &Request) {
        self.context.timeline.record(Event::Response { tui: self.tui.clone(), id, status });
    }
}
