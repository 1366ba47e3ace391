//! A recording as a video, for places that cannot show a page, such as a pull request.

mod encoder;
mod footer;
mod gif;
mod idle;
mod mp4;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::history::{History, Tui};
use super::picture::{Canvas, Painter};
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::screen::Frame;
use crate::screen::playback::{CastEvent, CastReader, Playback};
use encoder::{Encoder, TICK};
use footer::Footer;
use idle::IdleDetector;

/// The fewest ticks for which a mark or a step is shown, so that it can be read.
const CAPTION_TICKS: u32 = 8;
/// How long the verdict is shown.
const ENDING_TICKS: u32 = 30;
/// The places of the two captions.
const STEP: usize = 0;
const MARK: usize = 1;

/// Writes a TUI's recording, by default the first, as the GIF or MP4 that `to` names. `label`
/// replaces the run's own in the footer.
pub fn export(run: &RunFolder, tui: Option<&str>, label: Option<&str>, to: &Path) -> Result<()> {
    let start = match to.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
        Some("gif") => gif::start,
        Some("mp4") => mp4::start,
        _ => bail!("cannot export to {}: the name must end in .gif or .mp4", to.display()),
    };
    let history = History::read(run)?;
    let tui = choose(&history, tui)?;
    let recording = tui.recording(run)?;
    let (columns, rows) = largest_size(&recording)?;
    let steps = history.steps.iter().map(|(_, caption)| caption.as_str());
    let footer = Footer::new(&run.result, label, columns, steps);
    let canvas = Canvas::new(footer.columns(), rows + footer.height());

    let cannot_write = || format!("cannot write {}", to.display());
    let partial = document::temporary_beside(to).with_context(cannot_write)?;
    let encoder = start(partial.path(), &canvas)?;
    let mut video = Video { encoder, canvas, painter: Painter::default(), footer, rows };
    video.encode(Playback::open(&recording)?, &history, tui)?;
    video.encoder.finish().with_context(cannot_write)?;
    partial.persist(to).with_context(cannot_write)?;
    Ok(())
}

/// The same for the TUI that the run's failure is about.
pub fn export_judged(run: &RunFolder, to: &Path) -> Result<()> {
    let history = History::read(run)?;
    export(run, history.judged_tui(run).map(|index| &*history.tuis[index].name), None, to)
}

fn choose<'a>(history: &'a History, name: Option<&str>) -> Result<&'a Tui> {
    let first = history.tuis.first().context("the run launched no TUI, so it has no recording")?;
    let Some(name) = name else { return Ok(first) };
    history.tuis.iter().find(|tui| tui.name == name).with_context(|| {
        let names: Vec<&str> = history.tuis.iter().map(|tui| tui.name.as_str()).collect();
        format!("the run has no TUI named `{name}`; it has {}", names.join(", "))
    })
}

/// A video has one size, so it takes the most columns and rows that the terminal ever had.
fn largest_size(recording: &Path) -> Result<(usize, usize)> {
    let mut events = CastReader::open(recording)?;
    let (mut columns, mut rows) = (0, 0);
    while let Some((_, event)) = events.read()? {
        if let CastEvent::Size(width, height) = event {
            (columns, rows) = (columns.max(width), rows.max(height));
        }
    }
    ensure!(columns > 0, "{} is empty", recording.display());
    Ok((columns.into(), rows.into()))
}

struct Video {
    encoder: Box<dyn Encoder>,
    canvas: Canvas,
    painter: Painter,
    footer: Footer,
    /// The rows above the footer.
    rows: usize,
}

impl Video {
    /// Shows the recording from its first text to the verdict.
    fn encode(&mut self, mut playback: Playback, history: &History, tui: &Tui) -> Result<()> {
        let time = |ms: f64| Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default();
        let mut end = time(history.verdict_ms);
        let steps = history.steps.iter().map(|(at_ms, text)| (time(*at_ms), STEP, text.as_str()));
        let marks = history.marks.iter().map(|(at_ms, text)| (time(*at_ms), MARK, text.as_str()));
        let mut cues = Vec::from_iter(steps.chain(marks));
        cues.sort_by_key(|(at, ..)| *at);
        let mut cues = cues.into_iter().peekable();
        // The step and the mark, and for how many ticks each has been shown.
        let (mut captions, mut shown) = ([""; 2], [CAPTION_TICKS; 2]);
        let mut idle_detector = IdleDetector::default();
        let (mut frame, mut revision) = (playback.screen().frame(), None);
        let (mut now, mut begun) = (Duration::ZERO, false);
        loop {
            let cue = cues.next_if(|(at, ..)| *at <= now);
            now = cue.map_or(now, |(at, ..)| at);
            playback.play_until(now)?;
            if revision.replace(playback.screen().revision()) != revision {
                frame = playback.screen().frame();
                idle_detector.observe(&frame, now);
                begun = begun || !frame.text().trim().is_empty();
            }
            if let Some((_, kind, text)) = cue {
                // The screen before the first step must be seen too.
                let is_first_step = kind == STEP && captions[STEP].is_empty();
                let seen_for = if is_first_step { 0 } else { shown[kind] };
                let missing = CAPTION_TICKS.saturating_sub(seen_for);
                if begun && missing > 0 {
                    self.show(&frame, captions, false, missing)?;
                    shown = shown.map(|ticks| ticks + missing);
                }
                (captions[kind], shown[kind]) = (text, 0);
                idle_detector.mark_active(now);
            }
            if begun && !idle_detector.is_idle(now) {
                self.show(&frame, captions, false, 1)?;
                shown = shown.map(|ticks| ticks + 1);
            }
            // A run that was killed may have recorded past the timeline's last line.
            if !history.ended {
                end = end.max(playback.next_time()?.unwrap_or_default());
            }
            if now >= end && cues.peek().is_none_or(|(at, ..)| *at > end) {
                break;
            }
            now = end.min(now + TICK);
        }
        let last = tui.failure.as_ref().map_or(&frame, |(_, frame)| frame);
        self.show(last, captions, true, ENDING_TICKS)
    }

    fn show(
        &mut self,
        frame: &Frame,
        [step, mark]: [&str; 2],
        ended: bool,
        ticks: u32,
    ) -> Result<()> {
        let mut frame = frame.clone();
        frame.rows.resize(self.rows, Vec::new());
        frame.rows.extend(self.footer.rows(step, mark, ended));
        self.painter.paint(&mut self.canvas, &frame);
        self.encoder.show(&self.canvas, ticks)
    }
}
