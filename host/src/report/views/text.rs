//! A summary for the terminal: its headline, and then rows that each begin with a label.

use std::collections::BTreeSet;
use std::path::Path;

use crate::format::folder::Verdict;
use crate::report::summary::model::{Note, Problem, Summary};
use crate::util::text::{printable, words};

const SCREENS_PRINTED: usize = 6;
const WORDS_OF_A_SCREEN: usize = 9;
const MESSAGE_LINES_PRINTED: usize = 30;
/// A label longer than these pushes its own text to the right.
const SHORT_LABEL: usize = 7;
const LONG_LABEL: usize = 11;

type Row<'a> = (&'a str, String);

pub fn of(summary: &Summary, page: &Path) -> String {
    let mut rows = Vec::from_iter(summary.problems.iter().flat_map(problem));
    rows.extend(summary.notices.iter().map(note));
    for topic in summary.topics.iter().filter(|topic| topic.printed > 0) {
        rows.extend(topic.notes.iter().take(topic.printed).map(note));
        if let more @ 1.. = topic.notes.len().saturating_sub(topic.printed) {
            rows.push(("", format!("and {more} more on the page")));
        }
    }
    if summary.verdict() != Verdict::Fail {
        rows.extend(screens(&summary.screens).take(SCREENS_PRINTED));
    }
    rows.push(("page", page.display().to_string()));

    let is_long = |(label, _): &Row| (SHORT_LABEL + 1..=LONG_LABEL).contains(&label.len());
    let width = if rows.iter().any(is_long) { LONG_LABEL } else { SHORT_LABEL };
    let rows = rows.iter().map(|(label, text)| format!("\n  {label:width$} {text}"));
    printable(&(summary.headline.clone() + &String::from_iter(rows)))
}

fn note(note: &Note) -> Row<'_> {
    (note.label, note.text.clone())
}

fn problem(problem: &Problem) -> Vec<Row<'_>> {
    let check = problem.check.as_ref().map(|check| format!("{check}: ")).unwrap_or_default();
    let mut rows = vec![(&*problem.status, check + &problem.name())];
    if problem.prints_message {
        let lines = problem.message.lines().filter(|line| !line.trim().is_empty());
        rows.extend(lines.take(MESSAGE_LINES_PRINTED).map(|line| ("", line.to_owned())));
    }
    let severity = problem.severity.iter().map(ToString::to_string);
    let facts = Vec::from_iter(severity.chain(problem.facts.iter().cloned())).join(", ");
    match &problem.written_up_in {
        Some(place) => rows.push(("", format!("{facts}: {}", place.display()))),
        None => rows.extend((!facts.is_empty()).then_some(("", facts))),
    }
    rows.extend(problem.remarks.iter().map(|remark| ("", remark.clone())));
    if problem.written_up_in.is_none() {
        rows.extend(problem.commands.iter().cloned());
    }
    rows
}

/// The first words of each screen that no earlier one had.
fn screens(screens: &[String]) -> impl Iterator<Item = Row<'_>> {
    let mut seen = BTreeSet::new();
    screens.iter().filter_map(move |screen| {
        let new = Vec::from_iter(words(screen).filter(|word| seen.insert(*word)));
        let first = new[..new.len().min(WORDS_OF_A_SCREEN)].join(" ");
        (!new.is_empty()).then(|| ("screen", first + " …"))
    })
}
