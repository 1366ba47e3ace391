//! `probehost test`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::parser::ValueSource::CommandLine;
use clap::{ArgMatches, Args, Command};
use console::Style;

use super::args::TestArgs;
use super::output::{indented, plain, print, say};
use super::run::fresh_page;
use super::setup::with_settings;
use super::test_setup::TestSetup;
use super::{Exit, Result, usage};
use crate::authoring::SUITE;
use crate::format::folder::{RunFolder, Verdict};
use crate::format::snapshot::SnapshotFolder;
use crate::format::suite::{TestResult, TestStatus};
use crate::format::target::{Known, Target};
use crate::format::trace::Trace;
use crate::report::{SuiteTest, Summary, views};
use crate::run::{Job, LoadedProbe, Plan, interrupt};
use crate::search::suite::{Test, Updated};
use crate::search::{Discovery, Event, Pool};
use crate::util::text::shell_line;

const USUAL_PATHS: [&str; 2] = [SUITE, "findings"];
/// The flags that say how a test runs, apart from its seed and its program's command line.
const FLAGS_OF_A_RUN: [&str; 11] = [
    "set",
    "check",
    "name",
    "bin",
    "release",
    "dev",
    "file",
    "timeout",
    "isolation",
    "expose",
    "limit",
];

pub fn test(args: &TestArgs, flags: &ArgMatches) -> Result<Exit> {
    let (found, wanted) = (discover(args)?, args.target.one_build(flags)?);
    let (pool, shared) = (Pool::new(args.jobs), Target::of_working_folder().map_err(usage)?);
    if args.target.names_a_target() {
        args.target.required("test").map_err(usage)?;
    }
    let setup = TestSetup::new(args, wanted, shared)?;
    // All probes are built and compiled first, so that this starves no test.
    let engine = pool.engine(&pass_on_warnings);
    let seeds = engine
        .map(&found.tests, |path| Ok(setup.with_job(path, |job, _| Ok(seeds_of(args, job)))))?;
    let tests = found.tests.iter().zip(seeds).flat_map(|(path, seeds)| match seeds {
        Ok(seeds) => Vec::from_iter(seeds.into_iter().map(|seed| (path, Ok(seed)))),
        Err(error) => vec![(path, Err(error))],
    });
    let tests = Vec::from_iter(args.shard.take(tests));

    let _deferral = interrupt::defer();
    let ran =
        engine.map(tests.into_iter().take_while(|_| !engine.has_stopped()), |(path, seed)| {
            let ran = seed.and_then(|seed| {
                setup.with_job(path, |job, known| {
                    let commands = commands(flags, path, job, seed)?;
                    let (result, updated) = test_of(args, path, job, known, seed)?.run(engine);
                    Ok((SuiteTest { result, commands: Some(commands) }, updated))
                })
            });
            let (test, updated) = ran.unwrap_or_else(|error| {
                let result = TestResult::unrun(path.display().to_string(), &error);
                (SuiteTest { result, commands: None }, Updated::default())
            });
            Ok((show(args, &test.result), (test, updated)))
        })?;
    let (shown, (tests, updates)): (Vec<_>, (Vec<_>, Vec<_>)) = ran.into_iter().unzip();
    let has_run_all = args.shard.is_whole()
        && tests.iter().all(|it| it.result.run.is_ok())
        && !interrupt::requested();
    let unused = if args.update && has_run_all { unused(&found, &updates) } else { Ok(Vec::new()) };
    let written = Vec::from_iter(updates.into_iter().flat_map(|it| it.written));
    let summary = Summary::of_tests(&tests, &written, unused.as_deref().unwrap_or_default());
    let concluded = conclude(args, &summary).and(unused).and(shown.into_iter().collect());
    let verdict = summary.verdict();
    Exit::after(verdict == Verdict::Fail, verdict == Verdict::Error, concluded)
}

fn discover(args: &TestArgs) -> Result<Discovery> {
    let usual = Vec::from_iter(USUAL_PATHS.map(PathBuf::from).into_iter().filter(|it| it.exists()));
    let found = Discovery::below(if args.paths.is_empty() { &usual } else { &args.paths })
        .map_err(usage)?;
    if found.tests.is_empty() {
        let place =
            if args.paths.is_empty() { "in probes/ or findings/" } else { "below those paths" };
        return Err(usage(anyhow!(
            "there is no test {place}; a test is a NAME.probe.json, a .wasm file, a .ts probe or a probe's project"
        )));
    }
    Ok(found)
}

/// A reproduction is one test, and any other probe is one for each seed.
fn seeds_of(args: &TestArgs, job: &Job) -> Vec<u64> {
    match &job.probe.file.reproduction {
        Some(reproduction) => vec![reproduction.trace.seed],
        None => args.seeds.clone().map_or(vec![args.seed], |seeds| seeds.0.collect()),
    }
}

fn test_of<'a>(
    args: &TestArgs,
    path: &'a Path,
    job: &'a Job<'a>,
    known: &'a [Known],
    seed: u64,
) -> anyhow::Result<Test<'a>> {
    let LoadedProbe { file, description, .. } = job.probe;
    let plan = match &file.reproduction {
        Some(reproduction) => Plan::reproduction(reproduction),
        None => Plan::seeded(Trace::new(&description.name, seed, Default::default())),
    };
    let has_several =
        file.reproduction.is_none() && args.seeds.as_ref().is_some_and(|it| it.count() > 1);
    let seed = if has_several { format!(", seed {seed}") } else { String::new() };
    let plan = with_settings(plan, description, &args.set, &args.check)?;
    let plan = Plan { records_snapshots: args.update, watches_on: true, ..plan };
    Ok(Test { name: format!("{}{seed}", path.display()), path, job, plan, known })
}

/// The command that runs one test as this one did, without and with `--update`.
fn commands(
    flags: &ArgMatches,
    path: &Path,
    job: &Job,
    seed: u64,
) -> anyhow::Result<(String, String)> {
    let is_typed = |id: &str| flags.value_source(id) == Some(CommandLine);
    let mut words = Vec::new();
    for flag in TestArgs::augment_args(Command::new("test")).get_arguments() {
        let id = flag.get_id().as_str();
        if let Some(long) = flag.get_long().filter(|_| FLAGS_OF_A_RUN.contains(&id) && is_typed(id))
        {
            let values = flags.get_raw(id).into_iter().flatten();
            words.extend(values.flat_map(|it| [format!("--{long}"), it.display().to_string()]));
        }
    }
    if job.probe.file.reproduction.is_none() && (is_typed("seed") || is_typed("seeds")) {
        words.extend(["--seed".to_owned(), seed.to_string()]);
    }
    if is_typed("program") {
        // In the stored target, its secrets are masked.
        words.extend(["--".to_owned()].into_iter().chain(job.stored_target()?.command_line));
    }
    let path = path.display().to_string();
    let line = |own: &[&str]| {
        shell_line(
            ["probehost", "test", &path]
                .iter()
                .chain(own)
                .copied()
                .chain(words.iter().map(|it| &**it)),
        )
    };
    Ok((line(&[]), line(&["--update"])))
}

fn pass_on_warnings(event: Event) -> anyhow::Result<()> {
    if let Event::Warning(message) = event {
        say(format_args!("warning: {message}"));
    }
    Ok(())
}

/// Prints for people: to stdout, unless that is kept for JSON.
fn tell(args: &TestArgs, text: &str) -> anyhow::Result<()> {
    if args.json {
        say(text);
        return Ok(());
    }
    print(text)
}

fn show(args: &TestArgs, result: &TestResult) -> anyhow::Result<()> {
    if args.json {
        print(result.to_json())?;
    }
    let (status, seconds) = (result.status(), result.duration.as_secs_f64());
    let style = match status {
        TestStatus::Pass => Style::new().green(),
        TestStatus::Fail => Style::new().red(),
        TestStatus::Error | TestStatus::Known => Style::new().yellow(),
    };
    let word = if args.json { style.for_stderr() } else { style }
        .bold()
        .apply_to(status.to_string().to_uppercase());
    let runs = if result.runs > 1 { format!("  {} runs", result.runs) } else { String::new() };
    let mut lines = vec![format!("{word} {}{runs}  {seconds:.1} s", plain(&result.name))];
    match (status, &result.known) {
        (TestStatus::Pass, _) => {}
        (TestStatus::Known, Some(known)) => lines[0] += &format!("  {}", plain(&known.reason)),
        _ => {
            lines.extend(result.message().map(|message| indented(&message)));
            if let Ok(run) = &result.run {
                lines.extend(run.signature().map(|it| indented(&format!("signature {it}"))));
                lines.push(indented(&format!(
                    "report  {}",
                    run.dir.join(RunFolder::REPORT).display()
                )));
            }
        }
    }
    tell(args, &lines.join("\n"))
}

fn conclude(args: &TestArgs, summary: &Summary) -> anyhow::Result<()> {
    let page = fresh_page(&args.out, "test")?;
    views::html::write(&[summary], &page)?;
    tell(args, &format!("\n{}", views::text::of(summary, &page)))?;
    args.junit.iter().try_for_each(|file| views::junit::write(&[summary], file))
}

/// The snapshots of these tests, and of tests that are gone, that no run has compared.
fn unused(found: &Discovery, updates: &[Updated]) -> anyhow::Result<Vec<PathBuf>> {
    let of_tests = found.tests.iter().map(|test| SnapshotFolder::of(test));
    let mut files = BTreeSet::new();
    for folder in of_tests.chain(found.snapshot_folders.iter().cloned().map(SnapshotFolder)) {
        files.extend(folder.read()?.unwrap_or_default().keys().map(|name| folder.file(name)));
    }
    files.retain(|file| !updates.iter().any(|it| it.used.contains(file)));
    Ok(Vec::from_iter(files))
}
