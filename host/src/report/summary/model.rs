//! What came of a hunt, a suite or some runs. It holds all the words, and a view only lays them out.
//! Any text here can come from a target.

use std::path::PathBuf;
use std::time::Duration;

use crate::format::folder::Verdict;
use crate::format::snapshot::Compared;
use crate::format::trace::Severity;

#[derive(Default)]
pub struct Summary {
    /// Such as "Hunt of nano 7.2".
    pub title: String,
    /// Such as "2 findings in 40 runs".
    pub headline: String,
    pub counts: Vec<Count>,
    /// What the reader must know before trusting the rest.
    pub notices: Vec<Note>,
    /// The table of checks and targets, for hunts of more than one.
    pub matrix: Option<Table>,
    /// A sweep's requests and faults.
    pub grids: Vec<Table>,
    /// The worst first.
    pub problems: Vec<Problem>,
    pub topics: Vec<Topic>,
    /// Some of the screens that a search reached.
    pub screens: Vec<String>,
    /// Every run or test.
    pub listing: Option<Table>,
    pub cases: Vec<Case>,
}

impl Summary {
    /// For the exit code, which therefore cannot disagree with JUnit.
    pub fn verdict(&self) -> Verdict {
        match self.cases.iter().map(|case| case.outcome).min() {
            Some(Outcome::Fail) => Verdict::Fail,
            Some(Outcome::Error) => Verdict::Error,
            _ => Verdict::Pass,
        }
    }
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Fail,
    Error,
    /// Something is wrong, but it leaves the exit code at 0, as a known bug does.
    Tolerated,
    Untested,
    #[default]
    Pass,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Error => Self::Error,
        }
    }
}

pub struct Count {
    /// A total has none.
    pub outcome: Option<Outcome>,
    pub number: usize,
    pub words: String,
}

impl Count {
    pub fn total(number: usize, noun: &str) -> Self {
        let words = format!("{noun}{}", if number == 1 { "" } else { "s" });
        Self { outcome: None, number, words }
    }

    pub fn of(outcome: Outcome, number: usize, words: &str) -> Option<Self> {
        (number > 0).then(|| Self { outcome: Some(outcome), number, words: words.to_owned() })
    }
}

/// A finding, a test that did not pass, or runs that went wrong in the same way.
#[derive(Default)]
pub struct Problem {
    pub outcome: Outcome,
    /// Such as "still there" or "failed".
    pub status: String,
    pub severity: Option<Severity>,
    pub check: Option<String>,
    pub title: String,
    pub caveat: Option<&'static str>,
    /// Its place on the page.
    pub anchor: String,
    /// A few words each, such as "flaky" and "3 steps".
    pub facts: Vec<String>,
    pub remarks: Vec<String>,
    /// Where and when it was found.
    pub origin: Option<String>,
    pub steps: Vec<String>,
    pub expected: Option<String>,
    pub message: String,
    /// Whether the message is needed even in the terminal.
    pub prints_message: bool,
    /// The snapshots that differ.
    pub snapshots: Vec<Compared>,
    /// Each with a verb, such as "shrink".
    pub commands: Vec<(&'static str, String)>,
    /// The file or folder that says all this. The terminal names it in place of the commands.
    pub written_up_in: Option<PathBuf>,
    pub bug_report: Option<PathBuf>,
    /// The run folder with its picture.
    pub evidence: Option<PathBuf>,
    pub gif: Option<PathBuf>,
    pub links: Vec<(String, PathBuf)>,
}

impl Problem {
    /// What every view calls it.
    pub fn name(&self) -> String {
        self.caveat.map_or(self.title.clone(), |caveat| format!("{} ({caveat})", self.title))
    }
}

/// Notes that belong together, such as one for each check.
pub struct Topic {
    pub title: String,
    pub notes: Vec<Note>,
    /// How many of them the terminal gets. The page has all.
    pub printed: usize,
}

impl Topic {
    pub fn new(title: &str, notes: impl IntoIterator<Item = Note>) -> Self {
        Self { title: title.to_owned(), notes: Vec::from_iter(notes), printed: usize::MAX }
    }

    pub fn printing(self, printed: usize) -> Self {
        Self { printed, ..self }
    }
}

/// One line in the terminal. The page adds the explanation and the items.
#[derive(Default)]
pub struct Note {
    pub label: &'static str,
    pub text: String,
    pub outcome: Option<Outcome>,
    pub explanation: String,
    pub items: Vec<String>,
}

impl Note {
    pub fn new(label: &'static str, text: impl ToString) -> Self {
        Self { label, text: text.to_string(), ..Self::default() }
    }

    pub fn with(self, outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..self }
    }

    pub fn explained(self, explanation: &str) -> Self {
        Self { explanation: explanation.to_owned(), ..self }
    }
}

pub struct Table {
    pub title: &'static str,
    pub headings: Vec<String>,
    /// A row with one cell is a heading for the rows below it.
    pub rows: Vec<Vec<Cell>>,
}

/// Its lines.
pub type Cell = Vec<Span>;

#[derive(Default)]
pub struct Span {
    pub text: String,
    pub style: Style,
    pub file: Option<PathBuf>,
    /// The anchor of a problem. On the page, it is linked in place of the file.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Style {
    #[default]
    Plain,
    Code,
    /// Only the page has room for it.
    Aside,
    Outcome(Outcome),
}

impl Span {
    pub fn new(style: Style, text: impl ToString) -> Self {
        Self { text: text.to_string(), style, ..Self::default() }
    }

    pub fn plain(text: impl ToString) -> Self {
        Self::new(Style::Plain, text)
    }

    pub fn linked_to(self, file: PathBuf) -> Self {
        Self { file: Some(file), ..self }
    }
}

/// What a CI service counts as one test.
#[derive(Default)]
pub struct Case {
    pub suite: String,
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub check: Option<String>,
    /// One line that says why it did not pass.
    pub reason: String,
    pub detail: String,
    pub time: Duration,
    pub report: Option<PathBuf>,
}
