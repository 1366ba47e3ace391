//! Decodes output that arrives in pieces. The screen and the recording share this, so that they
//! agree about broken text.

use std::borrow::Cow;
use std::mem;

#[derive(Default)]
pub struct Utf8Stream {
    /// The start of a character whose end has not arrived.
    unfinished: Vec<u8>,
}

impl Utf8Stream {
    /// The whole characters so far, with U+FFFD for each invalid sequence.
    pub fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if self.unfinished.is_empty() {
            return self.whole_characters(bytes);
        }
        let mut joined = mem::take(&mut self.unfinished);
        joined.extend_from_slice(bytes);
        Cow::Owned(self.whole_characters(&joined).into_owned())
    }

    fn whole_characters<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        let is_cut_short = |&start: &usize| {
            str::from_utf8(&bytes[start..])
                .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let end = (bytes.len().saturating_sub(3)..bytes.len()).find(is_cut_short);
        let (whole, unfinished) = bytes.split_at(end.unwrap_or(bytes.len()));
        self.unfinished.extend_from_slice(unfinished);
        // Checking is several times faster than the lossy conversion, and nearly always enough.
        str::from_utf8(whole).map_or_else(|_| String::from_utf8_lossy(whole), Cow::Borrowed)
    }
}
