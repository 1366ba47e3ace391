//! `probehost hunt`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use clap::ArgMatches;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::args::HuntArgs;
use super::output::{note, plain, print, say};
use super::setup::{job_builder, known_bugs, load_probe, random_seed, resolve};
use super::{Exit, Result, usage};
use crate::format::findings::{self, Finding, Findings, Status};
use crate::format::folder::Verdict;
use crate::format::probe::{Pair, Reproduction, shipped};
use crate::format::target::TargetInfo;
use crate::report::{Summary, views};
use crate::run::{JobBuilder, LoadedProbe, interrupt};
use crate::search::hunt::{Hunt, Store, Tolerance, longest_time};
use crate::search::{Event, Pool};

/// Where there is no terminal for the progress line, it is printed this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub fn hunt(args: &HuntArgs, flags: &ArgMatches) -> Result<Exit> {
    let runs = args.findings.join(Findings::RUNS);
    let builder = job_builder("hunt", &args.target, &args.confinement, runs)?;
    let probes = match &args.probes[..] {
        [] => suitable_probes(&builder)?,
        named => named_probes(named, &builder)?,
    };
    let binary = resolve(&builder.target, args.target.one_build(flags)?, &builder.cache)?;
    let seed = args.seed.map_or_else(random_seed, Ok)?;
    let job = |probe, name: &str| builder.job(probe, name, &binary).map_err(usage);
    let probes = probes.iter().map(|(name, probe)| job(probe, name)).collect::<Result<Vec<_>>>()?;

    let info = TargetInfo { name: builder.target.name.clone(), version: binary.version.clone() };
    let tolerance = Tolerance { known: known_bugs(&builder.target)?, fail_on: args.fail_on };
    let mut store = Store::begin(&args.findings, info, tolerance, seed).map_err(usage)?;
    store.findings.record.note_hunt(!args.probes.is_empty());
    let earlier = reproductions(&store, &builder)?;
    let earlier = earlier
        .iter()
        .map(|(name, file, probe)| Ok((name.clone(), job(probe, &file.display().to_string())?)))
        .collect::<Result<Vec<_>>>()?;
    earlier.iter().try_for_each(|(name, job)| store.take_up(name, job))?;

    let [search, longest] = [args.time, longest_time(args.time)].map(humantime::format_duration);
    say(format_args!("searching for {search}; with proving, the hunt ends within {longest}"));
    let _deferral = interrupt::defer();
    let (store, progress) = (Mutex::new(store), Progress::new(args.time)?);
    let hunted = Hunt {
        probes: &probes,
        earlier: &earlier,
        store: &store,
        search: args.time,
        seed,
        shard: args.shard,
        engine: Pool::new(args.jobs).engine(&|event| progress.hear(event)),
    }
    .run();
    progress.bar.finish_and_clear();
    let store = store.into_inner();
    let summary = Summary::of_hunts(&[&store.findings]);
    let (verdict, ended) = (summary.verdict(), conclude(args, &store, &summary));
    Exit::after(verdict == Verdict::Fail, verdict == Verdict::Error, hunted.and(ended))
}

/// The shipped probes that say that they hunt such a target, each with its name.
fn suitable_probes(builder: &JobBuilder) -> Result<Vec<(String, LoadedProbe)>> {
    let mut probes = Vec::new();
    for name in shipped::hunted(&builder.target.name) {
        let probe = builder.shipped(name)?;
        if probe.description.joins_hunt(&builder.target) {
            probes.push((name.to_owned(), probe));
        }
    }
    if probes.is_empty() {
        let name = &builder.target.name;
        return Err(usage(anyhow!("the target `{name}` has no [tui] to hunt in; name a --probe")));
    }
    Ok(probes)
}

fn named_probes(paths: &[PathBuf], builder: &JobBuilder) -> Result<Vec<(String, LoadedProbe)>> {
    let load = |path: &PathBuf| {
        let probe = load_probe(path, &builder.settings.limits, &builder.cache)?;
        let (shown, target) = (path.display().to_string(), &builder.target);
        match probe.description.unmet_need(target) {
            Some(need) => {
                Err(usage(anyhow!("{shown} cannot hunt `{}`: it needs {need}", target.name)))
            }
            None => Ok((shown, probe)),
        }
    };
    paths.iter().map(load).collect()
}

/// The name, file and probe of each finding that earlier hunts made on this target.
fn reproductions(
    store: &Store,
    builder: &JobBuilder,
) -> Result<Vec<(String, PathBuf, LoadedProbe)>> {
    let mut all = Vec::new();
    for (name, pair) in store.earlier_files().map_err(usage)? {
        let probe = load_probe(pair.source(), &builder.settings.limits, &builder.cache)?;
        let is_recorded = store.findings.record.findings.iter().any(|it| it.name == name);
        let is_a_finding =
            |it: &Reproduction| it.found_on.name == builder.target.name && !it.check.is_empty();
        if is_recorded && !pair.wasm.exists() {
            let [text, wasm] = [&pair.text, &pair.wasm].map(|it| it.display());
            note(&format!("making {wasm} again; to forget its finding, delete {text} too"));
        }
        if is_recorded || probe.file.reproduction.as_ref().is_some_and(is_a_finding) {
            all.push((name, pair.wasm, probe));
        }
    }
    Ok(all)
}

fn conclude(args: &HuntArgs, store: &Store, summary: &Summary) -> anyhow::Result<()> {
    let (findings, text) = (&store.findings, views::text::of(summary, &store.page));
    if args.json {
        say(text);
        let is_listed = |it: &Finding| it.is_there() || it.status == Status::Unconfirmed;
        for (_, finding) in findings::distinct(&[findings]) {
            if is_listed(finding) && finding.found_on.name == findings.record.target.name {
                print(as_json(findings, finding))?;
            }
        }
    } else {
        print(text)?;
    }
    args.junit.iter().try_for_each(|file| views::junit::write(&[summary], file))
}

fn as_json(findings: &Findings, finding: &Finding) -> Value {
    let Finding { failure, proof, found_after_ms, status, severity, probe, links, .. } = finding;
    json!({
        "schema": 1, "check": failure.check, "signature": failure.signature, "message": failure.message,
        "file": findings.file(finding, "wasm"), "steps": finding.steps.len(), "runs": proof.runs,
        "reproduced": proof.reproduced, "found_after_ms": found_after_ms, "status": status,
        "severity": severity, "flaky": finding.is_flaky(), "probe": probe, "links": links,
        "known": finding.known, "shrunk": proof.shrunk, "title": finding.title,
        "below_fail_on": finding.below_fail_on,
        "text": finding.has_text.then(|| Pair::named(&findings.dir, &finding.name).text),
    })
}

/// One line that is kept up to date on a terminal, and repeated now and then elsewhere.
struct Progress {
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Progress {
    fn new(time: Duration) -> anyhow::Result<Self> {
        let template = format!(
            "{{spinner}} {{elapsed}} of {}  {{wide_msg}}",
            humantime::format_duration(time)
        );
        let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(&template)?);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self { bar, logged: Instant::now().into() })
    }

    fn hear(&self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Counted(counts) => {
                let (line, logged) = (
                    format!("{counts}; {} left of the first pass", counts.left),
                    &mut *self.logged.lock(),
                );
                if self.bar.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
                    *logged = Instant::now();
                    self.tell(&line);
                }
                self.bar.set_message(line);
            }
            Event::News(news) => self.tell(news),
            Event::Warning(message) => self.bar.suspend(|| say(format_args!("warning: {message}"))),
            _ => {}
        }
        Ok(())
    }

    fn tell(&self, news: &str) {
        let seconds = self.bar.elapsed().as_secs();
        self.bar.suspend(|| say(plain(&format!("{:3}:{:02}  {news}", seconds / 60, seconds % 60))));
    }
}
