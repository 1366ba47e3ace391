//! Summaries as one page.

use std::fs;
use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};

use crate::format::document::write_whole;
use crate::report::page::{
    MAX_VALUE_BYTES, asset, both_screens, copy_button, document, failure_picture, link, picture,
};
use crate::report::summary::HUNT_TITLE;
use crate::report::summary::model::{Note, Outcome, Problem, Span, Style, Summary, Table, Topic};
use crate::util::text::{clip, count};

/// A larger GIF is only linked.
const LARGEST_GIF: usize = 600 << 10;
/// The steps before these are folded. A failure is most often about the last ones.
const STEPS_UNFOLDED: usize = 10;
const MOST_ITEMS: usize = 1000;
const LONGEST_LINE: usize = 500;

pub fn write(summaries: &[&Summary], to: &Path) -> Result<()> {
    let body = html! {
        @for (index, summary) in summaries.iter().enumerate() {
            header {
                h1 id={ "part-" (index + 1) } { (summary.title) }
                @for (index, later) in summaries.iter().enumerate().skip(index + 1) {
                    p.summary { "Further down: " a href={ "#part-" (index + 1) } { (later.headline) } }
                }
            }
            (part(summary, to))
        }
    };
    let title = summaries.first().map_or("", |summary| &summary.title);
    write_whole(
        to,
        document(title, &[asset!("summary.css")], &[asset!("copy.js")], body).as_bytes(),
    )
}

/// Whether a file is the page of a hunt, from this release or an earlier one.
pub fn is_hunt_page(file: &Path) -> bool {
    let has_counts = |page: &str| {
        [r#"<section class="card counts">"#, r#"<section class="card" id="counts">"#]
            .iter()
            .any(|mark| page.contains(mark))
    };
    let title = format!("<title>{HUNT_TITLE}");
    fs::read_to_string(file).is_ok_and(|page| page.contains(&title) && has_counts(&page))
}

fn part(summary: &Summary, page: &Path) -> Markup {
    let failures = Vec::from_iter(summary.problems.iter().filter(|it| it.check.is_some()));
    html! {
        (counts(summary))
        @for notice in &summary.notices {
            p.notice.(notice.outcome.map_or("", tone)) {
                b.capital { (notice.label) } ": " (clip(&notice.text, LONGEST_LINE)) ". " (notice.explanation)
            }
        }
        @if let Some(matrix) = &summary.matrix { (table(matrix, "matrix", page)) }
        @else if failures.len() > 1 {
            nav.card.contents {
                ul {
                    @for problem in failures {
                        li.(tone(problem.outcome)) {
                            (badge(problem)) " " a href={ "#" (problem.anchor) } { (name(problem)) }
                            @if problem.severity.is_some() { " " span.muted { (problem.status) } }
                        }
                    }
                }
            }
        }
        @for grid in &summary.grids { (table(grid, "grid", page)) }
        @for problem in &summary.problems { (card(problem, page)) }
        @for topic in summary.topics.iter().filter(|it| !it.notes.is_empty()) { (notes(topic)) }
        @if !summary.screens.is_empty() {
            section.card {
                h2 { "Some of the screens that it reached" }
                div.sample { @for screen in &summary.screens { pre { (screen) } } }
            }
        }
        @if let Some(listing) = &summary.listing { (table(listing, "listing", page)) }
    }
}

fn tone(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Fail => "fail",
        Outcome::Error => "error",
        Outcome::Tolerated => "tolerated",
        Outcome::Untested => "untested",
        Outcome::Pass => "pass",
    }
}

fn counts(summary: &Summary) -> Markup {
    let shares = summary.counts.iter().filter_map(|it| Some((it.outcome?, it.number)));
    html! {
        section.card.counts {
            p {
                @for count in &summary.counts {
                    span class=[count.outcome.map(tone)] { b { (count.number) } " " (count.words) }
                }
            }
            div.bar { @for (outcome, number) in shares { span.(tone(outcome)) style={ "flex:" (number) } {} } }
        }
    }
}

fn badge(problem: &Problem) -> Markup {
    html! { span.badge { @if let Some(severity) = problem.severity { (severity) } @else { (problem.status) } } }
}

fn name(problem: &Problem) -> Markup {
    html! {
        (clip(&problem.title, LONGEST_LINE))
        @if let Some(caveat) = problem.caveat { " " span.caveat { "(" (caveat) ")" } }
        @if let Some(check) = &problem.check { " " code.check { (check) } }
    }
}

fn card(problem: &Problem, page: &Path) -> Markup {
    let status = problem.severity.map(|_| &*problem.status);
    let facts = Vec::from_iter(status.into_iter().chain(problem.facts.iter().map(|it| &**it)));
    let message = problem.message.trim_end();
    let gif = problem.gif.as_ref().and_then(|file| fs::read(file).ok());
    let bug_report = problem.bug_report.as_ref().and_then(|file| fs::read_to_string(file).ok());
    html! {
        section.card.problem id=(problem.anchor) {
            div {
                h3 class=(tone(problem.outcome)) { (badge(problem)) " " (name(problem)) }
                @if !facts.is_empty() { p.facts.muted.capital { (facts.join(", ")) } }
                @if let Some(origin) = &problem.origin { p.muted { (origin) } }
                @for remark in &problem.remarks { p.remark.capital { (remark) } }
                (steps(&problem.steps))
                @if let Some(expected) = &problem.expected {
                    p { b { "Expected: " } (expected) }
                    p { b { "Got:" } }
                }
                @if !message.is_empty() { pre.got { (clip(message, MAX_VALUE_BYTES)) } }
                @for compared in &problem.snapshots { (both_screens(compared)) }
                @for (verb, command) in &problem.commands {
                    div.command {
                        b.capital { (verb) } code { (command) } (copy_button("Copy the command"))
                    }
                }
                @if let Some(report) = bug_report {
                    div.copied { code hidden { (report) } (copy_button("Copy the bug report")) }
                }
                p.links { @for (words, file) in &problem.links { a href=(link(file, page)) { (words) } " " } }
            }
            aside {
                @if let Some(folder) = &problem.evidence { (failure_picture(folder)) }
                @if let Some(gif) = gif.filter(|it| it.len() <= LARGEST_GIF) {
                    details { summary { "Watch it happen" } (picture("gif", &gif, "The steps, one by one")) }
                }
            }
        }
    }
}

fn steps(steps: &[String]) -> Markup {
    // Folding only a few would hide them and save no room.
    let folded = Some(steps.len().saturating_sub(STEPS_UNFOLDED)).filter(|it| *it > 2).unwrap_or(0);
    let list = |from: usize, steps: &[String]| {
        html! { ol start=(from + 1) { @for step in steps { li { (clip(step, LONGEST_LINE)) } } } }
    };
    html! {
        @if folded > 0 {
            details.earlier { summary { "The first " (count(folded, "step")) } (list(0, &steps[..folded])) }
        }
        @if !steps.is_empty() { (list(folded, &steps[folded..])) }
    }
}

fn notes(topic: &Topic) -> Markup {
    let row = |Note { label, text, outcome, explanation, items }: &Note| {
        html! {
            tr {
                th { @if let Some(outcome) = outcome { span.cell.(tone(*outcome)) { (label) } } @else { (label) } }
                td {
                    p { (clip(text, LONGEST_LINE)) }
                    @if !explanation.is_empty() { p.muted { (explanation) } }
                    @if !items.is_empty() {
                        details {
                            summary { "List them" }
                            ul {
                                @for item in items.iter().take(MOST_ITEMS) { li { (clip(item, LONGEST_LINE)) } }
                                @if items.len() > MOST_ITEMS { li { "and " (items.len() - MOST_ITEMS) " more" } }
                            }
                        }
                    }
                }
            }
        }
    };
    html! {
        section.card.topic aria-label=(topic.title) {
            h2 { (topic.title) }
            table { @for note in &topic.notes { (row(note)) } }
        }
    }
}

fn table(table: &Table, class: &str, page: &Path) -> Markup {
    html! {
        section.card.scrolls.(class) {
            h2 { (table.title) }
            table.rows {
                tr { @for heading in &table.headings { th { (heading) } } }
                @for row in &table.rows {
                    @if let [heading] = &row[..] {
                        tr.phase { th colspan=(table.headings.len()) { @for line in heading { (span(line, page)) } } }
                    } @else {
                        tr { @for cell in row { td { @for line in cell { (span(line, page)) } } } }
                    }
                }
            }
        }
    }
}

fn span(span: &Span, page: &Path) -> Markup {
    let class = match span.style {
        Style::Plain => None,
        Style::Code => Some("code".to_owned()),
        Style::Aside => Some("aside".to_owned()),
        Style::Outcome(outcome) => Some(format!("cell {}", tone(outcome))),
    };
    let anchor = span.problem.as_ref().map(|anchor| format!("#{anchor}"));
    match anchor.or_else(|| span.file.as_ref().map(|file| link(file, page))) {
        Some(address) => html! { a class=[class] href=(address) { (span.text) } },
        None => html! { span class=[class] { (span.text) } },
    }
}
