//! What became of one test of `probehost test`.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::format::folder::{RunResult, Verdict};
use crate::format::target::Known;
use crate::util::text::{count, display_as_stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Fail,
    Error,
    /// It failed, with the signature of a bug that is listed as known.
    Known,
    Pass,
}

display_as_stored!(TestStatus);

pub struct TestResult {
    pub name: String,
    /// Its last run, or why there was none.
    pub run: Result<RunResult, String>,
    /// More than one for a reproduction that fails only sometimes.
    pub runs: u32,
    pub duration: Duration,
    /// The known bug that it shows, or if it passes, that it was made to show.
    pub known: Option<Known>,
}

impl TestResult {
    pub fn unrun(name: String, error: &anyhow::Error) -> Self {
        let run = Err(format!("{error:#}"));
        Self { name, run, runs: 0, duration: Duration::ZERO, known: None }
    }

    pub fn status(&self) -> TestStatus {
        match self.run.as_ref().map_or(Verdict::Error, |run| run.verdict) {
            Verdict::Pass => TestStatus::Pass,
            Verdict::Fail if self.known.is_some() => TestStatus::Known,
            Verdict::Fail => TestStatus::Fail,
            Verdict::Error => TestStatus::Error,
        }
    }

    /// Why it did not pass.
    pub fn message(&self) -> Option<String> {
        let run = match &self.run {
            Ok(run) => run,
            Err(error) => return Some(error.clone()),
        };
        let check = run.check().map(|check| format!("{check}: ")).unwrap_or_default();
        run.message().map(|message| check + message)
    }

    /// A line of `--json`: the result of its last run, with more keys.
    pub fn to_json(&self) -> Value {
        let mut line = match &self.run {
            Ok(run) => json!(run),
            Err(message) => {
                json!({"schema": 1, "verdict": "error", "failure": null, "error": {"message": message}})
            }
        };
        (line["test"], line["status"]) = (json!(self.name), json!(self.status()));
        (line["runs"], line["known"]) =
            (json!(self.runs), json!(self.known.as_ref().map(|it| &it.reason)));
        line
    }
}

/// Such as "5 tests: 3 passed, 1 failed, 1 known".
pub fn tally(results: &[TestResult]) -> String {
    let kinds = [
        (TestStatus::Pass, "passed"),
        (TestStatus::Fail, "failed"),
        (TestStatus::Error, "could not be judged"),
        (TestStatus::Known, "known to fail"),
    ];
    let counts = kinds.into_iter().filter_map(|(status, words)| {
        let tests = results.iter().filter(|it| it.status() == status).count();
        (tests > 0 || status == TestStatus::Pass).then(|| format!("{tests} {words}"))
    });
    format!("{}: {}", count(results.len(), "test"), Vec::from_iter(counts).join(", "))
}

/// The known bugs whose reproductions pass, and that no other test shows.
pub fn gone(results: &[TestResult]) -> Vec<&Known> {
    let with =
        |status| results.iter().filter(move |it| it.status() == status).flat_map(|it| &it.known);
    let mut gone = Vec::from_iter(
        with(TestStatus::Pass).filter(|it| !with(TestStatus::Known).any(|other| other == *it)),
    );
    gone.sort_by_key(|it| &it.signature);
    gone.dedup();
    gone
}
