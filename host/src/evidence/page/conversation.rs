//! The model's calls, for the report. Each repeats the history before it, so a message is kept once.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::format::conversation::Message;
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
    messages: Vec<Message>,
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
    /// Indexes into the conversation's messages.
    messages: Vec<usize>,
    /// The rule that its history breaks, and from which of its messages to which.
    broken: Option<(String, usize, usize)>,
    /// The reply: a time, a kind and a text for each piece.
    reply: Vec<(f64, String, String)>,
    wire: String,
    #[serde(skip)]
    request: (String, Map<String, Value>),
    #[serde(skip)]
    path: String,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Line {
    Part {
        part: usize,
        value: Value,
    },
    Request {
        request: u32,
        at_ms: f64,
        dialect: String,
        #[serde(default)]
        path: String,
        #[serde(default)]
        side_call: bool,
        body: Map<String, Value>,
    },
    Said {
        request: u32,
        at_ms: f64,
        what: String,
        text: String,
    },
    Reply {
        request: u32,
        text: String,
    },
    End {
        request: u32,
        at_ms: f64,
        how: String,
    },
}

impl Conversation {
    /// A run that was killed has a last line that is cut, and one with no model has no file.
    pub fn of(run: &RunFolder) -> Self {
        let lines = File::open(run.dir.join(model_log::FILE))
            .into_iter()
            .flat_map(|file| BufReader::new(file).lines());
        let (mut whole, mut parts, mut calls) =
            (Self::default(), HashMap::new(), BTreeMap::<u32, Call>::new());
        for line in lines.map_while(Result::ok).flat_map(|line| serde_json::from_str(&line)) {
            match line {
                Line::Part { part, value } => drop(parts.insert(part, value)),
                Line::Request {
                    request: id,
                    at_ms: at,
                    dialect,
                    path,
                    side_call: is_side_call,
                    body,
                } => {
                    calls.insert(
                        id,
                        Call {
                            id,
                            at,
                            is_side_call,
                            request: (dialect, body),
                            path,
                            ..Call::default()
                        },
                    );
                    whole.left_out +=
                        usize::from(calls.len() > MAX_CALLS && calls.pop_first().is_some());
                }
                Line::Said { request, at_ms, what, text }
                    if let Some(call) = calls.get_mut(&request) =>
                {
                    call.add(at_ms, what, &text)
                }
                Line::End { request, at_ms, how } if let Some(call) = calls.get_mut(&request) => {
                    call.add(at_ms, "end".into(), &how)
                }
                Line::Reply { request, text } if let Some(call) = calls.get_mut(&request) => {
                    call.wire += &text
                }
                // It belongs to a call that is left out.
                _ => {}
            }
        }
        // The latest calls get the budget first.
        whole.calls = calls.into_values().rev().map(|call| whole.read(call, &parts)).collect();
        whole.calls.reverse();
        whole
    }

    fn read(&mut self, mut call: Call, parts: &HashMap<usize, Value>) -> Call {
        let part = |number: &Value| {
            number.as_u64().and_then(|it| parts.get(&(it as usize))).cloned().unwrap_or_default()
        };
        let resolve = |value: &Value| {
            value.as_array().map_or_else(|| part(value), |items| items.iter().map(part).collect())
        };
        // The tools are large, and say nothing of the history.
        let keys = call.request.1.iter().filter(|(key, _)| *key != "tools");
        let body = keys.map(|(key, value)| (key, resolve(value))).collect();
        if let Some(request) = model_log::decode(&call.request.0, &call.path, &body) {
            call.broken =
                request.broken.map(|(rule, messages)| (rule, messages.start, messages.end));
            call.messages =
                request.messages.into_iter().map(|message| self.intern(message)).collect();
        }
        call.reply
            .iter_mut()
            .map(|(.., text)| text)
            .chain([&mut call.wire])
            .for_each(|text| self.truncate(text));
        call
    }

    fn intern(&mut self, mut message: Message) -> usize {
        let fresh = self.messages.len();
        let number = *self.numbers.entry(serde_json::json!(message).to_string()).or_insert(fresh);
        if number == fresh {
            let arguments = message.calls.iter_mut().map(|call| &mut call.arguments);
            arguments.chain([&mut message.text]).for_each(|text| self.truncate(text));
            self.messages.push(message);
        }
        number
    }

    fn truncate(&mut self, text: &mut String) {
        *text = clip_and_count(
            text,
            if self.bytes < TEXT_BUDGET { MAX_TEXT_BYTES } else { MAX_TEXT_BYTES_OVER_BUDGET },
        );
        self.bytes += text.len();
    }
}

impl Call {
    /// Joins consecutive chunks of the same kind into one piece.
    fn add(&mut self, at: f64, what: String, text: &str) {
        let has_room = self.reply.len() < MAX_PIECES || what == "end";
        match self.reply.last_mut() {
            Some((_, last, so_far))
                if matches!(
                    (&**last, &*what),
                    ("text", "text")
                        | ("reasoning", "reasoning")
                        | ("call" | "arguments", "arguments")
                ) =>
            {
                *so_far += text
            }
            _ if has_room => self.reply.push((at, what, text.to_owned())),
            _ => {}
        }
    }
}
