//! The run's record. Every part appends to it as things happen, and nothing is buffered, so a run
//! that is killed still has its evidence.

mod event;
mod reader;
mod redact;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

pub use event::{Entry, Event, Lane, Outcome};
pub use reader::{Reader, read};
pub use redact::Redactor;

use crate::limits::{Limit, Limits};
use crate::text::{clip, on_one_line};

pub const FILE: &str = "timeline.jsonl";
pub const VERSION: u32 = 2;

const GLIMPSE_BYTES: usize = 120;

/// Appends to `timeline.jsonl`, and owns the clock, secrets and size budget of the other files.
#[derive(Clone)]
pub struct Timeline(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    began: Instant,
    file: Mutex<File>,
    redactor: Redactor,
    limits: Limits,
    written: AtomicU64,
    over_budget: AtomicBool,
    on_write_error: Box<dyn Fn(String) + Send + Sync>,
}

impl Timeline {
    /// A run without its evidence proves nothing, so `on_write_error` should end it.
    pub fn create(
        folder: &Path,
        redactor: Redactor,
        limits: Limits,
        on_write_error: impl Fn(String) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let timeline = Self(Arc::new(Shared {
            folder: folder.to_owned(),
            began: Instant::now(),
            file: Mutex::new(File::create_new(folder.join(FILE))?),
            redactor,
            limits,
            written: AtomicU64::new(0),
            over_budget: AtomicBool::new(false),
            on_write_error: Box::new(on_write_error),
        }));
        timeline.record(Event::Begin { version: VERSION });
        Ok(timeline)
    }

    pub fn elapsed(&self) -> Duration {
        self.0.began.elapsed()
    }

    /// Milliseconds since the run began, to the microsecond.
    pub fn now_ms(&self) -> f64 {
        self.elapsed().as_micros() as f64 / 1000.0
    }

    /// A fresh redactor for the run's secrets.
    pub fn redactor(&self) -> Redactor {
        self.0.redactor.clone()
    }

    /// The start of a text. Secrets are masked first, since one that is cut in two would be missed.
    pub fn excerpt(&self, text: &str, bytes: usize) -> String {
        clip(&self.0.redactor.text(text), bytes).into_owned()
    }

    /// A short [`Self::excerpt`] on one line, to stand inside a note.
    pub fn glimpse(&self, text: &str) -> String {
        on_one_line(&self.excerpt(text.trim(), GLIMPSE_BYTES))
    }

    pub fn record(&self, event: Event) {
        if event.is_traffic() && !self.spend(0) {
            return;
        }
        // The time is read under the lock, so that the file is in order.
        let mut file = self.0.file.lock();
        let entry = Entry { at_ms: self.now_ms(), event };
        let line = serde_json::to_string(&entry).expect("events are plain data") + "\n";
        self.0.written.fetch_add(line.len() as u64, Ordering::Relaxed);
        self.write(&mut file, FILE, self.0.redactor.text(&line).as_bytes());
    }

    pub fn note(&self, lane: Lane, text: impl Into<String>) {
        self.note_with(lane, text, Value::Null);
    }

    pub fn note_with(&self, lane: Lane, text: impl Into<String>, detail: Value) {
        self.record(Event::Note { lane, text: text.into(), detail });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.record(Event::Warning { text: text.into() });
    }

    /// Opens another file of the run folder for appending, such as a log or a recording.
    pub fn open_stream(&self, name: &str) -> io::Result<Stream> {
        let file = File::options().create(true).append(true).open(self.0.folder.join(name))?;
        Ok(Stream { timeline: self.clone(), name: name.to_owned(), file })
    }

    /// Counts bytes against the evidence limit, and says whether they may still be written.
    fn spend(&self, bytes: usize) -> bool {
        let before = self.0.written.fetch_add(bytes as u64, Ordering::Relaxed);
        let fits = before + bytes as u64 <= self.0.limits.get(Limit::Evidence);
        if !fits && !self.0.over_budget.swap(true, Ordering::Relaxed) {
            let reached = self.0.limits.reached(Limit::Evidence);
            self.warn(format!("recordings, logs and traffic end here: {reached}"));
        }
        fits
    }

    fn write(&self, file: &mut File, name: &str, bytes: &[u8]) {
        if let Err(error) = file.write_all(bytes) {
            let path = self.0.folder.join(name);
            (self.0.on_write_error)(format!("cannot write {}: {error}", path.display()));
        }
    }
}

/// A file of the run folder that grows as the run goes on, until the evidence limit.
pub struct Stream {
    timeline: Timeline,
    name: String,
    file: File,
}

impl Stream {
    /// Appends all of `bytes` or none. The caller has masked them with [`Timeline::redactor`].
    pub fn append(&mut self, bytes: &[u8]) {
        if self.timeline.spend(bytes.len()) {
            self.timeline.write(&mut self.file, &self.name, bytes);
        }
    }
}
