//! Keeps the run's password out of the evidence, also when a read splits it.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;

/// If a chunk ends with fewer bytes of a secret than this, that is probably chance and reveals
/// nothing.
const MIN_MASKED_PREFIX: usize = 4;

/// Masks secrets in a stream with `*`, byte for byte, so that columns stay where they were.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Arc<[String]>,
    /// The last bytes of the stream, kept to find a secret that continues in the next chunk.
    tail: Vec<u8>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty()).collect();
        Self { secrets, tail: Vec::new() }
    }

    /// Masks a text that is whole.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.iter().fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret.as_str()) {
                Cow::Owned(text.replace(secret.as_str(), &"*".repeat(secret.len())))
            } else {
                text
            }
        })
    }

    /// Masks the next chunk of a stream. Nothing is held back, so recordings keep their timing.
    pub fn chunk(&mut self, chunk: &[u8]) -> Vec<u8> {
        let seen = self.tail.len();
        let joined = [&self.tail[..], chunk].concat();
        let mut masked = chunk.to_vec();
        let mut mask = |start: usize, end: usize| {
            masked[start.saturating_sub(seen)..end.saturating_sub(seen)].fill(b'*');
        };
        for secret in self.secrets.iter().map(String::as_bytes) {
            memmem::find_iter(&joined, secret).for_each(|at| mask(at, at + secret.len()));
            if let Some(length) = (MIN_MASKED_PREFIX..secret.len())
                .rfind(|&length| joined.ends_with(&secret[..length]))
            {
                mask(joined.len() - length, joined.len());
            }
        }
        let longest = self.secrets.iter().map(String::len).max().unwrap_or(0);
        self.tail = joined[joined.len().saturating_sub(longest)..].to_vec();
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_splits() {
        let stream = b"login s3cr3t-value done";
        for split in 0..stream.len() {
            let mut redactor = Redactor::new(["s3cr3t-value".to_owned()]);
            let out = [redactor.chunk(&stream[..split]), redactor.chunk(&stream[split..])].concat();
            let out = String::from_utf8(out).unwrap();
            assert!(out.starts_with("login ") && out.ends_with("********* done"), "{out}");
            assert_eq!(out.len(), stream.len());
        }
    }
}
