//! A table as Markdown, for a README or a pull request.

use std::path::Path;

use crate::report::page::link;
use crate::report::summary::model::{Cell, Outcome, Span, Style, Table};
use crate::util::text::is_control;

/// Its links lead from `folder` to the files.
pub fn table(table: &Table, folder: &Path) -> String {
    let cell = |cell: &Cell| {
        let lines = cell.iter().filter(|it| it.style != Style::Aside).map(|it| span(it, folder));
        Vec::from_iter(lines).join("<br>")
    };
    let rows = table.rows.iter().map(|row| row.iter().map(cell).collect());
    of_cells(&table.headings, rows).trim_end().to_owned()
}

/// The headings are text, and the cells are Markdown already.
pub(in crate::report) fn of_cells(
    headings: &[String],
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let head = [headings.iter().map(|it| plain(it)).collect(), vec!["---".into(); headings.len()]];
    head.into_iter().chain(rows).map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

fn span(span: &Span, folder: &Path) -> String {
    let mut text = if span.style == Style::Code { code(&span.text) } else { plain(&span.text) };
    if let Some(file) = &span.file {
        text = format!("[{text}]({})", link(file, &folder.join("page")));
    }
    match span.style {
        Style::Outcome(Outcome::Fail) => format!("**{text}**"),
        Style::Outcome(Outcome::Untested) => format!("*{text}*"),
        _ => text,
    }
}

/// Text that stays text in a table's cell.
fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '|' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '$' | '@' => {
            format!("\\{c}")
        }
        _ if is_control(c) => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A code span in a table's cell. Its fence is longer than any run of backticks inside.
pub(in crate::report) fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 || text.is_empty() { " " } else { "" };
    let text = text.replace(is_control, " ").replace('|', "\\|");
    format!("{fence}{space}{text}{space}{fence}")
}
