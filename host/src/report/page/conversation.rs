//! The model's calls, for the report. Each repeats the history before it, so an entry of the history
//! is decoded once and kept once.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::format::conversation::Message;
use crate::format::dialect::Dialect;
use crate::format::folder::RunFolder;
use crate::format::model_log;
use crate::util::text::clip_and_count;

/// The latest are kept, since the failure is at the end.
const MAX_CALLS: usize = 500;
const MAX_TEXT_BYTES: usize = 8000;
/// Once the texts come to this much, each further one is cut short.
const TEXT_BUDGET: usize = 3 << 20;
const MAX_TEXT_BYTES_OVER_BUDGET: usize = 200;
const MAX_PIECES: usize = 200;

/// `assets/page/types.d.ts` describes its JSON.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// Each with its parts.
    messages: Vec<Vec<Message>>,
    pub calls: Vec<Call>,
    left_out: usize,
    #[serde(skip)]
    numbers: HashMap<String, usize>,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    id: u32,
    at: f64,
    is_side_call: bool,
    /// Ranges of indexes into the conversation's messages.
    ranges: Vec<(usize, usize)>,
    /// The rule that its history breaks, and the place of the message that breaks it.
    broken: Option<(String, usize)>,
    /// The reply: a time, a kind and a text for each piece.
    reply: Vec<(f64, String, String)>,
    wire: String,
    #[serde(skip)]
    request: Request,
}

#[derive(Default)]
struct Request {
    dialect: String,
    path: String,
    /// JSON in which the number of a part stands for each value, or for each item of an array.
    body: String,
}

/// A line of any kind. A tagged enum would parse every body, although most are left out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    kind: &'a str,
    part: usize,
    value: Value,
    request: u32,
    at_ms: f64,
    dialect: String,
    path: String,
    side_call: bool,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    what: String,
    text: Cow<'a, str>,
    how: String,
}

/// Rebuilds one request after another. Each has most of its history in common with the one before.
#[derive(Default)]
struct Rebuilder {
    parts: HashMap<usize, Value>,
    /// The latest history, and the number of each of its parts.
    history: (Vec<Value>, Vec<usize>),
    /// For each part that has been decoded, its index among the messages, unless it has no text.
    decoded: HashMap<usize, Option<usize>>,
}

impl Conversation {
    /// A run that was killed has a last line that is cut, and one with no model has no file.
    pub fn of(run: &RunFolder) -> Self {
        let file = File::open(run.dir.join(model_log::FILE));
        let lines = file.into_iter().flat_map(|file| BufReader::new(file).lines());
        let (mut whole, mut rebuilder) = (Self::default(), Rebuilder::default());
        let mut calls = BTreeMap::<u32, Call>::new();
        for line in lines.map_while(Result::ok) {
            let Ok(line) = serde_json::from_str::<Line>(&line) else { continue };
            let Line { request: id, at_ms: at, side_call: is_side_call, dialect, path, .. } = line;
            match (line.kind, calls.get_mut(&id)) {
                ("part", _) => drop(rebuilder.parts.insert(line.part, line.value)),
                ("request", _) => {
                    let body = line.body.map(|it| it.get().to_owned()).unwrap_or_default();
                    let request = Request { dialect, path, body };
                    calls.insert(id, Call { id, at, is_side_call, request, ..Call::default() });
                    whole.left_out +=
                        usize::from(calls.len() > MAX_CALLS && calls.pop_first().is_some());
                }
                ("said", Some(call)) => call.add(at, line.what, &line.text),
                ("end", Some(call)) => call.add(at, "end".into(), &line.how),
                ("reply", Some(call)) => call.wire += &line.text,
                // It belongs to a call that is left out.
                _ => {}
            }
        }
        // The latest calls get the budget first.
        whole.calls =
            calls.into_values().rev().map(|call| whole.read(call, &mut rebuilder)).collect();
        whole.calls.reverse();
        whole
    }

    fn read(&mut self, mut call: Call, rebuilder: &mut Rebuilder) -> Call {
        let Request { dialect, path, body } = std::mem::take(&mut call.request);
        if let Some(dialect) = model_log::dialect(&dialect) {
            let (mut body, key) = (rebuilder.rebuild(dialect, &body), dialect.history_key());
            let instructions = dialect.decode(&body).messages.into_iter();
            let mut numbers = Vec::from_iter(instructions.filter_map(|it| self.intern(vec![it])));
            let has_history = !rebuilder.history.1.is_empty();
            if has_history {
                body[key] = Value::Array(std::mem::take(&mut rebuilder.history.0));
            }
            // One wire names the model in the path.
            let violation = dialect.violation(&body, body["model"].as_str().unwrap_or(&path));
            if let (true, Value::Array(history)) = (has_history, body[key].take()) {
                rebuilder.history.0 = history;
            }
            for (index, (entry, part)) in
                rebuilder.history.0.iter().zip(&rebuilder.history.1).enumerate()
            {
                let decode = || self.intern(model_log::decode_entry(dialect, entry));
                numbers.extend(*rebuilder.decoded.entry(*part).or_insert_with(decode));
                if let Some(it) = violation.as_ref().filter(|it| it.index == index) {
                    let rule = format!("{}: “{}”", it.rule, it.refusal);
                    call.broken = Some((rule, numbers.len().saturating_sub(1)));
                }
            }
            let ranges = numbers.chunk_by(|a, b| a + 1 == *b);
            call.ranges = ranges.map(|range| (range[0], range[0] + range.len())).collect();
        }
        let texts = call.reply.iter_mut().map(|(.., text)| text).chain([&mut call.wire]);
        texts.for_each(|text| self.truncate(text));
        call
    }

    fn intern(&mut self, mut parts: Vec<Message>) -> Option<usize> {
        parts.first()?;
        let fresh = self.messages.len();
        let number = *self.numbers.entry(json!(parts).to_string()).or_insert(fresh);
        if number == fresh {
            for Message { calls, text, .. } in &mut parts {
                let arguments = calls.iter_mut().map(|call| &mut call.arguments);
                arguments.chain([text]).for_each(|text| self.truncate(text));
            }
            self.messages.push(parts);
        }
        Some(number)
    }

    fn truncate(&mut self, text: &mut String) {
        let room =
            if self.bytes < TEXT_BUDGET { MAX_TEXT_BYTES } else { MAX_TEXT_BYTES_OVER_BUDGET };
        *text = clip_and_count(text, room);
        self.bytes += text.len();
    }
}

impl Rebuilder {
    /// Makes a request's history its own, and gives the rest of the request.
    fn rebuild(&mut self, dialect: &dyn Dialect, body: &str) -> Value {
        let part = |number: &usize| self.parts.get(number).cloned().unwrap_or_default();
        let keys: BTreeMap<String, &RawValue> = serde_json::from_str(body).unwrap_or_default();
        let (mut rest, mut history) = (json!({}), Vec::new());
        // The tools are large, and say nothing of the history.
        for (key, value) in keys.into_iter().filter(|(key, _)| key != "tools") {
            match serde_json::from_str::<Vec<usize>>(value.get()) {
                Ok(numbers) if key == dialect.history_key() => history = numbers,
                Ok(numbers) => rest[key] = numbers.iter().map(part).collect(),
                Err(_) => rest[key] = value.get().parse().as_ref().map(part).unwrap_or_default(),
            }
        }
        let (entries, numbers) = &mut self.history;
        entries.truncate(numbers.iter().zip(&history).take_while(|(old, new)| old == new).count());
        entries.extend(history[entries.len()..].iter().map(part));
        *numbers = history;
        rest
    }
}

impl Call {
    /// Joins consecutive chunks of the same kind into one piece.
    fn add(&mut self, at: f64, what: String, text: &str) {
        let has_room = self.reply.len() < MAX_PIECES || what == "end";
        let continues = |last: &str| match what.as_str() {
            "text" | "reasoning" => last == what,
            "arguments" => matches!(last, "call" | "arguments"),
            _ => false,
        };
        match self.reply.last_mut() {
            Some((_, last, so_far)) if continues(last.as_str()) => *so_far += text,
            _ if has_room => self.reply.push((at, what, text.to_owned())),
            _ => {}
        }
    }
}
