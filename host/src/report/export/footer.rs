//! The strip under a video. A video travels without its report, so this says what it shows.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::format::folder::{RunResult, Verdict};
use crate::report::history::headline;
use crate::screen::{Color, Span, Style};

const BACKGROUND: u32 = 0x26_2b_36;
const MIN_COLUMNS: usize = 60;
const MOST_STEP_ROWS: usize = 4;

pub struct Footer {
    columns: usize,
    step_rows: usize,
    label: String,
    target: String,
    verdict: (String, u32),
}

impl Footer {
    /// A video has one size, so the longest of `steps` decides the height.
    pub fn new<'a>(
        result: &RunResult,
        label: Option<&str>,
        columns: usize,
        steps: impl Iterator<Item = &'a str>,
    ) -> Self {
        let columns = columns.max(MIN_COLUMNS);
        let label = label.or(result.label.as_deref()).map(|label| format!(" {label} "));
        let color = match result.verdict {
            Verdict::Pass => 0x1a_7f_37,
            Verdict::Fail => 0xcf_22_2e,
            Verdict::Error => 0x9a_67_00,
        };
        Self {
            columns,
            step_rows: steps.map(|step| wrap(step, columns).len()).max().unwrap_or(1),
            label: label.unwrap_or_default(),
            target: format!(" {} {} ", result.target.name, result.target.version),
            verdict: (format!(" {} ", headline(result)), color),
        }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn height(&self) -> usize {
        self.step_rows + 1
    }

    /// The rows of the step, then one with the label and the mark on the left and the target on the right.
    /// At the end of the video, the verdict is added on the right.
    pub fn rows(&self, step: &str, mark: &str, ended: bool) -> Vec<Vec<Span>> {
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
        let mut rows = vec![Vec::new(); self.step_rows];
        if !step.is_empty() {
            let mut lines = wrap(step, self.columns).into_iter();
            for row in &mut rows {
                let line = lines.next().unwrap_or_default();
                *row = spans(&line, self.columns, style(0xffd866, BACKGROUND, Style::BOLD));
                row.extend(spans(&" ".repeat(self.columns - width(row)), self.columns, strip));
            }
        }
        rows.push([label, mark, gap, right].concat());
        rows
    }
}

/// Breaks a caption between words. Each line begins with a blank, and the last can be too long.
fn wrap(caption: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in caption.split(' ') {
        let is_last = lines.len() == MOST_STEP_ROWS;
        match lines.last_mut().filter(|line| is_last || line.width() + word.width() < columns) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!(" {word}")),
        }
    }
    lines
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
