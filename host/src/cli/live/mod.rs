//! `probehost live`, `probehost mcp` and `run --keep-alive`.

mod attach;

use std::path::Path;

use anyhow::{Context, anyhow};
use clap::ArgMatches;
use serde_json::json;

use super::args::{DEFAULT_IDLE, LiveArgs, LiveCommand, RunArgs, StartArgs};
use super::output::{plain, print, say};
use super::printer::Printer;
use super::setup::{Setup, job_builder, resolve};
use super::{Exit, Result, usage};
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::live::daemon::{self, Started};
use crate::live::{self, Client, Endpoint, IfExists, Response, Saved, mcp};
use crate::report;
use crate::rig::remote::Answer;
use crate::run::interrupt;
use crate::target::Wanted;

pub fn live(LiveArgs { name, json, command }: LiveArgs, flags: &ArgMatches) -> Result<Exit> {
    let endpoint = Endpoint::named(&name)?;
    let client = Client::new(&endpoint);
    let response = match command {
        LiveCommand::Start(args) if daemon::is_this_process() => {
            let flags = flags.subcommand().map_or(flags, |(_, flags)| flags);
            let build = args.target.one_build(flags)?;
            return print_verdict(&run_live("live start", &args, build, &endpoint)?, json);
        }
        LiveCommand::Start(_) => return start_daemon(&endpoint, |it| print_answer(it, json)),
        LiveCommand::Show { png } => {
            let response = client.show(png.is_some()).map_err(usage)?;
            if let (Some(file), Response::Answered(answer)) = (png, &response) {
                let frame = answer.frame.as_ref().context("this run has no TUI").map_err(usage)?;
                document::write_whole(&file, &report::picture(frame)?)?;
            }
            response
        }
        LiveCommand::Step(command) => {
            command.into_steps().and_then(|steps| client.take(&steps)).map_err(usage)?
        }
        LiveCommand::Attach => match attach::attach(&endpoint)? {
            Some(run) => Response::Ended(run),
            None => return Ok(Exit::Passed),
        },
        LiveCommand::Save { path } => return save(&endpoint, &path, json),
        LiveCommand::Stop => return print_verdict(&client.stop().map_err(usage)?, json),
    };
    match response {
        Response::Answered(answer) => print_answer(&answer, json),
        Response::Ended(run) => {
            say(format_args!("the live run `{name}` has ended"));
            // The command was not carried out, so it cannot have succeeded.
            let exit = print_verdict(&run, json)?;
            Ok(if exit == Exit::Passed { Exit::Errored } else { exit })
        }
    }
}

pub fn keep_alive(args: &RunArgs, name: &str, flags: &ArgMatches) -> Result<Exit> {
    let endpoint = Endpoint::named(name)?;
    if !daemon::is_this_process() {
        return start_daemon(&endpoint, |answer| {
            print_answer(answer, args.json)?;
            say(plain(&format!("FAIL {}", answer.kept_at.as_deref().unwrap_or_default())));
            say(format_args!(
                "  kept alive as the live run `{name}`; `probehost live stop --name {name}` gives its report"
            ));
            Ok(Exit::Failed)
        });
    }
    let setup = Setup::new(args)?;
    let job = setup.job(args.target.one_build(flags)?)?;
    let (plan, probe) = (setup.plan.clone(), setup.load_shipped(live::PROBE)?);
    let idle = humantime::parse_duration(DEFAULT_IDLE)?;
    let run = live::serve_after_failure(&endpoint, &job, plan, probe, idle, warn)?;
    if let Some(file) = &args.junit {
        let summary = report::Summary::of_runs(std::slice::from_ref(&run.result), &[]);
        report::views::junit::write(&[&summary], file)?;
    }
    print_verdict(&run, args.json)
}

pub fn mcp(args: StartArgs, flags: &ArgMatches) -> Result<Exit> {
    // Bad flags are the operator's to see, now, and not the client's at its first call.
    args.target.required("mcp").map_err(usage)?;
    let build = args.target.one_build(flags)?;
    mcp::serve(McpOperator { args, build })?;
    Ok(if interrupt::requested() { Exit::Interrupted } else { Exit::Passed })
}

struct McpOperator {
    args: StartArgs,
    build: Wanted,
}

impl mcp::Operator for McpOperator {
    fn run(&self, endpoint: &Endpoint) -> anyhow::Result<RunFolder> {
        run_live("mcp", &self.args, self.build.clone(), endpoint).map_err(|stop| stop.error)
    }

    fn describe(&self, run: &RunFolder) -> String {
        Printer::afterwards(false).describe(run)
    }
}

/// Makes the run in this process, and returns when it has ended.
fn run_live(
    command: &str,
    args: &StartArgs,
    build: Wanted,
    endpoint: &Endpoint,
) -> Result<RunFolder> {
    let jobs = job_builder(command, &args.target, &args.confinement, args.out.clone())?;
    let probe = jobs.shipped(live::PROBE)?;
    let binary = resolve(&jobs.target, build, &jobs.cache)?;
    let job = jobs.job(&probe, live::PROBE, &binary).map_err(usage)?;
    let options = live::Options {
        columns: args.columns,
        rows: args.rows,
        tool: args.tool.clone(),
        watches_disk: args.disk,
        checks: args.check.concat().into_iter().collect(),
        idle: args.idle,
    };
    Ok(live::serve(endpoint, &job, options, warn)?)
}

fn start_daemon(endpoint: &Endpoint, ready: impl FnOnce(&Answer) -> Result<Exit>) -> Result<Exit> {
    let reservation = endpoint
        .reserve()
        .map_err(|error| usage(anyhow!("{error:#}, or give this one another --name")))?;
    match daemon::spawn(endpoint, reservation)? {
        Started::Ready(answer) => ready(&answer),
        Started::Ended(status) => {
            let exit = Exit::ALL.into_iter().find(|exit| Some(*exit as i32) == status.code());
            Ok(exit.with_context(|| format!("the live run's process ended with {status}"))?)
        }
    }
}

fn save(endpoint: &Endpoint, path: &Path, json: bool) -> Result<Exit> {
    let saved = live::save(endpoint, path, IfExists::Replace).map_err(usage)?;
    if json {
        let Saved { path, steps, command } = saved;
        print(json!({"schema": 1, "path": path, "steps": steps, "command": command}))?;
    } else {
        print(saved)?;
    }
    Ok(Exit::Passed)
}

fn warn(message: &str) {
    say(format_args!("warning: {message}"));
}

fn print_answer(answer: &Answer, json: bool) -> Result<Exit> {
    let Answer { outcome, screen, has_exited, .. } = answer;
    if json {
        print(json!({
            "schema": 1, "ok": outcome.problem.is_none(), "problem": outcome.problem,
            "value": outcome.value, "screen": screen, "exited": has_exited,
        }))?;
    } else {
        answer.text().iter().try_for_each(|text| print(plain(text)))?;
        if *has_exited {
            say("note: the program has exited");
        }
    }
    match &outcome.problem {
        Some(problem) if outcome.is_invalid => Err(usage(anyhow!("{problem}"))),
        Some(problem) => {
            say(plain(problem));
            Ok(if answer.was_cancelled { Exit::Errored } else { Exit::Failed })
        }
        None => Ok(Exit::Passed),
    }
}

fn print_verdict(run: &RunFolder, json: bool) -> Result<Exit> {
    Printer::afterwards(json).finished(run)?;
    Ok(Exit::of(run.result.verdict))
}
