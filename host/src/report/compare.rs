//! Runs side by side: the before and after of a fix, for a pull request.

use std::iter;
use std::path::Path;

use anyhow::Result;

use super::facts::FactTable;
use super::page;
use super::views::markdown::{code, of_cells};
use crate::format::document;
use crate::format::folder::{RunFolder, RunResult};
use crate::util::text::first_line;

/// The facts as a Markdown table, with a column for each run. Facts that differ are in bold.
pub fn markdown(runs: &[RunFolder]) -> String {
    let table = FactTable::of(runs);
    let verdicts = runs.iter().map(|run| verdict(&run.result));
    let verdicts = iter::once("verdict".to_owned()).chain(verdicts).collect();
    let facts = table.facts.iter().map(|row| {
        let name = if row.differs() { format!("**{}**", code(&row.name)) } else { code(&row.name) };
        let cell = |value: &Option<String>| value.as_deref().map_or("not stated".to_owned(), code);
        iter::once(name).chain(row.values.iter().map(cell)).collect()
    });
    of_cells(
        &[&["Fact".to_owned()], &table.headings[..]].concat(),
        iter::once(verdicts).chain(facts),
    )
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
