//! Applies each token: by translating it for vt100 where that is possible, and directly otherwise.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use unicode_width::UnicodeWidthChar;

use super::colors::Colors;
use super::effects::Effects;
use super::extensions::{self, Charsets, SavedCursor, TabStops};
use super::flood;
use super::grid::Grid;
use super::keyboard::Keyboard;
use super::parameters::number;
use super::placeholders::{self, EMOJI_STYLE, JOINER};
use super::scan::{self, Csi, ERASE, Token};
use super::state::{InputModes, StateTracker};
use crate::util::bounded::push_bounded;

/// As in xterm.
const MAX_SAVED_STYLES: usize = 10;

pub struct Emulator {
    pub grid: Grid,
    pub tracker: StateTracker,
    pub modes: Modes,
    pub keyboard: Keyboard,
    /// Whether a synchronized update is open.
    pub updating: bool,
    /// The answers to the program's queries that have not been sent yet.
    pub answers: String,
    pub(super) tabs: TabStops,
    pub(super) colors: Colors,
    /// Those of `LASTING_MODES` that are set.
    pub(super) lasting_modes: BTreeSet<u16>,
    /// For each setting that XTSAVE has saved, by its first mode: the mode that was set.
    pub(super) saved_modes: BTreeMap<u16, Option<u16>>,
    /// The stack of XTPUSHSGR: the sequence for vt100's attributes, and the others.
    saved_styles: VecDeque<(String, Effects)>,
    /// Whether the last token was a joiner after an emoji.
    joining: bool,
    /// What `CSI b` repeats. Any control or sequence clears it.
    last_printed: Option<char>,
    /// For the main and for the alternate screen.
    pub(super) saved: [SavedCursor; 2],
}

/// The modes that vt100 does not keep, or does not expose.
#[derive(Default)]
pub struct Modes {
    pub insert: bool,
    pub no_wrap: bool,
    pub focus_events: bool,
    pub origin: bool,
    /// Whether a line feed also returns the carriage.
    pub new_line: bool,
    /// Whether a backspace goes up into a row that wrapped, or into any row.
    pub back_into_wrapped: bool,
    pub back_into_any: bool,
    /// The first and last row of the scrolling region, unless that is the whole screen.
    pub margins: Option<(u16, u16)>,
    pub application_keypad: bool,
    pub keyboard_locked: bool,
    /// The parameter of DECSCUSR.
    pub cursor_shape: u16,
    pub(super) charsets: Charsets,
    pub(super) effects: Effects,
}

impl Emulator {
    pub fn new(columns: u16, rows: u16) -> Self {
        Self {
            grid: Grid::new(columns, rows),
            tracker: StateTracker::default(),
            modes: Modes::default(),
            updating: false,
            answers: String::new(),
            tabs: TabStops::default(),
            colors: Colors::default(),
            lasting_modes: BTreeSet::new(),
            saved_modes: BTreeMap::new(),
            saved_styles: VecDeque::new(),
            joining: false,
            last_printed: None,
            saved: Default::default(),
            keyboard: Keyboard::default(),
        }
    }

    /// Whether text can go straight to vt100, and not one character at a time.
    pub fn prints_plainly(&self) -> bool {
        let Modes { insert, no_wrap, charsets, effects, .. } = self.modes;
        let is_special = insert || no_wrap || !charsets.is_identity() || effects.any();
        !(is_special || self.joining || self.tracker.is_in_link())
    }

    pub fn input_modes(&self) -> InputModes {
        let vt100 = self.grid.vt100();
        InputModes {
            application_cursor: vt100.application_cursor(),
            bracketed_paste: vt100.bracketed_paste(),
            focus_events: self.modes.focus_events,
            other_keys: self.keyboard.other_keys,
            keyboard_flags: self.keyboard.flags(vt100.alternate_screen()),
            mouse: vt100.mouse_protocol_mode(),
            mouse_encoding: vt100.mouse_protocol_encoding(),
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        let before = self.grid.size();
        self.grid.resize(columns, rows);
        if self.grid.size() != before {
            self.modes.margins = None;
        }
    }

    pub fn apply(&mut self, token: Token) {
        let joined = mem::take(&mut self.joining);
        let token = match token {
            Token::Print(c) => Token::Print(self.modes.charsets.translate(c)),
            other => other,
        };
        let repeatable = self.last_printed;
        let is_mark = |c: char| c.width() == Some(0);
        self.last_printed = match token {
            Token::Plain(run) => match run.trim_end_matches(is_mark) {
                "" => repeatable,
                run => run.chars().next_back().filter(|_| scan::ends_in_text(run)),
            },
            Token::Print(c) if is_mark(c) => repeatable,
            Token::Print(c) => Some(c),
            _ => None,
        };
        match token {
            Token::Csi(csi @ Csi { marker: "", intermediates: "", action: 'b', .. }) => {
                if let Some(c) = repeatable {
                    self.repeat(c, csi.count());
                }
            }
            Token::Plain(run) => self.print_run(run),
            Token::Print(c) => self.print(c, joined),
            Token::Control(c) => self.control(c),
            Token::Escape(intermediate, action) => self.escape(intermediate, action),
            Token::Csi(csi) => self.csi(&csi),
            Token::Osc(body, terminator) => self.osc(body, terminator),
            Token::Dcs(body) => self.answer_dcs(body),
        }
    }

    fn print_run(&mut self, run: &str) {
        // An open update has a mark in the scrollback, which needs every row counted.
        if self.modes.margins.is_none()
            && !self.updating
            && let Some((styles, kept)) = flood::skip_unseen_lines(run, self.grid.size().1)
        {
            self.grid.send(&styles);
            self.draw(kept);
        } else {
            self.draw(run);
        }
    }

    fn draw(&mut self, run: &str) {
        let mut drawn = 0;
        for erase in memchr::memmem::find_iter(run.as_bytes(), ERASE) {
            self.grid.send(&run[drawn..erase]);
            self.grid.cancel_wrap();
            drawn = erase;
        }
        self.grid.send(&run[drawn..]);
    }

    fn print(&mut self, c: char, joined: bool) {
        self.tracker.printed(c);
        match (c, placeholders::for_part(c)) {
            (EMOJI_STYLE, _) => self.widen(),
            (JOINER, _) if self.follows_emoji() => self.joining = true,
            (_, Some(part)) if joined => self.grid.print(part),
            (_, Some(tone)) if placeholders::is_skin_tone(c) && self.follows_emoji() => {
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
        first.is_some_and(|c| placeholders::for_part(c).is_some() && !placeholders::is_skin_tone(c))
    }

    fn follows_wide_cell(&self) -> bool {
        self.grid.previous_cell().is_some_and(vt100::Cell::is_wide)
    }

    /// A character in the last column stays narrow. vt100 would move it to the next row, and if
    /// that scrolls, leave half a cell behind and panic later.
    fn widen(&mut self) {
        if self.grid.columns_left() > 0 || self.follows_wide_cell() {
            self.grid.print(EMOJI_STYLE);
        }
    }

    fn put(&mut self, c: char) {
        let width = c.width().map_or(1, |width| width.min(2) as u16);
        if width > self.grid.columns_left() {
            match width {
                1 if self.modes.no_wrap => self.grid.cancel_wrap(),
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

    /// Repeats the last character with its marks.
    fn repeat(&mut self, c: char, count: u16) {
        let marks = String::from_iter(
            self.grid.previous_cell().into_iter().flat_map(|it| it.contents().chars().skip(1)),
        );
        for _ in 0..count {
            self.put(c);
            marks.chars().for_each(|mark| self.print(mark, false));
        }
    }

    fn control(&mut self, c: char) {
        match c {
            '\x07' => self.tracker.ring_bell(),
            '\x08' => self.back(1),
            '\t' => self.tab(1),
            '\n' | '\x0b' | '\x0c' if self.modes.new_line => self.grid.send("\r\n"),
            '\n' | '\x0b' | '\x0c' => self.index(),
            '\x0e' | '\x0f' => self.modes.charsets.in_use = usize::from(c == '\x0e'),
            _ => self.grid.print(c),
        }
    }

    fn tab(&mut self, count: u16) {
        if self.grid.columns_left() > 0 {
            self.grid.move_to_column(self.tabs.after(self.grid.cursor().column, count));
        }
    }

    fn escape(&mut self, intermediate: Option<char>, action: char) {
        match (intermediate, action) {
            (Some(slot @ '('..='+'), set) => {
                self.modes.charsets.sets[slot as usize - '(' as usize] = Some(set)
            }
            (None, 'n' | 'o') => self.modes.charsets.in_use = 2 + usize::from(action == 'o'),
            (None, 'N' | 'O') => {
                self.modes.charsets.single_shift = Some(2 + usize::from(action == 'O'))
            }
            (Some('#'), '8') => self.fill_for_alignment(),
            (None, '6') => self.back_index(),
            (None, '9') => self.forward_index(),
            (None, '7') => self.save_cursor(),
            (None, '8') => self.restore_cursor(),
            (None, '=' | '>') => self.modes.application_keypad = action == '=',
            (None, 'D') => self.index(),
            (None, 'E') => self.grid.send("\r\n"),
            (None, 'H') => _ = self.tabs.0.insert(self.grid.cursor().column),
            (None, 'M') => self.reverse_index(),
            (None, 'c') => self.reset(),
            _ => {}
        }
    }

    fn csi(&mut self, csi: &Csi) {
        let Csi { marker, parameters, intermediates, action } = *csi;
        let column = self.grid.cursor().column;
        match (marker, intermediates, action) {
            ("", "", 'm') => {
                self.modes.effects = self.modes.effects.after(parameters);
                if let Some(attributes) = extensions::attributes(parameters) {
                    self.grid.csi(format_args!("{attributes}m"));
                }
            }
            ("", "", 'C' | 'G' | 'H' | 'S' | 'T' | '`' | 'f') => {
                self.grid.csi(format_args!("{parameters}{action}"))
            }
            ("", "", '@' | 'P' | 'X') | ("" | "?", "", 'J' | 'K') => self.erase(csi),
            ("", "", 'A' | 'k') => self.up(csi.count()),
            ("", "", 'B') => self.down(csi.count()),
            ("", "", 'D' | 'j') => self.back(csi.count()),
            ("", "", 'E' | 'F') => {
                self.grid.send("\r");
                if action == 'E' { self.down(csi.count()) } else { self.up(csi.count()) }
            }
            ("", "", 'L' | 'M') => self.shift_rows(csi),
            ("", " ", '@') => self.shift_columns(0, csi.count(), 'P'),
            ("", " ", 'A') => self.shift_columns(0, csi.count(), '@'),
            ("", "'", '}') => self.shift_columns(column, csi.count(), '@'),
            ("", "'", '~') => self.shift_columns(column, csi.count(), 'P'),
            ("", "", 'a') => self.grid.csi(format_args!("{parameters}C")),
            ("", "", 'd') => self.go_to_row(self.origin_row().saturating_add(csi.count() - 1)),
            ("", "", 'e') => self.go_to_row(self.grid.cursor().row.saturating_add(csi.count())),
            ("", "", 'I') => self.tab(csi.count()),
            ("", "", 'Z') => self.grid.move_to_column(self.tabs.before(column, csi.count())),
            ("", "", 'g') if csi.first() == 0 => _ = self.tabs.0.remove(&column),
            ("", "", 'g') if csi.first() == 3 => self.tabs.0.clear(),
            ("?", "", 'W') if csi.first() == 5 => self.tabs = TabStops::default(),
            ("", " ", 'q') if csi.first() <= 7 => self.modes.cursor_shape = csi.first(),
            ("", "#", '{' | 'p') => self.push_style(),
            ("", "#", '}' | 'q') => self.pop_style(),
            ("", "#", 'P') => self.colors.push(),
            ("", "#", 'Q') => self.colors.pop(),
            ("", "", 'r') => self.set_margins(csi),
            ("", "", 's') => self.save_cursor(),
            ("", "", 'u') => self.restore_cursor(),
            ("", "", 't') if csi.first() == 22 => self.tracker.save_title(),
            ("", "", 't') if csi.first() == 23 => self.tracker.restore_title(),
            ("", "", 'h' | 'l') => csi.numbers().for_each(|mode| match mode {
                2 => self.modes.keyboard_locked = action == 'h',
                4 => self.modes.insert = action == 'h',
                20 => self.modes.new_line = action == 'h',
                _ => {}
            }),
            ("?", "", 'h' | 'l') => {
                csi.numbers().for_each(|mode| self.set_mode(mode, action == 'h'))
            }
            ("?", "", 's') => csi.numbers().for_each(|mode| self.save_mode(mode)),
            ("?", "", 'r') => csi.numbers().for_each(|mode| self.restore_mode(mode)),
            (">", "", 'm' | 'n') if matches!(csi.first(), 0 | 4) => {
                self.keyboard.other_keys =
                    csi.numbers().nth(1).map_or(0, |level| level.min(2) as u8);
            }
            (">" | "<" | "=" | "?", "", 'u') => {
                let alternate = self.grid.vt100().alternate_screen();
                self.answers.extend(self.keyboard.apply(csi, alternate));
            }
            ("", "!", 'p') => self.soft_reset(),
            _ => self.answer_csi(csi),
        }
    }

    fn push_style(&mut self) {
        let style = (self.grid.vt100().attributes_formatted(), self.modes.effects);
        push_bounded(&mut self.saved_styles, style, MAX_SAVED_STYLES);
    }

    fn pop_style(&mut self) {
        if let Some((attributes, effects)) = self.saved_styles.pop_back() {
            self.grid.send(&attributes);
            self.modes.effects = effects;
        }
    }

    /// Resets the modes and attributes, and leaves the cells and the cursor alone.
    fn soft_reset(&mut self) {
        let cursor = self.grid.cursor();
        self.modes = Modes { focus_events: self.modes.focus_events, ..Modes::default() };
        self.keyboard.other_keys = 0;
        self.colors.changed.palette.clear();
        self.lasting_modes.remove(&69);
        self.tracker.link_to("");
        self.grid.send("\x1b[m\x1b[r\x1b[?1;6l\x1b[?25h");
        self.save_cursor();
        self.grid.move_to(cursor.row, cursor.column);
    }

    fn reset(&mut self) {
        self.grid.send("\x1bc");
        self.modes = Modes::default();
        (self.tabs, self.colors, self.lasting_modes) = Default::default();
        (self.saved, self.saved_modes, self.saved_styles) = Default::default();
        self.keyboard.reset();
        self.updating = false;
        self.tracker.link_to("");
        self.tracker.set_alternate_screen(false);
    }

    fn osc(&mut self, body: &str, terminator: &str) {
        let (command, argument) = body.split_once(';').unwrap_or((body, ""));
        match (command, argument.split_once(';')) {
            ("0" | "2", _) => self.tracker.set_title(argument),
            ("8", Some((_options, uri))) => self.tracker.link_to(uri),
            ("52", Some((_selection, base64))) => self.tracker.copy(base64),
            _ => {
                self.colors.apply(number(command), argument);
                self.answer_osc(command, argument, terminator);
            }
        }
    }
}
