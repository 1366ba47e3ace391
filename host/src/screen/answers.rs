//! Answers a program's queries. A program relies on the answers, so they claim only features that
//! the emulator has. A query about any other feature gets "unknown", or no answer where that is the
//! convention.

use vt100::{MouseProtocolEncoding as Encoding, MouseProtocolMode as Mouse};

use super::colors::normal_color;
use super::emulator::Emulator;
use super::parameters::number;
use super::scan::Csi;
use super::{Color, Cursor};

/// The width and height of a cell, for programs that ask for sizes in pixels.
pub const CELL_PIXELS: (u16, u16) = (8, 16);

impl Emulator {
    pub(super) fn answer_csi(&mut self, csi: &Csi) {
        let (columns, rows) = self.grid.size();
        let (cell_width, cell_height) = CELL_PIXELS;
        let (marker, first) = (csi.marker, csi.first());
        self.answers += &match (marker, first, csi.intermediates, csi.action) {
            // A VT100 with advanced video: later models promise much more.
            ("", 0, "", 'c') => "\x1b[?1;2c".to_owned(),
            (">", 0, "", 'c') => "\x1b[>0;0;0c".to_owned(),
            (">", 0, "", 'q') => format!("\x1bP>|probehost {}\x1b\\", env!("CARGO_PKG_VERSION")),
            ("", 5, "", 'n') => "\x1b[0n".to_owned(),
            ("" | "?", 6, "", 'n') => {
                let Cursor { row, column, .. } = self.grid.cursor();
                let top = self.origin_row();
                format!("\x1b[{marker}{};{}R", row.saturating_sub(top) + 1, column + 1)
            }
            ("" | "?", mode, "$", 'p') => {
                let setting = self.mode(marker, mode).map_or(0, |on| if on { 1 } else { 2 });
                format!("\x1b[{marker}{mode};{setting}$y")
            }
            ("", 14, "", 't') => format!("\x1b[4;{};{}t", rows * cell_height, columns * cell_width),
            ("", 16, "", 't') => format!("\x1b[6;{cell_height};{cell_width}t"),
            ("", 18 | 19, "", 't') => format!("\x1b[{};{rows};{columns}t", first - 10),
            _ => return,
        };
    }

    /// Whether a mode is set, if we have it.
    pub(super) fn mode(&self, marker: &str, mode: u16) -> Option<bool> {
        let input = self.input_modes();
        Some(match (marker, mode) {
            ("", 4) => self.modes.insert,
            ("", 20) => self.modes.new_line,
            ("?", 1) => input.application_cursor,
            ("?", 6) => self.modes.origin,
            ("?", 7) => !self.modes.no_wrap,
            ("?", 9) => input.mouse == Mouse::Press,
            ("?", 25) => self.grid.cursor().visible,
            ("?", 45) => self.modes.back_into_wrapped,
            ("?", 47 | 1047 | 1049) => self.grid.vt100().alternate_screen(),
            ("?", 1000) => input.mouse == Mouse::PressRelease,
            ("?", 1002) => input.mouse == Mouse::ButtonMotion,
            ("?", 1003) => input.mouse == Mouse::AnyMotion,
            ("?", 1004) => input.focus_events,
            ("?", 1005) => input.mouse_encoding == Encoding::Utf8,
            ("?", 1006) => input.mouse_encoding == Encoding::Sgr,
            ("?", 2004) => input.bracketed_paste,
            ("?", 2026) => self.updating,
            _ => return None,
        })
    }

    pub(super) fn answer_osc(&mut self, command: &str, argument: &str, terminator: &str) {
        let mut answer = |name: String, rgb: u32| {
            let [_, red, green, blue] = rgb.to_be_bytes().map(|level| u16::from(level) * 0x101);
            self.answers +=
                &format!("\x1b]{name};rgb:{red:04x}/{green:04x}/{blue:04x}{terminator}");
        };
        let mut arguments = argument.split(';');
        match number(command) {
            4 => {
                while let (Some(index), Some(value)) = (arguments.next(), arguments.next()) {
                    if let (Ok(index), "?") = (index.parse(), value) {
                        answer(format!("4;{index}"), Color::Indexed(index).to_rgb(0));
                    }
                }
            }
            // The text, the background and the cursor. Each further argument is about the next.
            first @ 10..=12 => {
                for (color, _) in (first..=12).zip(arguments).filter(|(_, value)| *value == "?") {
                    answer(color.to_string(), normal_color(color));
                }
            }
            _ => {}
        }
    }

    /// Requests for a setting (DECRQSS) or a terminfo entry (XTGETTCAP) are declined.
    pub(super) fn answer_dcs(&mut self, body: &str) {
        match body.get(..2) {
            Some("$q") => self.answers += "\x1bP0$r\x1b\\",
            Some("+q") => self.answers += "\x1bP0+r\x1b\\",
            _ => {}
        }
    }
}
