//! GIFs. Each frame holds only the pixels that changed, with a palette of its own, which keeps the
//! file small and a terminal's colours exact.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::encoder::{Encoder, TICK};
use crate::report::picture::Canvas;

type Rgb = [u8; 3];

/// The palette's entry for a pixel that stays as it was.
const UNCHANGED: u8 = 0;
const MAX_COLORS: usize = 255;

struct Gif {
    encoder: gif::Encoder<BufWriter<File>>,
    /// Empty before the first frame.
    shown: Vec<Rgb>,
    /// The latest frame, whose delay grows until something changes.
    waiting: Option<gif::Frame<'static>>,
}

pub fn start(path: &Path, canvas: &Canvas) -> Result<Box<dyn Encoder>> {
    let file = BufWriter::new(File::create(path)?);
    let mut encoder =
        gif::Encoder::new(file, canvas.width.try_into()?, canvas.height.try_into()?, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    Ok(Box::new(Gif { encoder, shown: Vec::new(), waiting: None }))
}

impl Encoder for Gif {
    fn show(&mut self, canvas: &Canvas, ticks: u32) -> Result<()> {
        if let Some(frame) = difference(&self.shown, canvas) {
            self.shown.clone_from(&canvas.pixels);
            if let Some(finished) = self.waiting.replace(frame) {
                self.encoder.write_frame(&finished)?;
            }
        }
        if let Some(frame) = &mut self.waiting {
            let hundredths = ((TICK * ticks).as_millis() / 10).try_into()?;
            frame.delay = frame.delay.saturating_add(hundredths);
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if let Some(frame) = &self.waiting {
            self.encoder.write_frame(frame)?;
        }
        Ok(self.encoder.into_inner()?.flush()?)
    }
}

/// The smallest frame that turns `shown` into the canvas.
fn difference(shown: &[Rgb], canvas: &Canvas) -> Option<gif::Frame<'static>> {
    let width = canvas.width;
    let mut changed: Vec<(u16, u16, Rgb)> = Vec::new();
    for (y, line) in (0..).zip(canvas.pixels.chunks(width)) {
        let old = shown.get(usize::from(y) * width..).and_then(|rest| rest.get(..width));
        if old != Some(line) {
            let differs = |x: u16, new: Rgb| old.is_none_or(|old| old[usize::from(x)] != new);
            let pixels = (0..).zip(line).filter(|(x, new)| differs(*x, **new));
            changed.extend(pixels.map(|(x, new)| (x, y, *new)));
        }
    }
    let (top, bottom) = (changed.first()?.1, changed.last()?.1);
    let xs = || changed.iter().map(|pixel| pixel.0);
    let (left, right) = (xs().min()?, xs().max()?);
    let (width, height) = (right - left + 1, bottom - top + 1);

    let runs = || changed.chunk_by(|a, b| a.2 == b.2);
    let mut counts = HashMap::<Rgb, usize>::new();
    runs().for_each(|run| *counts.entry(run[0].2).or_default() += run.len());
    let (palette, indexes) = palette(counts);
    let mut buffer = vec![UNCHANGED; usize::from(width) * usize::from(height)];
    for run in runs() {
        let index = indexes[&run[0].2];
        for (x, y, _) in run {
            buffer[usize::from(y - top) * usize::from(width) + usize::from(x - left)] = index;
        }
    }
    Some(gif::Frame {
        left,
        top,
        width,
        height,
        dispose: gif::DisposalMethod::Keep,
        transparent: Some(UNCHANGED),
        palette: Some(palette.into_flattened()),
        buffer: buffer.into(),
        ..gif::Frame::default()
    })
}

/// A palette, and each colour's index in it. The commonest colours, which are the backgrounds and
/// the text, stay exact. Rarer ones are merged with similar ones until the palette fits.
fn palette(counts: HashMap<Rgb, usize>) -> (Vec<Rgb>, HashMap<Rgb, u8>) {
    const ALWAYS_EXACT: usize = 64;
    let mut colors: Vec<Rgb> = counts.keys().copied().collect();
    colors.sort_by_key(|color| (std::cmp::Reverse(counts[color]), *color));
    let mut step: u8 = 1;
    loop {
        let mut entries = vec![[0; 3]];
        let mut cubes = HashMap::new();
        let mut indexes = HashMap::new();
        for (rank, color) in colors.iter().enumerate() {
            let cube = color.map(|channel| channel / step);
            if rank < ALWAYS_EXACT || !cubes.contains_key(&cube) {
                cubes.insert(cube, entries.len() as u8);
                entries.push(*color);
            }
            indexes.insert(*color, cubes[&cube]);
        }
        // The loop ends by a step of 52 at the latest, which leaves 125 cubes.
        if entries.len() <= MAX_COLORS + 1 {
            return (entries, indexes);
        }
        step += step.div_ceil(2);
    }
}
