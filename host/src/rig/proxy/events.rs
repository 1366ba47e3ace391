//! Finds the events in a response that never ends, so that its connection can break just before one.

use serde_json::Value;

use crate::rig::http::sse;
use crate::util::text::clip;

/// More than this of one event is not kept, and its kind is then unknown.
const MAX_EVENT_BYTES: usize = 4 << 20;
const MAX_KIND_BYTES: usize = 100;
const UNNAMED: &str = "message";

pub enum Events {
    ServerSent(sse::Decoder),
    WebSocket(Messages),
}

impl Events {
    /// Consumes `input` up to the end of the next event and gives its kind, or else all of it.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<String> {
        let kind = match self {
            Self::ServerSent(decoder) => {
                let event = decoder.next(input);
                if decoder.unfinished_bytes() > MAX_EVENT_BYTES {
                    *decoder = sse::Decoder::default();
                }
                let event = event?;
                if event.name == UNNAMED { kind_of(event.data.as_bytes()) } else { event.name }
            }
            Self::WebSocket(messages) => kind_of(&messages.next(input)?),
        };
        Some(clip(&kind, MAX_KIND_BYTES).into_owned())
    }
}

/// The usual keys by which a JSON message names its kind.
fn kind_of(data: &[u8]) -> String {
    let message: Value = serde_json::from_slice(data).unwrap_or_default();
    let kind = ["type", "method", "event", "kind"].iter().find_map(|key| message[key].as_str());
    kind.unwrap_or(UNNAMED).to_owned()
}

/// Decodes what a WebSocket's server sends (RFC 6455, section 5.2).
#[derive(Default)]
pub struct Messages {
    head: Vec<u8>,
    /// How much of the frame's payload is still to come, once its head is whole.
    left: Option<u64>,
    message: Vec<u8>,
}

impl Messages {
    fn next(&mut self, input: &mut &[u8]) -> Option<Vec<u8>> {
        loop {
            let Some(left) = self.left else {
                self.head.push(*input.split_off_first()?);
                self.left = payload_length(&self.head);
                continue;
            };
            let (is_last, is_control) = (self.head[0] & 0x80 != 0, self.head[0] & 0x08 != 0);
            let taken = input.split_off(..left.min(input.len() as u64) as usize)?;
            if !is_control && self.message.len() < MAX_EVENT_BYTES {
                self.message.extend_from_slice(taken);
            }
            self.left = Some(left - taken.len() as u64).filter(|left| *left > 0);
            if self.left.is_some() {
                return None;
            }
            self.head.clear();
            if is_last && !is_control {
                return Some(std::mem::take(&mut self.message));
            }
        }
    }
}

/// None until the head is whole. A server's frames have no mask.
fn payload_length(head: &[u8]) -> Option<u64> {
    match *head {
        [_, short @ ..=125] => Some(short.into()),
        [_, 126, high, low] => Some(u16::from_be_bytes([high, low]).into()),
        [_, 127, ref long @ ..] => long.try_into().ok().map(u64::from_be_bytes),
        // Only a broken server gets here, and its head must not grow for ever.
        _ => (head.len() > 10).then_some(u64::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(mut events: Events, stream: &[u8], read: usize) -> Vec<String> {
        let mut kinds = Vec::new();
        for mut input in stream.chunks(read) {
            kinds.extend(std::iter::from_fn(|| events.next(&mut input)));
        }
        kinds
    }

    #[test]
    fn an_event_is_known_by_its_name_or_else_by_its_data() {
        let stream =
            b"event: a\ndata: {\"type\":\"x\"}\n\n: ping\n\ndata: {\"type\":\"b\"}\n\ndata: 1\n\n";
        for read in 1..stream.len() {
            let events = Events::ServerSent(sse::Decoder::default());
            assert_eq!(kinds(events, stream, read), ["a", "b", "message"]);
        }
    }

    #[test]
    fn a_websocket_message_may_be_long_or_in_parts_with_a_ping_between() {
        let long = format!("{:300}", r#"{"type":"long"}"#);
        let stream = [
            &b"\x01\x0a{\"method\":\x89\x01p\x80\x04\"a\"}"[..],
            b"\x81\x7e\x01\x2c",
            long.as_bytes(),
            b"\x82\x00",
        ]
        .concat();
        for read in 1..stream.len() {
            let events = Events::WebSocket(Messages::default());
            assert_eq!(kinds(events, &stream, read), ["a", "long", "message"]);
        }
    }
}
