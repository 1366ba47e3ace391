//! Which of the terminal's own colours a program has changed. Pictures and answers keep the normal ones.

use std::collections::{BTreeSet, VecDeque};

use super::parameters::number;
use super::{Color, Style};
use crate::util::bounded::push_bounded;

/// As in xterm.
const MAX_STACK_DEPTH: usize = 10;

#[derive(Clone, Default)]
pub struct ChangedColors {
    pub palette: BTreeSet<u8>,
    /// By the OSC that sets each: 10 for the text, 11 for the background, 12 for the cursor, and up to
    /// 19 for the pointer and the selection.
    pub dynamic: BTreeSet<u16>,
}

#[derive(Default)]
pub struct Colors {
    pub changed: ChangedColors,
    stack: VecDeque<ChangedColors>,
}

impl Colors {
    /// Any other OSC than those that set and reset colours is ignored.
    pub fn apply(&mut self, command: u16, argument: &str) {
        let ChangedColors { palette, dynamic } = &mut self.changed;
        let mut arguments = argument.split(';');
        match command {
            4 => {
                while let (Some(index), Some(value)) = (arguments.next(), arguments.next()) {
                    if let Ok(index) = index.parse() {
                        set(palette, index, value, Color::Indexed(index).to_rgb(0));
                    }
                }
            }
            // Each further argument is about the next colour.
            10..=19 => (command..=19)
                .zip(arguments)
                .for_each(|(color, value)| set(dynamic, color, value, normal_color(color))),
            104 if argument.is_empty() => palette.clear(),
            104 => arguments.for_each(|it| palette.retain(|index| u16::from(*index) != number(it))),
            110..=119 => _ = dynamic.remove(&(command - 100)),
            // Kitty's forms of XTPUSHCOLORS and XTPOPCOLORS.
            30001 => self.push(),
            30101 => self.pop(),
            _ => {}
        }
    }

    pub fn push(&mut self) {
        push_bounded(&mut self.stack, self.changed.clone(), MAX_STACK_DEPTH);
    }

    pub fn pop(&mut self) {
        if let Some(changed) = self.stack.pop_back() {
            self.changed = changed;
        }
    }
}

/// What a query for this dynamic colour is told.
pub fn normal_color(color: u16) -> u32 {
    if color == 11 { Style::NORMAL_BACKGROUND } else { Style::NORMAL_FOREGROUND }
}

/// A program may restore a colour by setting what it was told when it asked.
fn set<T: Ord>(changed: &mut BTreeSet<T>, color: T, value: &str, normal: u32) {
    match value {
        "?" | "" => {}
        _ if value == "default" || parse(value) == Some(normal) => _ = changed.remove(&color),
        _ => _ = changed.insert(color),
    }
}

/// Reads `rgb:RR/GG/BB` and `#RRGGBB`, with one to four digits for each part. A name gives `None`.
fn parse(value: &str) -> Option<u32> {
    let parts = match value.strip_prefix('#') {
        Some(digits) => {
            let (red, rest) = digits.split_at_checked(digits.len() / 3)?;
            let (green, blue) = rest.split_at_checked(red.len())?;
            [red, green, blue]
        }
        None => Vec::from_iter(value.strip_prefix("rgb:")?.split('/')).try_into().ok()?,
    };
    parts.into_iter().try_fold(0, |rgb, part| {
        let level = u8::from_str_radix(part.repeat(2).get(..2)?, 16).ok()?;
        Some((rgb << 8) | u32::from(level))
    })
}
