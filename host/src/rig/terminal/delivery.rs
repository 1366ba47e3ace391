//! Tells which of its inputs one start of a program has read.

use std::collections::VecDeque;
use std::ops::Range;

use crate::util::bounded::push_bounded;

const MOST_INPUTS: usize = 256;
const CTRL_C: u8 = 0x03;
const SHIFT_OUT: u8 = 0x0e;
const ESCAPE: u8 = 0x1b;
/// In line mode, these hand the line over or discard it: Enter, and Ctrl with C, D, Z or `\`.
const LINE_ENDS: [u8; 6] = [b'\r', b'\n', CTRL_C, 0x04, 0x1a, 0x1c];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Delivery {
    pub got_input: bool,
    /// How many of the latest inputs it has read no part of.
    pub unread_inputs: usize,
    /// Whether any part of an input is unread.
    pub has_unread: bool,
    /// Whether the latest input was Ctrl+C.
    pub was_interrupted: bool,
    /// It takes only lines, and one had a control that changes a terminal if it is printed again.
    pub may_echo_controls: bool,
}

/// Places count the bytes that have been sent to the terminal.
#[derive(Default)]
pub struct InputLog {
    latest: VecDeque<Range<usize>>,
    /// Where the line begins that the terminal holds back, and does not count as waiting.
    line_start: Option<usize>,
    was_interrupted: bool,
    had_controls: bool,
    had_raw_mode: bool,
}

impl InputLog {
    pub fn add(&mut self, place: usize, bytes: &[u8], is_line_mode: bool) {
        if bytes.is_empty() {
            return;
        }
        push_bounded(&mut self.latest, place..place + bytes.len(), MOST_INPUTS);
        self.was_interrupted = bytes == [CTRL_C];
        self.had_controls |= bytes.iter().any(|byte| [ESCAPE, SHIFT_OUT].contains(byte));
        self.had_raw_mode |= !is_line_mode;
        self.line_start = is_line_mode.then(|| {
            let after_end = bytes.iter().rposition(|it| LINE_ENDS.contains(it)).map(|at| at + 1);
            after_end.map_or(self.line_start.unwrap_or(place), |length| place + length)
        });
    }

    /// `taken` is the place up to which no byte waits for the program.
    pub fn delivery(&self, taken: usize, is_line_mode: bool) -> Delivery {
        let read = self.line_start.filter(|_| is_line_mode).map_or(taken, |it| it.min(taken));
        Delivery {
            got_input: !self.latest.is_empty(),
            unread_inputs: self.latest.iter().filter(|input| input.start >= read).count(),
            has_unread: self.latest.back().is_some_and(|input| input.end > read),
            was_interrupted: self.was_interrupted,
            may_echo_controls: self.had_controls && !self.had_raw_mode,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unread(inputs: &[&str], taken: usize, is_line_mode: bool) -> (usize, bool) {
        let (mut log, mut place) = (InputLog::default(), 0);
        for input in inputs {
            log.add(place, input.as_bytes(), is_line_mode);
            place += input.len();
        }
        let delivery = log.delivery(taken, is_line_mode);
        (delivery.unread_inputs, delivery.has_unread)
    }

    #[test]
    fn an_input_is_unread_until_its_first_byte_is_taken() {
        let found = [0, 1, 2, 3].map(|taken| unread(&["x", "yz"], taken, false));
        assert_eq!(found, [(2, true), (1, true), (0, true), (0, false)]);
    }

    #[test]
    fn in_line_mode_nothing_is_read_before_the_line_ends() {
        assert_eq!(unread(&["a\r", "x", "y"], 4, true), (2, true));
        assert_eq!(unread(&["x", "y", "\r"], 3, true), (0, false));
    }
}
