//! Keeps reading an event stream while the probe is busy, so that the timeline has true times.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::JoinHandle;

use super::diagnostics::{EXCERPT_BYTES, connection_error};
use super::sse::{Decoder, ServerEvent};
use crate::format::limits::Limit;
use crate::format::timeline::Lane;
use crate::rig::{Context, Error, Result};

const MAX_UNREAD: usize = 1024;

/// One stream's unread events. Dropping it closes the stream.
pub struct EventStream {
    what: String,
    unread: Arc<Mutex<EventQueue>>,
    reading: JoinHandle<()>,
}

#[derive(Default)]
struct EventQueue {
    events: VecDeque<ServerEvent>,
    bytes: usize,
    /// How many events were dropped since the probe was last told of a loss.
    lost: u64,
    /// Why no more will come.
    end: Option<Error>,
}

impl EventStream {
    /// `what` names the request in errors.
    pub fn start(context: &Context, what: String, response: reqwest::Response) -> Self {
        let unread = Arc::<Mutex<EventQueue>>::default();
        let reading = context.runtime.spawn({
            let (context, what, unread) = (context.clone(), what.clone(), Arc::clone(&unread));
            async move {
                let failure = read(&context, &what, response, &unread).await.err();
                let ended = || Error::Gone(format!("the server ended the stream of {what}"));
                unread.lock().end = Some(failure.unwrap_or_else(ended));
                context.activity.bump();
            }
        });
        Self { what, unread, reading }
    }

    /// The oldest event, or the error that ended the stream. `None` means that the caller should
    /// wait.
    pub fn take(&self) -> Option<Result<ServerEvent>> {
        let mut unread = self.unread.lock();
        match mem::take(&mut unread.lost) {
            0 => unread.pop().map(Ok).or_else(|| unread.end.clone().map(Err)),
            lost => Some(Err(Error::Other(format!(
                "too many events of {} went unread, and the oldest {lost} were lost",
                self.what
            )))),
        }
    }
}

impl Drop for EventStream {
    fn drop(&mut self) {
        self.reading.abort();
    }
}

impl EventQueue {
    fn push(&mut self, event: ServerEvent, max_bytes: u64) {
        self.bytes += event.size();
        self.events.push_back(event);
        while self.events.len() > MAX_UNREAD || self.bytes as u64 > max_bytes {
            self.pop();
            self.lost += 1;
        }
    }

    fn pop(&mut self) -> Option<ServerEvent> {
        self.events.pop_front().inspect(|event| self.bytes -= event.size())
    }
}

async fn read(
    context: &Context,
    what: &str,
    mut response: reqwest::Response,
    unread: &Mutex<EventQueue>,
) -> Result<()> {
    let mut decoder = Decoder::default();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| connection_error(what, &error))?
    {
        let mut input = &chunk[..];
        while let Some(event) = decoder.next(&mut input) {
            context.within(Limit::HttpBody, event.size())?;
            let excerpt = |text: &str| context.timeline.excerpt(text, EXCERPT_BYTES);
            let (title, data) = (excerpt(&title(&event)), excerpt(&event.data));
            context.timeline.note_with(Lane::Server, title, data.into());
            unread.lock().push(event, context.limits.get(Limit::HttpBody));
            context.activity.bump();
        }
        context.within(Limit::HttpBody, decoder.unfinished_bytes())?;
    }
    Ok(())
}

/// Many servers leave their events unnamed, and say what each one is in its JSON.
fn title(event: &ServerEvent) -> String {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    // serde would also fill the struct from an array.
    let object = Some(event.data.trim_start()).filter(|data| data.starts_with('{'));
    let typed = object.and_then(|data| serde_json::from_str::<Typed>(data).ok());
    typed.map_or_else(|| event.name.clone(), |typed| typed.r#type)
}
