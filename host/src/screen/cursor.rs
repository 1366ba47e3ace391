//! Moving the cursor and the cells around it as xterm does: at the last column, at the margins and
//! between the two screens. vt100 differs at each of these.

use super::emulator::{Emulator, Modes};
use super::extensions::SavedCursor;
use super::scan::Csi;

impl Emulator {
    /// The first and last row that scroll.
    fn region(&self) -> (u16, u16) {
        self.modes.margins.unwrap_or((0, self.grid.size().1 - 1))
    }

    fn is_in_region(&self) -> bool {
        let (top, bottom) = self.region();
        (top..=bottom).contains(&self.grid.cursor().row)
    }

    /// The row from which the program counts.
    pub(super) fn origin_row(&self) -> u16 {
        if self.modes.origin { self.region().0 } else { 0 }
    }

    pub(super) fn go_to_row(&mut self, row: u16) {
        self.grid.cancel_wrap();
        self.grid.move_to_row(if self.modes.origin { row.min(self.region().1) } else { row });
    }

    /// A margin stops the cursor from either side.
    pub(super) fn up(&mut self, count: u16) {
        let (row, (top, _)) = (self.grid.cursor().row, self.region());
        self.go_to_row(row.saturating_sub(count).max(if row >= top { top } else { 0 }));
    }

    pub(super) fn down(&mut self, count: u16) {
        let (row, (_, bottom)) = (self.grid.cursor().row, self.region());
        let lowest = if row <= bottom { bottom } else { u16::MAX };
        self.go_to_row(row.saturating_add(count).min(lowest));
    }

    pub(super) fn back(&mut self, mut count: u16) {
        let (into_any, cursor) = (self.modes.back_into_any, self.grid.cursor());
        let wraps = !self.modes.no_wrap && (into_any || self.modes.back_into_wrapped);
        // Cancelling a pending wrap takes one of the steps.
        count -= u16::from(wraps && self.grid.columns_left() == 0);
        let (mut row, mut column) = (cursor.row, cursor.column);
        while wraps
            && count > column
            && row > 0
            && row != self.region().0
            && (into_any || self.grid.vt100().row_wrapped(row - 1))
        {
            count -= column + 1;
            (row, column) = (row - 1, self.grid.size().0 - 1);
        }
        self.grid.move_to(row, column.saturating_sub(count));
    }

    pub(super) fn index(&mut self) {
        self.grid.cancel_wrap();
        self.grid.send("\n");
    }

    pub(super) fn reverse_index(&mut self) {
        self.grid.cancel_wrap();
        if self.grid.cursor().row == self.region().0 {
            self.grid.send("\x1b[T")
        } else {
            self.up(1)
        }
    }

    pub(super) fn back_index(&mut self) {
        match self.grid.cursor().column {
            0 => self.shift_columns(0, 1, '@'),
            column => self.grid.move_to_column(column - 1),
        }
    }

    pub(super) fn forward_index(&mut self) {
        if self.grid.columns_left() > 1 {
            self.grid.send("\x1b[C")
        } else {
            self.shift_columns(0, 1, 'P')
        }
    }

    /// Erases, inserts or deletes cells.
    pub(super) fn erase(&mut self, csi: &Csi) {
        // This one erases only the scrollback.
        if (csi.action, csi.first()) != ('J', 3) {
            self.grid.cancel_wrap();
        }
        self.grid.csi(format_args!("{}{}", csi.parameters, csi.action));
    }

    /// Inserts or deletes rows.
    pub(super) fn shift_rows(&mut self, csi: &Csi) {
        if self.is_in_region() {
            self.grid.csi(format_args!("{}{}\r", csi.parameters, csi.action));
        }
    }

    /// Inserts (`@`) or deletes (`P`) cells at one column of every row that scrolls.
    pub(super) fn shift_columns(&mut self, column: u16, count: u16, action: char) {
        let (cursor, (top, bottom)) = (self.grid.cursor(), self.region());
        if self.is_in_region() {
            for row in top..=bottom {
                self.grid.move_to(row, column);
                self.grid.csi(format_args!("{count}{action}"));
            }
            self.grid.move_to(cursor.row, cursor.column);
        }
    }

    pub(super) fn fill_for_alignment(&mut self) {
        let ((columns, rows), attributes) =
            (self.grid.size(), self.grid.vt100().attributes_formatted());
        (self.modes.margins, self.modes.origin) = (None, false);
        self.grid.send("\x1b[?6l\x1b[r\x1b[m");
        for row in 0..rows {
            self.grid.move_to(row, 0);
            self.grid.send(&"E".repeat(columns.into()));
        }
        self.grid.send(&format!("\x1b[H{attributes}"));
    }

    /// A region of less than two rows is ignored.
    pub(super) fn set_margins(&mut self, csi: &Csi) {
        let rows = self.grid.size().1;
        let last =
            csi.numbers().nth(1).filter(|last| *last > 0).map_or(rows, |last| last.min(rows));
        if csi.count() < last {
            self.modes.margins =
                Some((csi.count() - 1, last - 1)).filter(|it| *it != (0, rows - 1));
            self.apply_region();
        }
    }

    /// Gives the screen that is showing the margins and the origin, and sends the cursor home.
    fn apply_region(&mut self) {
        let ((top, bottom), origin) = (self.region(), if self.modes.origin { 'h' } else { 'l' });
        self.grid.csi(format_args!("{};{}r\x1b[?6{origin}", top + 1, bottom + 1));
    }

    pub(super) fn switch_screen(&mut self, mode: u16, alternate: bool) {
        let cursor = self.grid.cursor();
        match (mode, alternate) {
            (1049, true) => self.save_cursor(),
            (1047, false) if self.grid.vt100().alternate_screen() => self.grid.send("\x1b[2J"),
            _ => {}
        }
        // vt100 has a cursor and margins for each screen, where a terminal has one set for both.
        if alternate != self.grid.vt100().alternate_screen() {
            self.grid.send(if alternate { "\x1b[?47h" } else { "\x1b[?47l" });
            self.apply_region();
            self.grid.move_to(cursor.row, cursor.column);
        }
        match (mode, alternate) {
            (1049, true) => self.grid.send("\x1b[2J"),
            (1049, false) => self.restore_cursor(),
            _ => {}
        }
        self.tracker.set_alternate_screen(alternate);
    }

    fn saved(&mut self) -> &mut SavedCursor {
        &mut self.saved[usize::from(self.grid.vt100().alternate_screen())]
    }

    pub(super) fn save_cursor(&mut self) {
        let attributes = self.grid.vt100().attributes_formatted();
        let Modes { charsets, origin, effects, .. } = self.modes;
        *self.saved() = SavedCursor { charsets, origin, attributes, effects };
        self.grid.send("\x1b7");
    }

    pub(super) fn restore_cursor(&mut self) {
        let SavedCursor { charsets, origin, attributes, effects } = self.saved().clone();
        (self.modes.charsets, self.modes.origin, self.modes.effects) = (charsets, origin, effects);
        self.grid.send(&format!("\x1b8\x1b[m{attributes}"));
    }
}
