//! The attributes of text that vt100 does not keep. No cell has them, but they can outlast a program.

use super::parameters::{UNDERLINE_COLOR, number};

const CONCEALED: u16 = 8;
/// The attribute that sets each, and the one that resets it: slow and fast blinking, concealing,
/// striking through, a double underline and an overline.
const EFFECTS: [(u16, u16); 6] = [(5, 25), (6, 25), (CONCEALED, 28), (9, 29), (21, 24), (53, 55)];

/// A bit for each attribute that is in force, by its number.
#[derive(Clone, Copy, Default)]
pub struct Effects(u64);

impl Effects {
    pub fn is_effect(attribute: u16) -> bool {
        EFFECTS.iter().any(|(set, _)| *set == attribute)
    }

    /// As they are after `CSI parameters m`.
    pub fn after(mut self, parameters: &str) -> Self {
        let mut parameters = parameters.split(';');
        while let Some(parameter) = parameters.next() {
            match (number(parameter), parameter.split_once(':')) {
                (0, _) => self.0 = 0,
                (38 | 48 | UNDERLINE_COLOR, None) => match parameters.next().map(number) {
                    Some(2) => _ = parameters.nth(2),
                    Some(5) => _ = parameters.next(),
                    _ => {}
                },
                // Any other shape of underline, or none, replaces a double one.
                (4, _) => self.reset(24),
                (attribute, _) if Self::is_effect(attribute) => self.0 |= 1 << attribute,
                (attribute, _) => self.reset(attribute),
            }
        }
        self
    }

    fn reset(&mut self, attribute: u16) {
        for (set, _) in EFFECTS.iter().filter(|(_, reset)| *reset == attribute) {
            self.0 &= !(1 << set);
        }
    }

    pub fn any(self) -> bool {
        self.0 != 0
    }

    pub fn conceals(self) -> bool {
        self.0 & (1 << CONCEALED) != 0
    }
}
