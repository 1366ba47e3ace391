//! The summary of a hunt, of its shards, or of hunts of several targets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::model::{Case, Count, Note, Outcome, Problem, Summary};
use super::{findings, matrix, search};
use crate::format::document::file_stem;
use crate::format::findings::{Build, ErrorGroup, Finding, Findings, Status, distinct};
use crate::format::folder::{RunFolder, Verdict};
use crate::util::text::count;

pub const HUNT_TITLE: &str = "Hunt of ";

impl Summary {
    pub fn of_hunts(hunts: &[&Findings]) -> Self {
        let (builds, found) = (Build::all(hunts), distinct(hunts));
        let are_several = builds.len() > 1;
        let problem = |hunt: &Findings, finding: &Finding| {
            // Two releases can have one finding.
            let release = are_several.then(|| file_stem(&hunt.record.target.version));
            let anchor = Vec::from_iter([finding.name.clone()].into_iter().chain(release));
            findings::problem(hunt, finding, anchor.join("-"))
        };
        let names = Vec::from_iter(builds.iter().map(|build| &*build.name));
        let mut summary = Self {
            title: format!("{HUNT_TITLE}{}", names.join(", ")),
            matrix: are_several.then(|| matrix::table(&builds, problem)),
            ..Self::default()
        };
        for (hunt, finding) in &found {
            let problem = problem(hunt, finding);
            summary.cases.push(findings::case(finding, &problem));
            summary.problems.push(problem);
        }
        for build in &builds {
            summary.add_build(build, are_several);
        }
        summary.add_own_cases(hunts);
        summary.count(hunts, &Vec::from_iter(found.iter().map(|(_, finding)| *finding)));
        summary
    }

    /// All but its findings. Among several builds, each line says which one it is about.
    fn add_build(&mut self, build: &Build, is_one_of_several: bool) {
        let name = if is_one_of_several { format!("{}: ", build.name) } else { String::new() };
        let gaps = build.gaps();
        for hunt in &build.hunts {
            let errors = hunt.record.effort.errors.iter();
            self.problems.extend(errors.map(|it| error(hunt, it, &name, !gaps.is_empty())));
        }
        self.notices.extend(gaps.iter().map(|gap| {
            let note = Note::new("incomplete", format!("{name}{gap}")).with(Outcome::Error);
            note.explained("Bugs may have been missed.")
        }));
        self.notices.extend(build.only_probes().map(|probes| {
            Note::new("partial", format!("{name}it was hunted only with {probes}"))
                .explained("A hunt without --probe uses every shipped probe that suits the target.")
        }));
        if is_one_of_several {
            self.topics.push(search::overview(build));
        } else {
            let has_findings = build.findings().any(|(_, it)| it.fails_its_hunt());
            self.topics.extend(search::topics(build, has_findings));
            let screens = build.hunts.iter().flat_map(|hunt| &hunt.record.effort.screens);
            for screen in screens {
                if !self.screens.contains(screen) {
                    self.screens.push(screen.clone());
                }
            }
        }
    }

    /// A case for each probe, and one for the hunt as a whole.
    fn add_own_cases(&mut self, hunts: &[&Findings]) {
        let efforts = || hunts.iter().map(|hunt| &hunt.record.effort);
        let error_if = |is_error| if is_error { Outcome::Error } else { Outcome::Pass };
        let unusable = BTreeSet::from_iter(efforts().flat_map(|effort| &effort.unusable));
        for probe in &BTreeSet::from_iter(efforts().flat_map(|it| it.runs.keys())) | &unusable {
            let (name, outcome) =
                (format!("{probe} can be run"), error_if(unusable.contains(probe)));
            self.cases.push(Case { name, outcome, ..Case::default() });
        }
        let gaps = self.notices.iter().filter(|note| note.outcome == Some(Outcome::Error));
        let gaps = Vec::from_iter(gaps.map(|note| &*note.text));
        let errors = self.problems.iter().filter(|problem| problem.check.is_none());
        self.cases.push(Case {
            name: "the hunt is complete".to_owned(),
            outcome: error_if(!gaps.is_empty()),
            reason: gaps.join("; "),
            detail: errors.map(|error| format!("{}\n{}\n", error.title, error.message)).collect(),
            time: Duration::from_millis(efforts().map(|effort| effort.duration_ms).sum()),
            ..Case::default()
        });
        let targets = BTreeSet::from_iter(hunts.iter().map(|hunt| &*hunt.record.target.name));
        let class = format!("hunt of {}", Vec::from_iter(targets).join(", "));
        for case in &mut self.cases {
            (case.suite, case.class) = ("probehost hunt".to_owned(), class.clone());
        }
    }

    fn count(&mut self, hunts: &[&Findings], found: &[&Finding]) {
        let runs = hunts.iter().flat_map(|hunt| hunt.record.effort.runs.values()).sum();
        let number = |test: fn(&Finding) -> bool| found.iter().filter(|it| test(it)).count();
        let there = number(|it| it.is_there() && it.known.is_none());
        let below = there - number(Finding::fails_its_hunt);
        self.headline = format!("{} in {}", count(there, "finding"), count(runs, "run"));
        if below > 0 {
            self.headline += &format!(" ({below} below --fail-on)");
        }
        for (number, noun) in [
            (number(|it| it.is_there() && it.known.is_some()), "known bug"),
            (number(|it| it.status == Status::Unconfirmed), "unconfirmed failure"),
        ] {
            if number > 0 {
                self.headline += &format!(", and {}", count(number, noun));
            }
        }
        if self.verdict() == Verdict::Error {
            self.headline += ", but the hunt is incomplete";
        }

        let mut standings = BTreeMap::<_, usize>::new();
        for finding in found {
            *standings
                .entry((findings::outcome(finding), findings::standing(finding)))
                .or_default() += 1;
        }
        let standings = standings.into_iter();
        self.counts = vec![Count::total(there, "finding")];
        self.counts
            .extend(standings.filter_map(|((it, words), number)| Count::of(it, number, &words)));
        self.counts.push(Count::total(runs, "run"));
    }
}

/// What the program showed matters where its errors kept a hunt from judging it.
fn error(hunt: &Findings, error: &ErrorGroup, build: &str, is_a_gap: bool) -> Problem {
    let ErrorGroup { text, detail, times, evidence } = error;
    let folder = hunt.dir.join(evidence);
    Problem {
        outcome: if is_a_gap { Outcome::Error } else { Outcome::Tolerated },
        status: "error".to_owned(),
        title: format!("{build}{text}"),
        anchor: evidence.file_name().unwrap_or_default().display().to_string(),
        facts: vec![count(*times, "run")],
        message: detail.clone(),
        prints_message: is_a_gap,
        links: vec![("Report".to_owned(), folder.join(RunFolder::REPORT))],
        written_up_in: Some(folder),
        ..Problem::default()
    }
}
