//! How a program has asked for keys to be reported.

use std::collections::VecDeque;

use super::scan::Csi;
use crate::util::bounded::push_bounded;

const KNOWN_FLAGS: u16 = 0b11111;
const MAX_STACK_DEPTH: usize = 16;

#[derive(Default)]
pub struct Keyboard {
    /// The level of xterm's `modifyOtherKeys`.
    pub other_keys: u8,
    /// Whether this terminal has Kitty's protocol.
    pub offers_kitty: bool,
    /// The stacks of Kitty flags for the main and the alternate screen. The last entry is in force.
    stacks: [VecDeque<u8>; 2],
}

impl Keyboard {
    pub fn flags(&self, alternate: bool) -> u8 {
        self.stacks[usize::from(alternate)].back().copied().unwrap_or(0)
    }

    pub fn reset(&mut self) {
        *self = Self { offers_kitty: self.offers_kitty, ..Self::default() };
    }

    /// Pushes, pops or sets flags, or gives the answer to a query for them.
    pub fn apply(&mut self, csi: &Csi, alternate: bool) -> Option<String> {
        let (old, given) = (self.flags(alternate), (csi.first() & KNOWN_FLAGS) as u8);
        let stack = self.offers_kitty.then_some(&mut self.stacks[usize::from(alternate)])?;
        match csi.marker {
            "?" => return Some(format!("\x1b[?{old}u")),
            "<" => stack.truncate(stack.len().saturating_sub(csi.count().into())),
            ">" => push_bounded(stack, given, MAX_STACK_DEPTH),
            _ => {
                stack.pop_back();
                stack.push_back(match csi.numbers().nth(1) {
                    Some(2) => old | given,
                    Some(3) => old & !given,
                    _ => given,
                });
            }
        }
        None
    }
}
