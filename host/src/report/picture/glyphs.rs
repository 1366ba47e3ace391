//! The shape of one cell's text. Fonts are opened on first use, since most runs need no picture.
//! `assets/fonts/README.md` says where they came from.

use std::io::Read;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, point};
use flate2::read::GzDecoder;
use unicode_width::UnicodeWidthChar;

use super::mask::{CELL_HEIGHT, CELL_WIDTH, Mask};
use super::shapes;

/// The height from ascender to descender at which the font's advance is one cell.
const SCALE: f32 = 19.3;
const BASELINE: f32 = 15.0;
/// How far italics lean, in pixels across for each pixel up.
const SLANT: f32 = 0.18;
const BITMAP_SIDE: i32 = 16;

static REGULAR: LazyLock<FontRef> =
    LazyLock::new(|| outlines(include_bytes!("../../../assets/fonts/DejaVuSansMono.ttf")));
static BOLD: LazyLock<FontRef> =
    LazyLock::new(|| outlines(include_bytes!("../../../assets/fonts/DejaVuSansMono-Bold.ttf")));
static BITMAPS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let packed = &include_bytes!("../../../assets/fonts/fallback.bin.gz")[..];
    let mut records = Vec::new();
    GzDecoder::new(packed).read_to_end(&mut records).expect("the bundled font is gzip");
    records
});

fn outlines(bytes: &'static [u8]) -> FontRef<'static> {
    FontRef::try_from_slice(bytes).expect("the bundled font is TrueType")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Face {
    pub bold: bool,
    pub italic: bool,
}

/// Draws a character and its combining marks across `cells` columns.
pub fn draw(text: &str, cells: usize, face: Face) -> Mask {
    let mut characters = text.chars();
    let base = characters.next().unwrap_or(' ');
    if let Some(shape) = shapes::draw(base) {
        return shape;
    }
    let mut mask = Mask::new(cells);
    // The outlines are one column wide, so a wide character looks better as a bitmap.
    let drawn = (cells > 1 && bitmap(&mut mask, base))
        || outline(&mut mask, base, face)
        || bitmap(&mut mask, base);
    if !drawn {
        outline(&mut mask, char::REPLACEMENT_CHARACTER, face);
    }
    for mark in characters.filter(|mark| mark.width() == Some(0)) {
        outline(&mut mask, mark, face);
    }
    mask
}

/// Says whether the font has the character.
fn outline(mask: &mut Mask, character: char, face: Face) -> bool {
    let fonts = face.bold.then(|| &*BOLD).into_iter().chain([&*REGULAR]);
    let mut candidates = fonts.map(|font| (font, font.glyph_id(character)));
    let Some((font, id)) = candidates.find(|(_, id)| id.0 != 0) else { return false };
    let left = (mask.width - CELL_WIDTH) as f32 / 2.0;
    if let Some(glyph) =
        font.outline_glyph(id.with_scale_and_position(SCALE, point(left, BASELINE)))
    {
        let corner = glyph.px_bounds().min;
        glyph.draw(|x, y, coverage| {
            let y = corner.y + y as f32;
            let lean = if face.italic { (CELL_HEIGHT as f32 / 2.0 - y) * SLANT } else { 0.0 };
            let x = corner.x + x as f32 + lean;
            let spill = x - x.floor();
            mask.add(x.floor() as i32, y as i32, coverage * (1.0 - spill));
            mask.add(x.floor() as i32 + 1, y as i32, coverage * spill);
        });
    }
    true
}

/// Says whether the fallback has the character. A wide bitmap in a narrow cell is halved.
fn bitmap(mask: &mut Mask, character: char) -> bool {
    let records: &[[u8; 36]] = BITMAPS.as_chunks().0;
    let code = |record: &[u8; 36]| u32::from_be_bytes([0, record[0], record[1], record[2]]);
    let Ok(index) = records.binary_search_by_key(&u32::from(character), code) else { return false };
    let (width, rows) = (i32::from(records[index][3]), records[index][4..].as_chunks().0);
    let shrink = if width > mask.width as i32 { 2 } else { 1 };
    let left = (mask.width as i32 - width / shrink) / 2;
    let top = (CELL_HEIGHT as i32 - BITMAP_SIDE / shrink) / 2;
    for (y, row) in (0..).zip(rows) {
        for x in (0..width).filter(|x| u16::from_be_bytes(*row) & (0x8000 >> x) != 0) {
            mask.add(left + x / shrink, top + y / shrink, 1.0 / shrink as f32);
        }
    }
    true
}
