//! What the hunts of one build put to the test. "No findings" means no more than this.

use std::collections::BTreeMap;

use clap::ValueEnum;

use super::findings::in_seconds;
use super::model::{Note, Outcome, Topic};
use crate::format::findings::{Build, CaseOutcome, Counts, ProbeLedger, Status};
use crate::format::trace::GeneralCheck;
use crate::util::text::count;

const EXITS_PRINTED: usize = 8;
const REASONS_PRINTED: usize = 6;

/// With findings to read, the terminal leaves the checks and the probes to the page.
pub fn topics(build: &Build, has_findings: bool) -> [Topic; 5] {
    let printed = if has_findings { 0 } else { usize::MAX };
    [
        Topic::new("The search", extent(build)),
        Topic::new("Its cases", probes(build)).printing(printed),
        Topic::new("Checks", build.held.keys().map(|it| check(build, it))).printing(printed),
        Topic::new("Cases without a verdict", unjudged(build)).printing(REASONS_PRINTED),
        Topic::new("Exits that no step asked for", exits(build)).printing(EXITS_PRINTED),
    ]
}

/// For one of several builds, whose checks are in their table.
pub fn overview(build: &Build) -> Topic {
    let notes = extent(build).chain(probes(build)).chain(unjudged(build)).chain(exits(build));
    Topic::new(&format!("The search of {}", build.name), notes).printing(0)
}

fn extent(build: &Build) -> impl Iterator<Item = Note> {
    let cases = Note::new("cases", build.outcomes()).explained(
        "A case is one thing to try: some steps, a fault at one message, or a seed of random steps. \
         It holds if it reached the program and no check failed.",
    );
    let first_pass = build.first_pass().map(|state| {
        let goes_on = if build.counts.left > 0 { "; the next hunt goes on from there" } else { "" };
        Note::new("first pass", state + goes_on).explained(
            "That is every listed case, and one fault of each kind on each kind of message. \
             Random steps have no end, so a longer hunt can still find more.",
        )
    });
    [searched(build), Some(cases), first_pass].into_iter().flatten()
}

/// A hunt counts its time and its runs only when it ends.
fn searched(build: &Build) -> Option<Note> {
    let efforts = || build.hunts.iter().map(|hunt| &hunt.record.effort);
    let latest_ms: u64 = efforts().map(|effort| effort.duration_ms).sum();
    let runs = count(efforts().flat_map(|effort| effort.runs.values()).sum(), "run");
    let steps = count(efforts().map(|effort| effort.steps as usize).sum(), "step");
    let mut text = format!("for {}, in {runs} with {steps}", in_seconds(latest_ms));
    if build.ledger.duration_ms > latest_ms {
        text += &format!("; with earlier hunts, for {}", in_seconds(build.ledger.duration_ms));
    }
    let limit = "That includes any replays. Only the cases and checks on this page were tried, \
        so it is no proof that the rest is sound.";
    (latest_ms > 0).then(|| Note::new("searched", text).explained(limit))
}

fn probes(build: &Build) -> impl Iterator<Item = Note> {
    build.ledger.used_probes().map(|(name, probe)| {
        let mut counts = Counts::default();
        probe.count_into(&mut counts);
        let tried = probe.cases.iter().map(|(case, outcome)| format!("{case}: {outcome}"));
        let items =
            tried.chain(probe.left().into_iter().map(|case| format!("{case}: not tried yet")));
        let left = if counts.left > 0 { format!(", {} left", counts.left) } else { String::new() };
        let aim = Some(&probe.summary).filter(|it| !it.is_empty());
        let explanation =
            aim.map(|it| format!("It tries to disprove this: {it}")).unwrap_or_default();
        let note = Note::new("probe", format!("{name}: {counts}{left}"));
        Note { explanation, items: items.collect(), ..note }
    })
}

fn check(build: &Build, check: &str) -> Note {
    let failures = build.findings().filter(|(_, it)| it.failure.check == check);
    let status = failures.map(|(_, finding)| finding.status).min();
    let note = match (status, build.held[check]) {
        (Some(Status::New | Status::StillThere), _) => {
            Note::new("failed", check).with(Outcome::Fail)
        }
        (Some(status @ (Status::Unconfirmed | Status::Unchecked)), _) => {
            Note::new("in doubt", format!("{check}: a failure is {status}"))
                .with(Outcome::Tolerated)
        }
        (_, 0) => Note::new("not tested", format!("{check}: {}", why_not_tested(build, check)))
            .with(Outcome::Untested),
        (_, cases) => {
            Note::new("held", format!("{check}, in {}", count(cases, "case"))).with(Outcome::Pass)
        }
    };
    note.explained(build.meaning(check).unwrap_or_default())
}

pub fn why_not_tested(build: &Build, check: &str) -> String {
    let owners = build.ledger.used_probes().filter(|(_, probe)| probe.checks.contains(check));
    let (names, probes): (Vec<&str>, Vec<&ProbeLedger>) = owners.unzip();
    let outcomes = || probes.iter().flat_map(|probe| probe.cases.values());
    let (left, all) = (probes.iter().map(|it| it.left().len()).sum(), names.join(" or "));
    if build.ledger.probes.values().all(|probe| probe.checks.is_empty()) {
        return "the hunt's record does not say why".to_owned();
    } else if names.is_empty() {
        return "none of the hunt's probes makes this check".to_owned();
    } else if names.iter().all(|name| build.is_unusable(name)) {
        return format!("{} could not be run", names.join(" and "));
    } else if outcomes().next().is_none() {
        return format!("the hunt ended before any case of {all}");
    } else if !outcomes().any(|it| matches!(it, CaseOutcome::Held { .. })) {
        return format!("no case of {all} held");
    }
    let mut reason = format!("what it checks happened in no case of {all}");
    if let Ok(check) = GeneralCheck::from_str(check, false) {
        reason += &format!("; it needs {}", need(check));
    }
    if left > 0 {
        reason += &format!("; {} not tried yet", count(left, "case"));
    }
    reason
}

/// What must happen in a run before the host counts the check as made.
fn need(check: GeneralCheck) -> &'static str {
    match check {
        GeneralCheck::NoCrash | GeneralCheck::StaysResponsive => "a program that starts",
        GeneralCheck::TerminalRestored => "a program that ends or is suspended in an open terminal",
        GeneralCheck::NoOrphans => "a program that ends",
        GeneralCheck::IdlesQuietly => "a long pause with no input and an unchanging screen",
        GeneralCheck::HistoryIsValid => "a call of the model",
        GeneralCheck::FileSurvives => "a disk fault while a project file is saved",
    }
}

fn unjudged(build: &Build) -> impl Iterator<Item = Note> {
    let mut by_reason = BTreeMap::<&str, Vec<String>>::new();
    for (name, probe) in &build.ledger.probes {
        for (case, reason) in probe.cases.iter().filter_map(|(case, it)| Some((case, it.reason()?)))
        {
            by_reason.entry(reason).or_default().push(format!("{name}, {case}"));
        }
    }
    by_reason.into_iter().map(|(reason, items)| {
        let note = Note::new("no verdict", format!("{}: {reason}", count(items.len(), "case")));
        Note { items, ..note }
    })
}

fn exits(build: &Build) -> impl Iterator<Item = Note> {
    let groups = build.hunts.iter().flat_map(|hunt| &hunt.record.effort.exits);
    groups.map(|group| Note::new("exit", group))
}
