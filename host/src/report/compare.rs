//! Runs side by side: the before and after of a fix, for a pull request.

use std::path::Path;

use anyhow::Result;

use super::facts::FactTable;
use super::page;
use crate::format::document;
use crate::format::folder::{RunFolder, RunResult};
use crate::util::text::{first_line, is_control};

/// The facts as a Markdown table, with a column for each run. Facts that differ are in bold.
pub fn markdown(runs: &[RunFolder]) -> String {
    let table = FactTable::of(runs);
    let line = |first: &str, cells: Vec<String>| {
        cells.iter().fold(format!("| {first} |"), |line, cell| format!("{line} {cell} |")) + "\n"
    };
    let mut text = line("Fact", table.headings.iter().map(|heading| plain(heading)).collect());
    text += &line("---", vec!["---".to_owned(); runs.len()]);
    text += &line("verdict", runs.iter().map(|run| verdict(&run.result)).collect());
    for row in &table.facts {
        let name = if row.differs() { format!("**{}**", code(&row.name)) } else { code(&row.name) };
        let cell = |value: &Option<String>| value.as_deref().map_or("not stated".to_owned(), code);
        text += &line(&name, row.values.iter().map(cell).collect());
    }
    text
}

/// Writes a page with the facts, and the recordings next to each other.
pub fn write_page(runs: &[RunFolder], to: &Path) -> Result<()> {
    document::write_whole(to, page::comparison(runs, to)?.as_bytes())
}

fn verdict(result: &RunResult) -> String {
    let cause = result.check().or(result.message().map(first_line));
    let cause = cause.map(|cause| format!(" {}", code(cause))).unwrap_or_default();
    format!("**{}**{cause}", result.verdict)
}

/// Text that stays text in a table's cell.
fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '|' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '$' => format!("\\{c}"),
        _ if is_control(c) => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A code span in a table's cell. Its fence is longer than any run of backticks inside.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 || text.is_empty() { " " } else { "" };
    let text = text.replace(is_control, " ").replace('|', "\\|");
    format!("{fence}{space}{text}{space}{fence}")
}
