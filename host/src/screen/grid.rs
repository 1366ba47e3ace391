//! The cells, which vt100 keeps, and the ways of reading them.

use std::cell::OnceCell;
use std::fmt::{self, Write};
use std::num::NonZeroU16;
use std::ops::RangeInclusive;

use super::{Color, Cursor, Frame, Span, Style, placeholders};

/// How many columns, and how many rows, a screen may have.
pub const SIZES: RangeInclusive<u16> = 1..=1000;
pub const SCROLLBACK_ROWS: usize = 2000;

pub struct Grid {
    parser: vt100::Parser<DroppedRows>,
    scratch: String,
    /// Probes and checks read it many times a second, and mostly it has not changed.
    text: OnceCell<String>,
}

/// Counts the rows that fell off the far end of the scrollback.
struct DroppedRows(usize);

impl vt100::Callbacks for DroppedRows {
    fn on_scroll(&mut self, _: vt100::capture::RowContents, alternate_screen: bool) {
        self.0 += usize::from(!alternate_screen);
    }
}

/// How many rows had scrolled off the screen at some moment.
#[derive(Clone, Copy)]
pub struct ScrollbackMark(usize);

fn clamp(size: u16) -> NonZeroU16 {
    NonZeroU16::new(size.clamp(*SIZES.start(), *SIZES.end())).unwrap_or(NonZeroU16::MIN)
}

impl Grid {
    pub fn new(columns: u16, rows: u16) -> Self {
        let (rows, columns) = (clamp(rows), clamp(columns));
        let parser =
            vt100::Parser::new_with_callbacks(rows, columns, SCROLLBACK_ROWS, DroppedRows(0));
        Self { parser, scratch: String::new(), text: OnceCell::new() }
    }

    pub fn vt100(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Gives vt100 text and whole sequences.
    pub fn send(&mut self, output: &str) {
        self.text.take();
        self.parser.process(output.as_bytes());
    }

    /// Gives vt100 `ESC [` and then `sequence`.
    pub fn csi(&mut self, sequence: fmt::Arguments) {
        self.scratch.clear();
        // Writing to a string cannot fail.
        let _ = write!(self.scratch, "\x1b[{sequence}");
        self.text.take();
        self.parser.process(self.scratch.as_bytes());
    }

    pub fn print(&mut self, c: char) {
        let c = if c == char::REPLACEMENT_CHARACTER { placeholders::REPLACEMENT } else { c };
        self.send(c.encode_utf8(&mut [0; 4]));
    }

    /// Stops at the last column.
    pub fn move_to_column(&mut self, column: u16) {
        self.csi(format_args!("{}G", column.saturating_add(1)));
    }

    /// Counts from the screen's top in any mode, and stops at its bottom.
    pub fn move_to_row(&mut self, row: u16) {
        self.csi(format_args!("{}d", row.saturating_add(1)));
    }

    pub fn move_to(&mut self, row: u16, column: u16) {
        self.move_to_row(row);
        self.move_to_column(column);
    }

    /// Cancels the wrap that is due once the last column has been written. vt100 keeps the cursor
    /// past that column then, where a terminal keeps it on it.
    pub fn cancel_wrap(&mut self) {
        if self.columns_left() == 0 {
            self.move_to_column(self.cursor().column);
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.text.take();
        self.parser.set_size(clamp(rows), clamp(columns));
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        let (rows, columns) = self.vt100().size();
        (columns.get(), rows.get())
    }

    /// The columns left for text in the cursor's row: none once the last one has been written.
    pub fn columns_left(&self) -> u16 {
        self.size().0.saturating_sub(self.vt100().cursor_position().1)
    }

    /// The cell that a combining mark would be added to.
    pub fn previous_cell(&self) -> Option<&vt100::Cell> {
        let (row, column) = self.vt100().cursor_position();
        let mut cells = (0..column).rev().filter_map(|column| self.vt100().cell(row, column));
        cells.find(|cell| !cell.is_wide_continuation())
    }

    pub fn cursor(&self) -> Cursor {
        let (row, column) = self.vt100().cursor_position();
        Cursor { row, column: column.min(self.size().0 - 1), visible: !self.vt100().hide_cursor() }
    }

    pub fn text(&self) -> String {
        self.text.get_or_init(|| join(self.vt100().rows(0, self.size().0))).clone()
    }

    pub fn frame(&self) -> Frame {
        let (columns, rows) = self.size();
        let rows = (0..rows).map(|row| self.spans(row, columns)).collect();
        Frame { columns, rows, cursor: self.cursor() }
    }

    fn spans(&self, row: u16, columns: u16) -> Vec<Span> {
        let mut spans: Vec<Span> = Vec::new();
        let mut column = 0;
        while let Some(cell) = self.vt100().cell(row, column) {
            let width = if cell.is_wide() { 2.min(columns - column) } else { 1 };
            let text = if cell.has_contents() { cell.contents() } else { " " };
            let (cluster, style) = (cell.is_wide() || text.chars().nth(1).is_some(), style(cell));
            match spans.last_mut() {
                Some(span) if !cluster && !span.cluster && span.style == style => {
                    span.text.push_str(text);
                    span.width += 1;
                }
                _ => spans.push(Span { text: text.to_owned(), width, cluster, style }),
            }
            column += width;
        }
        spans.iter_mut().for_each(|span| placeholders::restore(&mut span.text));
        spans
    }

    pub fn mark_scrollback(&mut self) -> ScrollbackMark {
        ScrollbackMark(
            self.parser.callbacks().0 + self.on_main_screen(|main| main.scrollback_len()),
        )
    }

    /// The rows that had scrolled off by `end`, as far as they are still kept.
    pub fn scrollback(&mut self, end: ScrollbackMark) -> String {
        let wanted = end.0.saturating_sub(self.parser.callbacks().0);
        let height = usize::from(self.size().1);
        self.on_main_screen(|main| {
            let mut rows = Vec::new();
            // vt100 shows its scrollback only as a view, one screenful at a time.
            for above in (1..=main.scrollback_len()).rev().step_by(height) {
                main.set_scrollback(above);
                rows.extend(main.rows(0, *SIZES.end()).take(above));
            }
            main.set_scrollback(0);
            join(rows.into_iter().take(wanted))
        })
    }

    fn on_main_screen<T>(&mut self, look: impl FnOnce(&mut vt100::Screen) -> T) -> T {
        if !self.vt100().alternate_screen() {
            return look(self.parser.screen_mut());
        }
        // Mode 47 switches screens and changes neither.
        self.send("\x1b[?47l");
        let found = look(self.parser.screen_mut());
        self.send("\x1b[?47h");
        found
    }
}

fn join(rows: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for row in rows {
        text.push_str(row.trim_end_matches(' '));
        text.push('\n');
    }
    text.pop();
    placeholders::restore(&mut text);
    text
}

fn style(cell: &vt100::Cell) -> Style {
    let color = |color: vt100::Color| match color {
        vt100::Color::Default => Color::Normal,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(red, green, blue) => {
            Color::Rgb(u32::from_be_bytes([0, red, green, blue]))
        }
    };
    let bit = |set: bool, bit: u32| if set { bit } else { 0 };
    Style {
        foreground: color(cell.fgcolor()),
        background: color(cell.bgcolor()),
        attributes: bit(cell.bold(), Style::BOLD)
            | bit(cell.dim(), Style::DIM)
            | bit(cell.italic(), Style::ITALIC)
            | bit(cell.underline(), Style::UNDERLINE)
            | bit(cell.inverse(), Style::INVERSE),
    }
}

/// Crops or pads a frame to a new size.
pub fn fit(frame: &mut Frame, columns: u16, rows: u16) {
    frame.columns = columns;
    frame.cursor.row = frame.cursor.row.min(rows - 1);
    frame.cursor.column = frame.cursor.column.min(columns - 1);
    frame.rows.resize(rows.into(), Vec::new());
    for spans in &mut frame.rows {
        let mut columns_left = columns;
        let mut is_full = false;
        spans.retain_mut(|span| {
            is_full |= columns_left == 0 || (span.cluster && span.width > columns_left);
            if is_full {
                return false;
            }
            if span.width > columns_left {
                span.text = span.text.chars().take(columns_left.into()).collect();
                span.width = columns_left;
            }
            columns_left -= span.width;
            true
        });
        if columns_left > 0 {
            let text = " ".repeat(columns_left.into());
            spans.push(Span { text, width: columns_left, cluster: false, style: Style::default() });
        }
    }
}
