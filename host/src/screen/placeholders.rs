//! Characters that vt100's cells hold in place of ones that it would get wrong.
//!
//! vt100 will not draw U+FFFD. It also gives each part of a joined emoji its own columns, where
//! programs and today's terminals give the whole emoji two. But it does add zero-width characters
//! to the previous cell, so each later part goes in as a zero-width character that Unicode has
//! left unassigned.

use std::ops::Range;

pub const JOINER: char = '\u{200d}';
/// Asks for the two-column form of the character before it.
pub const EMOJI_STYLE: char = '\u{fe0f}';
pub const REPLACEMENT: char = '\u{fdd0}';

/// The blocks that hold the parts of joined emoji. Their placeholders follow on from [`FIRST_PART`].
const PARTS: [Range<u32>; 4] = [0x2194..0x2196, 0x2600..0x27c0, 0x2b1b..0x2b1c, 0x1f300..0x1fb00];
const FIRST_PART: u32 = 0xe0200;

pub fn is_skin_tone(c: char) -> bool {
    matches!(c, '\u{1f3fb}'..='\u{1f3ff}')
}

/// The placeholder for a skin tone, or for a joiner and then `c`. `None` unless `c` can be a part.
pub fn for_part(c: char) -> Option<char> {
    let block = PARTS.iter().position(|block| block.contains(&c.into()))?;
    let before: u32 = PARTS[..block].iter().map(|block| block.end - block.start).sum();
    char::from_u32(FIRST_PART + before + (u32::from(c) - PARTS[block].start))
}

fn part(placeholder: char) -> Option<char> {
    let index = u32::from(placeholder).checked_sub(FIRST_PART)?;
    char::from_u32(PARTS.into_iter().flatten().nth(index as usize)?)
}

/// Turns text that was read from cells back into what the program wrote.
pub fn restore(text: &mut String) {
    // These bytes start the placeholders, and few other characters.
    if memchr::memchr2(0xef, 0xf3, text.as_bytes()).is_none() {
        return;
    }
    for c in std::mem::take(text).chars() {
        match part(c) {
            Some(tone) if is_skin_tone(tone) => {
                text.truncate(text.trim_end_matches(EMOJI_STYLE).len());
                text.push(tone);
            }
            Some(part) => text.extend([JOINER, part]),
            None if c == REPLACEMENT => text.push(char::REPLACEMENT_CHARACTER),
            None => text.push(c),
        }
    }
}
