//! The page of a hunt, or of all its shards: each finding, and what else the time went into.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};

use super::html::{MAX_VALUE_BYTES, asset, copy_button, document, failure_picture, link};
use super::summary::runs_section;
use crate::format::document::file_stem;
use crate::format::findings::{Coverage, ErrorGroup, Finding, Findings, Status, distinct};
use crate::format::folder::{RunFolder, RunResult};
use crate::format::trace::Severity;
use crate::report::matrix::{Cell, Matrix};
use crate::util::text::{clip, count};

const TITLE: &str = "Hunt of ";
/// A larger GIF is only linked.
const LARGEST_GIF_IN_PAGE: usize = 600 << 10;

/// `results` are those of runs that belong to no hunt.
pub fn write_hunt_page(hunts: &[&Findings], results: &[RunResult], to: &Path) -> Result<()> {
    let (findings, matrix) = (distinct(hunts), Matrix::of(hunts));
    let targets =
        hunts.iter().map(|it| format!("{} {}", it.record.target.name, it.record.target.version));
    let title = format!("{TITLE}{}", Vec::from_iter(BTreeSet::from_iter(targets)).join(", "));
    let gaps = BTreeSet::from_iter(hunts.iter().flat_map(|hunt| hunt.record.gaps()));
    let exits = Vec::from_iter(hunts.iter().flat_map(|hunt| &hunt.record.effort.exits));
    let body = html! {
        header { h1 { (title) } }
        @if let Some(matrix) = &matrix { (table(matrix)) }
        (overview(hunts, results))
        @for gap in &gaps { p.notice { "Bugs may have been missed, because " (gap) "." } }
        @for (hunt, finding) in &findings { (entry(hunt, finding, to)) }
        (errors(hunts, to))
        @if !exits.is_empty() {
            section.card {
                h2 { "Exits that no step asked for" }
                @for group in exits { p { (group) } }
            }
        }
        @if matrix.is_none() { (coverage(hunts)) }
        @if !results.is_empty() {
            header { h1 { "Other runs" } }
            (runs_section(results, to))
        }
    };
    let page = document(&title, &[asset!("summary.css")], &[asset!("copy.js")], body);
    crate::format::document::write_whole(to, page.as_bytes())
}

/// Whether a file is one that [`write_hunt_page`] wrote, in this release or an earlier one.
pub fn is_hunt_page(file: &Path) -> bool {
    let marks = [&format!("<title>{TITLE}"), r#"<section class="card" id="counts">"#];
    fs::read_to_string(file).is_ok_and(|page| marks.iter().all(|mark| page.contains(mark)))
}

fn tone(finding: &Finding) -> &'static str {
    match finding.status {
        Status::Gone => "pass",
        _ if finding.fails_its_hunt() && finding.severity != Severity::Minor => "fail",
        _ => "error",
    }
}

/// Two releases can have one finding.
fn anchor(hunt: &Findings, finding: &Finding) -> String {
    format!("{}-{}", finding.name, file_stem(&hunt.record.target.version))
}

fn how_often(finding: &Finding) -> String {
    match finding.proof.rate() {
        rate if rate.failures == 0 => "seen once".to_owned(),
        rate => format!("{} of {}", rate.failures, count(rate.runs as usize, "run")),
    }
}

/// What happened, the worst first, and then the counts.
fn overview(hunts: &[&Findings], results: &[RunResult]) -> Markup {
    let findings = distinct(hunts);
    let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
    let with = |status| Vec::from_iter(findings.iter().filter(|(_, it)| it.status == status));
    let there = Vec::from_iter(findings.iter().filter(|(_, it)| it.is_there()));
    let failed_runs = results.iter().filter(|result| result.failure.is_some()).count();
    let runs: usize = efforts().flat_map(|effort| effort.runs.values()).sum();
    let left = Coverage::of(hunts).counts.left;
    html! {
        @if !there.is_empty() {
            section.card #happened {
                ul {
                    @for (hunt, finding) in there {
                        li class=(tone(finding)) {
                            span.badge { (finding.severity) } " "
                            a href={ "#" (anchor(hunt, finding)) } { (finding.headline()) }
                            span.muted { " (" (how_often(finding)) @if finding.known.is_some() { ", known" } ")" }
                        }
                    }
                }
            }
        }
        section.card #counts {
            p.counts {
                @if hunts.iter().any(|hunt| !hunt.record.gaps().is_empty()) { span.error { b { "Incomplete" } } }
                @else if findings.is_empty() && failed_runs == 0 { span { b { "No finding" } } }
                @for status in Status::ALL {
                    @if let [(_, first), rest @ ..] = &with(status)[..] {
                        span class=(tone(first)) { b { (rest.len() + 1) } " " (status) }
                    }
                }
                span { b { (runs) } @if runs == 1 { " run" } @else { " runs" } }
                @if left > 0 { span { b { (left) } " left of the first pass" } }
                @if failed_runs > 0 { span.fail { b { (failed_runs) } " failed among the other runs" } }
            }
        }
    }
}

fn table(matrix: &Matrix) -> Markup {
    let linked = |hunt, finding: &Finding, words: String| {
        html! {
            a class={ "cell " (tone(finding)) } href={ "#" (anchor(hunt, finding)) } title=(finding.headline()) { (words) }
        }
    };
    html! {
        section.card.scrolls #matrix {
            table.rows {
                tr { th { "Check" } @for column in &matrix.columns { th { (column.title()) } } }
                @for check in &matrix.checks {
                    tr {
                        td { code { (check) } }
                        @for column in &matrix.columns {
                            td {
                                @match column.cell(check) {
                                    Cell::Bugs(bugs) => @for (hunt, bug) in bugs { (linked(hunt, bug, format!("{} bug", bug.severity))) },
                                    Cell::Doubtful(hunt, it) => (linked(hunt, it, it.status.to_string())),
                                    Cell::Held(cases) => span.cell.pass { "held in " (count(cases, "case")) },
                                    Cell::NotTested => span.cell.unfired { "not tested" },
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn entry(hunt: &Findings, finding: &Finding, page: &Path) -> Markup {
    let Finding { name, status, note, severity, failure, .. } = finding;
    let (evidence, found_after) =
        (hunt.evidence(finding), Duration::from_secs(finding.found_after_ms / 1000));
    let files = [("md", "Text for a tracker"), ("gif", "GIF"), ("wasm", "Reproduction")];
    let files = files.into_iter().filter(|(extension, _)| hunt.file(finding, extension).exists());
    let gif = fs::read(hunt.file(finding, "gif")).ok().filter(|it| it.len() <= LARGEST_GIF_IN_PAGE);
    html! {
        section.card.finding id=(anchor(hunt, finding)) {
            div {
                h3 class=(tone(finding)) {
                    span.badge { (severity) } " " (finding.headline())
                    span.muted { " (" (how_often(finding)) ")" }
                }
                p.muted.status {
                    "It is " b { (status) } @if finding.is_flaky() && finding.is_there() { " and " b { "flaky" } }
                    ". It failed " code { (failure.check) } " on " (finding.version())
                    ", and was found after " (humantime::format_duration(found_after)) "."
                }
                @if let Some(note) = note { p { b { "Why it is " (status) ": " } (note) } }
                @if let Some(reason) = &finding.known { p { b { "It is listed as known: " } (reason) } }
                ol { @for step in &finding.steps { li { (step) } } }
                p { b { "Expected: " } (finding.expected) }
                p { b { "Got:" } }
                pre.got { (clip(failure.message.trim_end(), MAX_VALUE_BYTES)) }
                div.command { code { (finding.command) } (copy_button("Copy the command")) }
                p.seeds {
                    @if let Ok(report) = fs::read_to_string(hunt.file(finding, "md")) {
                        span { code hidden { (report) } (copy_button("Copy the bug report")) }
                    }
                    a href=(link(&evidence, RunFolder::REPORT, page)) { "Report" }
                    @for (extension, words) in files {
                        a href=(link(&hunt.dir, &format!("{name}.{extension}"), page)) { (words) }
                    }
                }
            }
            aside {
                (failure_picture(&evidence))
                @if let Some(gif) = gif {
                    details {
                        summary { "Watch it happen" }
                        img.screen alt="The steps, one by one" src={ "data:image/gif;base64," (BASE64_STANDARD.encode(gif)) };
                    }
                }
            }
        }
    }
}

/// What the search put to the test, and how far it got.
fn coverage(hunts: &[&Findings]) -> Markup {
    let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
    let (coverage, found) = (Coverage::of(hunts), distinct(hunts));
    let has_failed = |check: &str| {
        found.iter().any(|(_, it)| it.failure.check == check && it.status != Status::Gone)
    };
    let screens = BTreeSet::from_iter(efforts().flat_map(|effort| &effort.screens));
    html! {
        @if !coverage.held.is_empty() {
            section.card #covered {
                h2 { "What it covered" }
                table.pairs {
                    @for (check, &cases) in &coverage.held {
                        tr {
                            th { code { (check) } }
                            td {
                                @if has_failed(check) { "failed" }
                                @else if cases > 0 { "held in " (count(cases, "case")) }
                                @else { b.never { "not tested" } }
                            }
                        }
                    }
                    tr { th { "Cases" } td { (coverage.outcomes()) } }
                    @if let Some(state) = coverage.first_pass() { tr { th { "First pass" } td { (state) } } }
                }
                @for (reason, cases) in &coverage.unjudged {
                    details {
                        summary { "No verdict for " (count(cases.len(), "case")) ": " (clip(reason, 500)) }
                        ul { @for case in cases { li { (case) } } }
                    }
                }
            }
        }
        @if !screens.is_empty() {
            section.card #screens {
                h2 { "Some of the screens that it reached" }
                div.sample { @for screen in screens { pre { (screen) } } }
            }
        }
    }
}

fn errors(hunts: &[&Findings], page: &Path) -> Markup {
    let errors =
        hunts.iter().flat_map(|hunt| hunt.record.effort.errors.iter().map(move |it| (hunt, it)));
    let errors = Vec::from_iter(errors);
    html! {
        @if !errors.is_empty() {
            section.card {
                h2 { "Runs that could not be judged" }
                @for (hunt, ErrorGroup { text, detail, times, evidence }) in errors {
                    div.outcome.warning {
                        p {
                            @if *times > 1 { b { (times) "× " } }
                            a href=(link(&hunt.dir.join(evidence), RunFolder::REPORT, page)) { (clip(text, 500)) }
                        }
                        @if !detail.trim().is_empty() {
                            details { summary { "The rest of the message" } pre { (detail) } }
                        }
                    }
                }
            }
        }
    }
}
