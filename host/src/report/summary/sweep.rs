//! A sweep at a glance: a row for each request of each phase, and a column for each fault.

use std::collections::BTreeMap;
use std::{fmt, iter};

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use super::model::{Outcome, Span, Style, Table};
use crate::format::folder::{FaultResult, RunFolder, RunResult, Verdict};
use crate::format::trace::{FaultAction, phase_name};
use crate::util::text::is_control;

const LINE_WIDTH: usize = 100;
const CELL_WIDTH: usize = 10;

/// What came of one fault. Where its runs differ, the later variant stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    #[default]
    NotRun,
    /// The request never came, so nothing was tested.
    NeverFired,
    Passed,
    Error,
    /// A run failed, but no repeat showed that the fault is the cause.
    Unconfirmed {
        signature: String,
    },
    Confirmed {
        signature: String,
    },
}

impl Cell {
    fn of(result: &RunResult) -> Self {
        let signature = || result.signature().unwrap_or_default().to_owned();
        let confirmed = result.faults.iter().any(|fault| fault.confirmed);
        match result.verdict {
            Verdict::Error => Self::Error,
            Verdict::Fail if confirmed => Self::Confirmed { signature: signature() },
            Verdict::Fail => Self::Unconfirmed { signature: signature() },
            Verdict::Pass if result.faults_fired() => Self::Passed,
            Verdict::Pass => Self::NeverFired,
        }
    }

    fn linked_to(&self, runs: &[usize], results: &[RunResult]) -> Vec<Span> {
        let (outcome, words) = match self {
            Self::NotRun => return vec![Span::new(Style::Aside, "not run")],
            Self::NeverFired => (Outcome::Untested, "never fired".to_owned()),
            Self::Passed => (Outcome::Pass, "passed".to_owned()),
            Self::Error => (Outcome::Error, "error".to_owned()),
            Self::Unconfirmed { signature } => {
                (Outcome::Tolerated, format!("{} (unconfirmed)", check_of(signature)))
            }
            Self::Confirmed { signature } => (Outcome::Fail, check_of(signature).to_owned()),
        };
        let others = iter::repeat_with(|| Span::new(Style::Aside, "other run"));
        let spans = iter::once(Span::new(Style::Outcome(outcome), words)).chain(others).zip(runs);
        spans.map(|(span, run)| span.linked_to(results[*run].dir.join(RunFolder::REPORT))).collect()
    }
}

fn check_of(signature: &str) -> &str {
    signature.split(": ").next().unwrap_or(signature)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct SweepRow {
    phase: Option<String>,
    request: String,
    /// In the order of its grid's columns.
    cells: Vec<Cell>,
    /// Each cell's runs, as indexes into the results. The first is the one that decided it.
    runs: Vec<Vec<usize>>,
}

impl SweepRow {
    fn phase_name(&self) -> &str {
        phase_name(self.phase.as_deref())
    }
}

/// The messages to which the same faults can happen. Phases are in the order that the results first
/// have them, and their routes are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Grid {
    columns: &'static [FaultAction],
    rows: Vec<SweepRow>,
}

impl Grid {
    fn phases(&self) -> impl Iterator<Item = &[SweepRow]> {
        self.rows.chunk_by(|a, b| a.phase == b.phase)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SweepTable {
    grids: Vec<Grid>,
}

impl SweepTable {
    /// A result with several faults has its cell under the last.
    pub fn of(results: &[RunResult]) -> Self {
        let mut phases = BTreeMap::new();
        let mut grids = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (index, result) in results.iter().enumerate() {
            let [earlier @ .., FaultResult { planted: fault, .. }] = &result.faults[..] else {
                continue;
            };
            let columns = FaultAction::possible(&fault.link, &fault.message);
            let Some(column) = columns.iter().position(|it| *it == fault.action) else { continue };
            let phase = *phases.entry(&fault.phase).or_insert(index);
            let after = earlier.iter().map(|first| format!(", after {}", first.planted));
            let request = fault.target() + &after.collect::<String>();
            let rows = grids.entry(columns).or_default();
            let row =
                rows.entry((phase, fault.message.path(), request.clone())).or_insert_with(|| {
                    SweepRow {
                        phase: fault.phase.clone(),
                        request,
                        cells: vec![Cell::NotRun; columns.len()],
                        runs: vec![Vec::new(); columns.len()],
                    }
                });
            let cell = Cell::of(result);
            if cell > row.cells[column] {
                row.cells[column] = cell;
                row.runs[column].insert(0, index);
            } else {
                row.runs[column].push(index);
            }
        }
        let grid = |(columns, rows): (_, BTreeMap<_, _>)| Grid {
            columns,
            rows: rows.into_values().collect(),
        };
        Self { grids: grids.into_iter().map(grid).collect() }
    }

    /// For the page. `results` are those that it was made of.
    pub(super) fn tables(&self, results: &[RunResult]) -> Vec<Table> {
        let table = |grid: &Grid| {
            let mut rows = Vec::new();
            for phase in grid.phases() {
                rows.push(vec![vec![Span::plain(phase[0].phase_name())]]);
                rows.extend(phase.iter().map(|row| {
                    let cells = row.cells.iter().zip(&row.runs);
                    let cells = cells.map(|(cell, runs)| cell.linked_to(runs, results));
                    [vec![Span::new(Style::Code, &row.request)]].into_iter().chain(cells).collect()
                }));
            }
            let faults = grid.columns.iter().map(ToString::to_string);
            Table {
                title: "Sweep",
                headings: ["Request".into()].into_iter().chain(faults).collect(),
                rows,
            }
        };
        self.grids.iter().map(table).collect()
    }
}

/// For a terminal of 100 columns. Signatures are too long for a cell, so they are numbered.
impl fmt::Display for SweepTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.grids.is_empty() {
            return Ok(());
        }
        let mut signatures: Vec<&str> = Vec::new();
        for grid in &self.grids {
            let halve = |action: &FaultAction| {
                let name = action.to_string();
                let (first, second) = name.split_once('-').unwrap_or(("", &name));
                (first.to_owned(), second.to_owned())
            };
            let (upper, lower): (Vec<_>, Vec<_>) = grid.columns.iter().map(halve).unzip();
            line(out, "", &upper)?;
            line(out, "", &lower)?;
            for phase in grid.phases() {
                wrapped(out, "", phase[0].phase_name())?;
                for row in phase {
                    let cells = row.cells.iter().map(|cell| symbol(cell, &mut signatures));
                    line(out, &format!("  {}", row.request), &Vec::from_iter(cells))?;
                }
            }
            writeln!(out)?;
        }
        writeln!(out, "FAIL: failed, and is a finding    fail?: failed, unconfirmed")?;
        writeln!(out, "unfired: the fault never fired, which is not a pass    -: not run")?;
        (1..)
            .zip(signatures)
            .try_for_each(|(number, signature)| wrapped(out, &format!("{number}: "), signature))
    }
}

fn symbol<'a>(cell: &'a Cell, signatures: &mut Vec<&'a str>) -> String {
    let (word, signature) = match cell {
        Cell::NotRun => return "-".to_owned(),
        Cell::NeverFired => return "unfired".to_owned(),
        Cell::Passed => return "pass".to_owned(),
        Cell::Error => return "ERROR".to_owned(),
        Cell::Unconfirmed { signature } => ("fail?", signature),
        Cell::Confirmed { signature } => ("FAIL", signature),
    };
    let known = signatures.iter().take_while(|known| *known != signature).count();
    if known == signatures.len() {
        signatures.push(signature);
    }
    format!("{word} {}", known + 1)
}

/// A route that is too long gets a line of its own, since a part of it could be another route's.
fn line(out: &mut fmt::Formatter, mut route: &str, cells: &[String]) -> fmt::Result {
    let route_width = LINE_WIDTH - cells.len() * CELL_WIDTH;
    if measure_text_width(route) >= route_width {
        wrapped(out, "", route)?;
        route = "";
    }
    let route = printable(route);
    let cells = String::from_iter(
        cells.iter().map(|cell| format!("{:CELL_WIDTH$}", truncate_str(cell, CELL_WIDTH - 1, "."))),
    );
    writeln!(out, "{}{}", pad_str(&route, route_width, Alignment::Left, None), cells.trim_end())
}

fn wrapped(out: &mut fmt::Formatter, prefix: &str, text: &str) -> fmt::Result {
    let characters: Vec<char> = prefix.chars().chain(printable(text).chars()).collect();
    let mut lines = characters.chunks(LINE_WIDTH);
    lines.try_for_each(|line| writeln!(out, "{}", String::from_iter(line)))
}

/// A probe chooses these names, and must not get to send escape sequences to the terminal.
fn printable(text: &str) -> String {
    text.replace(is_control, " ")
}
