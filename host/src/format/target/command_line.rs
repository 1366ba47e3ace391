//! A target made from the words after `--`. It is an ordinary target file, so run folders and
//! reproductions carry it like any other.

use std::path::{self, Path};

use anyhow::{Context, Result};
use toml::toml;

use super::file::{Target, VERSION};
use super::installation::is_interpreter;
use super::project::is_below_working_folder;
use super::template::Template;

pub fn target(command: &[String]) -> Result<Target> {
    let (program, arguments) = command.split_first().context("no command follows `--`")?;
    let name =
        Path::new(program).file_name().with_context(|| format!("`{program}` is no program"))?;
    let (name, words) = (name.display().to_string(), command.to_vec());
    let program = if program.contains('/') {
        path::absolute(program)?.display().to_string()
    } else {
        program.clone()
    };
    let start =
        ["{bin}".to_owned()].into_iter().chain(arguments.iter().map(|word| Template::escape(word)));
    let start = Vec::from_iter(start);
    let table = toml! {
        version = VERSION
        name = name
        command_line = words
        [binary]
        name = program
        hint = "Install it, or give its path."
        [tui]
        command = start
    };
    Target::parse(&table.to_string())
}

/// The file that a command such as `python app.py` runs, if it is below the working folder. That
/// file is the program under test, so every run needs today's version of it.
pub fn script(command: &[String]) -> Option<&Path> {
    let (program, arguments) = command.split_first()?;
    let script = arguments.iter().find(|word| !word.starts_with('-') && *word != "run")?;
    Some(Path::new(script)).filter(|script| {
        is_interpreter(Path::new(program)) && is_below_working_folder(script) && script.is_file()
    })
}
