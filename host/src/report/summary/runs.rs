//! The summary of plain runs, such as those of a campaign or a sweep.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::model::{Case, Cell, Count, Note, Outcome, Problem, Span, Style, Summary, Table, Topic};
use super::sweep::SweepTable;
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::format::trace::{PlantedFault, gist};
use crate::util::text::{clip, count, first_line, shell_line};

const SEEDS_SHOWN: usize = 20;
const UNTRIED_ROUTES_PRINTED: usize = 10;

impl Summary {
    /// `untried` has the faults of each run that a sweep had no time for.
    pub fn of_runs(results: &[RunResult], untried: &[Vec<PlantedFault>]) -> Self {
        let number = |test: fn(&RunResult) -> bool| results.iter().filter(|it| test(it)).count();
        let passed = number(|it| it.verdict == Verdict::Pass);
        let failed = number(|it| it.verdict == Verdict::Fail);
        let errors = number(|it| it.verdict == Verdict::Error);
        let unconfirmed = number(|it| outcome(it) == Outcome::Tolerated);
        let unfired = number(|it| outcome(it) == Outcome::Untested);
        let if_any = |number, words: String| if number > 0 { words } else { String::new() };
        let counts = [
            Some(Count::total(results.len(), "run")),
            Count::of(Outcome::Pass, passed - unfired, "passed"),
            Count::of(Outcome::Fail, failed - unconfirmed, "failed"),
            Count::of(Outcome::Tolerated, unconfirmed, "unconfirmed"),
            Count::of(Outcome::Error, errors, "in error"),
            Count::of(Outcome::Untested, unfired, "with a fault that never fired"),
        ];
        let (notice, untried) = untried_routes(untried);
        let headings = ["Verdict", "Run", "Probe", "Version", "Steps", "Time", "Outcome"];
        Self {
            title: title(results),
            headline: format!(
                "{}: {passed} passed, {failed} failed{}, {errors} in error{}",
                count(results.len(), "run"),
                if_any(unconfirmed, format!(" ({unconfirmed} unconfirmed)")),
                if_any(unfired, format!(", {unfired} with a fault that never fired")),
            ),
            counts: counts.into_iter().flatten().collect(),
            notices: Vec::from_iter(notice),
            grids: SweepTable::of(results).tables(results),
            problems: problems(results),
            topics: vec![repeats(results), coverage(results), untried],
            listing: Some(Table {
                title: "Runs",
                headings: headings.map(String::from).into(),
                rows: results.iter().map(row).collect(),
            }),
            cases: cases(results),
            ..Self::default()
        }
    }
}

pub fn shrink_command(folder: &Path) -> String {
    shell_line(["probehost", "shrink", &folder.display().to_string(), "-o", "repro.wasm"])
}

fn outcome(result: &RunResult) -> Outcome {
    match result.verdict {
        Verdict::Fail if result.unconfirmed => Outcome::Tolerated,
        Verdict::Pass if !result.faults_fired() => Outcome::Untested,
        verdict => verdict.into(),
    }
}

fn title(results: &[RunResult]) -> String {
    let all = |name: fn(&RunResult) -> String| {
        Vec::from_iter(BTreeSet::from_iter(results.iter().map(name))).join(", ")
    };
    let targets = all(|run| format!("{} {}", run.target.name, run.target.version));
    match results {
        [] => "No runs".to_owned(),
        _ => format!("{} on {targets}", all(|run| run.probe.clone())),
    }
}

fn link(run: &RunResult) -> (String, PathBuf) {
    let words = run.faults_in_words().unwrap_or_else(|| format!("seed {}", run.seed));
    (words, run.dir.join(RunFolder::REPORT))
}

/// Failures by their signature. Errors and warnings that differ only in their particulars are one too.
fn problems(results: &[RunResult]) -> Vec<Problem> {
    let plain = |status: &str, outcome, (message, runs): Group| {
        let (title, rest) = message.split_once('\n').unwrap_or((message, ""));
        let (status, title, message) = (status.to_owned(), title.to_owned(), rest.to_owned());
        Problem { outcome, status, title, message, ..shared_by(&runs) }
    };
    let by_gist = |message: &'_ String| gist(first_line(message));
    let failures = groups(results, |run| {
        Vec::from_iter(run.failure.iter().map(|it| (it.signature.clone(), &*it.message)))
    });
    let errors = groups(results, |run| {
        Vec::from_iter(run.error.iter().map(|it| (by_gist(&it.message), &*it.message)))
    });
    let warnings =
        groups(results, |run| Vec::from_iter(run.warnings.iter().map(|it| (by_gist(it), &**it))));
    let problems = failures.into_iter().map(failure);
    let problems = problems.chain(errors.into_iter().map(|it| plain("error", Outcome::Error, it)));
    let problems =
        problems.chain(warnings.into_iter().map(|it| plain("warning", Outcome::Tolerated, it)));
    (1..).zip(problems).map(|(n, it)| Problem { anchor: format!("runs-{n}"), ..it }).collect()
}

/// The first message, and the runs in the order of their seeds.
type Group<'a> = (&'a str, Vec<&'a RunResult>);

/// `messages` gives those of a run, each with its key. The largest group comes first.
fn groups<'a>(
    results: &'a [RunResult],
    messages: impl Fn(&'a RunResult) -> Vec<(String, &'a str)>,
) -> Vec<Group<'a>> {
    let (mut by_seed, mut groups) = (Vec::from_iter(results), BTreeMap::<_, Group>::new());
    by_seed.sort_by_key(|run| run.seed);
    for run in by_seed {
        for (key, message) in messages(run) {
            let (_, runs) = groups.entry(key).or_insert((message, Vec::new()));
            if !runs.last().is_some_and(|last| std::ptr::eq(*last, run)) {
                runs.push(run);
            }
        }
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|(_, runs)| Reverse(runs.len()));
    groups
}

fn shared_by(runs: &[&RunResult]) -> Problem {
    let seeds = BTreeSet::from_iter(runs.iter().map(|run| run.seed));
    let noun = if seeds.len() == 1 { "seed" } else { "seeds" };
    let more = (seeds.len() > SEEDS_SHOWN).then(|| "…".to_owned());
    let seeds = Vec::from_iter(seeds.iter().take(SEEDS_SHOWN).map(u64::to_string).chain(more));
    Problem {
        facts: vec![count(runs.len(), "run"), format!("{noun} {}", seeds.join(", "))],
        links: runs.iter().map(|run| link(run)).collect(),
        ..Problem::default()
    }
}

fn failure((message, runs): Group) -> Problem {
    let (check, signature) = (runs[0].check().unwrap_or_default(), runs[0].signature());
    let cause = signature.and_then(|it| it.strip_prefix(check)?.strip_prefix(": "));
    let outcome = runs.iter().map(|run| outcome(run)).min().unwrap_or_default();
    let shortest = runs.iter().min_by_key(|run| run.steps);
    Problem {
        outcome,
        status: "failed".to_owned(),
        check: Some(check.to_owned()),
        title: cause.unwrap_or(first_line(message)).to_owned(),
        caveat: (outcome != Outcome::Fail).then_some("unconfirmed"),
        message: message.to_owned(),
        commands: Vec::from_iter(shortest.map(|run| ("shrink", shrink_command(&run.dir)))),
        evidence: Some(runs[0].dir.clone()),
        ..shared_by(&runs)
    }
}

/// A sweep repeats each failure, and its grid says what came of that.
fn repeats(results: &[RunResult]) -> Topic {
    let mut alike = BTreeMap::<_, Vec<Verdict>>::new();
    for run in results {
        let key = (run.faults_in_words(), &run.probe, &run.target.version, run.seed);
        alike.entry(key).or_default().push(run.verdict);
    }
    alike.retain(|_, verdicts| verdicts.len() > 1);
    let has_faults = alike.keys().any(|(faults, ..)| faults.is_some());
    let notes = alike.into_iter().map(|((faults, probe, version, seed), verdicts)| {
        let with = |verdict| verdicts.iter().filter(|it| **it == verdict).count();
        let faults = faults.map(|faults| format!(", {faults}")).unwrap_or_default();
        let mut rate = format!("failed {} of {}", with(Verdict::Fail), verdicts.len());
        if let errors @ 1.. = with(Verdict::Error) {
            rate += &format!(", and {errors} ended in error");
        }
        Note::new("repeat", format!("{rate}: {probe} on {version}, seed {seed}{faults}"))
    });
    Topic::new("Repeats", notes).printing(if has_faults { 0 } else { usize::MAX })
}

fn coverage(results: &[RunResult]) -> Topic {
    let mut visits = BTreeMap::<&String, u64>::new();
    for (point, count) in results.iter().flat_map(|run| &run.coverage) {
        *visits.entry(point).or_default() += count;
    }
    let mut visits = Vec::from_iter(visits);
    visits.sort_by_key(|(_, count)| *count == 0);
    let note = |(point, count)| match count {
        0 => Note::new("never reached", point).with(Outcome::Untested),
        _ => Note::new("covered", format!("{point} {count}")),
    };
    Topic::new("Coverage", visits.into_iter().map(note))
}

fn untried_routes(untried: &[Vec<PlantedFault>]) -> (Option<Note>, Topic) {
    let mut routes = BTreeMap::<_, usize>::new();
    for fault in untried.iter().filter_map(|faults| faults.last()) {
        *routes.entry(fault.message.route()).or_default() += 1;
    }
    let total = format!("{}, on {}", count(untried.len(), "fault"), count(routes.len(), "route"));
    let notice = Note::new("untried", total).explained("The runs say nothing about those.");
    let mut routes = Vec::from_iter(routes);
    routes.sort_by_key(|(_, faults)| Reverse(*faults));
    let note =
        |(route, faults)| Note::new("left", format!("{} on {route}", count(faults, "fault")));
    let topic = Topic::new("Faults that were not tried", routes.into_iter().map(note));
    ((!untried.is_empty()).then_some(notice), topic.printing(UNTRIED_ROUTES_PRINTED))
}

fn row(run: &RunResult) -> Vec<Cell> {
    let ((words, report), outcome) = (link(run), outcome(run));
    let verdict = match outcome {
        Outcome::Untested => "never fired".to_owned(),
        Outcome::Tolerated => "unconfirmed".to_owned(),
        _ => run.verdict.to_string(),
    };
    let error = || Span::plain(clip(first_line(run.message().unwrap_or_default()), 200));
    let spans = [
        Span::new(Style::Outcome(outcome), verdict),
        Span::plain(words).linked_to(report),
        Span::plain(&run.probe),
        Span::plain(&run.target.version),
        Span::plain(run.steps),
        Span::plain(format!("{:.1}\u{a0}s", run.duration_ms as f64 / 1000.0)),
        run.check().map_or_else(error, |check| Span::new(Style::Code, check)),
    ];
    spans.map(|span| vec![span]).into()
}

/// A suite for each probe and target, and a case for each run.
fn cases(results: &[RunResult]) -> Vec<Case> {
    let mut seen = HashMap::<(String, String), usize>::new();
    let case = |run: &RunResult| {
        let suite = format!("{} on {} {}", run.probe, run.target.name, run.target.version);
        let faults = run.faults_in_words().map(|faults| format!(", {faults}"));
        let mut name = format!("seed {}{}", run.seed, faults.unwrap_or_default());
        // CI services merge cases that have the same name.
        let number = seen.entry((suite.clone(), name.clone())).or_default();
        *number += 1;
        if *number > 1 {
            name += &format!(", run {number}");
        }
        let (outcome, message) = (outcome(run), run.message().unwrap_or_default());
        let lacks_a_repeat = !run.faults.is_empty() && run.faults.iter().all(|it| !it.confirmed);
        let reason = match outcome {
            Outcome::Untested => "the fault never fired".to_owned(),
            _ if run.failure.is_some() && (run.unconfirmed || lacks_a_repeat) => {
                format!("{} (unconfirmed)", first_line(message))
            }
            _ => first_line(message).to_owned(),
        };
        Case {
            class: suite.clone(),
            suite,
            name,
            outcome,
            check: run.check().map(str::to_owned),
            reason,
            detail: message.to_owned(),
            time: Duration::from_millis(run.duration_ms),
            report: Some(run.dir.join(RunFolder::REPORT)),
        }
    };
    results.iter().map(case).collect()
}
