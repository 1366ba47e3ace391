//! A sweep at a glance: a row for each request of each phase, and a column for each fault.

use std::collections::BTreeMap;
use std::fmt;

use console::{Alignment, measure_text_width, pad_str};

use crate::folder::{FaultResult, RunResult, Verdict};
use crate::trace::{FaultAction, phase_name};

const COLUMNS: usize = FaultAction::ALL.len();
/// With five cells, this makes a line of 100 columns.
const ROUTE_WIDTH: usize = 50;
const CELL_WIDTH: usize = 10;

/// What came of one fault. Where its runs differ, the later variant stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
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
    pub(super) fn of(result: &RunResult) -> Self {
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
}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotRun => write!(out, "not run"),
            Self::NeverFired => write!(out, "never fired"),
            Self::Passed => write!(out, "passed"),
            Self::Error => write!(out, "error"),
            Self::Unconfirmed { signature } => write!(out, "{} (unconfirmed)", check_of(signature)),
            Self::Confirmed { signature } => write!(out, "{}", check_of(signature)),
        }
    }
}

fn check_of(signature: &str) -> &str {
    signature.split(": ").next().unwrap_or(signature)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SweepRow {
    pub phase: Option<String>,
    pub request: String,
    /// In the order of [`FaultAction::ALL`].
    pub cells: [Cell; COLUMNS],
    /// Each cell's runs, as indexes into the results. The first is the one that decided it.
    pub runs: [Vec<usize>; COLUMNS],
}

impl SweepRow {
    pub fn phase_name(&self) -> &str {
        phase_name(self.phase.as_deref())
    }
}

/// Phases are in the order that the results first have them, and their routes are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SweepTable {
    pub rows: Vec<SweepRow>,
}

impl SweepTable {
    /// Only the results with one planted fault have a cell.
    pub fn of(results: &[RunResult]) -> Self {
        let mut phases = BTreeMap::new();
        let mut rows = BTreeMap::new();
        for (index, result) in results.iter().enumerate() {
            let [FaultResult { planted: fault, .. }] = &result.faults[..] else { continue };
            let phase = *phases.entry(&fault.phase).or_insert(index);
            let row =
                rows.entry((phase, &fault.path, fault.request())).or_insert_with(|| SweepRow {
                    phase: fault.phase.clone(),
                    request: fault.request(),
                    ..SweepRow::default()
                });
            let column = FaultAction::ALL.iter().take_while(|it| **it != fault.action).count();
            let cell = Cell::of(result);
            if cell > row.cells[column] {
                row.cells[column] = cell;
                row.runs[column].insert(0, index);
            } else {
                row.runs[column].push(index);
            }
        }
        Self { rows: rows.into_values().collect() }
    }

    pub(super) fn phases(&self) -> impl Iterator<Item = &[SweepRow]> {
        self.rows.chunk_by(|a, b| a.phase == b.phase)
    }
}

/// For a terminal of 100 columns. Signatures are too long for a cell, so they are numbered.
impl fmt::Display for SweepTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let names = FaultAction::ALL.map(|action| action.to_string());
        let halves = names.each_ref().map(|name| name.split_once('-').unwrap_or((name, "")));
        line(out, "", halves.map(|(first, _)| first.to_owned()))?;
        line(out, "", halves.map(|(_, second)| second.to_owned()))?;
        let mut signatures: Vec<&str> = Vec::new();
        for phase in self.phases() {
            wrapped(out, "", phase[0].phase_name())?;
            for row in phase {
                let cells = row.cells.each_ref().map(|cell| symbol(cell, &mut signatures));
                line(out, &format!("  {}", row.request), cells)?;
            }
        }
        writeln!(out, "\nFAIL: failed, and again on a repeat    fail?: failed, unconfirmed")?;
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
fn line(out: &mut fmt::Formatter, mut route: &str, cells: [String; COLUMNS]) -> fmt::Result {
    if measure_text_width(route) >= ROUTE_WIDTH {
        wrapped(out, "", route)?;
        route = "";
    }
    let route = printable(route);
    let cells = cells.map(|cell| format!("{cell:CELL_WIDTH$}")).concat();
    writeln!(out, "{}{}", pad_str(&route, ROUTE_WIDTH, Alignment::Left, None), cells.trim_end())
}

fn wrapped(out: &mut fmt::Formatter, prefix: &str, text: &str) -> fmt::Result {
    let characters: Vec<char> = prefix.chars().chain(printable(text).chars()).collect();
    let mut lines = characters.chunks(ROUTE_WIDTH + COLUMNS * CELL_WIDTH);
    lines.try_for_each(|line| writeln!(out, "{}", String::from_iter(line)))
}

/// A probe chooses these names, and must not get to send escape sequences to the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
