//! Arguments, printing and exit codes.

mod args;
mod bisect;
mod build;
mod clean;
mod exit;
mod hunt;
mod inspect;
mod list;
mod live;
mod output;
mod printer;
mod run;
mod setup;
mod shrink;
mod shrink_setup;
mod summary;
mod sweep;
mod test;
mod test_setup;
mod watch;

use std::process::ExitCode;

use anyhow::Context;
use bytesize::ByteSize;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use self::args::{Cli, Command};
pub(crate) use self::exit::{Exit, Result, Stop, usage};
use self::output::{print, say};
use crate::authoring;
use crate::format::folder::RunFolder;
use crate::format::timeline::Redactor;
use crate::report;
use crate::run::{LAUNCHER_ARGUMENT, interrupt, launch};
use crate::util::text::shell_line;

const LARGEST_ATTACHMENT: ByteSize = ByteSize::mb(10);

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == LAUNCHER_ARGUMENT) {
        launch();
        return ExitCode::SUCCESS;
    }
    let exit = dispatch(&Cli::command().get_matches()).unwrap_or_else(|Stop { exit, error }| {
        say(format_args!(
            "{} {}",
            console::style("error:").for_stderr().red().bold(),
            // It may quote a line of a target file.
            output::plain(&Redactor::default().text(&format!("{error:#}")))
        ));
        exit
    });
    ExitCode::from(exit as u8)
}

fn dispatch(matches: &ArgMatches) -> Result<Exit> {
    interrupt::listen(watch::restore_terminal)?;
    let flags = matches.subcommand().map_or(matches, |(_, flags)| flags);
    match Cli::from_arg_matches(matches)?.command {
        Command::Run(args) => {
            return match &args.keep_alive {
                Some(name) => live::keep_alive(&args, name, flags),
                None => run::run(&args, flags),
            };
        }
        Command::Compare(args) => return run::compare(&args, flags),
        Command::Sweep(args) => return sweep::sweep(&args, flags),
        Command::Hunt(args) => return hunt::hunt(&args, flags),
        Command::Test(args) => return test::test(&args, flags),
        Command::Live(args) => return live::live(args, flags),
        Command::Mcp(args) => return live::mcp(args, flags),
        Command::Shrink(args) => shrink::shrink(&args)?,
        Command::Report { dirs, output, junit } => summary::report(&dirs, output, junit)?,
        Command::Inspect { probe, json, save_target, limits } => {
            inspect::inspect(&probe, json, save_target.as_deref(), &limits)?
        }
        Command::List { json, save } => list::list(json, save.as_deref())?,
        Command::Clean { unused_for: Some(time), .. } => clean::clean_releases(time)?,
        Command::Clean { out, .. } => clean::clean(&out)?,
        Command::Bisect(args) => return bisect::bisect(&args, flags),
        Command::Export { run_dir, output, tui, label } => {
            let is_video = output.extension().is_some_and(|end| {
                end.eq_ignore_ascii_case("gif") || end.eq_ignore_ascii_case("mp4")
            });
            is_video
                .then_some(())
                .context("export writes a .gif or an .mp4 file")
                .map_err(usage)?;
            let run = RunFolder::open(&run_dir).map_err(usage)?;
            report::export(&run, tui.as_deref(), label.as_deref(), &output)?;
            let size = ByteSize(output.metadata()?.len());
            if size > LARGEST_ATTACHMENT {
                say(format_args!(
                    "warning: it has {size}, and GitHub takes attachments up to 10 MB. Shrink the run first, or \
                     export an .mp4 in place of a GIF"
                ));
            }
            print(output.display())?;
        }
        Command::New { dir, lang, target } => {
            authoring::new_project(&dir, lang, &target).map_err(usage)?;
            let dir = dir.display().to_string();
            print(format_args!(
                "created {dir}\n  run it  {}",
                shell_line(["probehost", "run", &dir])
            ))?;
        }
        Command::Build { dir, output } => {
            print(build::build(&dir, output.as_deref()).map_err(usage)?.display())?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "probehost", &mut script);
            print(String::from_utf8_lossy(&script))?;
        }
    }
    Ok(Exit::Passed)
}
