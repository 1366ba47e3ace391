//! The run's record. Every part appends to it as things happen, and nothing is buffered, so a run
//! that is killed still has its evidence.

mod budget;
mod event;
mod file_change;
mod reader;
mod redact;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

pub use budget::Share;
pub use event::{Entry, Event, FILE, Lane, Outcome, VERSION};
pub use file_change::{Bytes, FileChange};
pub use reader::{Reader, read};
pub use redact::{REDACTED_IN_STEP, Redactor};

use self::budget::{Budget, Capacity};
use crate::format::limits::{Limit, Limits};
use crate::util::clock::Stopwatch;
use crate::util::text::{clip, escape_controls, on_one_line};

const SHORT_EXCERPT_BYTES: usize = 120;

/// Appends to `timeline.jsonl`, and owns the clock, secrets and size budget of the other files.
#[derive(Clone)]
pub struct Timeline(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    began: Stopwatch,
    file: Mutex<File>,
    events: AtomicU64,
    redactor: Redactor,
    limits: Limits,
    budget: Budget,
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
            began: Stopwatch::start(),
            file: Mutex::new(File::create_new(folder.join(FILE))?),
            events: AtomicU64::new(0),
            redactor,
            limits,
            budget: Budget::default(),
            on_write_error: Box::new(on_write_error),
        }));
        timeline.record(Event::Begin { version: VERSION });
        Ok(timeline)
    }

    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub fn elapsed(&self) -> Duration {
        self.0.began.elapsed()
    }

    /// Milliseconds since the run began, to the microsecond.
    pub fn now_ms(&self) -> f64 {
        self.elapsed().as_micros() as f64 / 1000.0
    }

    /// How many events have been recorded.
    pub fn events(&self) -> u64 {
        self.0.events.load(Relaxed)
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
    pub fn short_excerpt(&self, text: &str) -> String {
        on_one_line(&self.excerpt(text.trim(), SHORT_EXCERPT_BYTES))
    }

    pub fn record(&self, mut event: Event) {
        let Shared { file, budget, limits, redactor, .. } = &*self.0;
        let (is_traffic, is_step) = (event.is_traffic(), matches!(event, Event::Step { .. }));
        if let Event::Screenshot { frame, .. } = &mut event {
            redactor.frame(frame);
        }
        // The time is read under the lock, so that the file is in order.
        let mut file = file.lock();
        self.0.events.fetch_add(1, Relaxed);
        let entry = Entry { at_ms: self.now_ms(), event };
        let line = serde_json::to_string(&entry).expect("events are plain data") + "\n";
        let capacity = if is_traffic {
            budget.spend(Share::Traffic, line.len(), limits)
        } else {
            Capacity::Enough
        };
        if capacity == Capacity::Enough {
            let line = if is_step { redactor.step(&line).into() } else { redactor.text(&line) };
            self.write(&mut file, FILE, escape_controls(&line).as_bytes());
        }
        drop(file);
        self.warn_if_exhausted(Share::Traffic, &capacity);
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
    pub fn open_stream(&self, name: &str, share: Share) -> io::Result<Stream> {
        let file = File::options().create(true).append(true).open(self.0.folder.join(name))?;
        Ok(Stream { timeline: self.clone(), name: name.to_owned(), share, file })
    }

    /// Writes a whole file of the run folder, with secrets masked. The caller bounds its size.
    pub fn save(&self, name: &str, contents: &[u8]) {
        let path = self.0.folder.join(name);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = folder.and_then(|()| fs::write(&path, self.redactor().chunk(contents)))
        {
            self.lost(name, &error);
        }
    }

    /// Counts bytes against a share, and says whether they may still be written.
    fn spend(&self, share: Share, bytes: usize) -> bool {
        let capacity = self.0.budget.spend(share, bytes, &self.0.limits);
        self.warn_if_exhausted(share, &capacity);
        capacity == Capacity::Enough
    }

    fn warn_if_exhausted(&self, share: Share, capacity: &Capacity) {
        if *capacity == Capacity::JustExhausted {
            let reached = self.0.limits.reached(Limit::Evidence);
            self.warn(format!("there is no more room for {}: {reached}", share.name()));
        }
    }

    fn write(&self, file: &mut File, name: &str, bytes: &[u8]) {
        if let Err(error) = file.write_all(bytes) {
            self.lost(name, &error);
        }
    }

    /// Reports a failed write. That ends the run, since its evidence is incomplete.
    pub fn lost(&self, name: &str, error: &io::Error) {
        let path = self.0.folder.join(name);
        (self.0.on_write_error)(format!("cannot write {}: {error}", path.display()));
    }
}

/// A file of the run folder that grows as the run goes on, until its share is used up.
pub struct Stream {
    timeline: Timeline,
    name: String,
    share: Share,
    file: File,
}

impl Stream {
    /// Appends all of `bytes` or none. The caller has masked them with [`Timeline::redactor`].
    pub fn append(&mut self, bytes: &[u8]) {
        if self.timeline.spend(self.share, bytes.len()) {
            self.timeline.write(&mut self.file, &self.name, bytes);
        }
    }
}
