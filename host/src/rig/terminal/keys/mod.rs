//! Key names as people write them, and the bytes that xterm sends for them.

pub mod decode;
mod key;
mod kitty;
#[cfg(test)]
mod tests;

use self::key::{ALT, CTRL, Key, SHIFT};
use crate::rig::{Error, Result};
use crate::screen::InputModes;
use crate::util::text::clip;

const MODIFIERS: &[(&[&str], u8)] = &[
    (&["ctrl", "control", "ctl", "c"], CTRL),
    (&["alt", "meta", "option", "opt", "m"], ALT),
    (&["shift", "s"], SHIFT),
];

const KEYS: &[(&[&str], Key)] = &[
    (&["enter", "return", "ret", "cr"], Key::Char('\r')),
    (&["escape", "esc"], Key::Char('\x1b')),
    (&["tab"], Key::Char('\t')),
    (&["backspace", "bs"], Key::Char('\x7f')),
    (&["space"], Key::Char(' ')),
    (&["plus"], Key::Char('+')),
    (&["minus"], Key::Char('-')),
    (&["up", "arrowup", "uparrow"], Key::Cursor('A')),
    (&["down", "arrowdown", "downarrow"], Key::Cursor('B')),
    (&["right", "arrowright", "rightarrow"], Key::Cursor('C')),
    (&["left", "arrowleft", "leftarrow"], Key::Cursor('D')),
    (&["home"], Key::Cursor('H')),
    (&["end"], Key::Cursor('F')),
    (&["insert", "ins"], Key::Numbered(2)),
    (&["delete", "del"], Key::Numbered(3)),
    (&["pageup", "pgup"], Key::Numbered(5)),
    (&["pagedown", "pgdown", "pgdn"], Key::Numbered(6)),
    (&["f1"], Key::Function('P')),
    (&["f2"], Key::Function('Q')),
    (&["f3"], Key::Function('R')),
    (&["f4"], Key::Function('S')),
    (&["f5"], Key::Numbered(15)),
    (&["f6"], Key::Numbered(17)),
    (&["f7"], Key::Numbered(18)),
    (&["f8"], Key::Numbered(19)),
    (&["f9"], Key::Numbered(20)),
    (&["f10"], Key::Numbered(21)),
    (&["f11"], Key::Numbered(23)),
    (&["f12"], Key::Numbered(24)),
];

const SEPARATORS: [char; 4] = ['+', '-', '_', ' '];
/// No key has a longer name, so no more than this is compared or quoted.
const MAX_NAME: usize = 64;

pub fn encode(name: &str, modes: InputModes) -> Result<Vec<u8>> {
    let (modifiers, key) = parse(name).ok_or_else(|| unknown(name))?;
    if let Some(report) = kitty::encode(key, modifiers, modes.keyboard_flags) {
        return Ok(report.into_bytes());
    }
    let code = modifiers + 1;
    let bytes = match key {
        Key::Cursor(end) if modifiers == 0 && !modes.application_cursor => format!("\x1b[{end}"),
        Key::Cursor(end) | Key::Function(end) if modifiers == 0 => format!("\x1bO{end}"),
        Key::Cursor(end) | Key::Function(end) => format!("\x1b[1;{code}{end}"),
        Key::Numbered(number) if modifiers == 0 => format!("\x1b[{number}~"),
        Key::Numbered(number) => format!("\x1b[{number};{code}~"),
        Key::Char(c) => match classic(c, modifiers)
            .filter(|_| modes.other_keys < 2 || stays_classic(c, modifiers))
        {
            Some(bytes) => bytes,
            None if modes.other_keys > 0 => {
                let c = if modifiers & SHIFT == 0 { c } else { c.to_ascii_uppercase() };
                format!("\x1b[27;{code};{}~", u32::from(c))
            }
            // Sending the bare key, as a terminal does, would do something else without a word.
            None => {
                return Err(Error::Invalid(format!(
                    "a terminal has no code for `{name}` unless the program enables \
                     modifyOtherKeys, and it has not"
                )));
            }
        },
    };
    Ok(bytes.into_bytes())
}

/// The bytes for one character of typed text.
pub fn typed(c: char, modes: InputModes) -> String {
    let is_key = !c.is_control() || matches!(c, '\r' | '\t');
    let report = kitty::encode(Key::Char(c), 0, modes.keyboard_flags).filter(|_| is_key);
    report.unwrap_or_else(|| c.to_string())
}

/// The few keys that level 2 of `modifyOtherKeys` leaves alone.
fn stays_classic(c: char, modifiers: u8) -> bool {
    matches!((modifiers, c), (0, _) | (SHIFT, '\t' | '\u{80}'..) | (CTRL, '\x7f'))
}

/// What every terminal sends for a character with modifiers, if there is such a thing.
fn classic(c: char, modifiers: u8) -> Option<String> {
    let bytes = match (modifiers & !ALT, c) {
        (0, _) => c.to_string(),
        (SHIFT, '\t') => "\x1b[Z".to_owned(),
        (SHIFT, _) if c.is_alphabetic() => c.to_uppercase().to_string(),
        (CTRL, ' ' | '@'..='_' | 'a'..='z') => char::from(c as u8 & 0x1f).to_string(),
        (CTRL, '2') => "\0".to_owned(),
        (CTRL, '3'..='7') => char::from(c as u8 - b'3' + 0x1b).to_string(),
        (CTRL, '/') => "\x1f".to_owned(),
        (CTRL, '?' | '8') => "\x7f".to_owned(),
        (CTRL, '\x7f') => "\x08".to_owned(),
        _ => return None,
    };
    Some(if modifiers & ALT == 0 { bytes } else { format!("\x1b{bytes}") })
}

fn parse(name: &str) -> Option<(u8, Key)> {
    let name = if name.trim().is_empty() { name } else { name.trim() };
    let (mut modifiers, mut rest) = match name.strip_prefix('^') {
        Some(rest) if !rest.is_empty() => (CTRL, rest),
        _ => (0, name),
    };
    while let Some((word, after)) = rest.split_once(SEPARATORS)
        && let Some(modifier) = find(MODIFIERS, word)
    {
        modifiers |= modifier;
        // `ctrl + o` has three separators, and `ctrl++` has one and a key.
        let spaced = after.strip_prefix("+ ").or(after.strip_prefix("- "));
        rest = spaced.unwrap_or(after);
    }
    let key = match rest.parse::<char>() {
        Ok('\n') => Key::Char('\r'),
        // `Ctrl-O` is how people write ctrl+o. A capital needs `shift`.
        Ok(c) if modifiers != 0 => Key::Char(c.to_ascii_lowercase()),
        Ok(c) => Key::Char(c),
        Err(_) => find(KEYS, rest)?,
    };
    Some((modifiers, key))
}

fn simplify(word: &str) -> String {
    word.replace(SEPARATORS, "").to_lowercase()
}

fn find<T: Copy>(table: &[(&[&str], T)], word: &str) -> Option<T> {
    let word = simplify(word);
    table.iter().find(|(names, _)| names.contains(&word.as_str())).map(|&(_, value)| value)
}

/// The first name of the entry that is most like `word`.
fn nearest<T>(table: &[(&[&'static str], T)], word: &str) -> &'static str {
    let word = simplify(word);
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(name, &word);
    let scores = table.iter().flat_map(|(names, _)| names.iter().map(|n| (likeness(n), names[0])));
    scores.rev().max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |(_, name)| name)
}

fn unknown(name: &str) -> Error {
    let name = clip(name, MAX_NAME);
    let mut words: Vec<&str> = name.split(['+', '-']).map(str::trim).collect();
    let mut key = words.pop().unwrap_or_default().to_owned();
    // The hyphen in `page-dwn` does not end a modifier.
    if let Some(page) = words.pop_if(|word| word.eq_ignore_ascii_case("page")) {
        key.insert_str(0, page);
    }
    let modifiers: String =
        words.iter().map(|word| format!("{}+", nearest(MODIFIERS, word))).collect();
    let key = if key.chars().count() == 1 { &key } else { nearest(KEYS, &key) };
    Error::Invalid(format!("there is no key `{name}`; the nearest is `{modifiers}{key}`"))
}
