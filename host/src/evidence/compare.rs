//! Runs side by side: the before and after of a fix, for a pull request.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::summary::{first_line, message};
use super::{RunFolder, RunResult, page};
use crate::document;

/// The facts as a Markdown table, with a column for each run. Facts that differ are in bold.
pub fn markdown(runs: &[RunFolder]) -> String {
    let table = Table::of(runs);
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

pub(super) struct Table {
    pub headings: Vec<String>,
    /// In the order that they were first stated.
    pub facts: Vec<Row>,
}

pub(super) struct Row {
    pub name: String,
    /// Each run's value as JSON, if it stated one.
    pub values: Vec<Option<String>>,
}

impl Row {
    pub fn differs(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] != pair[1])
    }
}

impl Table {
    pub fn of(runs: &[RunFolder]) -> Self {
        let results = || runs.iter().map(|run| &run.result);
        let seeds_differ = results().any(|result| result.seed != runs[0].result.seed);
        let heading = |result: &RunResult| {
            let label = result.label.iter().map(|label| format!("{label}: ")).collect::<String>();
            let seed = if seeds_differ { format!(", seed {}", result.seed) } else { String::new() };
            format!("{label}{} {}{seed}", result.target.name, result.target.version)
        };
        let mut seen = HashSet::new();
        let names = results().flat_map(|result| result.facts.keys());
        let row = |name: &String| Row {
            name: name.clone(),
            values: results().map(|result| Some(result.facts.get(name)?.to_string())).collect(),
        };
        Self {
            headings: results().map(heading).collect(),
            facts: names.filter(|name| seen.insert(*name)).map(row).collect(),
        }
    }
}

fn verdict(result: &RunResult) -> String {
    let cause = result.check().or(message(result).map(first_line));
    let cause = cause.map(|cause| format!(" {}", code(cause))).unwrap_or_default();
    format!("**{}**{cause}", result.verdict)
}

/// Text that stays text in a table's cell.
fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '|' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '$' => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A code span in a table's cell. Its fence is longer than any run of backticks inside.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 || text.is_empty() { " " } else { "" };
    let text = text.replace(char::is_control, " ").replace('|', "\\|");
    format!("{fence}{space}{text}{space}{fence}")
}
