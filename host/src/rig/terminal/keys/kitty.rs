//! Keys in Kitty's keyboard protocol.

use super::key::{Key, SHIFT};

const DISAMBIGUATE: u8 = 1;
const RELEASES: u8 = 2;
const SHIFTED_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const WITH_TEXT: u8 = 16;

/// A press and, if the program asked for those, its release. `None` leaves the key to xterm's codes.
pub(super) fn encode(key: Key, mut modifiers: u8, flags: u8) -> Option<String> {
    let has = |flag: u8| flags & flag != 0;
    if !has(DISAMBIGUATE | RELEASES | ALL_KEYS) {
        return None;
    }
    let mut text = None;
    let (number, end) = match key {
        // These stay as they are, so that a person can still type `reset` after a crash.
        Key::Char('\r' | '\t' | '\x7f') if modifiers == 0 && !has(ALL_KEYS) => return None,
        Key::Char(c) => {
            modifiers |= if c.is_uppercase() { SHIFT } else { 0 };
            let base = c.to_lowercase().next().unwrap_or(c);
            let upper = c.to_uppercase().next().filter(|it| modifiers & SHIFT != 0 && *it != base);
            text = Some(upper.unwrap_or(c)).filter(|_| modifiers & !SHIFT == 0 && !c.is_control());
            match upper.filter(|_| has(SHIFTED_KEYS)) {
                Some(upper) => (format!("{}:{}", u32::from(base), u32::from(upper)), 'u'),
                None => (u32::from(base).to_string(), 'u'),
            }
        }
        // F3's usual code could be taken for a report of the cursor's place.
        Key::Function('R') => ("13".to_owned(), '~'),
        Key::Cursor(end) | Key::Function(end) => ("1".to_owned(), end),
        Key::Numbered(number) => (number.to_string(), '~'),
    };
    let code = modifiers + 1;
    let press = match text {
        Some(text) if !has(ALL_KEYS) => text.to_string(),
        Some(text) if has(WITH_TEXT) => {
            let code = if modifiers == 0 { String::new() } else { code.to_string() };
            format!("\x1b[{number};{code};{}u", u32::from(text))
        }
        _ if modifiers != 0 => format!("\x1b[{number};{code}{end}"),
        _ if number == "1" => format!("\x1b[{end}"),
        _ => format!("\x1b[{number}{end}"),
    };
    Some(if has(RELEASES) { format!("{press}\x1b[{number};{code}:3{end}") } else { press })
}
