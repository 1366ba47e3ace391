//! The HTTP on one connection: pairs responses with requests, and carries out the triggers.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde::de::IgnoredAny;

use super::armed::Triggers;
use super::events::Events;
use super::framing::{self, Framer, Piece, RequestHead, ResponseHead, StreamKind};
use super::pipe::{Close, Milestone, Pipe};
use super::traffic::{LiveRequest, Traffic};
use super::{Action, Armed};

/// How long a connection's first bytes are withheld, if they stop short of showing whether they
/// are HTTP. Another protocol may be waiting for an answer to them.
const DOUBT: Duration = Duration::from_secs(2);
/// Reading pauses at this many pipelined requests without an answer, which bounds their memory.
const MOST_UNANSWERED: usize = 4096;

/// What a conversation acts on.
pub struct Surroundings<'a> {
    pub up: &'a mut Pipe,
    pub down: &'a mut Pipe,
    pub traffic: &'a mut Traffic,
    pub triggers: &'a mut Triggers,
    pub now: Instant,
}

#[derive(Default)]
pub struct Conversation {
    connection: u32,
    requests: Framer,
    responses: Framer,
    /// A request has been seen, so the protocol is not in doubt.
    is_http: bool,
    /// How many triggers had been armed when the current request began.
    armed_before: usize,
    route: Route,
    /// Incomplete heads, kept back because a trigger may want all of the message.
    withheld_request: Vec<u8>,
    withheld_response: Vec<u8>,
    doubt_ends: Option<Instant>,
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
    Swallowed,
    /// Nowhere, because the connection is about to close.
    Closed,
}

struct Exchange {
    request: LiveRequest,
    method: String,
    reply: Reply,
}

enum Reply {
    /// The server's, perhaps with a trigger lying in wait for it.
    Relayed(Option<Armed>),
    Forged {
        status: u16,
        bytes: Vec<u8>,
        closes: bool,
    },
    HangUp,
}

impl Conversation {
    pub fn new(connection: u32) -> Self {
        Self { connection, ..Self::default() }
    }

    pub fn wants_requests(&self) -> bool {
        self.unanswered.len() < MOST_UNANSWERED
    }

    /// False before the first request, which is about to come, and for any other protocol.
    pub fn is_between_exchanges(&self) -> bool {
        self.is_http && self.unanswered.is_empty() && self.requests.is_between_messages()
    }

    /// When to call [`Self::stop_withholding_request`], if nothing more arrives.
    pub fn doubt_ends(&self) -> Option<Instant> {
        self.doubt_ends
    }

    /// The request whose response a close from the server completes.
    pub fn completed_by_close(&self) -> Option<&LiveRequest> {
        let exchange = self.unanswered.front().filter(|_| self.responses.ends_at_close());
        exchange.map(|exchange| &exchange.request)
    }

    pub fn tui_sent(&mut self, mut input: &[u8], around: &mut Surroundings<'_>) {
        self.doubt_ends = None;
        while !input.is_empty() && self.route != Route::Closed {
            if self.requests.is_between_messages() {
                self.armed_before = around.triggers.ever_armed();
                let withhold = around.triggers.may_stop_a_request();
                self.route = if withhold { Route::Withheld } else { Route::Server };
            }
            let (length, piece) = self.requests.next_of_request(input);
            let (bytes, rest) = input.split_at(length);
            input = rest;
            match (piece, self.route) {
                (Piece::PartOfHead, Route::Withheld) => self.withhold_request(bytes, around),
                (Piece::Head(head), _) => self.begin_exchange(head, around),
                (Piece::Foreign, Route::Swallowed) => self.route = Route::Closed,
                (Piece::Foreign, _) => self.stop_withholding_request(around),
                (Piece::PartOfHead | Piece::Body, _) => {}
            }
            match self.route {
                Route::Server => around.up.push(bytes, around.now),
                Route::Withheld => self.withheld_request.extend_from_slice(bytes),
                Route::Swallowed if self.requests.is_between_messages() => {
                    self.route = Route::Server;
                }
                Route::Swallowed | Route::Closed => {}
            }
            self.reply_in_turn(around);
        }
    }

    pub fn server_sent(&mut self, mut input: &[u8], around: &mut Surroundings<'_>) {
        while !input.is_empty() {
            let Some(Exchange { method, reply: Reply::Relayed(trigger), .. }) =
                self.unanswered.front()
            else {
                // An HTTP server speaks only when spoken to.
                return self.relay_foreign(input, around);
            };
            let payload = self.responses.payload_ahead();
            let (length, piece) = self.responses.next_of_response(input, method);
            let (bytes, rest) = input.split_at(length);
            input = rest;
            match piece {
                Piece::Foreign => self.relay_foreign(bytes, around),
                Piece::PartOfHead if trigger.is_some() => {
                    self.withheld_response.extend_from_slice(bytes);
                }
                Piece::PartOfHead => around.down.push(bytes, around.now),
                Piece::Head(head) if head.is_interim() => self.relay_response(bytes, around),
                Piece::Head(head) => {
                    self.begin_response(&head, bytes, around);
                    self.end_exchange_if_complete(around);
                }
                Piece::Body => {
                    let payload = &bytes[..payload.min(length as u64) as usize];
                    if let Some(passed) = self.breaks_within(payload, around.traffic) {
                        around.down.push(passed, around.now);
                        return self.hang_up(around);
                    }
                    around.down.push(bytes, around.now);
                    self.end_exchange_if_complete(around);
                }
            }
        }
    }

    pub fn tui_closed(&mut self, close: Close, around: &mut Surroundings<'_>) {
        self.stop_withholding_request(around);
        around.up.push_close(close, around.now);
    }

    pub fn server_closed(&mut self, close: Close, around: &mut Surroundings<'_>) {
        self.relay_response(&[], around);
        around.down.push_close(close, around.now);
    }

    pub fn stop_withholding_request(&mut self, around: &mut Surroundings<'_>) {
        self.doubt_ends = None;
        if self.route == Route::Withheld {
            self.route = Route::Server;
            around.up.push(&mem::take(&mut self.withheld_request), around.now);
        }
    }

    /// Decides whether more of an incomplete head is worth waiting for.
    fn withhold_request(&mut self, bytes: &[u8], around: &mut Surroundings<'_>) {
        if self.is_http {
            return;
        }
        let start = [&self.withheld_request, bytes].concat();
        if !framing::resembles_a_request(&start) {
            self.stop_withholding_request(around);
        } else if !start.contains(&b'\n') {
            self.doubt_ends = Some(around.now + DOUBT);
        }
    }

    fn begin_exchange(&mut self, head: RequestHead, around: &mut Surroundings<'_>) {
        self.is_http = true;
        let request = around.traffic.begin(self.connection, &head.method, &head.target);
        let stoppable = self.route == Route::Withheld;
        let seen = request.lock().clone();
        let reply = match around.triggers.claim(&seen, self.armed_before, stoppable) {
            Some(trigger) if trigger.action().is_on_response() => Reply::Relayed(Some(trigger)),
            Some(trigger) if trigger.fire(&request, around.traffic) => {
                self.stop_request(&trigger, &head, around)
            }
            _ => Reply::Relayed(None),
        };
        self.stop_withholding_request(around);
        self.withheld_request.clear();
        self.unanswered.push_back(Exchange { request, method: head.method, reply });
    }

    fn stop_request(
        &mut self,
        trigger: &Armed,
        head: &RequestHead,
        around: &mut Surroundings<'_>,
    ) -> Reply {
        match trigger.action() {
            Action::HoldRequest(hold) => {
                around.up.push_gate(trigger, hold.map(|hold| around.now + hold));
                Reply::Relayed(None)
            }
            Action::Status { status, body } => {
                // After a refused `Expect` nobody can tell whether a body follows, so that closes.
                self.route = if head.expects_continue { Route::Closed } else { Route::Swallowed };
                let closes = head.is_last || head.expects_continue;
                let bytes = forge(&head.method, *status, body, closes);
                Reply::Forged { status: *status, bytes, closes }
            }
            _ => {
                self.route = Route::Closed;
                Reply::HangUp
            }
        }
    }

    fn begin_response(&mut self, head: &ResponseHead, bytes: &[u8], around: &mut Surroundings<'_>) {
        let Some(exchange) = self.unanswered.front() else { return };
        let request = exchange.request.clone();
        if let Reply::Relayed(Some(trigger)) = &exchange.reply
            && trigger.fire(&request, around.traffic)
        {
            match trigger.action() {
                Action::HoldResponse(hold) => {
                    around.down.push_gate(trigger, hold.map(|hold| around.now + hold));
                }
                _ => return self.hang_up(around),
            }
        }
        self.events =
            head.stream.filter(|_| around.traffic.watches_events()).map(|kind| match kind {
                StreamKind::ServerSent => Events::ServerSent(Default::default()),
                StreamKind::WebSocket => Events::WebSocket(Default::default()),
            });
        self.relay_response(bytes, around);
        around.down.push_milestone(Milestone::Head(request, head.status));
        if head.switches_protocol {
            self.stop_watching_requests(around);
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

    fn end_exchange_if_complete(&mut self, around: &mut Surroundings<'_>) {
        if let Some(exchange) =
            self.unanswered.pop_front_if(|_| self.responses.is_between_messages())
        {
            around.down.push_milestone(Milestone::End(exchange.request));
            self.reply_in_turn(around);
        }
    }

    /// Gives the proxy's own replies, each once its request is read and earlier ones are answered.
    fn reply_in_turn(&mut self, around: &mut Surroundings<'_>) {
        while let Some(exchange) = self.unanswered.front() {
            match &exchange.reply {
                Reply::Relayed(_) => return,
                Reply::HangUp => return self.hang_up(around),
                _ if self.route == Route::Swallowed && self.unanswered.len() == 1 => return,
                Reply::Forged { status, bytes, closes } => {
                    around.down.push(bytes, around.now);
                    around.down.push_milestone(Milestone::Head(exchange.request.clone(), *status));
                    around.down.push_milestone(Milestone::End(exchange.request.clone()));
                    if *closes || (self.route == Route::Closed && self.unanswered.len() == 1) {
                        return self.hang_up(around);
                    }
                }
            }
            self.unanswered.pop_front();
        }
    }

    fn hang_up(&mut self, around: &mut Surroundings<'_>) {
        self.route = Route::Closed;
        self.unanswered.clear();
        around.down.push_close(Close::Full, around.now);
    }

    fn relay_response(&mut self, bytes: &[u8], around: &mut Surroundings<'_>) {
        around.down.push(&mem::take(&mut self.withheld_response), around.now);
        around.down.push(bytes, around.now);
    }

    fn relay_foreign(&mut self, bytes: &[u8], around: &mut Surroundings<'_>) {
        self.responses.give_up();
        self.stop_watching_requests(around);
        self.relay_response(bytes, around);
    }

    fn stop_watching_requests(&mut self, around: &mut Surroundings<'_>) {
        self.requests.give_up();
        self.stop_withholding_request(around);
    }
}

/// The whole response of a `status` action.
fn forge(method: &str, status: u16, body: &str, closes: bool) -> Vec<u8> {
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
