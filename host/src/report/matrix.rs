//! Hunts of different targets or releases side by side: a row for each check, and a column for each.

use std::collections::BTreeSet;
use std::path::Path;

use super::page::link;
use crate::format::findings::{self, Coverage, Finding, Findings, Status};
use crate::format::trace::Severity;
use crate::util::text::count;

pub struct Matrix<'a> {
    pub columns: Vec<Column<'a>>,
    /// Those with the worst bugs come first.
    pub checks: Vec<String>,
}

/// The hunts of one release of one target.
pub struct Column<'a> {
    pub heading: String,
    pub hunts: Vec<&'a Findings>,
}

pub enum Cell<'a> {
    /// The most severe first.
    Bugs(Vec<(&'a Findings, &'a Finding)>),
    /// It has a failure that is unconfirmed or could not be checked again.
    Doubtful(&'a Findings, &'a Finding),
    /// In so many cases.
    Held(usize),
    NotTested,
}

impl<'a> Matrix<'a> {
    /// `None` if the hunts are all of one release.
    pub fn of(hunts: &[&'a Findings]) -> Option<Self> {
        let mut columns: Vec<Column> = Vec::new();
        for hunt in hunts {
            let heading = format!("{} {}", hunt.record.target.name, hunt.record.target.version);
            match columns.iter_mut().find(|column| column.heading == heading) {
                Some(column) => column.hunts.push(hunt),
                None => columns.push(Column { heading, hunts: vec![hunt] }),
            }
        }
        let found = Vec::from_iter(columns.iter().flat_map(Column::findings).map(|(_, it)| it));
        let failed = found.iter().map(|finding| finding.failure.check.clone());
        let mut checks =
            Vec::from_iter(BTreeSet::from_iter(Coverage::of(hunts).held.into_keys().chain(failed)));
        checks.sort_by_cached_key(|check| {
            let bugs = found.iter().filter(|it| it.is_there() && it.failure.check == *check);
            let worst = bugs.map(|bug| bug.severity).min();
            (worst.is_none(), worst)
        });
        (columns.len() > 1).then_some(Self { columns, checks })
    }

    /// Its links lead from `folder` to the bug reports.
    pub fn markdown(&self, folder: &Path) -> String {
        let linked = |words: &str, hunt: &Findings, finding: &Finding| {
            let report = link(&hunt.dir, &format!("{}.md", finding.name), &folder.join("page"));
            format!("[{words}]({report})")
        };
        let cell = |column: &Column, check: &str| match column.cell(check) {
            Cell::Bugs(bugs) => {
                let bug = |(hunt, it): &(&Findings, &Finding)| {
                    let link = linked(&it.severity.to_string(), hunt, it);
                    if it.severity == Severity::Minor { link } else { format!("**{link}**") }
                };
                let links = Vec::from_iter(bugs.iter().map(bug)).join(", ");
                format!("{}: {links}", count(bugs.len(), "bug"))
            }
            Cell::Doubtful(hunt, finding) => linked(&finding.status.to_string(), hunt, finding),
            Cell::Held(cases) => format!("held in {}", count(cases, "case")),
            Cell::NotTested => "*not tested*".to_owned(),
        };
        let row = |first: &str, cell: &dyn Fn(&Column) -> String| {
            let cells = [first.to_owned()].into_iter().chain(self.columns.iter().map(cell));
            let cells = cells.map(|it| it.replace('|', "\\|").replace('\n', " "));
            format!("| {} |", Vec::from_iter(cells).join(" | "))
        };
        let mut rows = vec![row("Check", &|column| column.title()), row("---", &|_| "---".into())];
        for check in &self.checks {
            rows.push(row(&format!("`{check}`"), &|column| cell(column, check)));
        }
        rows.join("\n")
    }
}

impl<'a> Column<'a> {
    pub fn title(&self) -> String {
        let is_whole = self.hunts.iter().all(|hunt| hunt.record.gaps().is_empty());
        let lack =
            (!is_whole).then(|| "incomplete".to_owned()).or(Coverage::of(&self.hunts).rest());
        format!("{}{}", self.heading, lack.map(|it| format!(" ({it})")).unwrap_or_default())
    }

    pub fn cell(&self, check: &str) -> Cell<'a> {
        let of_check = self
            .findings()
            .filter(|(_, it)| it.failure.check == check && it.status != Status::Gone);
        let (bugs, doubts): (Vec<_>, Vec<_>) = of_check.partition(|(_, it)| it.is_there());
        match (doubts.first(), Coverage::of(&self.hunts).held.get(check)) {
            _ if !bugs.is_empty() => Cell::Bugs(bugs),
            (Some((hunt, finding)), _) => Cell::Doubtful(hunt, finding),
            (None, Some(cases @ 1..)) => Cell::Held(*cases),
            (None, _) => Cell::NotTested,
        }
    }

    /// A folder can also hold the findings of other targets.
    fn findings(&self) -> impl Iterator<Item = (&'a Findings, &'a Finding)> + use<'a> {
        let all = findings::distinct(&self.hunts).into_iter();
        all.filter(|(hunt, finding)| finding.found_on.name == hunt.record.target.name)
    }
}
