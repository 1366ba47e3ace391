//! A target made from the words after `--`. It is an ordinary target file, so run folders and
//! reproductions carry it like any other.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use toml::toml;

use super::installation::{is_interpreter, virtual_environment};
use super::npm_package::MODULES;
use super::project::is_below_working_folder;
use crate::format::target::Template;
use crate::format::target::{Target, VERSION};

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

/// The real paths of the folders that hold a command's packages: its Python environment, and the
/// `node_modules` of its script. They are large, so a run reads them in place and gets no copy.
pub fn package_folders(command: &[String]) -> Vec<PathBuf> {
    let program = command.first().and_then(|name| which::which(name).ok());
    let environment = program.as_deref().and_then(virtual_environment).map(|(it, _)| it.to_owned());
    let is_javascript = |script: &&Path| {
        let extensions = ["cjs", "js", "jsx", "mjs", "mts", "ts", "tsx"];
        script.extension().is_some_and(|end| extensions.iter().any(|it| end == *it))
    };
    let modules = script(command).filter(is_javascript).and_then(|script| {
        let script = script.canonicalize().ok()?;
        script.ancestors().map(|folder| folder.join(MODULES)).find(|it| it.is_dir())
    });
    environment.into_iter().chain(modules).flat_map(|folder| folder.canonicalize()).collect()
}
