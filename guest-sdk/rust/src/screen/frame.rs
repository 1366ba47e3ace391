//! The screen at one moment, with each character tied to its column.

use std::ops::Range;

use super::{Locator, Match, Region, Style};
use crate::bindings::wit::terminal;

/// A copy of the screen. Rows and columns count from 0.
#[derive(Clone, Debug)]
pub struct Frame {
    columns: u16,
    rows: Vec<Row>,
    cursor: Cursor,
}

/// Where the cursor is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cursor {
    /// Its row.
    pub row: u16,
    /// Its column.
    pub column: u16,
    /// Whether the program shows it.
    pub visible: bool,
}

/// One character on the screen, with its combining marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cell<'frame> {
    /// A space if it is blank.
    pub text: &'frame str,
    /// Its first column.
    pub column: u16,
    /// 2 for a wide character, else 1.
    pub width: u16,
    /// How it is drawn.
    pub style: Style,
}

impl Frame {
    pub(crate) fn new(frame: terminal::Frame) -> Self {
        let terminal::Cursor { row, column, visible } = frame.cursor;
        let rows = frame.rows.iter().map(|spans| Row::new(spans)).collect();
        Self { columns: frame.columns, rows, cursor: Cursor { row, column, visible } }
    }

    /// A frame with no styles, in which each character is one column. It lets a parser be tested
    /// natively on saved screens.
    pub fn from_text(text: &str) -> Self {
        let width = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
        let row = |line: &str| {
            let mut row = Row::default();
            row.push_narrow(&format!("{line:width$}"), Style::default());
            row
        };
        let rows: Vec<_> = text.lines().map(row).collect();
        Self { columns: rows.first().map_or(0, Row::columns), rows, cursor: Cursor::default() }
    }

    /// The screen's width.
    pub fn columns(&self) -> u16 {
        self.columns
    }

    /// The screen's height.
    pub fn rows(&self) -> u16 {
        self.rows.len().try_into().unwrap_or(u16::MAX)
    }

    /// The cursor.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The character that covers a position.
    pub fn cell(&self, row: u16, column: u16) -> Option<Cell<'_>> {
        let row = self.rows.get(usize::from(row))?;
        row.cells(&row.slots).find(|cell| (cell.column..cell.column + cell.width).contains(&column))
    }

    /// The rows, each without trailing blanks, joined by newlines.
    pub fn text(&self) -> String {
        self.text_in(&Region::all())
    }

    /// The same for the characters that begin in a region.
    pub fn text_in(&self, region: &Region) -> String {
        self.lines(region).map(|line| line.text().trim_end()).collect::<Vec<_>>().join("\n")
    }

    /// The first match, reading from the top left.
    pub fn find(&self, locator: &Locator) -> Option<Match> {
        self.find_all(locator).into_iter().next()
    }

    /// Every match, in reading order.
    pub fn find_all(&self, locator: &Locator) -> Vec<Match> {
        locator.search(self)
    }

    pub(super) fn lines(&self, region: &Region) -> impl Iterator<Item = Line<'_>> {
        let rows = (0..).zip(&self.rows).filter(|(number, _)| region.rows.contains(number));
        rows.map(|(number, row)| {
            let from = |column| row.slots.partition_point(|slot| slot.column < column);
            let slots = row.slots.get(from(region.columns.start)..from(region.columns.end));
            Line { number, row, slots: slots.unwrap_or_default() }
        })
    }
}

/// A row's text as one string, which can be searched, and where each cell lies in it.
#[derive(Clone, Debug, Default)]
struct Row {
    text: String,
    slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
struct Slot {
    bytes: Range<usize>,
    column: u16,
    width: u16,
    style: Style,
}

impl Row {
    fn new(spans: &[terminal::Span]) -> Self {
        let mut row = Self::default();
        for span in spans {
            if span.cluster {
                row.push(&span.text, span.width, Style::new(span.style));
            } else {
                row.push_narrow(&span.text, Style::new(span.style));
            }
        }
        row
    }

    fn columns(&self) -> u16 {
        self.slots.last().map_or(0, |last| last.column.saturating_add(last.width))
    }

    fn push(&mut self, text: &str, width: u16, style: Style) {
        let bytes = self.text.len()..self.text.len() + text.len();
        self.slots.push(Slot { bytes, column: self.columns(), width, style });
        self.text.push_str(text);
    }

    fn push_narrow(&mut self, text: &str, style: Style) {
        text.split_inclusive(|_| true).for_each(|character| self.push(character, 1, style));
    }

    fn cells<'a>(&'a self, slots: &'a [Slot]) -> impl Iterator<Item = Cell<'a>> {
        slots.iter().map(|&Slot { ref bytes, column, width, style }| Cell {
            text: &self.text[bytes.clone()],
            column,
            width,
            style,
        })
    }
}

/// The part of one row that lies in a region.
pub(super) struct Line<'frame> {
    pub number: u16,
    row: &'frame Row,
    slots: &'frame [Slot],
}

impl<'frame> Line<'frame> {
    pub fn text(&self) -> &'frame str {
        let end = self.slots.last().map_or(0, |last| last.bytes.end);
        &self.row.text[self.offset()..end]
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'frame>> {
        self.row.cells(self.slots)
    }

    /// The cells that hold some of these bytes of `text`.
    pub fn cells_of(&self, bytes: Range<usize>) -> impl Iterator<Item = Cell<'frame>> {
        let first =
            self.slots.partition_point(|slot| slot.bytes.end <= self.offset() + bytes.start);
        let end = self.slots.partition_point(|slot| slot.bytes.start < self.offset() + bytes.end);
        self.row.cells(&self.slots[first..end])
    }

    fn offset(&self) -> usize {
        self.slots.first().map_or(0, |first| first.bytes.start)
    }
}
