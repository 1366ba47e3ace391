//! `probehost test`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::ArgMatches;
use console::Style;

use super::args::{TargetArgs, TestArgs};
use super::output::{indented, plain, print, say};
use super::run::fresh_page;
use super::setup::{known_bugs, load_probe, resolve, target_of, with_settings};
use super::{Exit, Result, Stop, usage};
use crate::authoring::SUITE;
use crate::campaign::suite::{Discovery, Test, Updated};
use crate::campaign::{Jobs, Seeds, Slot};
use crate::evidence;
use crate::format::folder::RunFolder;
use crate::format::probe::TargetSource;
use crate::format::snapshot::SnapshotFolder;
use crate::format::suite::{self, TestResult, TestStatus};
use crate::format::target::{BUILT_IN, Binary, Known, Target, Wanted};
use crate::format::trace::Trace;
use crate::run::{Job, JobBuilder, LoadedProbe, Plan, Supervisor, interrupt};
use crate::util::cache::Cache;

const USUAL_PATHS: [&str; 2] = [SUITE, "findings"];

/// A test's probe, and the program that it runs on.
struct Loaded {
    probe: LoadedProbe,
    builder: JobBuilder,
    known: Vec<Known>,
}

pub fn test(args: &TestArgs, flags: &ArgMatches) -> Result<Exit> {
    let (found, wanted) = (discover(args)?, args.target.one_build(flags)?);
    let (jobs, shared) = (Jobs::new(args.jobs), Target::of_working_folder().map_err(usage)?);
    if args.target.names_a_target() {
        args.target.required("test").map_err(usage)?;
    }
    let loaded = jobs.map(found.tests.iter(), |path, _| load(args, path, shared.as_ref()));
    let mut binaries = HashMap::new();
    let prepared = Vec::from_iter(found.tests.iter().zip(&loaded).map(|(path, loaded)| {
        let loaded = loaded.as_ref().map_err(|stop| anyhow!("{:#}", stop.error))?;
        anyhow::Ok((job(path, loaded, &wanted, &mut binaries)?, &loaded.known))
    }));
    let tests = found.tests.iter().zip(&prepared).flat_map(|(path, prepared)| {
        let tests = prepared.as_ref().map_err(|error| anyhow!("{error:#}"));
        match tests.and_then(|(job, known)| tests_of(args, path, job, known)) {
            Ok(tests) => Vec::from_iter(tests.into_iter().map(Ok)),
            Err(error) => vec![Err(TestResult::unrun(path.display().to_string(), &error))],
        }
    });
    let tests = Vec::from_iter(args.shard.take(tests));

    let _deferral = interrupt::defer();
    let ran = jobs.map(tests.into_iter(), |test, slot| {
        let (result, updated) = match test {
            _ if interrupt::requested() => return None,
            Ok(test) => test.run(&TestSupervisor(slot)),
            Err(unrun) => (unrun, Updated::default()),
        };
        Some((show(args, &result), (result, updated)))
    });
    let (shown, (results, updates)): (Vec<_>, (Vec<_>, Vec<_>)) = ran.into_iter().flatten().unzip();
    let has = |status| results.iter().any(|it| it.status() == status);
    let concluded = conclude(args, &found, &results, &updates).and(shown.into_iter().collect());
    let exit = if interrupt::requested() {
        Exit::Interrupted
    } else if has(TestStatus::Fail) {
        Exit::Failed
    } else if has(TestStatus::Error) || concluded.is_err() {
        Exit::Errored
    } else {
        Exit::Passed
    };
    concluded.map(|()| exit).map_err(|error| Stop { exit, error })
}

fn discover(args: &TestArgs) -> Result<Discovery> {
    let usual = Vec::from_iter(USUAL_PATHS.map(PathBuf::from).into_iter().filter(|it| it.exists()));
    let found = Discovery::below(if args.paths.is_empty() { &usual } else { &args.paths })
        .map_err(usage)?;
    if found.tests.is_empty() {
        let place =
            if args.paths.is_empty() { "in probes/ or findings/" } else { "below those paths" };
        return Err(usage(anyhow!(
            "there is no test {place}; a test is a .wasm file, a .ts probe or a probe's project"
        )));
    }
    Ok(found)
}

fn load(args: &TestArgs, path: &Path, shared: Option<&Target>) -> Result<Loaded> {
    let cache = Cache::open()?;
    let probe = load_probe(path, &args.confinement.limits.limits(), &cache)?;
    let is_shared = shared.is_some_and(|shared| !has_own_target(path, &probe, shared));
    let flags: TargetArgs =
        if is_shared { args.target.or_working_folders() } else { args.target.clone() };
    let target = target_of(path, &probe, &flags)?;
    let settings = args.confinement.settings(args.out.clone(), None)?;
    let builder = flags.builder(cache, &target, settings, Some(&probe))?;
    Ok(Loaded { known: known_bugs(&target)?, probe, builder })
}

/// Whether a test is of another program than its project's: a built-in target, or one in its folder.
fn has_own_target(path: &Path, probe: &LoadedProbe, shared: &Target) -> bool {
    let named = match &probe.file.reproduction {
        Some(it) if matches!(it.target, Some(TargetSource::File(_))) => None,
        Some(it) => Some(&it.found_on.name),
        None => probe.description.target.as_ref(),
    };
    let is_built_in = |name: &String| BUILT_IN.iter().any(|(built_in, _)| built_in == name);
    named.is_some_and(|name| *name != shared.name && is_built_in(name))
        || path.join(RunFolder::TARGET).exists()
}

/// `binaries` has those that are resolved already, since that may hash, ask or fetch one.
fn job<'a>(
    path: &Path,
    Loaded { probe, builder, .. }: &'a Loaded,
    wanted: &Wanted,
    binaries: &mut HashMap<String, Binary>,
) -> anyhow::Result<Job<'a>> {
    let target = &builder.target;
    let key = format!("{} {:?} {:?}", target.name, target.binary, target.command_line);
    if !binaries.contains_key(&key) {
        let binary = resolve(target, wanted.clone(), &builder.cache).map_err(|stop| stop.error)?;
        binaries.insert(key.clone(), binary);
    }
    builder.job(probe, &path.display().to_string(), &binaries[&key])
}

/// One for a reproduction, and one for each seed of any other probe.
fn tests_of<'a>(
    args: &TestArgs,
    path: &'a Path,
    job: &'a Job<'a>,
    known: &'a [Known],
) -> anyhow::Result<Vec<Test<'a>>> {
    let LoadedProbe { file, description, .. } = job.probe;
    let seeds = args.seeds.clone().unwrap_or(Seeds(args.seed..=args.seed)).0;
    let seeded = |seed| Plan::seeded(Trace::new(&description.name, seed, Default::default()));
    let plans = match &file.reproduction {
        Some(reproduction) => vec![Plan::reproduction(reproduction)],
        None => seeds.map(seeded).collect(),
    };
    let has_several = plans.len() > 1;
    let test = |plan: Plan| {
        let seed = if has_several { format!(", seed {}", plan.trace.seed) } else { String::new() };
        let plan = with_settings(plan, description, &args.set, &args.check)?;
        let plan = Plan { records_snapshots: args.update, watches_on: true, ..plan };
        Ok(Test { name: format!("{}{seed}", path.display()), path, job, plan, known })
    };
    plans.into_iter().map(test).collect()
}

struct TestSupervisor<'a>(&'a Slot<'a>);

impl Supervisor for TestSupervisor<'_> {
    fn begins(&self, _: &Path) {
        self.0.take();
    }

    fn watching(&self) {
        self.0.free_while_asleep();
    }

    fn warn(&self, message: &str) {
        say(format_args!("warning: {message}"));
    }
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

fn conclude(
    args: &TestArgs,
    found: &Discovery,
    results: &[TestResult],
    updates: &[Updated],
) -> anyhow::Result<()> {
    let mut lines = vec![String::new(), suite::tally(results)];
    for Known { signature, .. } in suite::gone(results) {
        lines.push(format!(
            "  gone    {signature}: its reproduction passes, so take it off the known bugs"
        ));
    }
    let written = updates.iter().flat_map(|it| &it.written);
    lines.extend(written.map(|file| format!("  wrote   {}", file.display())));
    if args.update
        && args.shard.is_whole()
        && results.iter().all(|it| it.run.is_ok())
        && !interrupt::requested()
    {
        lines.extend(
            unused(found, updates)?.iter().map(|file| format!("  unused  {}", file.display())),
        );
    }
    let page = fresh_page(&args.out, "test")?;
    evidence::write_suite_page(results, &page)?;
    lines.push(format!("  page    {}", page.display()));
    tell(args, &plain(&lines.join("\n")))?;
    args.junit.iter().try_for_each(|file| evidence::write_suite_junit(results, file))
}

/// The snapshots of these tests, and of tests that are gone, that no run has compared.
fn unused(found: &Discovery, updates: &[Updated]) -> anyhow::Result<BTreeSet<PathBuf>> {
    let of_tests = found.tests.iter().map(|test| SnapshotFolder::of(test));
    let mut files = BTreeSet::new();
    for folder in of_tests.chain(found.snapshot_folders.iter().cloned().map(SnapshotFolder)) {
        files.extend(folder.read()?.unwrap_or_default().keys().map(|name| folder.file(name)));
    }
    files.retain(|file| !updates.iter().any(|it| it.used.contains(file)));
    Ok(files)
}
