//! The screen at one moment. The timeline stores these, so their JSON is a stored format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Color {
    /// The terminal's own foreground or background.
    #[default]
    Normal,
    Indexed(u8),
    /// 0xRRGGBB.
    Rgb(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style {
    pub foreground: Color,
    pub background: Color,
    pub attributes: u32,
}

impl Style {
    pub const BOLD: u32 = 1;
    pub const DIM: u32 = 2;
    pub const ITALIC: u32 = 4;
    pub const UNDERLINE: u32 = 8;
    pub const INVERSE: u32 = 16;

    /// What [`Color::Normal`] looks like, in pictures and in answers to colour queries.
    pub const NORMAL_FOREGROUND: u32 = 0xe5_e5_e5;
    pub const NORMAL_BACKGROUND: u32 = 0x0a_0a_0a;
}

impl Color {
    /// The colour as 0xRRGGBB in xterm's palette, with `normal` for the terminal's own.
    pub fn to_rgb(self, normal: u32) -> u32 {
        const BASIC: [u32; 16] = [
            0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
            0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
        ];
        let level = |step: u32| if step == 0 { 0 } else { 55 + 40 * step };
        match self {
            Self::Normal => normal,
            Self::Rgb(rgb) => rgb,
            Self::Indexed(index @ 0..16) => BASIC[usize::from(index)],
            Self::Indexed(index @ 16..232) => {
                let cube = u32::from(index - 16);
                level(cube / 36) << 16 | level(cube / 6 % 6) << 8 | level(cube % 6)
            }
            Self::Indexed(index) => (8 + 10 * u32::from(index - 232)) * 0x01_01_01,
        }
    }
}

/// Neighbouring cells with one style.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    /// Columns covered.
    pub width: u16,
    /// True for a single cell that is wide or has combining marks. Otherwise each `char` is a column.
    pub cluster: bool,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub row: u16,
    pub column: u16,
    pub visible: bool,
}

/// The spans of each row cover all its columns, blanks as spaces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub columns: u16,
    pub rows: Vec<Vec<Span>>,
    pub cursor: Cursor,
}

impl Frame {
    /// The rows, each without trailing blanks, joined by newlines.
    pub fn text(&self) -> String {
        let line = |spans: &Vec<Span>| {
            let text: String = spans.iter().map(|span| span.text.as_str()).collect();
            text.trim_end_matches(' ').to_owned()
        };
        self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
