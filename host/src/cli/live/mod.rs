//! `probehost live`, and `run --keep-alive`.

mod args;
mod attach;
mod daemon;
mod slot;

use std::fs;
use std::path::Path;

use anyhow::{Context, anyhow};
use clap::ArgMatches;
use serde_json::json;

pub use args::{DEFAULT_NAME, LiveArgs, StartArgs, parse_name};

use self::args::{DEFAULT_IDLE, LiveCommand};
use self::daemon::Started;
use self::slot::Slot;
use super::args::RunArgs;
use super::output::{plain, print, say};
use super::printer::Printer;
use super::setup::{Setup, job_builder, resolve};
use super::{Exit, Result, usage};
use crate::authoring;
use crate::campaign::Observer;
use crate::evidence;
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::format::probe::{ProbeFile, Reproduction, TargetSource};
use crate::format::target::{Origin, Target};
use crate::format::trace::Trace;
use crate::rig::remote::{Answer, Request};
use crate::run::{KeepAliveProbe, Plan};
use crate::util::text::{count, shell_line};

/// The shipped probe that carries out the steps.
const PROBE: &str = "live";

pub fn live(LiveArgs { name, json, command }: &LiveArgs, flags: &ArgMatches) -> Result<Exit> {
    let (slot, json) = (Slot::named(name)?, *json);
    let answer = match command {
        LiveCommand::Start(args) if daemon::is_this_process() => {
            return start(&slot, args, json, flags.subcommand().map_or(flags, |(_, flags)| flags));
        }
        LiveCommand::Start(_) => match daemon::spawn(&slot)? {
            Started::Live(answer) => Some(*answer),
            Started::Ended(exit) => return Ok(exit),
        },
        LiveCommand::Show { png: None } => slot.ask(&Request::Show),
        LiveCommand::Show { png: Some(file) } => {
            let answer = slot.ask(&Request::Picture);
            if let Some(Answer { frame, .. }) = &answer {
                let frame = frame.as_ref().context("this run has no TUI").map_err(usage)?;
                document::write_whole(file, &evidence::picture(frame)?)?;
            }
            answer
        }
        LiveCommand::Step(command) => {
            let mut answers = command
                .steps()
                .map_err(usage)?
                .into_iter()
                .map(|step| slot.ask(&Request::Step(step)))
                .peekable();
            let went_well = |answer: &Option<Answer>| {
                answer.as_ref().is_some_and(|it| it.outcome.problem.is_none())
            };
            let last_good = std::iter::from_fn(|| answers.next_if(went_well)).last();
            answers.next().or(last_good).flatten()
        }
        LiveCommand::Attach if attach::attach(&slot)? => return Ok(Exit::Passed),
        LiveCommand::Attach => None,
        LiveCommand::Save { path } => return save(&slot, path, json).map(|()| Exit::Passed),
        LiveCommand::Stop => {
            slot.ask(&Request::Stop);
            return tell_verdict(&slot.ended_run().map_err(usage)?, json);
        }
    };
    let Some(answer) = answer else {
        let run = slot.ended_run().map_err(usage)?;
        say(format_args!("the live run `{name}` has ended"));
        // The command was not carried out, so it cannot have succeeded.
        return tell_verdict(&run, json)
            .map(|exit| if exit == Exit::Passed { Exit::Errored } else { exit });
    };
    tell(&answer, json)
}

pub fn keep_alive(args: &RunArgs, name: &str, flags: &ArgMatches) -> Result<Exit> {
    let slot = Slot::named(name)?;
    if daemon::is_this_process() {
        let setup = Setup::new(args)?;
        let (job, live) = (setup.job(args.target.one_build(flags)?)?, setup.load_shipped(PROBE)?);
        let (compiled, parameters) = (live.compiled.path().to_owned(), live.description.defaults());
        let successor =
            KeepAliveProbe { compiled, parameters, gauntlet: live.description.gauntlet };
        let run = daemon::serve(
            &slot,
            &job,
            setup.plan.clone(),
            humantime::parse_duration(DEFAULT_IDLE)?,
            Some(successor),
        )?;
        args.junit
            .iter()
            .try_for_each(|file| evidence::write_junit(std::slice::from_ref(&run.result), file))?;
        return tell_verdict(&run, args.json);
    }
    match daemon::spawn(&slot)? {
        Started::Ended(exit) => Ok(exit),
        Started::Live(answer) => {
            tell(&answer, args.json)?;
            say(plain(&format!("FAIL {}", answer.kept_at.unwrap_or_default())));
            say(format_args!(
                "  kept alive as the live run `{name}`; `probehost live stop --name {name}` gives its report"
            ));
            Ok(Exit::Failed)
        }
    }
}

fn start(slot: &Slot, args: &StartArgs, json: bool, flags: &ArgMatches) -> Result<Exit> {
    let jobs = job_builder("live start", &args.target, &args.confinement, args.out.clone())?;
    let probe = jobs.shipped(PROBE)?;
    let mut trace = Trace::new(PROBE, 0, probe.description.defaults());
    let tool = args.tool.clone().unwrap_or_default();
    let parameters =
        [("columns", json!(args.columns)), ("rows", json!(args.rows)), ("tool", json!(tool))];
    trace.parameters.extend(parameters.map(|(name, value)| (name.to_owned(), value)));
    trace.checks.extend(args.check.concat());
    let binary = resolve(&jobs.target, args.target.one_build(flags)?, &jobs.cache)?;
    let job = jobs.job(&probe, PROBE, &binary).map_err(usage)?;
    tell_verdict(&daemon::serve(slot, &job, Plan::seeded(trace), args.idle, None)?, json)
}

fn tell(Answer { outcome, screen, has_exited, .. }: &Answer, json: bool) -> Result<Exit> {
    if json {
        let ok = outcome.problem.is_none();
        print(
            json!({"schema": 1, "ok": ok, "problem": outcome.problem, "value": outcome.value, "screen": screen, "exited": has_exited}),
        )?;
    } else if !outcome.value.is_null() {
        print(plain(&format!("{:#}", outcome.value)))?;
    } else if !outcome.is_invalid {
        print(plain(screen.trim_end()))?;
    }
    if *has_exited && !json {
        say("note: the program has exited");
    }
    match &outcome.problem {
        Some(problem) if outcome.is_invalid => Err(usage(anyhow!("{problem}"))),
        Some(problem) => {
            say(plain(problem));
            Ok(Exit::Failed)
        }
        None => Ok(Exit::Passed),
    }
}

fn tell_verdict(run: &RunFolder, json: bool) -> Result<Exit> {
    Printer::afterwards(json).finished(run)?;
    Ok(Exit::of(run.result.verdict))
}

/// The run may be going on, or have ended.
fn save(slot: &Slot, path: &Path, json: bool) -> Result<()> {
    let run = slot.run_folder().and_then(|folder| RunFolder::open(&folder)).map_err(usage)?;
    if run.result.probe != PROBE {
        return Err(usage(anyhow!(
            "this run is {}'s, kept alive, so it has no steps of its own to save",
            run.result.probe
        )));
    }
    let source = fs::read_to_string(run.dir.join(RunFolder::TARGET))?;
    let (words, is_built_in) =
        (Target::parse(&source)?.command_line, run.manifest.has_built_in_target());
    let mut command = vec!["probehost".to_owned(), "run".to_owned(), path.display().to_string()];
    match &run.manifest.origin {
        Origin::Release(version) => command.extend(["--release".to_owned(), version.clone()]),
        Origin::Dev(folder) => command.extend(["--dev".to_owned(), folder.display().to_string()]),
        Origin::Bin(file) if words.is_empty() => {
            command.extend(["--bin".to_owned(), file.display().to_string()])
        }
        Origin::Bin(_) | Origin::None => {}
    }
    if path.extension().is_some_and(|end| end == "wasm") {
        let target = TargetSource::of(is_built_in, &source);
        let replay = Reproduction::new(
            run.result.failure.as_ref(),
            run.result.target.clone(),
            target,
            run.trace.clone(),
        );
        let probe =
            ProbeFile { code: fs::read(run.dir.join(RunFolder::PROBE))?, reproduction: None };
        document::write_whole(path, &probe.packed_with(&replay))?;
        if !words.is_empty() {
            command.extend(["--".to_owned()].into_iter().chain(words));
        } else if !is_built_in {
            command.extend([
                "--target".to_owned(),
                run.dir.join(RunFolder::TARGET).display().to_string(),
            ]);
        }
    } else {
        authoring::save_as_project(&run, path).map_err(usage)?;
    }
    let (steps, command) = (run.trace.steps.len(), shell_line(command));
    Ok(match json {
        true => print(json!({"schema": 1, "path": path, "steps": steps, "command": command})),
        false => print(format_args!(
            "saved {} as {}\n  run it  {command}",
            count(steps, "step"),
            path.display()
        )),
    }?)
}
