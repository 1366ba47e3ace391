//! Decodes `text/event-stream`, as the HTML standard defines it.
//!
//! This is not left to a library, because the caller has to know how much of an unfinished event
//! is in memory, and because a BOM or invalid UTF-8 from the target must not stop the stream.

use std::mem;

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ServerEvent {
    /// `message`, unless the server named it.
    pub name: String,
    /// The latest id that the stream has given, if any.
    pub id: String,
    pub data: String,
}

impl ServerEvent {
    pub(super) fn size(&self) -> usize {
        self.name.len() + self.id.len() + self.data.len()
    }
}

#[derive(Default)]
pub(in crate::rig) struct Decoder {
    line: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    past_first_line: bool,
    event: ServerEvent,
}

impl Decoder {
    /// Consumes `input` up to the end of the next event, or all of it if none ends there.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<ServerEvent> {
        while !input.is_empty() {
            if mem::take(&mut self.after_cr) && input[0] == b'\n' {
                *input = &input[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\r', b'\n', input) else {
                self.line.extend_from_slice(mem::take(input));
                break;
            };
            self.line.extend_from_slice(&input[..end]);
            self.after_cr = input[end] == b'\r';
            *input = &input[end + 1..];
            if let Some(event) = self.end_line() {
                return Some(event);
            }
        }
        None
    }

    /// The bytes held for an event that has not ended.
    pub fn unfinished_bytes(&self) -> usize {
        self.line.len() + self.event.size()
    }

    fn end_line(&mut self) -> Option<ServerEvent> {
        let bytes = mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let is_first = !mem::replace(&mut self.past_first_line, true);
        let line = line.strip_prefix('\u{feff}').filter(|_| is_first).unwrap_or(&line);
        if line.is_empty() {
            return self.end_event();
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => value.clone_into(&mut self.event.name),
            "id" if !value.contains('\0') => value.clone_into(&mut self.event.id),
            "data" => self.event.data.extend([value, "\n"]),
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<ServerEvent> {
        let (name, mut data) = (mem::take(&mut self.event.name), mem::take(&mut self.event.data));
        // Each data line added a newline. With none, there is no event.
        data.pop()?;
        let name = if name.is_empty() { "message".to_owned() } else { name };
        Some(ServerEvent { name, id: self.event.id.clone(), data })
    }
}
