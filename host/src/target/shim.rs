//! The shims of version managers such as pyenv. A shim picks a program by the operator's home and
//! working folder, which a run does not have, so it is resolved beforehand.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::child;

/// How to ask each interpreter for its own path.
const PATH_QUERIES: [(&str, [&str; 2]); 4] = [
    ("node", ["-p", "process.execPath"]),
    ("perl", ["-e", "print $^X"]),
    ("python", ["-c", "import sys; print(sys.executable)"]),
    ("ruby", ["-e", "print RbConfig.ruby"]),
];
const LARGEST_SCRIPT: u64 = 4096;

/// The program that `path` stands for, if that is a shim.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let is_shim = path.parent()?.ends_with("shims")
        || fs::canonicalize(path).ok()?.to_str()?.ends_with("-shim");
    let name = path.file_name()?.to_str().filter(|_| is_shim)?;
    let answer = |mut query: Command| {
        Some(PathBuf::from(child::output(&mut query).ok()?.trim())).filter(|it| it.is_file())
    };
    manager_query(path, name).and_then(answer).or_else(|| answer(interpreter_query(path, name)?))
}

/// The shims of pyenv, rbenv, nodenv and asdf end in `exec MANAGER exec …`. Each of those managers
/// has a `which` command, and that also knows the programs that were installed with pip or gem.
fn manager_query(shim: &Path, name: &str) -> Option<Command> {
    fs::metadata(shim).ok().filter(|it| it.len() <= LARGEST_SCRIPT)?;
    let script = fs::read_to_string(shim).ok()?;
    let (mut variables, mut manager) = (Vec::new(), None);
    for words in script.lines().filter_map(shlex::split) {
        match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["export", setting] => {
                variables
                    .extend(setting.split_once('=').map(|(a, b)| (a.to_owned(), b.to_owned())));
            }
            ["exec", program, "exec", ..] => manager = Some(Command::new(program)),
            _ => {}
        }
    }
    manager.as_mut()?.args(["which", name]).envs(variables);
    manager
}

fn interpreter_query(shim: &Path, name: &str) -> Option<Command> {
    let (_, arguments) = PATH_QUERIES.iter().find(|(family, _)| name.starts_with(family))?;
    let mut query = Command::new(shim);
    query.args(arguments);
    Some(query)
}
