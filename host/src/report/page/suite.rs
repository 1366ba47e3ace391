//! The page of `probehost test`: what did not pass, and then every test.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};

use super::html::{MAX_VALUE_BYTES, asset, badge, document, failure_picture, report_link, seconds};
use crate::format::suite::{self, TestResult, TestStatus};
use crate::util::text::clip;

pub fn write_suite_page(results: &[TestResult], to: &Path) -> Result<()> {
    let title = suite::tally(results);
    let mut problems = Vec::from_iter(results.iter().filter(|it| it.status() != TestStatus::Pass));
    problems.sort_by_key(|test| test.status());
    let body = html! {
        header { h1 { (title) } }
        @for known in suite::gone(results) {
            p.notice { "The known bug " code { (known.signature) } " has gone." }
        }
        @for test in problems { (problem(test, to)) }
        section.card.scrolls #tests {
            h2 { "Tests" }
            table.rows {
                tr { th { "Outcome" } th { "Test" } th { "Runs" } th { "Time" } }
                @for test in results {
                    tr {
                        td { (badge(test.status())) }
                        td { (test.name) }
                        td { (test.runs) }
                        td.tight { (seconds(test.duration.as_millis() as u64)) }
                    }
                }
            }
        }
    };
    let page = document(&title, &[asset!("summary.css")], &[], body);
    crate::format::document::write_whole(to, page.as_bytes())
}

fn problem(test: &TestResult, page: &Path) -> Markup {
    html! {
        section.card.finding {
            div {
                h3 { (badge(test.status())) " " (test.name) }
                @if let Some(known) = &test.known && test.status() == TestStatus::Known {
                    p { b { "It is known: " } (known.reason) }
                }
                pre.got { (clip(&test.message().unwrap_or_default(), MAX_VALUE_BYTES)) }
                @if let Ok(run) = &test.run { p.seeds { a href=(report_link(run, page)) { "Report" } } }
            }
            @if let Ok(run) = &test.run { (failure_picture(&run.dir)) }
        }
    }
}
