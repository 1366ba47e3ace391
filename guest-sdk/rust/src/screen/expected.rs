//! Comparing a whole screen catches what no one thought to check, once masks hide what always changes.

use regex_lite::Regex;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::{Frame, Region, compile};
use crate::{Observation, Result};

const MASK: &str = "░";

/// The text that a screen should show. Trailing blanks, and blank rows at the bottom, do not count.
#[derive(Clone, Debug)]
#[must_use]
pub struct Expected {
    text: String,
    region: Region,
    masked_regions: Vec<Region>,
    masked_patterns: Vec<Regex>,
}

impl Expected {
    /// Expects `text`, which begins with the top row.
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            region: Region::all(),
            masked_regions: Vec::new(),
            masked_patterns: Vec::new(),
        }
    }

    /// Compares only this part of the screen.
    pub fn inside(self, region: Region) -> Self {
        Self { region, ..self }
    }

    /// Reads each match of a regular expression within a row as one `░`, on the screen and in the
    /// expected text, which may therefore hold either a sample or the `░`.
    #[track_caller]
    pub fn mask(mut self, pattern: &str) -> Result<Self> {
        self.masked_patterns.push(compile(pattern)?);
        Ok(self)
    }

    /// Reads each column of a region of the screen as `░`. The expected text has `░` there too.
    pub fn mask_region(mut self, region: Region) -> Self {
        self.masked_regions.push(region);
        self
    }

    /// Met if the frame is as expected. Otherwise it holds a diff.
    pub fn compare(&self, frame: &Frame) -> Observation {
        let expected = self.normalize(self.text.lines().map(str::to_owned));
        let actual = self.normalize(frame.lines(&self.region).map(|line| {
            let masked =
                |column| self.masked_regions.iter().any(|it| it.contains(line.number, column));
            let read = |cell: super::Cell| match masked(cell.column) {
                true => MASK.repeat(cell.width.into()),
                false => cell.text.to_owned(),
            };
            line.cells().map(read).collect()
        }));
        if actual == expected {
            Observation::Met(())
        } else {
            Observation::Unmet(diff(&expected, &actual))
        }
    }

    fn normalize(&self, rows: impl Iterator<Item = String>) -> Vec<String> {
        let mask = |row: String, pattern: &Regex| pattern.replace_all(&row, MASK).into_owned();
        let rows =
            rows.map(|row| self.masked_patterns.iter().fold(row.trim_end().to_owned(), mask));
        let mut rows: Vec<_> = rows.collect();
        while rows.pop_if(|row| row.is_empty()).is_some() {}
        rows
    }
}

fn diff(expected: &[String], actual: &[String]) -> String {
    let mut text = "the screen differs (- expected, + actual):".to_owned();
    for operation in capture_diff_slices(Algorithm::Myers, expected, actual) {
        for change in operation.iter_changes(expected, actual) {
            let sign = match change.tag() {
                ChangeTag::Equal => "\n  ",
                ChangeTag::Delete => "\n- ",
                ChangeTag::Insert => "\n+ ",
            };
            text.extend([sign, change.value_ref().as_str()]);
        }
    }
    text
}
