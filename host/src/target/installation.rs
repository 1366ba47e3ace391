//! What an installed program needs besides its own file: its package, and its interpreter.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::npm_package::MODULES;
use super::{npm_package, shim};
use crate::format::target::left_out::PROJECT;

/// The `PATH` that every target has.
pub const SYSTEM_PATH: &str =
    "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin:/opt/homebrew/bin";

/// Each may have a version after its name, as `python3.12` has.
const INTERPRETERS: [&str; 12] =
    ["bash", "bun", "dash", "deno", "lua", "node", "perl", "php", "python", "ruby", "sh", "zsh"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    /// What a confined target must be able to read.
    pub readable: Vec<PathBuf>,
    /// The folders that come first on its `PATH`.
    pub path: Vec<PathBuf>,
    /// Symbolic links to make: each one's path in the workspace, and the folder that it leads to.
    #[serde(default)]
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Needs {
    pub fn of(program: &Path) -> Self {
        let mut needs = Self::default();
        needs.add_program(program);
        needs
    }

    /// Shows a folder of packages, by its real path, and links it to its usual place in the project.
    pub(super) fn add_packages(&mut self, folder: PathBuf) {
        self.add_folder(&folder);
        let inside = env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
        match inside {
            Some(inside) => self.links.push((Path::new(PROJECT).join(inside), folder)),
            // Node also looks in the folders above the project.
            None if folder.ends_with(MODULES) => self.links.push((MODULES.into(), folder)),
            None => {}
        }
    }

    /// The operator's `PATH`, after these folders.
    pub fn search_path(&self) -> OsString {
        let operators = env::var_os("PATH").unwrap_or_default();
        env::join_paths(self.path.iter().cloned().chain(env::split_paths(&operators)))
            .unwrap_or(operators)
    }

    pub fn add_program(&mut self, program: &Path) {
        let Ok(real) = fs::canonicalize(program) else { return };
        if let Some(package) = npm_package::holding(&real) {
            self.add_package(package, &mut BTreeSet::new());
        }
        if let Some(interpreter) = self.interpreter_of(&real) {
            self.add_interpreter(&interpreter);
        }
        if is_interpreter(program) || virtual_environment(program).is_some() {
            self.add_interpreter(program);
        } else {
            self.readable.push(program.to_owned());
        }
    }

    fn add_package(&mut self, package: &Path, seen: &mut BTreeSet<PathBuf>) {
        let Ok(real) = fs::canonicalize(package) else { return };
        self.add_folder(package);
        self.add_folder(&real);
        if seen.insert(real.clone()) {
            npm_package::dependencies(&real).iter().for_each(|it| self.add_package(it, seen));
        }
    }

    fn add_interpreter(&mut self, interpreter: &Path) {
        let (Some(folder), Ok(real)) = (interpreter.parent(), fs::canonicalize(interpreter)) else {
            return;
        };
        let is_the_systems = |folder: &Path| env::split_paths(SYSTEM_PATH).any(|it| it == folder);
        if !is_the_systems(folder) && !self.path.iter().any(|it| it == folder) {
            self.path.push(folder.to_owned());
        }
        let (environment, base) = virtual_environment(interpreter).unzip();
        environment.into_iter().for_each(|it| self.add_folder(it));
        // An interpreter's own library lies beside its `bin`. Global npm packages are not that.
        // A virtual environment's Python may be a copy, and then it uses its base's library.
        let bins = real.parent().into_iter().map(Path::to_owned).chain(base.flatten());
        let holds_more = |library: &PathBuf| {
            fs::read_dir(library)
                .is_ok_and(|entries| entries.flatten().any(|it| it.file_name() != "node_modules"))
        };
        let bins = bins.filter(|it| it.ends_with("bin") && !is_the_systems(it));
        for library in bins.map(|it| it.with_file_name("lib")).filter(holds_more) {
            self.add_folder(&library);
        }
        self.readable.push(interpreter.to_owned());
    }

    /// Whatever the layout suggests, the home folder is never shown whole.
    fn add_folder(&mut self, folder: &Path) {
        let home = env::home_dir().and_then(|home| fs::canonicalize(home).ok());
        let holds_home = home
            .zip(fs::canonicalize(folder).ok())
            .is_some_and(|(home, real)| home.starts_with(real));
        if !holds_home && !self.readable.iter().any(|shown| folder.starts_with(shown)) {
            self.readable.push(folder.to_owned());
        }
    }

    /// The program that a script's first line names, found as the operator's shell would find it.
    fn interpreter_of(&self, script: &Path) -> Option<PathBuf> {
        let mut start = Vec::new();
        File::open(script).ok()?.take(512).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(&start);
        // Where a path is too long for the first line, pip makes the shell run it from the second.
        let line = start
            .strip_prefix("#!/bin/sh\n'''exec' ")
            .or(start.strip_prefix("#!"))?
            .lines()
            .next()?;
        let mut words = shlex::split(line)?.into_iter();
        let first = words.next()?;
        if !first.ends_with("/env") {
            return Some(first.into());
        }
        let name = words.find(|word| !word.starts_with('-') && !word.contains('='))?;
        let found = which::which_in(&name, Some(self.search_path()), "/").ok()?;
        Some(shim::resolve(&found).unwrap_or(found))
    }
}

pub fn is_interpreter(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// The Python environment that holds a program, and the `bin` folder of the Python that made it.
pub(super) fn virtual_environment(program: &Path) -> Option<(&Path, Option<PathBuf>)> {
    let environment = program.parent()?.parent()?;
    let settings = fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let base = pairs.find(|(key, _)| key.trim() == "home").map(|(_, value)| value.trim().into());
    Some((environment, base))
}

/// Explains a path that root can reach, and a confined target cannot.
pub fn closed_folder_above(path: &Path) -> Option<String> {
    let closed = |folder| {
        let metadata = fs::metadata(folder).ok()?;
        let is_anothers = metadata.uid() != nix::unistd::geteuid().as_raw();
        (is_anothers && metadata.mode() & 0o001 == 0).then_some((folder, metadata.mode() & 0o777))
    };
    let (folder, mode): (&Path, _) = path.ancestors().skip(1).filter_map(closed).last()?;
    Some(format!(
        "{0} is another user's and has the mode {mode:04o}, and a target never has root's power over \
         other users' files. Run probehost as that user, move the program, or run chmod o+x {0}",
        folder.display()
    ))
}
