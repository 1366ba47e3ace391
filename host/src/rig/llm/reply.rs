//! Plays one script. The connection owns the player and pulls from it, so when the client goes
//! the player is dropped wherever it waits, and that is how a hang-up is noticed.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use std::vec;

use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, StatusCode};
use tokio::sync::mpsc;

use super::encoder::Encoder;
use super::fault_injector::ReplyFaultInjector;
use super::requests::{Request, RequestState};
use super::script::{Position, Script, Status, Step};
use super::state::{Manual, Shared};
use crate::format::dialect::{ApiError, ErrorKind};
use crate::format::limits::Limit;

/// What the connection does next.
pub enum Output {
    Chunk(String),
    Last(String),
    /// A failure before any output, with its body.
    Status(StatusCode, HeaderMap, String),
    Cut,
}

pub struct Reply {
    shared: Arc<Shared>,
    request: Request,
    encoder: Encoder,
    steps: vec::IntoIter<Step>,
    position: Position,
    /// Where more steps come from, once the reply is manual.
    answers: Option<mpsc::UnboundedReceiver<Script>>,
    held_at: Option<String>,
    /// `None` for a side call, and after a fault has been injected.
    injector: Option<ReplyFaultInjector>,
}

impl Reply {
    pub fn new(
        shared: Arc<Shared>,
        request: Request,
        path: &str,
        encoder: Encoder,
        script: Script,
    ) -> Self {
        let injector = (!request.side_call)
            .then(|| ReplyFaultInjector::new(shared.context.fault_points.clone(), path));
        Self {
            shared,
            encoder,
            request,
            steps: script.0.into_iter(),
            position: Position::default(),
            answers: None,
            held_at: None,
            injector,
        }
    }

    pub fn content_type(&self) -> &'static str {
        if self.encoder.streams { "text/event-stream" } else { "application/json" }
    }

    /// Plays until there is something to send. Every output but a chunk ends the reply.
    pub async fn next(&mut self) -> Output {
        let stop = self.shared.stop.clone();
        stop.run_until_cancelled(self.play()).await.unwrap_or(Output::Cut)
    }

    async fn play(&mut self) -> Output {
        let provider = self.encoder.dialect.provider();
        loop {
            let step = self.next_step().await;
            if let Some((fault, ending)) = self.injector.as_mut().and_then(|it| it.inject(&step)) {
                self.shared.change(|state| state.requests.record_fault(self.request.id, fault));
                (self.steps, self.injector) = (ending.into_iter(), None);
                continue;
            }
            self.position.pass(&step);
            self.log(&step);
            match step {
                Step::Text(text) => self.encoder.text(&text),
                Step::Reasoning(text) => self.encoder.reasoning(&text),
                Step::Arguments(text) => self.encoder.arguments(&text),
                Step::Raw(data) => self.encoder.raw(&data),
                Step::ToolCall(call) => {
                    self.note(&format!("calls the tool `{}`", call.name));
                    self.encoder.tool_call(&call);
                }
                Step::Shell(_)
                | Step::Read(_)
                | Step::Write(_)
                | Step::Edit(_)
                | Step::McpCall(_)
                | Step::Midway(_) => {
                    unreachable!("a script is resolved when it is handed over")
                }
                Step::Gate(name) => self.pass_gate(name).await,
                Step::DelayMs(millis) => {
                    tokio::time::sleep(Duration::from_millis(millis.into())).await
                }
                Step::InputTokens(tokens) => self.encoder.set_input_tokens(tokens as usize),
                Step::Manual => self.request_manual_answer(),
                Step::Stall => {
                    self.note("stalls");
                    pending().await
                }
                Step::Finish(reason) => {
                    self.encoder.finish(Some(&reason));
                    return self.last(&format!("finished with `{reason}`"));
                }
                Step::End if self.encoder.streams => {
                    self.encoder.finish(None);
                    return self.last("ended with no finish reason");
                }
                Step::Error(error_kind) | Step::StreamError(error_kind)
                    if self.encoder.streams
                        && (matches!(step, Step::StreamError(_))
                            || self.encoder.dialect.fails_in_stream(error_kind)) =>
                {
                    self.encoder.fail(provider.api_error(error_kind));
                    return self.last("ended with an error in its stream");
                }
                Step::Error(error_kind) | Step::StreamError(error_kind) => {
                    let api_error = provider.api_error(error_kind);
                    let retry =
                        (error_kind == ErrorKind::RateLimit).then(|| (RETRY_AFTER, 1.into()));
                    let body = provider.error_body(&api_error).to_string();
                    return self.status(api_error.status, HeaderMap::from_iter(retry), body);
                }
                Step::Status(Status { code, headers, body }) => {
                    let api_error =
                        ApiError::plain(code, code.canonical_reason().unwrap_or("Failed"));
                    let body = body.unwrap_or_else(|| provider.error_body(&api_error).to_string());
                    return self.status(code, headers, body);
                }
                // A reply that is one document cannot stop early and yet be well formed.
                Step::Cut | Step::End => {
                    self.end(RequestState::Done, "had its connection cut");
                    return Output::Cut;
                }
            }
            match self.take_output() {
                nothing if nothing.is_empty() => {}
                chunk => return Output::Chunk(chunk),
            }
        }
    }

    fn log(&self, step: &Step) {
        match step {
            Step::Text(text) => self.say("text", text),
            Step::Reasoning(text) => self.say("reasoning", text),
            Step::ToolCall(call) => {
                self.say("call", &format!("{} {}", call.name, call.arguments()))
            }
            Step::Arguments(more) => self.say("arguments", more),
            Step::Raw(data) => self.say("raw", data),
            Step::Stall => self.say("held", "stalls"),
            _ => {}
        }
    }

    fn say(&self, what: &str, text: &str) {
        self.shared.log.lock().record_step(self.request.id, what, text);
    }

    fn take_output(&mut self) -> String {
        let text = self.encoder.take();
        if !text.is_empty() {
            self.shared.log.lock().record_bytes(self.request.id, StatusCode::OK.as_u16(), &text);
        }
        text
    }

    fn last(&mut self, words: &str) -> Output {
        let text = self.take_output();
        self.end(RequestState::Done, words);
        Output::Last(text)
    }

    fn status(&mut self, code: StatusCode, headers: HeaderMap, body: String) -> Output {
        self.shared.log.lock().record_bytes(self.request.id, code.as_u16(), &body);
        self.end(RequestState::Done, &format!("got status {}", code.as_u16()));
        Output::Status(code, headers, body)
    }

    async fn next_step(&mut self) -> Step {
        loop {
            if let Some(step) = self.steps.next() {
                return step;
            }
            if let Some(answers) = &mut self.answers
                && let Some(script) = answers.recv().await
            {
                self.steps = script.0.into_iter();
            } else {
                return Step::Finish(self.encoder.default_finish_reason().to_owned());
            }
        }
    }

    async fn pass_gate(&mut self, name: String) {
        let released = self.shared.change(|state| {
            let released = state.gates.entry(name.clone()).or_default().reach(self.request.id);
            let verb = if released.is_some() { "is held at" } else { "passes" };
            self.note(&format!("{verb} gate `{name}`"));
            released
        });
        if let Some(released) = released {
            self.say("held", &format!("held at gate `{name}`"));
            self.held_at = Some(name);
            // The gate releases the reply by dropping the sender.
            let _ = released.await;
            self.held_at = None;
        }
    }

    fn request_manual_answer(&mut self) {
        self.note("waits for the probe's answer");
        self.shared.change(|state| {
            if self.answers.is_none() {
                let (answers, receiver) = mpsc::unbounded_channel();
                state.manual.insert(self.request.id, Manual { answers, position: self.position });
                self.answers = Some(receiver);
            }
            let pending_manual = &mut state.requests.pending_manual;
            if self.shared.context.within(Limit::Handles, pending_manual.len() + 1).is_ok() {
                pending_manual.push_back(self.request.clone());
            }
        });
    }

    fn end(&mut self, how: RequestState, words: &str) {
        self.note(words);
        self.shared.log.lock().record_end(self.request.id, words);
        self.request.state = how;
        self.shared.change(|state| {
            state.requests.end(self.request.id, how);
            state.manual.remove(&self.request.id);
            if let Some(gate) = self.held_at.as_ref().and_then(|name| state.gates.get_mut(name)) {
                gate.hang_up(self.request.id);
            }
        });
    }

    fn note(&self, words: &str) {
        self.shared.note(format!("request {} {words}", self.request.id));
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if self.request.state == RequestState::Playing && !self.shared.stop.is_cancelled() {
            let place = self.held_at.as_ref().map(|name| format!(" at gate `{name}`"));
            let words = format!("lost its client{}", place.unwrap_or_default());
            self.end(RequestState::HungUp, &words);
        }
    }
}
