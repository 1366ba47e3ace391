//! The shape of a glyph, without its colour.

pub const CELL_WIDTH: usize = 10;
pub const CELL_HEIGHT: usize = 20;

/// How much of each pixel of one row of cells is ink, from 0 to 255.
pub struct Mask {
    pub width: usize,
    pub ink: Vec<u8>,
}

impl Mask {
    pub fn new(cells: usize) -> Self {
        Self { width: cells * CELL_WIDTH, ink: vec![0; cells * CELL_WIDTH * CELL_HEIGHT] }
    }

    /// Adds ink to a pixel, if it is inside. Sixteen shades look smooth and compress well.
    pub fn add(&mut self, x: i32, y: i32, coverage: f32) {
        if (0..self.width as i32).contains(&x) && (0..CELL_HEIGHT as i32).contains(&y) {
            let pixel = &mut self.ink[y as usize * self.width + x as usize];
            *pixel = pixel.saturating_add((coverage.clamp(0.0, 1.0) * 15.0).round() as u8 * 17);
        }
    }
}
