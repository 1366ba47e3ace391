//! Acts on each token: in terms that vt100 understands where it can, and by itself where not.

use std::mem;

use unicode_width::UnicodeWidthChar;

use super::flood;
use super::grid::Grid;
use super::mend::{self, Charsets, TabStops};
use super::scan::{Csi, Token};
use super::stand_ins::{self, EMOJI_STYLE, JOINER};
use super::state::{InputModes, Notices};

pub struct Emulator {
    pub grid: Grid,
    pub notices: Notices,
    pub modes: Modes,
    /// Whether a synchronized update is open.
    pub updating: bool,
    /// What to tell the program.
    pub answers: String,
    tabs: TabStops,
    /// Whether the last token was a joiner after an emoji.
    joining: bool,
    /// Whether part of either screen may be fixed. vt100 does not tell its margins.
    has_had_margins: bool,
}

/// What vt100 does not keep, or does not tell.
#[derive(Default)]
pub struct Modes {
    pub insert: bool,
    pub no_wrap: bool,
    pub focus_events: bool,
    other_keys: bool,
    pub origin: bool,
    /// The first row of the scrolling region.
    pub top_margin: u16,
    charsets: Charsets,
    /// `charsets` and `origin` when the cursor was saved.
    saved: (Charsets, bool),
}

impl Emulator {
    pub fn new(columns: u16, rows: u16) -> Self {
        Self {
            grid: Grid::new(columns, rows),
            notices: Notices::default(),
            modes: Modes::default(),
            updating: false,
            answers: String::new(),
            tabs: TabStops::default(),
            joining: false,
            has_had_margins: false,
        }
    }

    /// Whether text can go straight to vt100, and not one character at a time.
    pub fn prints_plainly(&self) -> bool {
        let Modes { insert, no_wrap, charsets, .. } = self.modes;
        let is_special = insert || no_wrap || charsets.is_drawing_lines();
        !(is_special || self.joining || self.notices.is_in_link())
    }

    pub fn input_modes(&self) -> InputModes {
        let vt100 = self.grid.vt100();
        InputModes {
            application_cursor: vt100.application_cursor(),
            bracketed_paste: vt100.bracketed_paste(),
            focus_events: self.modes.focus_events,
            other_keys: self.modes.other_keys,
            mouse: vt100.mouse_protocol_mode(),
            mouse_encoding: vt100.mouse_protocol_encoding(),
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        let before = self.grid.size();
        self.grid.resize(columns, rows);
        if self.grid.size() != before {
            self.modes.top_margin = 0;
        }
    }

    pub fn apply(&mut self, token: Token) {
        let joined = mem::take(&mut self.joining);
        match token {
            Token::Plain(run) => self.print_run(run),
            Token::Print(c) => self.print(self.modes.charsets.translate(c), joined),
            Token::Control(c) => self.control(c),
            Token::Escape(intermediate, action) => self.escape(intermediate, action),
            Token::Csi(csi) => self.csi(&csi),
            Token::Osc(body, terminator) => self.osc(body, terminator),
            Token::Dcs(body) => self.answer_dcs(body),
        }
    }

    fn print_run(&mut self, run: &str) {
        // An open update has a mark in the scrollback, which needs every row counted.
        if !self.has_had_margins
            && !self.updating
            && let Some((styles, kept)) = flood::abridge(run, self.grid.size().1)
        {
            self.grid.send(&styles);
            self.grid.send(kept);
        } else {
            self.grid.send(run);
        }
    }

    fn print(&mut self, c: char, joined: bool) {
        self.notices.printed(c);
        match (c, stand_ins::for_part(c)) {
            (EMOJI_STYLE, _) => self.widen(),
            (JOINER, _) if self.follows_emoji() => self.joining = true,
            (_, Some(part)) if joined => self.grid.print(part),
            (_, Some(tone)) if stand_ins::is_skin_tone(c) && self.follows_emoji() => {
                if !self.follows_wide_cell() {
                    self.widen();
                }
                self.grid.print(tone);
            }
            _ => self.put(c),
        }
    }

    fn follows_emoji(&self) -> bool {
        let first = self.grid.previous_cell().and_then(|cell| cell.contents().chars().next());
        first.is_some_and(|c| stand_ins::for_part(c).is_some() && !stand_ins::is_skin_tone(c))
    }

    fn follows_wide_cell(&self) -> bool {
        self.grid.previous_cell().is_some_and(vt100::Cell::is_wide)
    }

    /// A character in the last column stays narrow. vt100 would move it to the next row, and if
    /// that scrolls, leave half a cell behind and panic later.
    fn widen(&mut self) {
        if self.grid.room() > 0 || self.follows_wide_cell() {
            self.grid.print(EMOJI_STYLE);
        }
    }

    fn put(&mut self, c: char) {
        let width = c.width().map_or(1, |width| width.min(2) as u16);
        if width > self.grid.room() {
            match width {
                1 if self.modes.no_wrap => self.stay_in_row(),
                _ if self.modes.no_wrap => return,
                // Wrap first, so that the gap opens where the character will land.
                _ if self.modes.insert => self.grid.send("\r\n"),
                _ => {}
            }
        }
        if self.modes.insert && width > 0 {
            self.grid.csi(format_args!("{width}@"));
        }
        self.grid.print(c);
    }

    /// Cancels the wrap that is due after the last column has been written.
    fn stay_in_row(&mut self) {
        self.grid.move_to_column(self.grid.cursor().column);
    }

    fn repeat(&mut self, count: u16) {
        let count = if self.modes.no_wrap { count.min(self.grid.room()) } else { count };
        if count > 0 {
            if self.modes.insert {
                self.grid.csi(format_args!("{count}@"));
            }
            self.grid.csi(format_args!("{count}b"));
        }
    }

    fn control(&mut self, c: char) {
        match c {
            '\x07' => self.notices.ring(),
            '\t' => self.tab(1),
            '\x0e' | '\x0f' => self.modes.charsets.shifted_out = c == '\x0e',
            _ => self.grid.print(c),
        }
    }

    fn tab(&mut self, count: u16) {
        if self.grid.room() > 0 {
            self.grid.move_to_column(self.tabs.after(self.grid.cursor().column, count));
        }
    }

    fn escape(&mut self, intermediate: Option<char>, action: char) {
        match (intermediate, action) {
            (Some('('), set) => self.modes.charsets.draws_lines[0] = set == '0',
            (Some(')'), set) => self.modes.charsets.draws_lines[1] = set == '0',
            (None, '7') => self.save_cursor(),
            (None, '8') => self.restore_cursor(),
            (None, 'D') => self.grid.send("\n"),
            (None, 'E') => self.grid.send("\r\n"),
            (None, 'H') => _ = self.tabs.0.insert(self.grid.cursor().column),
            (None, 'M') => self.grid.send("\x1bM"),
            (None, 'c') => self.reset(),
            _ => {}
        }
    }

    fn csi(&mut self, csi: &Csi) {
        let Csi { marker, parameters, intermediates, action } = *csi;
        let column = self.grid.cursor().column;
        match (marker, intermediates, action) {
            ("", "", 'm') => {
                if let Some(attributes) = mend::attributes(parameters) {
                    self.grid.csi(format_args!("{attributes}m"));
                }
            }
            ("", "", '@'..='H' | 'L' | 'M' | 'P' | 'S' | 'T' | 'X' | '`' | 'd' | 'f')
            | ("" | "?", "", 'J' | 'K') => self.grid.csi(format_args!("{parameters}{action}")),
            ("", "", 'a') => self.grid.csi(format_args!("{parameters}C")),
            ("", "", 'e') => self.grid.csi(format_args!("{parameters}B")),
            ("", "", 'b') => self.repeat(csi.count()),
            ("", "", 'I') => self.tab(csi.count()),
            ("", "", 'Z') => self.grid.move_to_column(self.tabs.before(column, csi.count())),
            ("", "", 'g') if csi.first() == 0 => _ = self.tabs.0.remove(&column),
            ("", "", 'g') if csi.first() == 3 => self.tabs.0.clear(),
            ("", "", 'r') => self.set_margins(parameters),
            ("", "", 's') => self.save_cursor(),
            ("", "", 'u') => self.restore_cursor(),
            ("", "", 't') if csi.first() == 22 => self.notices.save_title(),
            ("", "", 't') if csi.first() == 23 => self.notices.restore_title(),
            ("", "", 'h' | 'l') if csi.numbers().any(|mode| mode == 4) => {
                self.modes.insert = action == 'h';
            }
            ("?", "", 'h' | 'l') => csi.numbers().for_each(|mode| self.set_mode(mode, action)),
            (">", "", 'm') if matches!(csi.first(), 0 | 4) => {
                self.modes.other_keys = csi.numbers().nth(1).is_some_and(|level| level > 0);
            }
            ("", "!", 'p') => self.soft_reset(),
            _ => self.answer_csi(csi),
        }
    }

    fn set_margins(&mut self, parameters: &str) {
        self.has_had_margins |= !parameters.is_empty();
        // vt100 leaves the cursor at the top margin, where it should go home.
        self.grid.csi(format_args!("{parameters}r"));
        self.modes.top_margin = self.grid.cursor().row;
        self.grid.send("\x1b[H");
    }

    /// `action` is `h` to set a private mode and `l` to reset it.
    fn set_mode(&mut self, mode: u16, action: char) {
        let on = action == 'h';
        match mode {
            6 => self.modes.origin = on,
            7 if on && self.modes.no_wrap => {
                self.modes.no_wrap = false;
                self.stay_in_row();
            }
            7 => self.modes.no_wrap = !on,
            47 | 1047 | 1049 => return self.switch_screen(mode, on),
            1004 => self.modes.focus_events = on,
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            2026 => self.updating = on,
            _ => {}
        }
        self.grid.csi(format_args!("?{mode}{action}"));
    }

    fn switch_screen(&mut self, mode: u16, alternate: bool) {
        let cursor = self.grid.cursor();
        self.grid.send(match (mode, alternate) {
            (1049, true) => "\x1b[?1049h",
            (1049, false) => "\x1b[?1049l",
            (_, true) => "\x1b[?47h",
            (1047, false) if self.grid.vt100().alternate_screen() => "\x1b[2J\x1b[?47l",
            (_, false) => "\x1b[?47l",
        });
        // vt100 has a cursor for each screen, where a terminal has one for both.
        if alternate || mode != 1049 {
            self.grid.csi(format_args!("{}d", cursor.row + 1));
            self.grid.move_to_column(cursor.column);
        }
        self.notices.set_alternate_screen(alternate);
    }

    fn save_cursor(&mut self) {
        self.modes.saved = (self.modes.charsets, self.modes.origin);
        self.grid.send("\x1b7");
    }

    fn restore_cursor(&mut self) {
        (self.modes.charsets, self.modes.origin) = self.modes.saved;
        self.grid.send("\x1b8");
    }

    /// Resets the modes and attributes, and leaves the cells and the cursor alone.
    fn soft_reset(&mut self) {
        let cursor = self.grid.cursor();
        self.modes = Modes { focus_events: self.modes.focus_events, ..Modes::default() };
        self.grid.send("\x1b[m\x1b[r\x1b[?1;6l\x1b[?25h");
        self.grid.csi(format_args!("{};{}H", cursor.row + 1, cursor.column + 1));
    }

    fn reset(&mut self) {
        self.grid.send("\x1bc");
        self.modes = Modes::default();
        self.tabs = TabStops::default();
        self.updating = false;
        self.notices.link_to("");
        self.notices.set_alternate_screen(false);
    }

    fn osc(&mut self, body: &str, terminator: &str) {
        let (command, argument) = body.split_once(';').unwrap_or((body, ""));
        match (command, argument.split_once(';')) {
            ("0" | "2", _) => self.notices.set_title(argument),
            ("8", Some((_options, uri))) => self.notices.link_to(uri),
            ("52", Some((_selection, base64))) => self.notices.copy(base64),
            _ => self.answer_osc(command, argument, terminator),
        }
    }
}
