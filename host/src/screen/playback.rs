//! Plays back recordings. One can be hundreds of megabytes, cut short by a kill, or still growing,
//! so it is read one line at a time, and a line counts only once it is whole.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{SIZES, Screen};

/// Something that a recording does to the screen.
pub enum CastEvent {
    /// Columns and rows, from the header or a resize.
    Size(u16, u16),
    Output(String),
}

/// Reads the events of an asciicast v2 file.
pub struct CastReader {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    lines_read: u64,
    bytes_read: u64,
}

impl CastReader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let reader = BufReader::new(file);
        Ok(Self { path: path.to_owned(), reader, line: Vec::new(), lines_read: 0, bytes_read: 0 })
    }

    /// The next event and its time, or `None` if the file has no more yet.
    pub fn read(&mut self) -> Result<Option<(Duration, CastEvent)>> {
        loop {
            let count = self.reader.read_until(b'\n', &mut self.line);
            self.bytes_read +=
                count.with_context(|| format!("cannot read {}", self.path.display()))? as u64;
            if !self.line.ends_with(b"\n") {
                return Ok(None);
            }
            self.lines_read += 1;
            let event = if self.lines_read == 1 {
                parse_header(&self.line)
            } else {
                parse_event(&self.line)
            };
            self.line.clear();
            let place = || format!("cannot use {}, line {}", self.path.display(), self.lines_read);
            if let Some(event) = event.with_context(place)? {
                return Ok(Some(event));
            }
        }
    }
}

fn parse_header(line: &[u8]) -> Result<Option<(Duration, CastEvent)>> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
        width: u16,
        height: u16,
    }
    let Header { version, width, height } = serde_json::from_slice(line)?;
    ensure!(version == 2, "it is asciicast version {version}, not 2");
    Ok(Some((Duration::ZERO, size(width, height)?)))
}

fn parse_event(line: &[u8]) -> Result<Option<(Duration, CastEvent)>> {
    let (seconds, code, data): (f64, String, String) = serde_json::from_slice(line)?;
    let event = match code.as_str() {
        "o" => CastEvent::Output(data),
        "r" => {
            let (columns, rows) = data.split_once('x').context("a size is not COLUMNSxROWS")?;
            size(columns.parse()?, rows.parse()?)?
        }
        _ => return Ok(None),
    };
    Ok(Some((Duration::try_from_secs_f64(seconds)?, event)))
}

fn size(columns: u16, rows: u16) -> Result<CastEvent> {
    let fits = [columns, rows].iter().all(|side| SIZES.contains(side));
    ensure!(fits, "no terminal is {columns}x{rows}");
    Ok(CastEvent::Size(columns, rows))
}

/// Plays a recording into a [`Screen`].
pub struct Playback {
    events: CastReader,
    upcoming: Option<(Duration, CastEvent)>,
    screen: Screen,
}

impl Playback {
    /// The file may still be empty. Until its header is played, the screen is a blank 80x24.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { events: CastReader::open(path)?, upcoming: None, screen: Screen::new(80, 24) })
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// When the screen may next change, on the timeline's clock, or `None` if nothing is left yet.
    pub fn next_time(&mut self) -> Result<Option<Duration>> {
        Ok(self.next_event_time()?.into_iter().chain(self.screen.next_tick()).min())
    }

    /// Brings the screen to how it was at `time`.
    pub fn play_until(&mut self, time: Duration) -> Result<()> {
        while self.next_event_time()?.is_some_and(|at| at <= time) {
            self.play_upcoming();
        }
        self.screen.tick(time);
        Ok(())
    }

    /// Plays all that has been written so far, and says whether the screen may have changed. Call
    /// it again to follow a file that is growing.
    pub fn catch_up(&mut self) -> Result<bool> {
        let mut played = false;
        while self.next_event_time()?.is_some() {
            self.play_upcoming();
            played = true;
        }
        Ok(played)
    }

    pub fn bytes_read(&self) -> u64 {
        self.events.bytes_read
    }

    fn next_event_time(&mut self) -> Result<Option<Duration>> {
        if self.upcoming.is_none() {
            self.upcoming = self.events.read()?;
        }
        Ok(self.upcoming.as_ref().map(|(at, _)| *at))
    }

    fn play_upcoming(&mut self) {
        match self.upcoming.take() {
            Some((_, CastEvent::Size(columns, rows))) if self.events.lines_read == 1 => {
                self.screen = Screen::new(columns, rows);
            }
            Some((at, CastEvent::Size(columns, rows))) => {
                self.screen.tick(at);
                self.screen.resize(columns, rows);
            }
            // The program had its answers when it ran.
            Some((at, CastEvent::Output(text))) => drop(self.screen.feed(text.as_bytes(), at)),
            None => {}
        }
    }
}
