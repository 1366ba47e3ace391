//! What every view says of one finding.

use std::fmt::Display;
use std::time::Duration;

use super::model::{Case, Outcome, Problem};
use crate::format::findings::{Finding, Findings, Status};
use crate::format::folder::RunFolder;
use crate::util::text::count;

const BELOW_FAIL_ON: &str = "below --fail-on";

pub fn outcome(finding: &Finding) -> Outcome {
    match finding.status {
        Status::Gone => Outcome::Pass,
        _ if finding.fails_its_hunt() => Outcome::Fail,
        _ => Outcome::Tolerated,
    }
}

/// Its status, or for one that is there and does not fail the hunt, the reason for that.
pub fn standing(finding: &Finding) -> String {
    match finding {
        Finding { known: Some(_), .. } if finding.is_there() => "known".to_owned(),
        Finding { below_fail_on: true, .. } if finding.is_there() => BELOW_FAIL_ON.to_owned(),
        _ => finding.status.to_string(),
    }
}

pub fn problem(hunt: &Findings, finding: &Finding, anchor: String) -> Problem {
    let file = |extension| Some(hunt.file(finding, extension)).filter(|file| file.exists());
    let evidence = hunt.evidence(finding);
    let links = [
        ("Report", Some(evidence.join(RunFolder::REPORT))),
        ("Text for a tracker", file("md")),
        ("GIF", file("gif")),
        ("Reproduction", file("wasm")),
        ("Reproduction as text", file("probe.json")),
    ];
    Problem {
        outcome: outcome(finding),
        status: finding.status.to_string(),
        severity: Some(finding.severity),
        check: Some(finding.failure.check.clone()),
        title: finding.title.clone(),
        caveat: finding.caveat(),
        anchor,
        facts: facts(finding),
        remarks: remarks(finding),
        origin: Some(format!(
            "Found on {}, after {}",
            finding.version(),
            in_seconds(finding.found_after_ms)
        )),
        steps: finding.steps.clone(),
        expected: Some(finding.expected.clone()),
        message: finding.failure.message.clone(),
        commands: vec![("again", finding.command.clone())],
        written_up_in: file("md").or(Some(evidence.clone())),
        bug_report: file("md"),
        gif: file("gif"),
        links: links.into_iter().filter_map(|(words, file)| Some((words.into(), file?))).collect(),
        evidence: Some(evidence),
        ..Problem::default()
    }
}

/// Such as "2m 5s".
pub fn in_seconds(milliseconds: u64) -> impl Display {
    humantime::format_duration(Duration::from_secs(milliseconds.div_ceil(1000)))
}

fn facts(finding: &Finding) -> Vec<String> {
    let flaky = (finding.is_flaky() && finding.proof.reproduced > 0).then(|| "flaky".to_owned());
    let rest = [count(finding.steps.len(), "step"), format!("failed {}", finding.proof.rate())];
    flaky.into_iter().chain(rest).collect()
}

fn remarks(finding: &Finding) -> Vec<String> {
    let known = finding.known.iter().map(|reason| match finding.status {
        Status::Gone => "it has gone, so take it off the known bugs".to_owned(),
        _ => format!("known: {reason}"),
    });
    let below = (standing(finding) == BELOW_FAIL_ON)
        .then(|| format!("it is {BELOW_FAIL_ON}, so it does not fail the hunt"));
    known.chain(below).chain(finding.note.clone()).collect()
}

pub fn case(finding: &Finding, problem: &Problem) -> Case {
    let Finding { name, status, severity, failure, command, .. } = finding;
    let facts = format!("{status}, {severity}, {}", problem.facts.join(", "));
    let about = [vec![problem.name(), facts], problem.remarks.clone()].concat();
    Case {
        name: name.clone(),
        outcome: problem.outcome,
        check: problem.check.clone(),
        reason: about.join("; "),
        detail: format!("{command}\n{}", failure.message),
        time: Duration::from_millis(finding.found_after_ms),
        ..Case::default()
    }
}
