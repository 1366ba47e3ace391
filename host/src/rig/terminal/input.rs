//! The bytes that xterm sends for text, the mouse and the focus.

use vt100::{MouseProtocolEncoding as Encoding, MouseProtocolMode as Mouse};

use super::keys;
use crate::rig::{Error, Result};
use crate::screen::InputModes;

const MAX_NOTCHES: u32 = 10_000;

/// Any kind of line end is one Enter.
fn with_enters(text: &str) -> String {
    text.replace("\r\n", "\r").replace('\n', "\r")
}

pub fn typed(text: &str, modes: InputModes) -> Vec<u8> {
    String::from_iter(with_enters(text).chars().map(|c| keys::typed(c, modes))).into_bytes()
}

pub fn pasted(text: &str, modes: InputModes) -> Vec<u8> {
    let text = with_enters(text).into_bytes();
    if modes.bracketed_paste { [b"\x1b[200~", &text[..], b"\x1b[201~"].concat() } else { text }
}

pub fn focus(focused: bool, modes: InputModes) -> Vec<u8> {
    match (modes.focus_events, focused) {
        (true, true) => b"\x1b[I".to_vec(),
        (true, false) => b"\x1b[O".to_vec(),
        (false, _) => Vec::new(),
    }
}

pub fn click(row: u16, column: u16, button: &str, modes: InputModes) -> Result<Vec<u8>> {
    let is_named = |name: &&str| name.eq_ignore_ascii_case(button);
    let code = ["left", "middle", "right"].iter().position(is_named).ok_or_else(|| {
        Error::Invalid(format!("`{button}` is not a mouse button; use left, middle or right"))
    })? as u16;
    let mut bytes = report(row, column, code, true, modes)?;
    if modes.mouse != Mouse::Press {
        bytes.extend(report(row, column, code, false, modes)?);
    }
    Ok(bytes)
}

pub fn scroll(row: u16, column: u16, notches: i32, modes: InputModes) -> Result<Vec<u8>> {
    if notches.unsigned_abs() > MAX_NOTCHES {
        let message = format!("the wheel turns at most {MAX_NOTCHES} notches, not {notches}");
        return Err(Error::Invalid(message));
    }
    let code = if notches < 0 { 64 } else { 65 };
    Ok(report(row, column, code, true, modes)?.repeat(notches.unsigned_abs() as usize))
}

fn report(row: u16, column: u16, code: u16, pressed: bool, modes: InputModes) -> Result<Vec<u8>> {
    if modes.mouse == Mouse::None {
        return Err(Error::Invalid("the program has not enabled the mouse".to_owned()));
    }
    let (x, y) = (column + 1, row + 1);
    // The older encodings do not say which button was released.
    let values = [if pressed { code } else { 3 }, x, y].map(|value| value + 32);
    match modes.mouse_encoding {
        Encoding::Sgr => {
            Ok(format!("\x1b[<{code};{x};{y}{}", if pressed { 'M' } else { 'm' }).into_bytes())
        }
        Encoding::Utf8 => Ok(format!("\x1b[M{}", String::from_utf16_lossy(&values)).into_bytes()),
        Encoding::Default => match values.map(u8::try_from) {
            [Ok(code), Ok(x), Ok(y)] => Ok(vec![0x1b, b'[', b'M', code, x, y]),
            _ => Err(Error::Invalid(format!(
                "the program's mouse encoding cannot reach row {row}, column {column}: it ends at 222"
            ))),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modes(mouse: Mouse, mouse_encoding: Encoding) -> InputModes {
        InputModes { mouse, mouse_encoding, ..InputModes::default() }
    }

    #[test]
    fn a_click_is_encoded_as_the_program_asked() {
        let click = |column, mouse, encoding| click(1, column, "Right", modes(mouse, encoding));
        assert_eq!(click(2, Mouse::Press, Encoding::Default).unwrap(), b"\x1b[M\"#\"");
        assert_eq!(
            click(2, Mouse::AnyMotion, Encoding::Default).unwrap(),
            b"\x1b[M\"#\"\x1b[M##\""
        );
        assert_eq!(click(200, Mouse::Press, Encoding::Utf8).unwrap(), "\x1b[M\"é\"".as_bytes());
        assert!(click(222, Mouse::Press, Encoding::Default).is_ok());
        assert!(matches!(click(223, Mouse::Press, Encoding::Default), Err(Error::Invalid(_))));
    }

    #[test]
    fn the_wheel_turns_both_ways_but_not_for_ever() {
        let scroll = |notches| scroll(0, 0, notches, modes(Mouse::PressRelease, Encoding::Sgr));
        assert_eq!(scroll(2).unwrap(), b"\x1b[<65;1;1M\x1b[<65;1;1M");
        assert_eq!(scroll(-1).unwrap(), b"\x1b[<64;1;1M");
        assert!(matches!(scroll(i32::MIN), Err(Error::Invalid(_))));
    }
}
