//! Draws frames as pixels from bundled fonts, so that a picture is the same on every machine. The font
//! is DejaVu Sans Mono, and GNU Unifont for what that lacks. A cell can be bold, dim, italic, underlined
//! or inverse.

mod glyphs;
mod mask;
pub mod shapes;

use std::collections::HashMap;

use anyhow::Result;

use crate::screen::{Frame, Span, Style};
use glyphs::Face;
use mask::{CELL_HEIGHT, CELL_WIDTH, Mask};

/// The border around the cells.
const MARGIN: usize = 10;
const UNDERLINE_Y: usize = 17;

/// The foreground and background that a style comes to, as 0xRRGGBB.
pub fn colors(style: Style) -> (u32, u32) {
    let mut foreground = style.foreground.to_rgb(Style::NORMAL_FOREGROUND);
    let mut background = style.background.to_rgb(Style::NORMAL_BACKGROUND);
    if style.attributes & Style::INVERSE != 0 {
        (foreground, background) = (background, foreground);
    }
    if style.attributes & Style::DIM != 0 {
        let [red, green, blue] = blend(rgb(background), rgb(foreground), 150);
        foreground = u32::from_be_bytes([0, red, green, blue]);
    }
    (foreground, background)
}

/// The text and width of each cell of a span.
pub fn cells(span: &Span) -> impl Iterator<Item = (&str, usize)> {
    let width = if span.cluster { usize::from(span.width) } else { 1 };
    span.text.split_inclusive(|_: char| !span.cluster).map(move |text| (text, width))
}

fn rgb(color: u32) -> [u8; 3] {
    let [_, red, green, blue] = color.to_be_bytes();
    [red, green, blue]
}

fn blend(under: [u8; 3], over: [u8; 3], ink: u8) -> [u8; 3] {
    let ink = u32::from(ink);
    std::array::from_fn(|i| {
        ((u32::from(under[i]) * (255 - ink) + u32::from(over[i]) * ink) / 255) as u8
    })
}

/// A picture of a grid of cells.
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 3]>,
    /// What each row shows, with the cursor's column, so that only changed rows are drawn again.
    shown: Vec<(Vec<Span>, Option<u16>)>,
}

impl Canvas {
    pub fn new(columns: usize, rows: usize) -> Self {
        let (width, height) = (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN);
        let pixels = [rgb(Style::NORMAL_BACKGROUND)].repeat(width * height);
        Self { width, height, pixels, shown: vec![Default::default(); rows] }
    }

    /// Line `y` of a row of cells, from `column` to the right margin.
    fn line(&mut self, row: usize, y: usize, column: usize) -> &mut [[u8; 3]] {
        let start = (MARGIN + row * CELL_HEIGHT + y) * self.width;
        let line = &mut self.pixels[start + MARGIN..start + self.width - MARGIN];
        line.get_mut(column * CELL_WIDTH..).unwrap_or_default()
    }

    fn fill(&mut self, row: usize, ys: std::ops::Range<usize>, x: (usize, usize), color: u32) {
        let (column, pixels) = x;
        for y in ys {
            let line = self.line(row, y, column);
            let end = pixels.min(line.len());
            line[..end].fill(rgb(color));
        }
    }

    fn stamp(&mut self, row: usize, column: usize, mask: &Mask, color: u32) {
        for (y, inks) in mask.ink.chunks(mask.width).enumerate() {
            for (pixel, &ink) in self.line(row, y, column).iter_mut().zip(inks) {
                if ink > 0 {
                    *pixel = blend(*pixel, rgb(color), ink);
                }
            }
        }
    }
}

/// Draws frames, and remembers the glyphs that it has drawn.
#[derive(Default)]
pub struct Painter {
    masks: HashMap<(String, usize, Face), Mask>,
}

impl Painter {
    /// The frame as a PNG.
    pub fn screenshot(&mut self, frame: &Frame) -> Result<Vec<u8>> {
        let mut canvas = Canvas::new(frame.columns.into(), frame.rows.len());
        self.paint(&mut canvas, frame);
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, canvas.width as u32, canvas.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        // Glyphs repeat exactly, which a filter would only hide.
        encoder.set_deflate_compression(png::DeflateCompression::Level(3));
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(canvas.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }

    /// Draws the frame at the canvas's top left, and blanks the rest.
    pub fn paint(&mut self, canvas: &mut Canvas, frame: &Frame) {
        for row in 0..canvas.shown.len() {
            let spans = frame.rows.get(row).map_or(&[][..], Vec::as_slice);
            let has_cursor = frame.cursor.visible && usize::from(frame.cursor.row) == row;
            let cursor = has_cursor.then_some(frame.cursor.column);
            if canvas.shown[row].0 != spans || canvas.shown[row].1 != cursor {
                self.paint_row(canvas, row, spans, cursor);
                canvas.shown[row] = (spans.to_vec(), cursor);
            }
        }
    }

    fn paint_row(&mut self, canvas: &mut Canvas, row: usize, spans: &[Span], cursor: Option<u16>) {
        let mut column = 0;
        let mut cursor_color = Style::NORMAL_FOREGROUND;
        for span in spans {
            let (foreground, background) = colors(span.style);
            let has = |attribute: u32| span.style.attributes & attribute != 0;
            let extent = (column, usize::from(span.width) * CELL_WIDTH);
            canvas.fill(row, 0..CELL_HEIGHT, extent, background);
            if has(Style::UNDERLINE) {
                canvas.fill(row, UNDERLINE_Y..UNDERLINE_Y + 1, extent, foreground);
            }
            let face = Face { bold: has(Style::BOLD), italic: has(Style::ITALIC) };
            for (text, width) in cells(span) {
                if text != " " && width > 0 {
                    let mask = self.masks.entry((text.to_owned(), width, face));
                    let mask = mask.or_insert_with(|| glyphs::draw(text, width, face));
                    canvas.stamp(row, column, mask, foreground);
                }
                if cursor.map(usize::from) == Some(column) {
                    cursor_color = cursor_on(background);
                }
                column += width;
            }
        }
        canvas.fill(row, 0..CELL_HEIGHT, (column, usize::MAX), Style::NORMAL_BACKGROUND);
        if let Some(column) = cursor {
            canvas.fill(row, 1..CELL_HEIGHT - 1, (column.into(), 2), cursor_color);
        }
    }
}

/// A colour for the cursor that shows on `background`.
fn cursor_on(background: u32) -> u32 {
    let [_, green, _] = rgb(background);
    if green < 128 { Style::NORMAL_FOREGROUND } else { Style::NORMAL_BACKGROUND }
}
