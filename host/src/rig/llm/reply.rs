//! Plays one script. The connection owns the player and pulls from it, so when the client goes
//! the player is dropped wherever it waits, and that is how a hang-up is noticed.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use std::vec;

use tokio::sync::mpsc;

use super::chat::Chat;
use super::encoder::Encoder;
use super::requests::{Request, RequestState};
use super::script::{Position, Script, Status, Step};
use super::{Manual, Shared};
use crate::limits::Limit;

/// What the connection does next.
pub enum Output {
    Chunk(String),
    Last(String),
    Status(Status),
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
}

impl Reply {
    pub fn new(shared: Arc<Shared>, request: Request, chat: &Chat, script: Script) -> Self {
        Self {
            shared,
            encoder: Encoder::new(request.id, chat),
            request,
            steps: script.0.into_iter(),
            position: Position::default(),
            answers: None,
            held_at: None,
        }
    }

    pub fn content_type(&self) -> &'static str {
        self.encoder.content_type()
    }

    /// Plays until there is something to send. Only a chunk has anything after it.
    pub async fn next(&mut self) -> Output {
        let stop = self.shared.stop.clone();
        stop.run_until_cancelled(self.play()).await.unwrap_or(Output::Cut)
    }

    async fn play(&mut self) -> Output {
        loop {
            let step = self.next_step().await;
            self.position.pass(&step);
            let chunk = match step {
                Step::Text(text) => self.encoder.text(&text),
                Step::Reasoning(text) => self.encoder.reasoning(&text),
                Step::Arguments(text) => self.encoder.arguments(&text),
                Step::Raw(data) => self.encoder.raw(&data),
                Step::ToolCall(call) => {
                    self.note(&format!("calls the tool `{}`", call.name));
                    self.encoder.tool_call(&call)
                }
                Step::Gate(name) => {
                    self.pass_gate(name).await;
                    None
                }
                Step::DelayMs(millis) => {
                    tokio::time::sleep(Duration::from_millis(millis.into())).await;
                    None
                }
                Step::Manual => {
                    self.hand_over();
                    None
                }
                Step::Stall => {
                    self.note("stalls");
                    pending().await
                }
                Step::Finish(reason) => {
                    self.end(RequestState::Done, &format!("finished with `{reason}`"));
                    return Output::Last(self.encoder.finish(Some(&reason)));
                }
                Step::End => {
                    self.end(RequestState::Done, "ended with no finish reason");
                    return Output::Last(self.encoder.finish(None));
                }
                Step::Status(status) => {
                    self.end(RequestState::Done, &format!("got status {}", status.code.as_u16()));
                    return Output::Status(status);
                }
                Step::Cut => {
                    self.end(RequestState::Done, "had its connection cut");
                    return Output::Cut;
                }
            };
            if let Some(chunk) = chunk {
                return Output::Chunk(chunk);
            }
        }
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
                return Step::Finish(self.encoder.natural_reason().to_owned());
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
            self.held_at = Some(name);
            // The gate says so by dropping its end.
            let _ = released.await;
            self.held_at = None;
        }
    }

    fn hand_over(&mut self) {
        self.note("waits for the probe's answer");
        self.shared.change(|state| {
            if self.answers.is_none() {
                let (answers, receiver) = mpsc::unbounded_channel();
                state.manual.insert(self.request.id, Manual { answers, position: self.position });
                self.answers = Some(receiver);
            }
            let untaken = &mut state.requests.untaken;
            if self.shared.context.within(Limit::Handles, untaken.len() + 1).is_ok() {
                untaken.push_back(self.request.clone());
            }
        });
    }

    fn end(&mut self, how: RequestState, words: &str) {
        self.note(words);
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
