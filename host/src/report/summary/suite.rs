//! The summary of `probehost test`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::model::{Case, Cell, Count, Note, Outcome, Problem, Span, Style, Summary, Table, Topic};
use crate::format::folder::{RunFolder, RunResult};
use crate::format::suite::{TestResult, TestStatus};
use crate::format::target::Known;
use crate::util::text::{count, first_line};

pub struct SuiteTest {
    pub result: TestResult,
    /// The commands that run it alone, and that also accept its screens. One that cannot be loaded has none.
    pub commands: Option<(String, String)>,
}

impl Summary {
    /// `written` and `unused` are files of snapshots.
    pub fn of_tests(tests: &[SuiteTest], written: &[PathBuf], unused: &[PathBuf]) -> Self {
        let results = || tests.iter().map(|test| &test.result);
        let kinds = [
            (TestStatus::Pass, "passed"),
            (TestStatus::Fail, "failed"),
            (TestStatus::Error, "could not be judged"),
            (TestStatus::Known, "known to fail"),
        ];
        let (mut counts, mut tally) = (vec![Count::total(tests.len(), "test")], Vec::new());
        for (status, words) in kinds {
            let number = results().filter(|it| it.status() == status).count();
            tally.extend((number > 0 || tally.is_empty()).then(|| format!("{number} {words}")));
            counts.extend(Count::of(outcome(status), number, words));
        }
        let mut problems = Vec::from_iter(tests.iter().enumerate().filter_map(problem));
        problems.sort_by_key(|problem| problem.outcome);
        let gone = gone(tests).into_iter().map(|signature| {
            let advice = "its reproduction passes, so take it off the known bugs";
            Note::new("gone", format!("{signature}: {advice}")).with(Outcome::Pass)
        });
        let written = written.iter().map(|file| Note::new("wrote", file.display()));
        let unused = unused.iter().map(|file| Note::new("unused", file.display()));
        Self {
            title: "probehost test".to_owned(),
            headline: format!("{}: {}", count(tests.len(), "test"), tally.join(", ")),
            counts,
            notices: gone.collect(),
            problems,
            topics: vec![Topic::new("Snapshots", written.chain(unused))],
            listing: Some(Table {
                title: "Tests",
                headings: ["Outcome", "Test", "Runs", "Time"].map(String::from).into(),
                rows: results().map(row).collect(),
            }),
            cases: results().map(case).collect(),
            ..Self::default()
        }
    }
}

fn outcome(status: TestStatus) -> Outcome {
    match status {
        TestStatus::Fail => Outcome::Fail,
        TestStatus::Error => Outcome::Error,
        TestStatus::Known => Outcome::Tolerated,
        TestStatus::Pass => Outcome::Pass,
    }
}

/// The signatures of the known bugs whose reproductions pass, and that no other test shows.
fn gone(tests: &[SuiteTest]) -> BTreeSet<&String> {
    let with = |status| {
        let results = tests.iter().map(|it| &it.result).filter(|it| it.status() == status);
        BTreeSet::from_iter(results.flat_map(|it| &it.known).map(|known| &known.signature))
    };
    &with(TestStatus::Pass) - &with(TestStatus::Known)
}

fn known_reason(test: &TestResult) -> Option<String> {
    let known = test.known.as_ref().filter(|_| test.status() == TestStatus::Known);
    known.map(|Known { reason, .. }| format!("known: {reason}"))
}

fn problem((index, SuiteTest { result, commands }): (usize, &SuiteTest)) -> Option<Problem> {
    let (status, run) = (result.status(), result.run.as_ref().ok());
    let word = match status {
        TestStatus::Pass => return None,
        TestStatus::Fail => "failed".to_owned(),
        TestStatus::Error | TestStatus::Known => status.to_string(),
    };
    // Without its folder, the message still says where the screens differ.
    let folder = run.and_then(|run| RunFolder::open(&run.dir).ok());
    let mut snapshots = folder.map(|folder| folder.snapshots).unwrap_or_default();
    snapshots.retain(|compared| compared.differs());
    let command = commands.clone().filter(|_| status != TestStatus::Known);
    let command =
        command.map(
            |(again, update)| {
                if snapshots.is_empty() { ("again", again) } else { ("update", update) }
            },
        );
    let message = run.map_or(result.message(), |run| run.message().map(str::to_owned));
    let message = message.unwrap_or_default();
    Some(Problem {
        outcome: outcome(status),
        status: word,
        check: run.and_then(RunResult::check).map(str::to_owned),
        title: result.name.clone(),
        anchor: format!("test-{}", index + 1),
        remarks: Vec::from_iter(known_reason(result)),
        // The screens say the rest better.
        message: if snapshots.is_empty() { message } else { first_line(&message).to_owned() },
        commands: Vec::from_iter(command),
        evidence: run.filter(|_| snapshots.is_empty()).map(|run| run.dir.clone()),
        links: Vec::from_iter(
            run.map(|run| ("Report".to_owned(), run.dir.join(RunFolder::REPORT))),
        ),
        snapshots,
        ..Problem::default()
    })
}

fn row(test: &TestResult) -> Vec<Cell> {
    let status = Span::new(Style::Outcome(outcome(test.status())), test.status());
    let time = format!("{:.1} s", test.duration.as_secs_f64());
    [status, Span::plain(&test.name), Span::plain(test.runs), Span::plain(time)]
        .map(|span| vec![span])
        .into()
}

fn case(test: &TestResult) -> Case {
    let message = test.message().unwrap_or_default();
    Case {
        suite: "probehost test".to_owned(),
        class: test.name.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned(),
        name: test.name.clone(),
        outcome: outcome(test.status()),
        check: test.run.as_ref().ok().and_then(RunResult::check).map(str::to_owned),
        reason: known_reason(test).unwrap_or(first_line(&message).to_owned()),
        detail: message,
        time: test.duration,
        report: None,
    }
}
