//! A key and its modifiers, apart from any encoding.

// The bits are xterm's.
pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;

#[derive(Clone, Copy, Debug)]
pub enum Key {
    Char(char),
    /// Ends in this letter, and follows the cursor-key mode.
    Cursor(char),
    /// F1 to F4, which end in this letter.
    Function(char),
    /// `ESC [ number ~`.
    Numbered(u8),
}
