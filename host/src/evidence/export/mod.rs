//! A recording as a video, for places that cannot show a page, such as a pull request.

mod encoder;
mod footer;
mod gif;
mod idle;
mod mp4;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::history::{History, Tui};
use super::picture::{Canvas, Painter};
use crate::format::folder::RunFolder;
use crate::screen::Frame;
use crate::screen::playback::{CastEvent, CastReader, Playback};
use encoder::{Encoder, TICK};
use footer::Footer;
use idle::IdleDetector;

/// The fewest ticks for which a mark is shown, so that it can be read.
const MARK_TICKS: u32 = 8;
/// How long the verdict is shown.
const ENDING_TICKS: u32 = 30;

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
    let footer = Footer::new(&run.result, label, columns);
    let canvas = Canvas::new(footer.columns(), rows + Footer::ROWS);

    let cannot_write = || format!("cannot write {}", to.display());
    let partial = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(to.parent().unwrap_or(Path::new(".")))
        .with_context(cannot_write)?;
    let encoder = start(partial.path(), &canvas)?;
    let mut video = Video { encoder, canvas, painter: Painter::default(), footer, rows };
    video.encode(Playback::open(&recording)?, &history, tui)?;
    video.encoder.finish().with_context(cannot_write)?;
    partial.persist(to).with_context(cannot_write)?;
    Ok(())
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
        let mut marks = history.marks.iter().peekable();
        let (mut mark, mut mark_ticks) = ("", MARK_TICKS);
        let mut idle_detector = IdleDetector::default();
        let (mut frame, mut revision) = (playback.screen().frame(), None);
        let (mut now, mut begun) = (Duration::ZERO, false);
        loop {
            let next_mark = marks.next_if(|(at_ms, _)| time(*at_ms) <= now);
            now = next_mark.map_or(now, |(at_ms, _)| time(*at_ms));
            playback.play_until(now)?;
            if revision.replace(playback.screen().revision()) != revision {
                frame = playback.screen().frame();
                idle_detector.observe(&frame, now);
                begun = begun || !frame.text().trim().is_empty();
            }
            if let Some((_, name)) = next_mark {
                if begun && mark_ticks < MARK_TICKS {
                    self.show(&frame, mark, false, MARK_TICKS - mark_ticks)?;
                }
                (mark, mark_ticks) = (name, 0);
                idle_detector.mark_active(now);
            }
            if begun && !idle_detector.is_idle(now) {
                self.show(&frame, mark, false, 1)?;
                mark_ticks += 1;
            }
            // A run that was killed may have recorded past the timeline's last line.
            if !history.ended {
                end = end.max(playback.next_time()?.unwrap_or_default());
            }
            if now >= end && marks.peek().is_none_or(|(at_ms, _)| time(*at_ms) > end) {
                break;
            }
            now = end.min(now + TICK);
        }
        let last = tui.failure.as_ref().map_or(&frame, |(_, frame)| frame);
        self.show(last, mark, true, ENDING_TICKS)
    }

    fn show(&mut self, frame: &Frame, mark: &str, ended: bool, ticks: u32) -> Result<()> {
        let mut frame = frame.clone();
        frame.rows.resize(self.rows, Vec::new());
        frame.rows.extend(self.footer.rows(mark, ended));
        self.painter.paint(&mut self.canvas, &frame);
        self.encoder.show(&self.canvas, ticks)
    }
}
