//! Hunts of different targets or releases side by side: a row for each check, and a column for each.

use std::collections::BTreeSet;

use super::findings::standing;
use super::model::{Cell, Outcome, Problem, Span, Style, Table};
use super::search::why_not_tested;
use crate::format::findings::{Build, Finding, Findings, Status};
use crate::util::text::count;

/// The checks with the worst bugs come first.
pub fn table(builds: &[Build], problem: impl Fn(&Findings, &Finding) -> Problem) -> Table {
    let found = Vec::from_iter(builds.iter().flat_map(Build::findings).map(|(_, it)| it));
    let failed = found.iter().map(|finding| &finding.failure.check);
    let known = builds.iter().flat_map(|build| build.held.keys());
    let mut checks = Vec::from_iter(BTreeSet::from_iter(known.chain(failed)));
    checks.sort_by_cached_key(|check| {
        let bugs = found.iter().filter(|it| it.is_there() && it.failure.check == **check);
        let worst = bugs.map(|bug| bug.severity).min();
        (worst.is_none(), worst)
    });
    let row = |check: &String| {
        let mut name = vec![Span::new(Style::Code, check)];
        let meaning = builds.iter().find_map(|build| build.meaning(check));
        name.extend(meaning.map(|it| Span::new(Style::Aside, it)));
        [name].into_iter().chain(builds.iter().map(|it| cell(it, check, &problem))).collect()
    };
    Table {
        title: "Checks",
        headings: ["Check".to_owned()].into_iter().chain(builds.iter().map(heading)).collect(),
        rows: checks.into_iter().map(row).collect(),
    }
}

fn heading(build: &Build) -> String {
    let partial = build.only_probes().map(|probes| format!("partial: only {probes}"));
    let lack = if build.gaps().is_empty() { build.rest() } else { Some("incomplete".to_owned()) };
    match Vec::from_iter(partial.into_iter().chain(lack)).join("; ") {
        whole if whole.is_empty() => build.name.clone(),
        lacks => format!("{} ({lacks})", build.name),
    }
}

fn cell(build: &Build, check: &str, problem: impl Fn(&Findings, &Finding) -> Problem) -> Cell {
    let failures = build.findings().filter(|(_, it)| it.failure.check == check);
    let failures = failures.filter(|(_, it)| it.status != Status::Gone).map(|(hunt, finding)| {
        let problem = problem(hunt, finding);
        let standing = match problem.outcome {
            Outcome::Fail => String::new(),
            _ => format!(", {}", standing(finding)),
        };
        Span {
            text: format!("{}{standing}: {}", finding.severity, problem.name()),
            style: Style::Outcome(problem.outcome),
            file: problem.bug_report,
            problem: Some(problem.anchor),
        }
    });
    match (Vec::from_iter(failures), build.held.get(check)) {
        (failures, _) if !failures.is_empty() => failures,
        (_, Some(&cases @ 1..)) => {
            vec![Span::new(
                Style::Outcome(Outcome::Pass),
                format!("held in {}", count(cases, "case")),
            )]
        }
        _ => vec![
            Span::new(Style::Outcome(Outcome::Untested), "not tested"),
            Span::new(Style::Aside, why_not_tested(build, check)),
        ],
    }
}
