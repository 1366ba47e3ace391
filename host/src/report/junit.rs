//! JUnit XML for CI services: a suite for each probe and target, and a case for each run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::Cell;
use crate::format::document;
use crate::format::findings::{Finding, Findings, Status, distinct};
use crate::format::folder::{RunFolder, RunResult};
use crate::format::suite::{TestResult, TestStatus};
use crate::util::text::{first_line, printable};

pub fn write_junit(results: &[RunResult], to: &Path) -> Result<()> {
    write(run_suites(results), to)
}

pub fn write_suite_junit(results: &[TestResult], to: &Path) -> Result<()> {
    let mut suite = TestSuite::new("probehost test");
    for test in results {
        let mut outcome = match test.status() {
            TestStatus::Pass => TestCaseStatus::success(),
            TestStatus::Known => TestCaseStatus::skipped(),
            TestStatus::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            TestStatus::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let message = test.message().unwrap_or_default();
        let reason = test.known.as_ref().filter(|_| test.status() == TestStatus::Known);
        let title =
            reason.map_or(first_line(&message).to_owned(), |it| format!("known: {}", it.reason));
        let check = test.run.as_ref().ok().and_then(RunResult::check).unwrap_or("error");
        outcome.set_type(xml(check)).set_message(xml(&title)).set_description(xml(&message));
        let folder = test.name.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let mut case = TestCase::new(xml(&test.name), outcome);
        case.set_classname(xml(folder)).set_time(test.duration);
        suite.set_time(suite.time.unwrap_or_default() + test.duration).add_test_case(case);
    }
    write([suite], to)
}

/// `results` are those of runs that belong to no hunt.
pub fn write_hunt_junit(hunts: &[&Findings], results: &[RunResult], to: &Path) -> Result<()> {
    write([hunt_suite(hunts)].into_iter().chain(run_suites(results)), to)
}

fn run_suites(results: &[RunResult]) -> impl Iterator<Item = TestSuite> {
    let mut suites = BTreeMap::new();
    let mut seen = HashMap::<(String, String), usize>::new();
    for result in results {
        let suite = format!("{} on {} {}", result.probe, result.target.name, result.target.version);
        let mut name = format!("seed {}", result.seed);
        if let Some(faults) = result.faults_in_words() {
            name += &format!(", {faults}");
        }
        // CI services merge cases that have the same name.
        let count = seen.entry((suite.clone(), name.clone())).or_default();
        *count += 1;
        if *count > 1 {
            name += &format!(", run {count}");
        }
        let time = Duration::from_millis(result.duration_ms);
        let mut case = TestCase::new(xml(&name), status(result));
        let report = format!("report: {}", result.dir.join(RunFolder::REPORT).display());
        case.set_classname(xml(&suite)).set_time(time).set_system_out(xml(&report));
        let suite = suites.entry(suite).or_insert_with_key(|name| TestSuite::new(xml(name)));
        suite.set_time(suite.time.unwrap_or_default() + time).add_test_case(case);
    }
    suites.into_values()
}

/// A case for each finding, one for each probe of the search, and one for the hunt as a whole.
fn hunt_suite(hunts: &[&Findings]) -> TestSuite {
    let mut suite = TestSuite::new("probehost hunt");
    suite.add_test_cases(distinct(hunts).into_iter().map(|(_, finding)| finding_case(finding)));
    let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
    let unusable = BTreeSet::from_iter(efforts().flat_map(|effort| &effort.unusable));
    for probe in &BTreeSet::from_iter(efforts().flat_map(|effort| effort.runs.keys())) | &unusable {
        let status = error_if(unusable.contains(probe));
        suite.add_test_case(TestCase::new(xml(&format!("{probe} can be run")), status));
    }
    let gaps = Vec::from_iter(hunts.iter().flat_map(|hunt| hunt.record.gaps()));
    let mut status = error_if(!gaps.is_empty());
    let errors =
        efforts().flat_map(|it| &it.errors).map(|it| format!("{}\n{}\n", it.text, it.detail));
    status.set_message(xml(&gaps.join("; "))).set_description(xml(&String::from_iter(errors)));
    let time = Duration::from_millis(efforts().map(|effort| effort.duration_ms).sum());
    let mut whole = TestCase::new("the hunt is complete", status);
    whole.set_time(time);
    suite.set_time(time).add_test_case(whole);
    let targets = BTreeSet::from_iter(hunts.iter().map(|hunt| &*hunt.record.target.name));
    let class = xml(&format!("hunt of {}", Vec::from_iter(targets).join(", ")));
    for case in &mut suite.test_cases {
        case.time.get_or_insert_default();
        case.set_classname(class.clone());
    }
    suite
}

fn error_if(is_error: bool) -> TestCaseStatus {
    match is_error {
        true => TestCaseStatus::non_success(NonSuccessKind::Error),
        false => TestCaseStatus::success(),
    }
}

fn finding_case(finding: &Finding) -> TestCase {
    let Finding { name, status, note, known, severity, failure, proof, command, .. } = finding;
    let mut outcome = match status {
        Status::New | Status::StillThere if known.is_some() => TestCaseStatus::skipped(),
        Status::New | Status::StillThere => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Unconfirmed | Status::Unchecked => TestCaseStatus::skipped(),
        Status::Gone => TestCaseStatus::success(),
    };
    let flaky = if finding.is_flaky() { "flaky, " } else { "" };
    let note = note.as_ref().or(known.as_ref()).map(|note| format!(": {note}")).unwrap_or_default();
    let about = format!("{status}{note}; {severity}, {flaky}failed in {}", proof.rate());
    outcome
        .set_type(xml(&failure.check))
        .set_message(xml(&format!("{} ({about})", finding.title())));
    outcome.set_description(xml(&format!("{command}\n{}", failure.message)));
    let mut case = TestCase::new(xml(name), outcome);
    case.set_time(Duration::from_millis(finding.found_after_ms));
    case
}

fn write(suites: impl IntoIterator<Item = TestSuite>, to: &Path) -> Result<()> {
    let mut report = Report::new("probehost");
    report.add_test_suites(suites);
    let folder = to.parent().map_or(Ok(()), fs::create_dir_all);
    folder.with_context(|| format!("cannot write {}", to.display()))?;
    document::write_whole(to, report.to_string()?.as_bytes())
}

fn status(result: &RunResult) -> TestCaseStatus {
    let whole = xml(result.message().unwrap_or_default());
    let (kind, note) = match Cell::of(result) {
        Cell::Passed => return TestCaseStatus::success(),
        Cell::NotRun | Cell::NeverFired => {
            let mut status = TestCaseStatus::skipped();
            status.set_message("the fault never fired");
            return status;
        }
        Cell::Unconfirmed { .. } if result.unconfirmed => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(format!("{} (unconfirmed)", first_line(&whole)));
            return status;
        }
        Cell::Error => (NonSuccessKind::Error, ""),
        Cell::Unconfirmed { .. } if !result.faults.is_empty() => {
            (NonSuccessKind::Failure, " (unconfirmed)")
        }
        Cell::Unconfirmed { .. } | Cell::Confirmed { .. } => (NonSuccessKind::Failure, ""),
    };
    let mut status = TestCaseStatus::non_success(kind);
    let name = result.check().unwrap_or("error");
    status.set_type(xml(name)).set_message(format!("{}{note}", first_line(&whole)));
    status.set_description(whole);
    status
}

/// Besides most control characters, XML forbids these two.
fn xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
