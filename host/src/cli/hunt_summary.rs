//! The text that ends a hunt, and a report of hunts.

use std::collections::BTreeSet;
use std::iter;
use std::path::Path;

use super::output::plain;
use crate::format::findings::{self, Coverage, ErrorGroup, Finding, Findings, Status};
use crate::format::folder::Verdict;
use crate::util::text::{count, words};

const EXITS_SHOWN: usize = 8;
const REASONS_SHOWN: usize = 6;
const SCREENS_SHOWN: usize = 6;
const WORDS_OF_A_SCREEN: usize = 9;
const DETAIL_LINES_SHOWN: usize = 30;

pub fn hunt_summary(hunts: &[&Findings], page: &Path) -> String {
    let (found, verdict) = (findings::distinct(hunts), findings::verdict(hunts));
    let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
    let runs = efforts().flat_map(|effort| effort.runs.values()).sum();
    let there = found.iter().filter(|(_, finding)| finding.fails_its_hunt()).count();
    let mut headline = format!("{} in {}", count(there, "finding"), count(runs, "run"));
    let known = found.iter().filter(|(_, it)| it.is_there() && it.known.is_some()).count();
    if known > 0 {
        headline += &format!(", and {}", count(known, "known bug"));
    }
    let unconfirmed = found.iter().filter(|(_, it)| it.status == Status::Unconfirmed).count();
    if unconfirmed > 0 {
        headline += &format!(", and {}", count(unconfirmed, "unconfirmed failure"));
    }
    if verdict == Verdict::Error {
        headline += ", but the hunt is incomplete";
    }

    let mut lines = vec![headline];
    lines.extend(found.iter().flat_map(|(hunt, finding)| finding_lines(hunt, finding)));
    for hunt in hunts {
        let gaps = hunt.record.gaps();
        for error in &hunt.record.effort.errors {
            lines.extend(error_lines(hunt, error, !gaps.is_empty()));
        }
        lines.extend(gaps.iter().map(|gap| row("incomplete", gap)));
    }
    let exits = Vec::from_iter(efforts().flat_map(|effort| &effort.exits));
    lines.extend(exits.iter().take(EXITS_SHOWN).map(|group| row("exit", &group.to_string())));
    if exits.len() > EXITS_SHOWN {
        lines.push(row("", &format!("and {} more on the page", exits.len() - EXITS_SHOWN)));
    }
    let coverage = Coverage::of(hunts);
    if there == 0 {
        lines.extend(coverage_lines(hunts, &coverage));
    }
    lines.push(row("cases", &coverage.outcomes()));
    let unjudged = coverage.unjudged.iter().take(REASONS_SHOWN);
    lines.extend(rows(
        "no verdict",
        unjudged.map(|(why, cases)| format!("{}: {why}", count(cases.len(), "case"))),
    ));
    if coverage.unjudged.len() > REASONS_SHOWN {
        lines.push(row("", "and more on the page"));
    }
    let goes_on = if coverage.counts.left > 0 { "; the next hunt goes on from there" } else { "" };
    lines.extend(coverage.first_pass().map(|state| row("first pass", &(state + goes_on))));
    lines.push(row("page", &page.display().to_string()));
    plain(&lines.join("\n"))
}

/// What "no findings" rests on.
fn coverage_lines(hunts: &[&Findings], coverage: &Coverage) -> Vec<String> {
    let (held, untested): (Vec<_>, Vec<_>) =
        coverage.held.iter().partition(|(_, cases)| **cases > 0);
    let held = held.iter().map(|(check, cases)| format!("{check}, in {}", count(**cases, "case")));
    let untested = Vec::from_iter(untested.into_iter().map(|(check, _)| check.as_str())).join(", ");
    let mut seen = BTreeSet::new();
    let screens = hunts.iter().flat_map(|hunt| &hunt.record.effort.screens).filter_map(|screen| {
        let new = Vec::from_iter(words(screen).filter(|it| seen.insert(*it)));
        (!new.is_empty()).then(|| new[..new.len().min(WORDS_OF_A_SCREEN)].join(" ") + " …")
    });
    rows("held", held)
        .chain(rows("not tested", Some(untested).filter(|it| !it.is_empty())))
        .chain(rows("screens", screens.take(SCREENS_SHOWN)))
        .collect()
}

/// Only the first has the label.
fn rows(label: &str, texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    iter::once(label).chain(iter::repeat("")).zip(texts).map(|(label, text)| row(label, &text))
}

fn row(label: &str, text: &str) -> String {
    format!("  {label:12}{text}")
}

fn finding_lines(hunt: &Findings, finding: &Finding) -> Vec<String> {
    let Finding { status, note, severity, failure, steps, proof, .. } = finding;
    let flaky = if finding.is_flaky() { "flaky, " } else { "" };
    let steps = count(steps.len(), "step");
    let report = Some(hunt.file(finding, "md")).filter(|file| file.exists());
    let place = report.unwrap_or_else(|| hunt.evidence(finding));
    let mut lines = vec![
        row(&status.to_string(), &format!("{}: {}", failure.check, finding.title())),
        row(
            "",
            &format!("{severity}, {flaky}{steps}, failed {}: {}", proof.rate(), place.display()),
        ),
    ];
    lines.extend(finding.known.iter().map(|reason| match status {
        Status::Gone => row("", "it has gone, so take it off the known bugs"),
        _ => row("", &format!("known: {reason}")),
    }));
    lines.extend(note.iter().map(|note| row("", note)));
    lines
}

/// What the program showed matters where its errors kept a hunt from judging it.
fn error_lines(hunt: &Findings, error: &ErrorGroup, with_detail: bool) -> Vec<String> {
    let ErrorGroup { text, detail, times, evidence } = error;
    let mut lines = vec![row("error", text)];
    let detail = detail.lines().filter(|line| with_detail && !line.trim().is_empty());
    lines.extend(detail.take(DETAIL_LINES_SHOWN).map(|line| row("", line)));
    lines
        .push(row("", &format!("{}: {}", count(*times, "run"), hunt.dir.join(evidence).display())));
    lines
}
