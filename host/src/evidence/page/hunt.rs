//! The page of a hunt, or of all its shards: each finding, and what else the time went into.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maud::{Markup, html};

use super::html::{asset, document, failure_picture, link};
use super::summary::runs_section;
use crate::format::findings::{Finding, Findings, Remark, Status, distinct};
use crate::format::folder::{RunFolder, RunResult};
use crate::util::text::{clip, first_line};

const TITLE: &str = "Hunt of ";

/// `results` are those of runs that belong to no hunt.
pub fn write_hunt_page(hunts: &[&Findings], results: &[RunResult], to: &Path) -> Result<()> {
    let findings = distinct(hunts);
    let targets =
        hunts.iter().map(|it| format!("{} {}", it.record.target.name, it.record.target.version));
    let title = format!("{TITLE}{}", Vec::from_iter(BTreeSet::from_iter(targets)).join(", "));
    let efforts = Vec::from_iter(hunts.iter().map(|hunt| &hunt.record.effort));
    let gaps = BTreeSet::from_iter(hunts.iter().flat_map(|hunt| hunt.record.gaps()));
    let with = |status| findings.iter().filter(|(_, it)| it.status == status).count();
    let failed_runs = results.iter().filter(|result| result.failure.is_some()).count();
    let untried: usize = efforts.iter().map(|effort| effort.untried).sum();
    let exits = Vec::from_iter(efforts.iter().flat_map(|effort| &effort.exits));
    let body = html! {
        header { h1 { (title) } }
        section.card #counts {
            p.counts {
                @if !gaps.is_empty() { span.error { b { "Incomplete" } } }
                @else if findings.is_empty() && failed_runs == 0 { span { b { "No finding" } } }
                @for status in Status::ALL {
                    @if with(status) > 0 { span class=(tone(status)) { b { (with(status)) } " " (status) } }
                }
                span { b { (efforts.iter().flat_map(|it| it.runs.values()).sum::<usize>()) } " runs" }
                @if untried > 0 { span { b { (untried) } " faults and cases left untried" } }
                @if failed_runs > 0 { span.fail { b { (failed_runs) } " failed among the other runs" } }
            }
        }
        @for gap in &gaps { p.notice { "Bugs may have been missed, because " (gap) "." } }
        @for (hunt, finding) in &findings { (entry(hunt, finding, to)) }
        (errors(hunts, to))
        @if !exits.is_empty() {
            section.card {
                h2 { "Exits that no step asked for" }
                @for group in exits { p { (group) } }
            }
        }
        @if !results.is_empty() {
            header { h1 { "Other runs" } }
            (runs_section(results, to))
        }
    };
    let page = document(&title, &[asset!("summary.css")], &[], body);
    crate::format::document::write_whole(to, page.as_bytes())
}

/// Whether a file is one that [`write_hunt_page`] wrote, in this release or an earlier one.
pub fn is_hunt_page(file: &Path) -> bool {
    let marks = [&format!("<title>{TITLE}"), r#"<section class="card" id="counts">"#];
    fs::read_to_string(file).is_ok_and(|page| marks.iter().all(|mark| page.contains(mark)))
}

fn tone(status: Status) -> &'static str {
    match status {
        Status::New | Status::StillThere => "fail",
        Status::Unconfirmed | Status::Unchecked => "error",
        Status::Gone => "pass",
    }
}

fn entry(hunt: &Findings, finding: &Finding, page: &Path) -> Markup {
    let Finding { name, status, note, severity, failure, proof, .. } = finding;
    let (evidence, found_after) =
        (hunt.evidence(finding), Duration::from_secs(finding.found_after_ms / 1000));
    let files = [("md", "Text for a tracker"), ("gif", "GIF"), ("wasm", "Reproduction")];
    let files = files.into_iter().filter(|(extension, _)| hunt.file(finding, extension).exists());
    html! {
        section.card.finding id=(name) {
            div {
                h3 class=(tone(*status)) {
                    span.badge { (status) } " " code.check { (failure.check) } " " (finding.title())
                }
                ol { @for step in &finding.steps { li { (step) } } }
                p { b { "Expected: " } (finding.expected) }
                p { b { "Got: " } (clip(first_line(&failure.message), 1000)) }
                @if let Some(note) = note { p { b { "Why it is " (status) ": " } (note) } }
                p.muted {
                    "It is " b { (severity) } @if finding.is_flaky() { " and " b { "flaky" } }
                    ". It failed " (proof.rate()) " on " (finding.version())
                    ", and was found after " (humantime::format_duration(found_after)) "."
                }
                div.command { code { (finding.command) } }
                p.seeds {
                    a href=(link(&evidence, RunFolder::REPORT, page)) { "Report" }
                    @for (extension, words) in files {
                        a href=(link(&hunt.dir, &format!("{name}.{extension}"), page)) { (words) }
                    }
                }
            }
            (failure_picture(&evidence))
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
                @for (hunt, Remark { text, detail, times, evidence }) in errors {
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
