//! `model.jsonl`: every request and reply in full. Each request repeats the history before it, so
//! a request is written as references to parts, and each part once.

use std::collections::HashMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::requests::Request;
use crate::format::model_log::FILE;
use crate::format::timeline::{Share, Stream, Timeline};

pub(super) struct Log {
    timeline: Timeline,
    /// Opened for the first line, so that a run with no model has no such file.
    stream: Option<Stream>,
    parts: HashMap<[u8; 32], usize>,
}

impl Log {
    pub fn new(timeline: &Timeline) -> Self {
        Self { timeline: timeline.clone(), stream: None, parts: HashMap::new() }
    }

    pub fn request(&mut self, request: &Request, path: &str, body: &Value) {
        let mut refer = |value: &Value| match value {
            Value::Array(items) => items.iter().map(|item| self.part(item)).collect(),
            single => self.part(single),
        };
        let keys = body.as_object().into_iter().flatten();
        let body: Value = keys.map(|(key, value)| (key, refer(value))).collect();
        let Request { id, dialect, headers, side_call, .. } = request;
        self.write(json!({"kind": "request", "request": id, "dialect": dialect, "side_call": side_call, "path": path, "headers": headers, "body": body}));
    }

    /// Some of a reply's body, as it was sent.
    pub fn record_bytes(&mut self, request: u32, status: u16, text: &str) {
        self.write(json!({"kind": "reply", "request": request, "status": status, "text": text}));
    }

    /// Records a step in the same form for every wire: a kind such as `text` or `call`, and its
    /// text.
    pub fn record_step(&mut self, request: u32, what: &str, text: &str) {
        self.write(json!({"kind": "said", "request": request, "what": what, "text": text}));
    }

    pub fn record_end(&mut self, request: u32, how: &str) {
        self.write(json!({"kind": "end", "request": request, "how": how}));
    }

    fn part(&mut self, value: &Value) -> Value {
        let fresh = self.parts.len();
        let number = *self.parts.entry(Sha256::digest(value.to_string()).into()).or_insert(fresh);
        if number == fresh {
            self.write(json!({"kind": "part", "part": number, "value": value}));
        }
        number.into()
    }

    fn write(&mut self, mut line: Value) {
        line["at_ms"] = self.timeline.now_ms().into();
        if self.stream.is_none() {
            let opened = self.timeline.open_stream(FILE, Share::Model);
            self.stream = opened.inspect_err(|error| self.timeline.lost(FILE, error)).ok();
        }
        if let Some(stream) = &mut self.stream {
            stream.append(self.timeline.redactor().text(&format!("{line}\n")).as_bytes());
        }
    }
}
