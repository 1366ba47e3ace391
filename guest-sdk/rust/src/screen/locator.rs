//! Finding things by what they say and how they look, so that a probe survives a change of layout.

use std::fmt;
use std::ops::Range;

use regex_lite::Regex;

use super::frame::Line;
use super::{Attribute, Cell, Color, Frame, Region, Style, compile};
use crate::Result;

/// A description of some text on one row. It holds no position, so it can be used on any frame.
#[derive(Clone, Debug)]
#[must_use]
pub struct Locator {
    needle: Needle,
    region: Region,
    anchors: Vec<Locator>,
    looks: Vec<Look>,
    nth: Option<usize>,
}

#[derive(Clone, Debug)]
enum Needle {
    Text(String),
    Regex(Regex),
}

#[derive(Clone, Copy, Debug)]
enum Look {
    With(Attribute),
    Without(Attribute),
    Foreground(Color),
    Background(Color),
}

/// Where a locator matched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match {
    /// The text that matched.
    pub text: String,
    /// Its row.
    pub row: u16,
    /// The columns that it covers.
    pub columns: Range<u16>,
    /// The style of its first cell.
    pub style: Style,
}

impl Match {
    /// The column in its middle.
    pub fn middle(&self) -> u16 {
        self.columns.start.midpoint(self.columns.end)
    }
}

impl Locator {
    /// Finds exactly this text.
    pub fn text(text: &str) -> Self {
        Self::new(Needle::Text(text.to_owned()))
    }

    /// Finds a regular expression in `regex-lite`'s syntax. `^` and `$` match at the region's left
    /// edge and after a row's last character that is not blank.
    #[track_caller]
    pub fn regex(pattern: &str) -> Result<Self> {
        Ok(Self::new(Needle::Regex(compile(pattern)?)))
    }

    fn new(needle: Needle) -> Self {
        Self { needle, region: Region::all(), anchors: Vec::new(), looks: Vec::new(), nth: None }
    }

    /// Looks only inside a region.
    pub fn inside(self, region: Region) -> Self {
        Self { region: self.region.intersect(&region), ..self }
    }

    /// Looks only below the first match of `anchor`, and finds nothing without one.
    pub fn below(mut self, anchor: Self) -> Self {
        self.anchors.push(anchor);
        self
    }

    /// Keeps the matches whose every cell has an attribute.
    pub fn with(self, attribute: Attribute) -> Self {
        self.look(Look::With(attribute))
    }

    /// Keeps the matches in which no cell has an attribute.
    pub fn without(self, attribute: Attribute) -> Self {
        self.look(Look::Without(attribute))
    }

    /// Keeps the matches written in a colour.
    pub fn foreground(self, color: Color) -> Self {
        self.look(Look::Foreground(color))
    }

    /// Keeps the matches written on a colour.
    pub fn background(self, color: Color) -> Self {
        self.look(Look::Background(color))
    }

    /// Keeps one of the matches that remain, counting from 0 in reading order.
    pub fn nth(self, index: usize) -> Self {
        Self { nth: Some(index), ..self }
    }

    fn look(mut self, look: Look) -> Self {
        self.looks.push(look);
        self
    }

    pub(super) fn search(&self, frame: &Frame) -> Vec<Match> {
        let region = self.anchors.iter().try_fold(self.region.clone(), |region, anchor| {
            Some(region.intersect(&Region::new(frame.find(anchor)?.row + 1.., ..)))
        });
        let Some(region) = region else { return Vec::new() };
        let matches = frame.lines(&region).flat_map(|line| self.search_line(&line));
        match self.nth {
            Some(index) => matches.skip(index).take(1).collect(),
            None => matches.collect(),
        }
    }

    fn search_line(&self, line: &Line) -> Vec<Match> {
        let text = line.text();
        let found: Vec<_> = match &self.needle {
            Needle::Text(needle) => {
                text.match_indices(needle).map(|(start, _)| start..start + needle.len()).collect()
            }
            Needle::Regex(regex) => {
                regex.find_iter(text.trim_end()).map(|hit| hit.range()).collect()
            }
        };
        let place = |bytes: Range<usize>| {
            let cells: Vec<Cell> = line.cells_of(bytes.clone()).collect();
            let (first, last) = (cells.first()?, cells.last()?);
            let fits = |cell: &Cell| self.looks.iter().all(|look| look.fits(cell.style));
            cells.iter().all(fits).then(|| Match {
                text: text[bytes].to_owned(),
                row: line.number,
                columns: first.column..last.column + last.width,
                style: first.style,
            })
        };
        found.into_iter().filter(|bytes| !bytes.is_empty()).filter_map(place).collect()
    }
}

impl Look {
    fn fits(self, style: Style) -> bool {
        match self {
            Self::With(attribute) => style.has(attribute),
            Self::Without(attribute) => !style.has(attribute),
            Self::Foreground(color) => style.foreground == color,
            Self::Background(color) => style.background == color,
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.needle {
            Needle::Text(text) => write!(out, "\"{text}\"")?,
            Needle::Regex(regex) => write!(out, "/{regex}/")?,
        }
        for look in &self.looks {
            match look {
                Look::With(attribute) => write!(out, " with {attribute:?}")?,
                Look::Without(attribute) => write!(out, " without {attribute:?}")?,
                Look::Foreground(color) => write!(out, " in {color:?}")?,
                Look::Background(color) => write!(out, " on {color:?}")?,
            }
        }
        if self.region != Region::all() {
            write!(out, " inside {}", self.region)?;
        }
        self.anchors.iter().try_for_each(|anchor| write!(out, " below ({anchor})"))?;
        self.nth.map_or(Ok(()), |index| write!(out, ", match {index}"))
    }
}
