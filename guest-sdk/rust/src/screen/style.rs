//! How a cell is drawn.

use crate::bindings::wit::terminal;

/// A cell's colours and attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// The colour of its text.
    pub foreground: Color,
    /// The colour behind its text.
    pub background: Color,
    attributes: u32,
}

impl Style {
    pub(super) fn new(style: terminal::Style) -> Self {
        let terminal::Style { foreground, background, attributes } = style;
        Self { foreground: Color::new(foreground), background: Color::new(background), attributes }
    }

    /// Whether an attribute is on.
    pub fn has(&self, attribute: Attribute) -> bool {
        self.attributes & attribute as u32 != 0
    }
}

/// A colour as the program named it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    /// The terminal's own foreground or background.
    #[default]
    Normal,
    /// One of the palette's 256.
    Indexed(u8),
    /// `0xRRGGBB`.
    Rgb(u32),
}

impl Color {
    fn new(color: terminal::Color) -> Self {
        match color {
            terminal::Color::Normal => Self::Normal,
            terminal::Color::Indexed(index) => Self::Indexed(index),
            terminal::Color::Rgb(rgb) => Self::Rgb(rgb),
        }
    }
}

/// A way to draw text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// Heavier.
    Bold = 1,
    /// Fainter.
    Dim = 2,
    /// Slanted.
    Italic = 4,
    /// With a line below.
    Underline = 8,
    /// With its colours swapped.
    Inverse = 16,
}
