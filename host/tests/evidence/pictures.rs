use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use probehost::format::timeline::Outcome;
use probehost::report::render;

use crate::fixture::{Run, SAMPLER, frame};

pub type Rgb = [u8; 3];

const INK: Rgb = [0xe5; 3];
const PAPER: Rgb = [0x0a; 3];

#[derive(Clone, PartialEq)]
pub struct Picture {
    pub width: usize,
    pub pixels: Vec<Rgb>,
}

impl Picture {
    pub fn open(path: &Path) -> Self {
        let decoder = png::Decoder::new(BufReader::new(File::open(path).unwrap()));
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        Self { width: info.width as usize, pixels: bytes.as_chunks().0.to_vec() }
    }

    /// A cell's 20 lines of 10 pixels. The picture has a margin of 10.
    pub fn cell(&self, row: usize, column: usize) -> Vec<Rgb> {
        let lines = self.pixels.chunks(self.width).skip(10 + 20 * row).take(20);
        lines.flat_map(|line| &line[10 + 10 * column..][..10]).copied().collect()
    }
}

fn picture(name: &str, output: &str) -> Picture {
    let run = Run::new(name);
    render(&run.screenshot("tui", "shot", frame(80, 6, output)).end(Outcome::Pass)).unwrap();
    Picture::open(&run.dir.join("screenshots/01-shot.png"))
}

#[test]
fn colours_are_exact() {
    let picture = picture("colours", "\x1b[38;2;1;2;3;48;2;250;128;7m█ \x1b[7m \x1b[0;44m ");
    let cells = [0, 1, 2, 3, 4].map(|column| picture.cell(0, column));
    let expected = [[1, 2, 3], [250, 128, 7], [1, 2, 3], [0, 0, 0xee], PAPER];
    assert_eq!(cells, expected.map(|color| vec![color; 200]));
}

#[test]
fn every_attribute_looks_different() {
    let picture = picture("attributes", &["0", "1", "2", "3", "4", "7"].map(styled).concat());
    assert_eq!((0..6).map(|column| picture.cell(0, column)).collect::<HashSet<_>>().len(), 6);
}

fn styled(attribute: &str) -> String {
    format!("\x1b[0;{attribute}mH")
}

#[test]
fn a_box_has_no_gaps() {
    let picture = picture("box", "┌───┐\r\n│   │\r\n└───┘");
    let at = |x: usize, y: usize| picture.pixels[y * picture.width + x];
    let (left, top, right, bottom) = (14, 19, 54, 59);
    assert!((left..=right).all(|x| at(x, top) == INK && at(x, bottom) == INK));
    assert!((top..=bottom).all(|y| at(left, y) == INK && at(right, y) == INK));
    let inked = picture.pixels.iter().filter(|pixel| **pixel != PAPER).count();
    assert_eq!(inked, 2 * (right - left) + 2 * (bottom - top));
}

#[test]
fn spinners_and_wide_characters_have_glyphs_of_their_own() {
    let picture = picture("glyphs", " \u{e000}⠋⠙⠹⬝日本한🙂🚀ee\u{301}");
    // A blank, the glyph for a missing one, four narrow, five wide, and two kinds of `e`.
    assert_eq!((0..18).map(|column| picture.cell(0, column)).collect::<HashSet<_>>().len(), 18);
}

#[test]
fn screenshots_are_numbered_and_stay_in_their_folder() {
    let run = Run::new("screenshots");
    for name in ["sampler", "../../escape", "sampler"] {
        run.screenshot("tui", name, frame(80, 6, SAMPLER));
    }
    render(&run.end(Outcome::Pass)).unwrap();
    let files = run.dir.join("screenshots").read_dir().unwrap();
    let mut names: Vec<_> = files.map(|file| file.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["01-sampler.png", "02-------escape.png", "03-sampler.png"]);
}
