//! A summary's cases as JUnit XML, for CI services.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::format::document;
use crate::report::summary::model::{Case, Outcome, Summary};
use crate::util::text::printable;

pub fn write(summaries: &[&Summary], to: &Path) -> Result<()> {
    let mut suites = BTreeMap::new();
    for case in summaries.iter().flat_map(|summary| &summary.cases) {
        let suite = suites.entry(&case.suite).or_insert_with(|| TestSuite::new(xml(&case.suite)));
        suite.set_time(suite.time.unwrap_or_default() + case.time).add_test_case(test_case(case));
    }
    let mut report = Report::new("probehost");
    report.add_test_suites(suites.into_values());
    let folder = to.parent().map_or(Ok(()), fs::create_dir_all);
    folder.with_context(|| format!("cannot write {}", to.display()))?;
    document::write_whole(to, report.to_string()?.as_bytes())
}

fn test_case(case: &Case) -> TestCase {
    let mut status = match case.outcome {
        Outcome::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Tolerated | Outcome::Untested => TestCaseStatus::skipped(),
        Outcome::Pass => TestCaseStatus::success(),
    };
    if let Some(kind) =
        case.check.as_deref().or((case.outcome == Outcome::Error).then_some("error"))
    {
        status.set_type(xml(kind));
    }
    status.set_message(xml(&case.reason)).set_description(xml(&case.detail));
    let mut test = TestCase::new(xml(&case.name), status);
    test.set_classname(xml(&case.class)).set_time(case.time);
    if let Some(report) = &case.report {
        test.set_system_out(xml(&format!("report: {}", report.display())));
    }
    test
}

/// Besides most control characters, XML forbids these two.
fn xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
