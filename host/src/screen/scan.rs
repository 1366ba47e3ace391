//! Splits output into long runs that vt100 gets right, and single tokens that need a closer look.
//!
//! Parsing everything twice would halve the speed, so a run costs one comparison or so a byte.
//! vt100 only ever sees whole sequences, which lets the emulator slip in its own between them, and
//! keeps endless strings out of vt100's unbounded buffer.

use super::effects::Effects;
use super::parameters::{UNDERLINE_COLOR, number, push_digit};

/// Erases the rest of the row. It is too common in floods to end a run.
pub const ERASE: &str = "\x1b[K";

const BEL: char = '\x07';
const ESC: char = '\x1b';

/// A longer control sequence is ignored.
const MAX_CSI: usize = 256;
/// A longer OSC or DCS string is ignored.
const MAX_STRING: usize = 1 << 20;

pub enum Token<'a> {
    /// Text and whole sequences that vt100 can take as they are.
    Plain(&'a str),
    Print(char),
    Control(char),
    /// The intermediate character, if any, and the final one.
    Escape(Option<char>, char),
    Csi(Csi<'a>),
    /// The string, and the terminator that an answer should use.
    Osc(&'a str, &'static str),
    Dcs(&'a str),
}

/// `ESC [ marker parameters intermediates action`.
pub struct Csi<'a> {
    pub marker: &'a str,
    pub parameters: &'a str,
    pub intermediates: &'a str,
    pub action: char,
}

impl<'a> Csi<'a> {
    fn new(body: &'a str, action: char) -> Self {
        let (marker, rest) = body.split_at(usize::from(body.starts_with(['<', '=', '>', '?'])));
        let end = rest.find(|c| !matches!(c, '0'..=';')).unwrap_or(rest.len());
        let (parameters, intermediates) = rest.split_at(end);
        Self { marker, parameters, intermediates, action }
    }

    pub fn numbers(&self) -> impl Iterator<Item = u16> + use<'a> {
        self.parameters.split(';').map(number)
    }

    pub fn first(&self) -> u16 {
        number(self.parameters)
    }

    /// The first parameter as a count, where none and 0 mean 1.
    pub fn count(&self) -> u16 {
        self.first().max(1)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ScanState {
    #[default]
    Text,
    Escape(Option<char>),
    Csi,
    Osc,
    Dcs,
    /// An APC, PM or SOS string, such as a picture.
    Ignored,
}

#[derive(Default)]
pub struct Scanner {
    state: ScanState,
    /// The sequence so far. It stops growing just past its limit.
    body: String,
}

impl Scanner {
    /// Takes the next token off `input`, or uses it all up. Gives [`Token::Plain`] only if `runs`.
    pub fn next<'a, 'input: 'a>(
        &'a mut self,
        input: &mut &'input str,
        runs: bool,
    ) -> Option<Token<'a>> {
        loop {
            if runs && self.state == ScanState::Text {
                let (run, rest) = input.split_at(plain_length(input.as_bytes()));
                if !run.is_empty() {
                    *input = rest;
                    return Some(Token::Plain(run));
                }
            }
            let c = input.chars().next()?;
            *input = &input[c.len_utf8()..];
            let state = self.state;
            self.state = self.step(c);
            let (ended, length) = (self.state != state, self.body.len());
            return Some(match (state, c) {
                (ScanState::Osc, BEL) if length <= MAX_STRING => Token::Osc(&self.body, "\x07"),
                (ScanState::Osc, ESC) if length <= MAX_STRING => Token::Osc(&self.body, "\x1b\\"),
                (ScanState::Dcs, ESC) if length <= MAX_STRING => Token::Dcs(&self.body),
                (ScanState::Osc | ScanState::Dcs | ScanState::Ignored, _) | (_, ESC) => continue,
                (_, '\0'..' ') => Token::Control(c),
                (ScanState::Text, _) if !c.is_control() => Token::Print(c),
                (ScanState::Escape(first), _) if self.state == ScanState::Text => {
                    Token::Escape(first, c)
                }
                (ScanState::Csi, _) if ended && length <= MAX_CSI => {
                    Token::Csi(Csi::new(&self.body, c))
                }
                _ => continue,
            });
        }
    }

    /// Collects `c` if it is part of a sequence's body, and returns the next state.
    fn step(&mut self, c: char) -> ScanState {
        match (self.state, c) {
            (_, ESC) => ScanState::Escape(None),
            // CAN and SUB cancel any sequence.
            (_, '\x18' | '\x1a') | (ScanState::Osc, BEL) | (ScanState::Csi, '@'..='~') => {
                ScanState::Text
            }
            (ScanState::Escape(None), '[') => self.begin(ScanState::Csi),
            (ScanState::Escape(None), ']') => self.begin(ScanState::Osc),
            (ScanState::Escape(None), 'P') => self.begin(ScanState::Dcs),
            (ScanState::Escape(None), 'X' | '^' | '_') => ScanState::Ignored,
            (ScanState::Escape(first), ' '..='/') => ScanState::Escape(first.or(Some(c))),
            (ScanState::Escape(_), '0'..='~') => ScanState::Text,
            (ScanState::Csi, ' '..='?') | (ScanState::Osc | ScanState::Dcs, ' '..) => {
                if self.body.len() <= MAX_STRING {
                    self.body.push(c);
                }
                self.state
            }
            (state, _) => state,
        }
    }

    fn begin(&mut self, sequence: ScanState) -> ScanState {
        self.body.clear();
        sequence
    }
}

/// Whether a [`Token::Plain`] run ends with text, and not with a control or a sequence.
pub fn ends_in_text(run: &str) -> bool {
    let tail = &run.as_bytes()[run.len().saturating_sub(MAX_CSI + 2)..];
    let body = memchr::memrchr(ESC as u8, tail).map(|at| &tail[at + 2..]);
    !run.ends_with(['\r', '\n'])
        && body.is_none_or(|body| plain_csi_length(body) != Some(body.len()))
}

/// How many bytes at the start vt100 can take unchanged.
fn plain_length(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    loop {
        let is_text = |byte: u8| matches!(byte, b' '..=b'~' | 0x80..0xc0);
        rest = &rest[rest.iter().position(|&byte| !is_text(byte)).unwrap_or(rest.len())..];
        rest = match rest {
            // What `placeholders` is about: U+FFFD, the emoji style, the joiner and the skin tones.
            [0xef, 0xbf, 0xbd, ..]
            | [0xef, 0xb8, 0x8f, ..]
            | [0xe2, 0x80, 0x8d, ..]
            | [0xf0, 0x9f, 0x8f, 0xbb..=0xbf, ..] => break,
            // A lone line feed ends the run, because a wrap may be pending.
            [b'\r', b'\n', after @ ..] | [b'\r' | 0xc0.., after @ ..] => after,
            [0x1b, b'[', body @ ..] => match plain_csi_length(body) {
                Some(length) => &body[length..],
                None => break,
            },
            _ => break,
        };
    }
    bytes.len() - rest.len()
}

/// The length of a whole sequence that places the cursor, sets ordinary attributes, or is [`ERASE`].
fn plain_csi_length(body: &[u8]) -> Option<usize> {
    let (mut parameter, mut may_set_effect) = (0, false);
    for (at, &byte) in body.iter().take(MAX_CSI).enumerate() {
        match byte {
            b'0'..=b'9' => parameter = push_digit(parameter, byte),
            _ if parameter == UNDERLINE_COLOR => return None,
            b';' => {
                (may_set_effect, parameter) = (may_set_effect || Effects::is_effect(parameter), 0)
            }
            b'm' if may_set_effect || Effects::is_effect(parameter) => {
                let effects = Effects::default().after(str::from_utf8(&body[..at]).ok()?);
                return (!effects.any()).then_some(at + 1);
            }
            b'm' | b'C' | b'G' | b'H' => return Some(at + 1),
            b'K' if at == 0 => return Some(1),
            _ => return None,
        }
    }
    None
}
