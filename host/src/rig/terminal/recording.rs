//! Writes a TUI's asciicast v2 file as things happen, on the timeline's clock.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::json;

use super::setup::Setup;
use crate::format::timeline::{Event, Redactor, Share, Stream, Timeline};
use crate::rig::process::Program;
use crate::screen::Utf8Stream;

pub struct Recording {
    stream: Stream,
    redactor: Redactor,
    utf8: Utf8Stream,
    line: Vec<u8>,
}

impl Recording {
    /// Writes the header, and announces the file on the timeline.
    pub fn begin(timeline: &Timeline, setup: &Setup, program: &Program) -> io::Result<Self> {
        let file = setup.file("cast");
        let (mut stream, redactor) =
            (timeline.open_stream(&file, Share::Recordings)?, timeline.redactor());
        // Other variables may hold secrets, and players need none of them.
        let env = program.env.iter().filter(|(name, _)| matches!(name.as_str(), "TERM" | "SHELL"));
        let env: serde_json::Map<_, _> =
            env.map(|(name, text)| (name.clone(), json!(text))).collect();
        let header =
            json!({"version": 2, "width": setup.columns, "height": setup.rows, "env": env});
        stream.append(redactor.text(&format!("{header}\n")).as_bytes());
        let tui = setup.name.clone();
        timeline.record(Event::Launch { tui, recording: file, sweep: setup.sweep });
        Ok(Self { stream, redactor, utf8: Utf8Stream::default(), line: Vec::new() })
    }

    pub fn output(&mut self, at: Duration, bytes: &[u8]) {
        let masked = self.redactor.chunk(bytes);
        let text = self.utf8.decode(&masked);
        if !text.is_empty() {
            self.event(at, 'o', &text);
        }
    }

    pub fn resize(&mut self, at: Duration, columns: u16, rows: u16) {
        self.event(at, 'r', &format!("{columns}x{rows}"));
    }

    pub fn mark(&mut self, at: Duration, label: &str) {
        let label = self.redactor.text(label);
        self.event(at, 'm', &label);
    }

    fn event(&mut self, at: Duration, code: char, data: &str) {
        self.line.clear();
        // Writing to a vector cannot fail.
        let _ = write!(self.line, "[{}.{:06},\"{code}\",", at.as_secs(), at.subsec_micros());
        let _ = serde_json::to_writer(&mut self.line, data);
        self.line.extend_from_slice(b"]\n");
        self.stream.append(&self.line);
    }
}
