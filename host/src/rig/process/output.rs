//! The end of a program's output as it was written, which a cleared screen no longer shows.

/// A Python traceback of a thousand frames fits.
const KEPT_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct OutputTail {
    bytes: Vec<u8>,
    total: usize,
}

/// The tail, divided at the last input that the program has read.
#[derive(Default)]
pub struct RecentOutput {
    pub before_input: String,
    pub since_input: String,
}

impl OutputTail {
    pub fn push(&mut self, output: &[u8]) {
        self.total += output.len();
        if output.len() >= KEPT_BYTES {
            self.bytes.clear();
        } else if self.bytes.len() > 2 * KEPT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_BYTES);
        }
        self.bytes.extend(&output[output.len().saturating_sub(KEPT_BYTES)..]);
    }

    /// How many bytes have ever been pushed.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn last(&self, bytes: usize) -> String {
        String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(bytes)..]).into_owned()
    }

    /// `position` is an earlier [`Self::total`].
    pub fn split_at(&self, position: usize) -> RecentOutput {
        let at = self.bytes.len().saturating_sub(self.total - position);
        let [before_input, since_input] = <[_; 2]>::from(self.bytes.split_at(at))
            .map(|part| String::from_utf8_lossy(part).into_owned());
        RecentOutput { before_input, since_input }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_survives_the_dropping_of_old_output() {
        let mut tail = OutputTail::default();
        (0..5).for_each(|_| tail.push(&[b'a'; KEPT_BYTES / 2 + 1]));
        let position = tail.total();
        tail.push(b"new");
        assert_eq!(tail.split_at(position).since_input, "new");
        assert_eq!(tail.split_at(0).before_input, "");
        assert!(tail.bytes.len() < 3 * KEPT_BYTES);
    }
}
