//! A recording as finished frames, so that the page needs no terminal emulator and shows exactly
//! what the probe saw. Equal rows are stored once, and a long recording is thinned to a budget.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::format::folder::RunFolder;
use crate::report::history::{History, Tui};
use crate::report::picture::{self, shapes};
use crate::screen::playback::Playback;
use crate::screen::{Frame, Span, Style};

/// Roughly how many bytes of a page a run's frames may fill.
const BUDGET: usize = 4 << 20;
/// Changes closer together than this are one frame, unless an event lies between them.
const FRAME_MS: f64 = 20.0;

/// Time, columns, the cursor's row and column if it shows, and an index for each row.
#[derive(PartialEq, Serialize)]
struct StoredFrame(f64, u16, Option<(u16, u16)>, Vec<usize>);

/// Text, columns, an index into the styles, and whether it is a single cell.
type TextRun = (String, u16, usize, bool);

/// One TUI's frames. `assets/page/types.d.ts` describes its JSON.
#[derive(Default, Serialize)]
pub struct FrameSequence {
    name: String,
    frames: Vec<StoredFrame>,
    rows: Vec<Vec<TextRun>>,
    /// Foreground, background and attributes.
    styles: Vec<(u32, u32, u32)>,
    shapes: BTreeMap<char, Vec<[usize; 5]>>,
    /// The times between which frames were left out.
    thinned: Vec<(f64, f64)>,
    /// Why the recording could not be read to its end.
    problem: Option<String>,
    #[serde(skip)]
    row_indexes: HashMap<Vec<Span>, usize>,
    #[serde(skip)]
    style_indexes: HashMap<Style, usize>,
    #[serde(skip)]
    bytes: usize,
}

impl FrameSequence {
    pub fn all(run: &RunFolder, history: &History) -> Vec<Self> {
        let event_times: Vec<f64> = history.items.iter().map(|item| item.at).collect();
        let sequence = |tui: &Tui| {
            let mut sequence = Self { name: tui.name.clone(), ..Self::default() };
            let sampled = sequence.sample(run, tui, &event_times, BUDGET / history.tuis.len());
            sequence.problem = sampled.err().map(|error| format!("{error:#}"));
            // The failure's own screen is there whatever became of the recording.
            if let Some((at_ms, frame)) = &tui.failure {
                sequence.add(*at_ms, frame);
            }
            sequence
        };
        history.tuis.iter().map(sequence).collect()
    }

    fn sample(
        &mut self,
        run: &RunFolder,
        tui: &Tui,
        event_times: &[f64],
        budget: usize,
    ) -> Result<()> {
        let path = tui.recording(run)?;
        let mut playback = Playback::open(&path)?;
        let length = path.metadata()?.len().max(1) as f64;
        let (mut revision, mut added_ms) = (None, f64::NEG_INFINITY);
        let mut changed_ms = None;
        let mut skipped_from = None;
        while let Some(now) = playback.next_time()? {
            // A frame that is followed by a damaged line is still kept.
            let next = playback.play_until(now).and_then(|()| playback.next_time());
            if revision.replace(playback.screen().revision()) != revision {
                changed_ms = Some(milliseconds(now));
            }
            let next_ms = next.as_ref().ok().and_then(|next| next.map(milliseconds));
            if let Some(at_ms) = changed_ms {
                let until_ms = next_ms.unwrap_or(f64::INFINITY);
                let time = event_times.get(event_times.partition_point(|time| *time < at_ms));
                let seen_by_event = time.is_some_and(|time| *time < until_ms);
                // A quarter of the budget is available at the start, and half of it in proportion
                // to how much has been read, so that frames are dropped evenly. The last quarter is
                // reserved for the frames that events point at.
                let earned = 0.25 + 0.5 * playback.bytes_read() as f64 / length;
                let share = if seen_by_event { earned + 0.25 } else { earned };
                if !seen_by_event && until_ms - at_ms.min(added_ms + FRAME_MS) < FRAME_MS {
                    // The next change replaces this one before anyone could see it.
                } else if next_ms.is_none() || (self.bytes as f64) < share * budget as f64 {
                    self.thinned.extend(skipped_from.take().map(|from| (from, at_ms)));
                    self.add(at_ms, &playback.screen().frame());
                    (added_ms, changed_ms) = (at_ms, None);
                } else {
                    skipped_from.get_or_insert(at_ms);
                }
            }
            next?;
        }
        Ok(())
    }

    fn add(&mut self, at_ms: f64, frame: &Frame) {
        let rows: Vec<usize> = frame.rows.iter().map(|spans| self.row_index(spans)).collect();
        // A repeat is charged too, which bounds the time spent on a recording that only redraws.
        self.bytes += 50 + 5 * rows.len();
        let cursor = frame.cursor.visible.then_some((frame.cursor.row, frame.cursor.column));
        let stored = StoredFrame(at_ms, frame.columns, cursor, rows);
        let place = self.frames.partition_point(|other| other.0 <= at_ms);
        let same =
            |last: &StoredFrame| (last.1, last.2, &last.3) == (stored.1, stored.2, &stored.3);
        if !self.frames[..place].last().is_some_and(same) {
            self.frames.insert(place, stored);
        }
    }

    fn row_index(&mut self, spans: &[Span]) -> usize {
        if let Some(index) = self.row_indexes.get(spans) {
            return *index;
        }
        let row = spans.iter().map(|span| self.run(span)).collect();
        self.rows.push(row);
        self.row_indexes.insert(spans.to_vec(), self.rows.len() - 1);
        self.rows.len() - 1
    }

    fn run(&mut self, span: &Span) -> TextRun {
        for character in span.text.chars() {
            if !self.shapes.contains_key(&character)
                && let Some(mask) = shapes::draw(character)
            {
                self.shapes.insert(character, shapes::rectangles(&mask));
            }
        }
        let style = *self.style_indexes.entry(span.style).or_insert_with(|| {
            let (foreground, background) = picture::colors(span.style);
            self.styles.push((foreground, background, span.style.attributes));
            self.bytes += 24;
            self.styles.len() - 1
        });
        let text = span.text.trim_end_matches(' ');
        self.bytes += 20 + text.len();
        (text.to_owned(), span.width, style, span.cluster)
    }
}

/// To the microsecond, as on the timeline.
fn milliseconds(time: Duration) -> f64 {
    (time.as_nanos() as f64 / 1000.0).round() / 1000.0
}
