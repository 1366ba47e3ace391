//! What became of one test of `probehost test`.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::format::folder::{RunResult, Verdict};
use crate::format::target::Known;
use crate::util::text::display_as_stored;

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
