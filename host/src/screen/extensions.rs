//! The parts of a terminal that vt100 does not have, each as plain data.

use std::collections::BTreeSet;

use super::SIZES;
use super::effects::Effects;
use super::parameters::{UNDERLINE_COLOR, number};

/// Rewrites the parameters of `CSI m` in the forms that vt100 knows. `None` if nothing is left.
pub fn attributes(parameters: &str) -> Option<String> {
    let mut kept: Vec<String> = Vec::new();
    let mut parameters = parameters.split(';');
    while let Some(parameter) = parameters.next() {
        let (attribute, parts) = (number(parameter), parameter.split(':').collect::<Vec<_>>());
        let rewritten = match (attribute, &parts[1..]) {
            (38 | 48 | UNDERLINE_COLOR, []) => {
                let kind = parameters.next();
                let count = match kind.map(number) {
                    Some(2) => 3,
                    Some(5) => 1,
                    _ => 0,
                };
                let arguments = kind.into_iter().chain(parameters.by_ref().take(count));
                [parameter].into_iter().chain(arguments).collect::<Vec<_>>().join(";")
            }
            (38 | 48, ["2", _color_space, red, green, blue, ..]) => {
                format!("{attribute};2;{red};{green};{blue}")
            }
            // Curly, dotted and the like are all underlines.
            (4, [shape]) => if number(shape) == 0 { "24" } else { "4" }.to_owned(),
            _ => parameter.to_owned(),
        };
        if attribute != UNDERLINE_COLOR {
            kept.push(rewritten);
        }
    }
    (!kept.is_empty()).then(|| kept.join(";"))
}

/// The character sets G0 to G3, each by the character that designated it, and which is in use.
#[derive(Clone, Copy, Default)]
pub struct Charsets {
    pub sets: [Option<char>; 4],
    pub in_use: usize,
    /// In use for one character only.
    pub single_shift: Option<usize>,
}

impl Charsets {
    pub fn is_identity(self) -> bool {
        self.single_shift.is_none() && !matches!(self.sets[self.in_use], Some('0' | 'A'))
    }

    pub fn translate(&mut self, c: char) -> char {
        /// DEC Special Graphics, from `_` to `~`.
        const GRAPHICS: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
        match (self.sets[self.single_shift.take().unwrap_or(self.in_use)], c) {
            (Some('0'), '_'..='~') => GRAPHICS.chars().nth(c as usize - '_' as usize).unwrap_or(c),
            (Some('A'), '#') => '£',
            _ => c,
        }
    }
}

/// What is saved with the cursor. vt100 saves the position itself.
#[derive(Clone, Default)]
pub struct SavedCursor {
    pub charsets: Charsets,
    pub origin: bool,
    pub attributes: String,
    pub effects: Effects,
}

pub struct TabStops(pub BTreeSet<u16>);

impl Default for TabStops {
    fn default() -> Self {
        Self((8..*SIZES.end()).step_by(8).collect())
    }
}

impl TabStops {
    /// Whether they are at every eighth column. A program that sets them stops at the window's edge.
    pub fn are_regular(&self) -> bool {
        let mut stops = self.0.range(1..).zip((8..).step_by(8));
        self.0.contains(&8) && stops.all(|(stop, regular)| *stop == regular)
    }

    /// The column `count` stops to the right, which may be off the screen.
    pub fn after(&self, column: u16, count: u16) -> u16 {
        self.0.range(column + 1..).nth(usize::from(count - 1)).copied().unwrap_or(*SIZES.end())
    }

    pub fn before(&self, column: u16, count: u16) -> u16 {
        self.0.range(..column).nth_back(usize::from(count - 1)).copied().unwrap_or(0)
    }
}
