//! The page of `compare`: one column for each run, with its verdict, facts and recording.

use std::path::Path;

use anyhow::Result;
use maud::html;

use super::html::{MAX_VALUE_BYTES, PLAYER, asset, badge, data, document, link, outcome};
use super::report::RunData;
use crate::format::folder::RunFolder;
use crate::report::facts::FactTable;
use crate::report::history::History;
use crate::util::text::clip;

pub fn comparison(runs: &[RunFolder], at: &Path) -> Result<String> {
    let histories = runs.iter().map(History::read).collect::<Result<Vec<_>>>()?;
    let recordings: Vec<_> =
        runs.iter().zip(&histories).map(|(run, history)| RunData::of(run, history)).collect();
    let table = FactTable::of(runs);
    let title = runs.first().map_or("Comparison", |run| &run.result.probe);
    let body = html! {
        header {
            h1 { (title) }
            @if let Some(run) = runs.first() { p.summary { (run.manifest.summary) } }
        }
        section.card.scrolls #facts {
            table.rows {
                tr { th { "Fact" } @for heading in &table.headings { th { (heading) } } }
                tr { td { "verdict" } @for run in runs { td { (badge(run.result.verdict)) } } }
                @for row in &table.facts {
                    tr.differs[row.differs()] {
                        td { (row.name) }
                        @for value in &row.values {
                            td {
                                @if let Some(value) = value { code { (clip(value, MAX_VALUE_BYTES)) } }
                                @else { span.muted { "not stated" } }
                            }
                        }
                    }
                }
            }
        }
        nav #together aria-label="All players" {}
        div.columns {
            @for (run, heading) in runs.iter().zip(&table.headings) {
                div {
                    h3 {
                        (badge(run.result.verdict)) " " (heading) " "
                        a href=(link(&run.dir.join(RunFolder::REPORT), at)) { "full report" }
                    }
                    section.card.recording aria-label=(heading) {}
                    (outcome(&run.result))
                    div.command { code { (run.manifest.again) } }
                }
            }
        }
        (data(&recordings)?)
    };
    let modules = [&PLAYER[..], &[asset!("comparison.js")]].concat();
    Ok(document(title, &[asset!("player.css")], &modules, body))
}
