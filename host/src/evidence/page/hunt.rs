//! The page of a hunt, or of all its shards: each finding, and what else the time went into.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maud::{Markup, html};

use super::{asset, document, failure_picture, link};
use crate::evidence::findings::{Effort, Finding, Findings, Remark, Status, distinct};
use crate::format::folder::RunFolder;
use crate::util::text::{clip, count, first_line};

pub fn write_hunt_page(hunts: &[&Findings], to: &Path) -> Result<()> {
    let findings = distinct(hunts);
    let targets =
        hunts.iter().map(|it| format!("{} {}", it.record.target.name, it.record.target.version));
    let title = format!("Hunt of {}", Vec::from_iter(BTreeSet::from_iter(targets)).join(", "));
    let efforts = Vec::from_iter(hunts.iter().map(|hunt| &hunt.record.effort));
    let with = |status| findings.iter().filter(|(_, it)| it.status == status).count();
    let untried: usize = efforts.iter().map(|effort| effort.untried).sum();
    let body = html! {
        header { h1 { (title) } }
        section.card #counts {
            p.counts {
                @if findings.is_empty() { span { b { "No finding" } } }
                @for status in [Status::New, Status::StillThere, Status::Unchecked, Status::Gone] {
                    @if with(status) > 0 { span class=(tone(status)) { b { (with(status)) } " " (status) } }
                }
                span { b { (efforts.iter().flat_map(|it| it.runs.values()).sum::<usize>()) } " runs" }
                @if untried > 0 { span { b { (untried) } " faults and acts left untried" } }
            }
        }
        @for probe in BTreeSet::from_iter(efforts.iter().flat_map(|it| &it.unusable)) {
            p.notice { code { (probe) } " could not be run on this target, so its bugs were not looked for." }
        }
        @for (hunt, finding) in &findings { (entry(hunt, finding, to)) }
        (remarks("Seen, but not steady enough to be findings", hunts, |it| &it.doubts, to))
        (remarks("Runs that could not be judged", hunts, |it| &it.errors, to))
    };
    crate::format::document::write_whole(
        to,
        document(&title, &[asset!("summary.css")], &[], body).as_bytes(),
    )
}

fn tone(status: Status) -> &'static str {
    match status {
        Status::New | Status::StillThere => "fail",
        Status::Unchecked => "error",
        Status::Gone => "pass",
    }
}

fn entry(hunt: &Findings, finding: &Finding, page: &Path) -> Markup {
    let Finding { name, status, failure, proof, found_on, .. } = finding;
    let (evidence, found_after) =
        (hunt.path(finding, ""), Duration::from_secs(finding.found_after_ms / 1000));
    let file = |extension| link(&hunt.dir, &format!("{name}.{extension}"), page);
    html! {
        section.card.finding id=(name) {
            div {
                h3 class=(tone(*status)) {
                    span.badge { (status) } " " code.check { (failure.check) } " " (finding.cause())
                }
                ol { @for step in &finding.steps { li { (step) } } }
                p { b { "Expected: " } (finding.expected) }
                p { b { "Got: " } (clip(first_line(&failure.message), 1000)) }
                p.muted {
                    "It failed " (proof.reproduced) " of " (count(proof.runs as usize, "run")) " on "
                    (found_on.name) " " (found_on.version) ", and was found after "
                    (humantime::format_duration(found_after)) "."
                }
                div.command { code { (finding.command) } }
                p.seeds {
                    a href=(link(&evidence, RunFolder::REPORT, page)) { "Report" }
                    a href=(file("md")) { "Text for a tracker" }
                    a href=(file("gif")) { "GIF" }
                    a href=(file("wasm")) { "Reproduction" }
                }
            }
            (failure_picture(&evidence))
        }
    }
}

fn remarks(
    title: &str,
    hunts: &[&Findings],
    part: fn(&Effort) -> &Vec<Remark>,
    page: &Path,
) -> Markup {
    let remarks =
        hunts.iter().flat_map(|hunt| part(&hunt.record.effort).iter().map(move |it| (hunt, it)));
    let remarks = Vec::from_iter(remarks);
    html! {
        @if !remarks.is_empty() {
            section.card {
                h2 { (title) }
                @for (hunt, Remark { text, times, evidence }) in remarks {
                    p.outcome.warning {
                        @if *times > 1 { b { (times) "× " } }
                        a href=(link(&hunt.dir.join(evidence), RunFolder::REPORT, page)) { (clip(text, 500)) }
                    }
                }
            }
        }
    }
}
