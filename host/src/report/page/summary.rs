//! The page of a campaign or a sweep: what failed, what was covered, and a link to every run.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};

use super::html::{asset, badge, document, failure_picture, report_link, seconds};
use crate::format::folder::RunResult;
use crate::report::{Cell, Grid, Group, Summary, SweepTable, Untried};
use crate::util::text::{clip, first_line};

/// Writes one page for many runs, with the sweep's grid if they had faults planted.
pub fn write_summary_page(results: &[RunResult], untried: &Untried, to: &Path) -> Result<()> {
    let probes = distinct(results, |run| run.probe.clone());
    let title = if results.is_empty() { "No runs" } else { &probes };
    let body = html! {
        header {
            h1 { (title) }
            p.summary {
                (distinct(results, |run| format!("{} {}", run.target.name, run.target.version)))
            }
        }
        @if untried.faults() > 0 {
            details.notice #untried {
                summary { b { "Not tried: " (untried.in_words()) "." } " The runs below say nothing about those." }
                table.pairs { @for (route, faults) in &untried.routes { tr { th { code { (route) } } td { (faults) } } } }
            }
        }
        (runs_section(results, to))
    };
    let html = document(title, &[asset!("summary.css")], &[], body);
    crate::format::document::write_whole(to, html.as_bytes())
}

/// All that the page at `to` says of these runs.
pub(super) fn runs_section(results: &[RunResult], to: &Path) -> Markup {
    let page = Page { results, links: results.iter().map(|run| report_link(run, to)).collect() };
    let (summary, table) = (Summary::of(results), SweepTable::of(results));
    html! {
        (counts(&summary))
        @if !table.grids.is_empty() {
            section.card #grid { h2 { "Sweep" } @for grid in &table.grids { (page.grid(grid)) } }
        }
        (page.groups("Failures", "fail", &summary.failures))
        (page.groups("Errors", "error", &summary.errors))
        (page.groups("Warnings", "warning", &summary.warnings))
        div.cards { (repeats(&summary)) (coverage(&summary)) }
        (page.runs())
    }
}

fn distinct(results: &[RunResult], name: impl Fn(&RunResult) -> String) -> String {
    let names: std::collections::BTreeSet<String> = results.iter().map(name).collect();
    Vec::from_iter(names).join(", ")
}

fn counts(summary: &Summary) -> Markup {
    let counts = [
        ("pass", "passed", summary.passed - summary.unfired),
        ("fail", "failed", summary.failed),
        ("error", "ended in error", summary.errored),
        ("unfired", "with a fault that never fired", summary.unfired),
    ];
    html! {
        section.card #counts {
            p.counts {
                span { b { (summary.runs) } @if summary.runs == 1 { " run" } @else { " runs" } }
                @for (class, words, count) in counts {
                    @if count > 0 { span class=(class) { b { (count) } " " (words) } }
                }
            }
            div.bar {
                @for (class, _, count) in counts {
                    @if count > 0 { span class=(class) style={ "flex:" (count) } {} }
                }
            }
        }
    }
}

fn repeats(summary: &Summary) -> Markup {
    html! {
        @if !summary.repeats.is_empty() {
            section.card #repeats {
                h2 { "Repeats" }
                table.pairs {
                    @for repeat in &summary.repeats {
                        tr {
                            th {
                                (repeat.probe) " on " (repeat.version) ", seed " (repeat.seed)
                                @if let Some(faults) = &repeat.faults { ", " (faults) }
                            }
                            td { (repeat) }
                        }
                    }
                }
            }
        }
    }
}

fn coverage(summary: &Summary) -> Markup {
    html! {
        @if !summary.coverage.is_empty() {
            section.card #coverage {
                h2 { "Coverage" }
                table.pairs {
                    @for (point, count) in &summary.coverage {
                        tr {
                            th { (point) }
                            td { @if *count > 0 { (count) } @else { b.never { "never reached" } } }
                        }
                    }
                }
            }
        }
    }
}

struct Page<'a> {
    results: &'a [RunResult],
    /// The address of each result's report.
    links: Vec<String>,
}

impl Page<'_> {
    fn groups(&self, title: &str, class: &str, groups: &[Group]) -> Markup {
        html! {
            @if !groups.is_empty() {
                section.card id=(title.to_lowercase()) {
                    h2 { (title) }
                    @for group in groups {
                        div class={ "outcome finding " (class) } { div {
                            p {
                                b { (group.runs.len()) "× " }
                                @if class == "fail" { code.check { (group.signature) } br; }
                                (clip(first_line(&group.message), 500))
                            }
                            p.seeds { @for &run in &group.runs { (self.link(run)) " " } }
                        }
                            @if class == "fail" { (failure_picture(&self.results[group.runs[0]].dir)) }
                        }
                    }
                }
            }
        }
    }

    fn link(&self, run: usize) -> Markup {
        let result = &self.results[run];
        html! {
            a href=(self.links[run]) {
                @if let Some(faults) = result.faults_in_words() { (faults) }
                @else { "seed " (result.seed) }
            }
        }
    }

    fn grid(&self, grid: &Grid) -> Markup {
        html! {
            div.scrolls {
                table.rows {
                    tr { th { "Request" } @for action in grid.columns { th { (action) } } }
                    @for phase in grid.phases() {
                        tr.phase { th colspan=(grid.columns.len() + 1) { (phase[0].phase_name()) } }
                        @for row in phase {
                            tr {
                                td { code { (row.request) } }
                                @for (cell, runs) in row.cells.iter().zip(&row.runs) {
                                    td { (self.cell(cell, runs)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    fn cell(&self, cell: &Cell, runs: &[usize]) -> Markup {
        let class = match cell {
            Cell::NotRun => return html! { span.muted { (cell) } },
            Cell::NeverFired => "unfired",
            Cell::Passed => "pass",
            Cell::Error => "error",
            Cell::Unconfirmed { .. } => "unconfirmed",
            Cell::Confirmed { .. } => "fail",
        };
        html! {
            @for (index, &run) in runs.iter().enumerate() {
                @if index == 0 { a class={ "cell " (class) } href=(self.links[run]) { (cell) } }
                @else { " " a.again href=(self.links[run]) { "other run" } }
            }
        }
    }

    fn runs(&self) -> Markup {
        html! {
            section.card.scrolls #runs {
                h2 { "Runs" }
                table.rows {
                    tr {
                        th { "Verdict" } th { "Run" } th { "Probe" } th { "Version" }
                        th { "Steps" } th { "Time" } th { "Outcome" }
                    }
                    @for (run, result) in self.results.iter().enumerate() {
                        tr {
                            td {
                                @if Cell::of(result) == Cell::NeverFired {
                                    span.badge.unfired { "never fired" }
                                } @else { (badge(result.verdict)) }
                            }
                            td { (self.link(run)) }
                            td { (result.probe) }
                            td { (result.target.version) }
                            td { (result.steps) }
                            td.tight { (seconds(result.duration_ms)) }
                            td {
                                @if let Some(check) = result.check() { code { (check) } }
                                @else { (clip(first_line(result.message().unwrap_or("")), 200)) }
                            }
                        }
                    }
                }
            }
        }
    }
}
