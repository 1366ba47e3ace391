//! The numbers in a sequence.

/// The attribute whose arguments vt100 mistakes for attributes.
pub const UNDERLINE_COLOR: u16 = 58;

/// The digits at the start of a parameter, or 0.
pub fn number(parameter: &str) -> u16 {
    parameter.bytes().take_while(u8::is_ascii_digit).fold(0, push_digit)
}

pub fn push_digit(number: u16, digit: u8) -> u16 {
    number.saturating_mul(10).saturating_add(u16::from(digit - b'0'))
}
