//! `probehost hunt`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use clap::ArgMatches;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde_json::json;

use super::args::HuntArgs;
use super::output::{plain, print, say};
use super::report::hunt_summary;
use super::setup::{job_builder, jobs_or_default, load_probe, random_seed, resolve};
use super::{Exit, Result, Stop, usage};
use crate::campaign::hunt::{Hunt, Method, Watcher};
use crate::evidence::findings::{Finding, Findings, Record};
use crate::evidence::write_hunt_junit;
use crate::format::folder::{RunResult, Verdict};
use crate::format::target::TargetInfo;
use crate::run::{JobBuilder, Supervisor, interrupt};
use crate::util::text::count;

const ON_AN_AGENT: &[(&str, Method)] = &[
    ("agent_everyday", Method::Sweep),
    ("terminal_manners", Method::EachStep),
    ("agent_gauntlet", Method::Seeds),
];
const ON_ANY_OTHER: &[(&str, Method)] = &[("explore", Method::Seeds)];
/// Where there is no terminal for the progress line, it is printed this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub fn hunt(args: &HuntArgs, flags: &ArgMatches) -> Result<Exit> {
    let jobs =
        job_builder("hunt", &args.target, &args.confinement, args.findings.join(Findings::RUNS))?;
    let JobBuilder { cache, target, settings, .. } = &jobs;
    if target.tui.is_none() {
        return Err(usage(anyhow!("the target `{}` has no [tui] to hunt in", target.name)));
    }
    let binary = resolve(target, args.target.one_build(flags)?, cache)?;
    let seed = args.seed.map_or_else(random_seed, Ok)?;

    let methods = if target.agent.is_some() { ON_AN_AGENT } else { ON_ANY_OTHER };
    let probes =
        methods.iter().map(|(name, _)| jobs.shipped(name)).collect::<anyhow::Result<Vec<_>>>()?;
    let searches = probes
        .iter()
        .zip(methods)
        .map(|(probe, (name, method))| {
            Ok((jobs.job(probe, name, &binary).map_err(usage)?, *method))
        })
        .collect::<Result<Vec<_>>>()?;
    let info = TargetInfo { name: target.name.clone(), version: binary.version.clone() };
    let findings = Findings::begin(&args.findings, info, seed).map_err(usage)?;
    let earlier = findings.record.findings.iter().filter(|it| it.found_on.name == target.name);
    let earlier = earlier.map(|finding| findings.path(finding, "wasm"));
    let earlier = earlier
        .map(|file| Ok((load_probe(&file, &settings.limits, cache)?, file)))
        .collect::<Result<Vec<(_, PathBuf)>>>()?;
    let rechecks = earlier
        .iter()
        .map(|(probe, file)| jobs.job(probe, &file.display().to_string(), &binary).map_err(usage))
        .collect::<Result<Vec<_>>>()?;

    let _deferral = interrupt::defer();
    let (findings, progress) = (Mutex::new(findings), Progress::new(args.time)?);
    let hunted = Hunt {
        probes: &searches,
        earlier: &rechecks,
        findings: &findings,
        search: args.time,
        seed,
        shard: args.shard,
        jobs: jobs_or_default(args.jobs),
        watcher: &progress,
    }
    .run();
    progress.bar.finish_and_clear();
    let findings = findings.into_inner();
    let exit = exit(&findings.record, progress.tally.lock().judged);
    hunted.and(conclude(args, &findings)).map(|()| exit).map_err(|error| Stop {
        exit: if exit == Exit::Passed { Exit::Errored } else { exit },
        error,
    })
}

/// A hunt that left out whole probes must not say that it found nothing.
fn exit(record: &Record, judged: usize) -> Exit {
    if interrupt::requested() {
        Exit::Interrupted
    } else if record.findings.iter().any(Finding::is_there) {
        Exit::Failed
    } else if judged == 0 || !record.effort.unusable.is_empty() {
        Exit::Errored
    } else {
        Exit::Passed
    }
}

fn conclude(args: &HuntArgs, findings: &Findings) -> anyhow::Result<()> {
    let summary = hunt_summary(&[findings], &findings.dir.join(Findings::PAGE));
    if args.json {
        say(summary);
        for finding in findings.record.findings.iter().filter(|finding| finding.is_there()) {
            let Finding { failure, proof, found_after_ms, status, .. } = finding;
            print(json!({
                "schema": 1, "check": failure.check, "signature": failure.signature, "message": failure.message,
                "file": findings.path(finding, "wasm"), "steps": finding.steps.len(), "runs": proof.runs,
                "reproduced": proof.reproduced, "found_after_ms": found_after_ms, "status": status,
            }))?;
        }
    } else {
        print(summary)?;
    }
    args.junit.iter().try_for_each(|file| write_hunt_junit(&[findings], file))
}

/// One line that is kept up to date on a terminal, and repeated now and then elsewhere.
struct Progress {
    bar: ProgressBar,
    tally: Mutex<Tally>,
}

struct Tally {
    runs: usize,
    steps: u64,
    judged: usize,
    logged: Instant,
}

impl Progress {
    fn new(time: Duration) -> anyhow::Result<Self> {
        let template = format!(
            "{{spinner}} {{elapsed}} of {}  {{wide_msg}}",
            humantime::format_duration(time)
        );
        let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(&template)?);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            bar,
            tally: Mutex::new(Tally { runs: 0, steps: 0, judged: 0, logged: Instant::now() }),
        })
    }
}

impl Supervisor for Progress {
    fn warn(&self, message: &str) {
        self.bar.suspend(|| say(format_args!("warning: {message}")));
    }
}

impl Watcher for Progress {
    fn ran(&self, result: &RunResult) {
        let tally = &mut *self.tally.lock();
        tally.runs += 1;
        tally.judged += usize::from(result.verdict != Verdict::Error);
        tally.steps += u64::from(result.steps);
        let latest = result.faults_in_words().unwrap_or_else(|| format!("seed {}", result.seed));
        let line = format!(
            "{} of {} steps, {} in error; the latest was {}, {latest}",
            count(tally.runs, "run"),
            tally.steps,
            tally.runs - tally.judged,
            result.probe
        );
        if self.bar.is_hidden() && tally.logged.elapsed() >= LOG_INTERVAL {
            tally.logged = Instant::now();
            self.tell(&line);
        }
        self.bar.set_message(plain(&line));
    }

    fn tell(&self, news: &str) {
        let seconds = self.bar.elapsed().as_secs();
        self.bar.suspend(|| say(plain(&format!("{:3}:{:02}  {news}", seconds / 60, seconds % 60))));
    }
}
