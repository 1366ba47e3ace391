//! The HTTP on one connection: pairs responses with requests, and carries out the triggers.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde::de::IgnoredAny;

use super::armed::Triggers;
use super::events::Events;
use super::framing::{self, Framer, Piece, RequestHead, ResponseHead, StreamKind};
use super::pipe::{Close, Marker, Pipe};
use super::traffic::{SharedRequest, Traffic};
use super::{Action, ArmedTrigger};

/// How long a connection's first bytes are withheld if they are too few to show whether they are
/// HTTP. The client of another protocol may be waiting for an answer to them.
const DETECTION_TIMEOUT: Duration = Duration::from_secs(2);
/// Reading pauses at this many pipelined requests without an answer, which bounds their memory.
const MAX_UNANSWERED: usize = 4096;

/// The parts of a connection that the tracker acts on.
pub struct ConnectionParts<'a> {
    pub up: &'a mut Pipe,
    pub down: &'a mut Pipe,
    pub traffic: &'a mut Traffic,
    pub triggers: &'a mut Triggers,
    pub now: Instant,
}

#[derive(Default)]
pub struct HttpTracker {
    connection: u32,
    requests: Framer,
    responses: Framer,
    /// A request has been seen, so the protocol is known.
    is_http: bool,
    /// How many triggers had been armed when the current request began.
    armed_before: usize,
    route: Route,
    /// Incomplete heads, kept back because a trigger may want all of the message.
    withheld_request: Vec<u8>,
    withheld_response: Vec<u8>,
    detection_deadline: Option<Instant>,
    /// The requests whose response has not fully arrived, oldest first.
    unanswered: VecDeque<Exchange>,
    /// Follows the current response, if it is a stream whose events are of interest.
    events: Option<Events>,
}

/// Where the TUI's bytes go.
#[derive(Clone, Copy, Default, PartialEq)]
enum Route {
    #[default]
    Server,
    Withheld,
    /// Nowhere, until the end of this request.
    Discarded,
    /// Nowhere, because the connection is about to close.
    Closed,
}

struct Exchange {
    request: SharedRequest,
    method: String,
    reply: Reply,
}

enum Reply {
    /// The server's own response, with the trigger that will act on it, if any.
    Relayed(Option<ArmedTrigger>),
    Synthetic {
        status: u16,
        bytes: Vec<u8>,
        closes: bool,
    },
    HangUp,
}

impl HttpTracker {
    pub fn new(connection: u32) -> Self {
        Self { connection, ..Self::default() }
    }

    pub fn wants_requests(&self) -> bool {
        self.unanswered.len() < MAX_UNANSWERED
    }

    /// False before the first request, which is about to come, and for any other protocol.
    pub fn is_between_exchanges(&self) -> bool {
        self.is_http && self.unanswered.is_empty() && self.requests.is_between_messages()
    }

    /// When to call [`Self::stop_withholding_request`], if nothing more arrives.
    pub fn detection_deadline(&self) -> Option<Instant> {
        self.detection_deadline
    }

    /// The request whose response a close from the server completes.
    pub fn completed_by_close(&self) -> Option<&SharedRequest> {
        let exchange = self.unanswered.front().filter(|_| self.responses.ends_at_close());
        exchange.map(|exchange| &exchange.request)
    }

    pub fn tui_sent(&mut self, mut input: &[u8], parts: &mut ConnectionParts<'_>) {
        self.detection_deadline = None;
        while !input.is_empty() && self.route != Route::Closed {
            if self.requests.is_between_messages() {
                self.armed_before = parts.triggers.ever_armed();
                let withhold = parts.triggers.may_stop_a_request();
                self.route = if withhold { Route::Withheld } else { Route::Server };
            }
            let (length, piece) = self.requests.next_of_request(input);
            let (bytes, rest) = input.split_at(length);
            input = rest;
            match (piece, self.route) {
                (Piece::PartOfHead, Route::Withheld) => self.withhold_request(bytes, parts),
                (Piece::Head(head), _) => self.begin_exchange(head, parts),
                (Piece::OtherProtocol, Route::Discarded) => self.route = Route::Closed,
                (Piece::OtherProtocol, _) => self.stop_withholding_request(parts),
                (Piece::PartOfHead | Piece::Body, _) => {}
            }
            match self.route {
                Route::Server => parts.up.push(bytes, parts.now),
                Route::Withheld => self.withheld_request.extend_from_slice(bytes),
                Route::Discarded if self.requests.is_between_messages() => {
                    self.route = Route::Server;
                }
                Route::Discarded | Route::Closed => {}
            }
            self.send_own_replies(parts);
        }
    }

    pub fn server_sent(&mut self, mut input: &[u8], parts: &mut ConnectionParts<'_>) {
        while !input.is_empty() {
            let Some(Exchange { method, reply: Reply::Relayed(trigger), .. }) =
                self.unanswered.front()
            else {
                // An HTTP server sends nothing without a request, so this is another protocol.
                return self.relay_other_protocol(input, parts);
            };
            let payload = self.responses.payload_ahead();
            let (length, piece) = self.responses.next_of_response(input, method);
            let (bytes, rest) = input.split_at(length);
            input = rest;
            match piece {
                Piece::OtherProtocol => self.relay_other_protocol(bytes, parts),
                Piece::PartOfHead if trigger.is_some() => {
                    self.withheld_response.extend_from_slice(bytes);
                }
                Piece::PartOfHead => parts.down.push(bytes, parts.now),
                Piece::Head(head) if head.is_interim() => self.relay_response(bytes, parts),
                Piece::Head(head) => {
                    self.begin_response(&head, bytes, parts);
                    self.end_exchange_if_complete(parts);
                }
                Piece::Body => {
                    let payload = &bytes[..payload.min(length as u64) as usize];
                    if let Some(passed) = self.breaks_within(payload, parts.traffic) {
                        parts.down.push(passed, parts.now);
                        return self.hang_up(parts);
                    }
                    parts.down.push(bytes, parts.now);
                    self.end_exchange_if_complete(parts);
                }
            }
        }
    }

    pub fn tui_closed(&mut self, close: Close, parts: &mut ConnectionParts<'_>) {
        self.stop_withholding_request(parts);
        parts.up.push_close(close, parts.now);
    }

    pub fn server_closed(&mut self, close: Close, parts: &mut ConnectionParts<'_>) {
        self.relay_response(&[], parts);
        parts.down.push_close(close, parts.now);
    }

    pub fn stop_withholding_request(&mut self, parts: &mut ConnectionParts<'_>) {
        self.detection_deadline = None;
        if self.route == Route::Withheld {
            self.route = Route::Server;
            parts.up.push(&mem::take(&mut self.withheld_request), parts.now);
        }
    }

    /// Decides whether more of an incomplete head is worth waiting for.
    fn withhold_request(&mut self, bytes: &[u8], parts: &mut ConnectionParts<'_>) {
        if self.is_http {
            return;
        }
        let start = [&self.withheld_request, bytes].concat();
        if !framing::resembles_a_request(&start) {
            self.stop_withholding_request(parts);
        } else if !start.contains(&b'\n') {
            self.detection_deadline = Some(parts.now + DETECTION_TIMEOUT);
        }
    }

    fn begin_exchange(&mut self, head: RequestHead, parts: &mut ConnectionParts<'_>) {
        self.is_http = true;
        let request = parts.traffic.begin(self.connection, &head.method, &head.target);
        let stoppable = self.route == Route::Withheld;
        let seen = request.lock().clone();
        let reply = match parts.triggers.claim(&seen, self.armed_before, stoppable) {
            Some(trigger) if trigger.action().is_on_response() => Reply::Relayed(Some(trigger)),
            Some(trigger) if trigger.fire(&request, parts.traffic) => {
                self.stop_request(&trigger, &head, parts)
            }
            _ => Reply::Relayed(None),
        };
        self.stop_withholding_request(parts);
        self.withheld_request.clear();
        self.unanswered.push_back(Exchange { request, method: head.method, reply });
    }

    fn stop_request(
        &mut self,
        trigger: &ArmedTrigger,
        head: &RequestHead,
        parts: &mut ConnectionParts<'_>,
    ) -> Reply {
        match trigger.action() {
            Action::HoldRequest(hold) => {
                parts.up.push_hold(trigger, hold.map(|hold| parts.now + hold));
                Reply::Relayed(None)
            }
            Action::Status { status, body } => {
                // After a refused `Expect` nobody can tell whether a body follows, so that closes.
                self.route = if head.expects_continue { Route::Closed } else { Route::Discarded };
                let closes = head.is_last || head.expects_continue;
                let bytes = synthetic_response(&head.method, *status, body, closes);
                Reply::Synthetic { status: *status, bytes, closes }
            }
            _ => {
                self.route = Route::Closed;
                Reply::HangUp
            }
        }
    }

    fn begin_response(
        &mut self,
        head: &ResponseHead,
        bytes: &[u8],
        parts: &mut ConnectionParts<'_>,
    ) {
        let Some(exchange) = self.unanswered.front() else { return };
        let request = exchange.request.clone();
        if let Reply::Relayed(Some(trigger)) = &exchange.reply
            && trigger.fire(&request, parts.traffic)
        {
            match trigger.action() {
                Action::HoldResponse(hold) => {
                    parts.down.push_hold(trigger, hold.map(|hold| parts.now + hold));
                }
                _ => return self.hang_up(parts),
            }
        }
        self.events =
            head.stream.filter(|_| parts.traffic.watches_events()).map(|kind| match kind {
                StreamKind::ServerSent => Events::ServerSent(Default::default()),
                StreamKind::WebSocket => Events::WebSocket(Default::default()),
            });
        self.relay_response(bytes, parts);
        parts.down.push_marker(Marker::Head(request, head.status));
        if head.switches_protocol {
            self.stop_watching_requests(parts);
        }
    }

    /// If the connection is to break before an event that ends in `payload`, gives what comes before.
    /// A client drops an event that lacks its end, so earlier reads need not be kept back.
    fn breaks_within<'a>(&mut self, payload: &'a [u8], traffic: &Traffic) -> Option<&'a [u8]> {
        let (events, exchange) = self.events.as_mut().zip(self.unanswered.front())?;
        let (mut rest, mut passed) = (payload, 0);
        while let Some(kind) = events.next(&mut rest) {
            if traffic.breaks_before(&exchange.request.lock(), &kind) {
                return Some(&payload[..passed]);
            }
            passed = payload.len() - rest.len();
        }
        None
    }

    fn end_exchange_if_complete(&mut self, parts: &mut ConnectionParts<'_>) {
        if let Some(exchange) =
            self.unanswered.pop_front_if(|_| self.responses.is_between_messages())
        {
            parts.down.push_marker(Marker::End(exchange.request));
            self.send_own_replies(parts);
        }
    }

    /// Sends the proxy's own replies in order: each waits until its request is read and the earlier
    /// requests are answered.
    fn send_own_replies(&mut self, parts: &mut ConnectionParts<'_>) {
        while let Some(exchange) = self.unanswered.front() {
            match &exchange.reply {
                Reply::Relayed(_) => return,
                Reply::HangUp => return self.hang_up(parts),
                _ if self.route == Route::Discarded && self.unanswered.len() == 1 => return,
                Reply::Synthetic { status, bytes, closes } => {
                    parts.down.push(bytes, parts.now);
                    parts.down.push_marker(Marker::Head(exchange.request.clone(), *status));
                    parts.down.push_marker(Marker::End(exchange.request.clone()));
                    if *closes || (self.route == Route::Closed && self.unanswered.len() == 1) {
                        return self.hang_up(parts);
                    }
                }
            }
            self.unanswered.pop_front();
        }
    }

    fn hang_up(&mut self, parts: &mut ConnectionParts<'_>) {
        self.route = Route::Closed;
        self.unanswered.clear();
        parts.down.push_close(Close::Full, parts.now);
    }

    fn relay_response(&mut self, bytes: &[u8], parts: &mut ConnectionParts<'_>) {
        parts.down.push(&mem::take(&mut self.withheld_response), parts.now);
        parts.down.push(bytes, parts.now);
    }

    fn relay_other_protocol(&mut self, bytes: &[u8], parts: &mut ConnectionParts<'_>) {
        self.responses.stop_parsing();
        self.stop_watching_requests(parts);
        self.relay_response(bytes, parts);
    }

    fn stop_watching_requests(&mut self, parts: &mut ConnectionParts<'_>) {
        self.requests.stop_parsing();
        self.stop_withholding_request(parts);
    }
}

/// The whole response of a `status` action.
fn synthetic_response(method: &str, status: u16, body: &str, closes: bool) -> Vec<u8> {
    let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
    let mut response = format!("HTTP/1.1 {status} {}\r\n", reason.unwrap_or_default());
    let body = framing::has_body(method, status).then_some(body);
    if let Some(body) = body {
        let is_json = serde_json::from_str::<IgnoredAny>(body).is_ok();
        let kind = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
        response += &format!("content-type: {kind}\r\ncontent-length: {}\r\n", body.len());
    }
    if closes {
        response += "connection: close\r\n";
    }
    (response + "\r\n" + body.unwrap_or_default()).into_bytes()
}
