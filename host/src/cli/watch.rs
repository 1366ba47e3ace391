//! `--watch`: mirrors a TUI in the operator's terminal. It draws parsed frames and never passes the
//! program's own bytes on, so the program cannot query that terminal or leave modes set in it.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::Result;
use console::{Term, truncate_str};

use super::output::plain;
use crate::screen::playback::Playback;
use crate::screen::{Color, Frame, Style};

/// The alternate screen, with no cursor and no wrapping, and the way back.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[2J";
const LEAVE: &str = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

static ENTERED: AtomicBool = AtomicBool::new(false);

/// Gives the terminal back, if a mirror has it.
pub fn restore_terminal() {
    let mut terminal = io::stderr().lock();
    if ENTERED.swap(false, SeqCst) {
        let _ = terminal.write_all(LEAVE.as_bytes());
    }
}

pub struct Mirror {
    playback: Playback,
    caption: String,
    /// The last picture, so that an idle screen costs the terminal nothing.
    drawn: String,
}

impl Mirror {
    pub fn is_possible() -> bool {
        Term::stderr().is_term()
    }

    pub fn open(recording: &Path) -> Result<Self> {
        let mirror = Self {
            playback: Playback::open(recording)?,
            caption: String::new(),
            drawn: String::new(),
        };
        let mut terminal = io::stderr().lock();
        ENTERED.store(true, SeqCst);
        terminal.write_all(ENTER.as_bytes())?;
        Ok(mirror)
    }

    pub fn set_caption(&mut self, caption: &str) {
        self.caption = plain(caption).replace('\n', " ");
    }

    /// Draws as much of the screen as fits above a line of caption.
    pub fn draw(&mut self) -> Result<()> {
        self.playback.catch_up()?;
        let (height, width) = Term::stderr().size();
        let Frame { rows, cursor, .. } = self.playback.screen().frame();
        let shown = rows.len().min(usize::from(height).saturating_sub(1));
        let mut picture = String::new();
        for (number, spans) in (1..).zip(&rows[..shown]) {
            let row: String =
                spans.iter().map(|span| sgr(span.style) + &plain(&span.text)).collect();
            write!(picture, "\x1b[{number}H\x1b[0m\x1b[K{}", truncate_str(&row, width.into(), ""))?;
        }
        write!(
            picture,
            "\x1b[{}H\x1b[0m\x1b[J\x1b[7m probehost \x1b[0m {}",
            shown + 1,
            self.caption
        )?;
        let visibility = if cursor.visible && usize::from(cursor.row) < shown { 'h' } else { 'l' };
        write!(picture, "\x1b[{};{}H\x1b[?25{visibility}", cursor.row + 1, cursor.column + 1)?;
        let mut terminal = io::stderr().lock();
        if picture != self.drawn && ENTERED.load(SeqCst) {
            terminal.write_all(format!("\x1b[?2026h{picture}\x1b[?2026l").as_bytes())?;
            self.drawn = picture;
        }
        Ok(())
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        restore_terminal();
    }
}

fn sgr(style: Style) -> String {
    let attributes = [
        (Style::BOLD, ";1"),
        (Style::DIM, ";2"),
        (Style::ITALIC, ";3"),
        (Style::UNDERLINE, ";4"),
        (Style::INVERSE, ";7"),
    ];
    let attributes: String = attributes
        .iter()
        .filter(|(bit, _)| style.attributes & bit != 0)
        .map(|(_, code)| *code)
        .collect();
    let color = |layer: u8, color: Color| match color {
        Color::Normal => String::new(),
        Color::Indexed(index) => format!(";{layer};5;{index}"),
        Color::Rgb(rgb) => format!(";{layer};2;{};{};{}", rgb >> 16, rgb >> 8 & 0xff, rgb & 0xff),
    };
    format!("\x1b[0{attributes}{}{}m", color(38, style.foreground), color(48, style.background))
}
