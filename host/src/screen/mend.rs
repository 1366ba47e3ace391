//! The parts of a terminal that vt100 does not have, each as plain data.

use std::collections::BTreeSet;

use super::SIZES;
use super::scan::{UNDERLINE_COLOR, number};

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

/// Which of the character sets G0 and G1 draw lines, and which is in use.
#[derive(Clone, Copy, Default)]
pub struct Charsets {
    pub draws_lines: [bool; 2],
    pub shifted_out: bool,
}

impl Charsets {
    pub fn is_drawing_lines(self) -> bool {
        self.draws_lines[usize::from(self.shifted_out)]
    }

    pub fn translate(self, c: char) -> char {
        /// DEC Special Graphics, from `_` to `~`.
        const GRAPHICS: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
        let index = (c as usize).checked_sub('_' as usize).filter(|_| self.is_drawing_lines());
        index.and_then(|index| GRAPHICS.chars().nth(index)).unwrap_or(c)
    }
}

pub struct TabStops(pub BTreeSet<u16>);

impl Default for TabStops {
    fn default() -> Self {
        Self((8..*SIZES.end()).step_by(8).collect())
    }
}

impl TabStops {
    /// The column `count` stops to the right, which may be off the screen.
    pub fn after(&self, column: u16, count: u16) -> u16 {
        self.0.range(column + 1..).nth(usize::from(count - 1)).copied().unwrap_or(*SIZES.end())
    }

    pub fn before(&self, column: u16, count: u16) -> u16 {
        self.0.range(..column).nth_back(usize::from(count - 1)).copied().unwrap_or(0)
    }
}
