//! The strip under a video. A video travels without its report, so this says what it shows.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::format::folder::{RunResult, Verdict};
use crate::report::history::headline;
use crate::screen::{Color, Span, Style};

const BACKGROUND: u32 = 0x26_2b_36;
const MIN_COLUMNS: usize = 60;

pub struct Footer {
    columns: usize,
    label: String,
    target: String,
    verdict: (String, u32),
}

impl Footer {
    pub const ROWS: usize = 2;

    pub fn new(result: &RunResult, label: Option<&str>, columns: usize) -> Self {
        let label = label.or(result.label.as_deref()).map(|label| format!(" {label} "));
        let color = match result.verdict {
            Verdict::Pass => 0x1a_7f_37,
            Verdict::Fail => 0xcf_22_2e,
            Verdict::Error => 0x9a_67_00,
        };
        Self {
            columns: columns.max(MIN_COLUMNS),
            label: label.unwrap_or_default(),
            target: format!(" {} {} ", result.target.name, result.target.version),
            verdict: (format!(" {} ", headline(result)), color),
        }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// A row with the step, then one with the label and the mark on the left and the target on the right.
    /// At the end of the video, the verdict is added on the right.
    pub fn rows(&self, step: &str, mark: &str, ended: bool) -> [Vec<Span>; Self::ROWS] {
        let style = |foreground: u32, background: u32, attributes: u32| Style {
            foreground: Color::Rgb(foreground),
            background: Color::Rgb(background),
            attributes,
        };
        let label = spans(&self.label, self.columns / 3, style(0x0a0a0a, 0xffd866, Style::BOLD));
        let mut right = spans(&self.target, self.columns / 3, style(0xaab2c0, BACKGROUND, 0));
        if ended {
            let (verdict, color) = &self.verdict;
            let verdict = spans(verdict, self.columns / 3, style(0xffffff, *color, Style::BOLD));
            // The mark needs the room more than the target does.
            if width(&label) + mark.width() + 2 + width(&right) + width(&verdict) > self.columns {
                right.clear();
            }
            right.extend(verdict);
        }
        let room = self.columns - width(&label) - width(&right);
        let strip = style(0xffffff, BACKGROUND, 0);
        let mark = spans(&format!(" {mark}"), room, strip);
        let gap = spans(&" ".repeat(room - width(&mark)), room, strip);
        let mut upper = Vec::new();
        if !step.is_empty() {
            let bold = style(0xffd866, BACKGROUND, Style::BOLD);
            upper = spans(&format!(" {step}"), self.columns, bold);
            upper.extend(spans(&" ".repeat(self.columns - width(&upper)), self.columns, strip));
        }
        [upper, [label, mark, gap, right].concat()]
    }
}

fn width(spans: &[Span]) -> usize {
    spans.iter().map(|span| usize::from(span.width)).sum()
}

/// A span for each character, cut to `room` columns with an ellipsis.
fn spans(text: &str, room: usize, style: Style) -> Vec<Span> {
    let mut cells: Vec<Span> = Vec::new();
    let mut used = 0;
    for character in text.chars().map(|it| if it.is_control() { ' ' } else { it }) {
        match (character.width().unwrap_or(0), cells.last_mut()) {
            (0, Some(last)) => last.text.push(character),
            (width, last) if used + width > room => {
                last.into_iter().for_each(|last| last.text = "…".to_owned());
                break;
            }
            (width, _) => {
                used += width;
                let (text, width) = (character.to_string(), width as u16);
                cells.push(Span { text, width, cluster: true, style });
            }
        }
    }
    cells
}
