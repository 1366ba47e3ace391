//! Finds the program that `{bin}` stands for, and its version.

use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::installation::Needs;
use super::version::{self, Answer};
use super::{command_line, shim};
use crate::format::target::{BinarySection, Origin, Pattern, Target, UNKNOWN_VERSION, Values};
use crate::util::cache::Cache;
use crate::util::digest::sha256_of_file;

/// What the operator asked for. `None` leaves the choice to the target.
pub type Wanted = Option<Origin>;

/// A program that is known to exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binary {
    pub origin: Origin,
    pub version: String,
    /// The words that `{bin}` stands for. The first is an absolute path.
    pub command: Vec<String>,
    pub needs: Needs,
}

impl Binary {
    /// `note` hears of a choice that the operator might not expect.
    pub fn resolve(
        target: &Target,
        wanted: Wanted,
        cache: &Cache,
        note: impl Fn(&str),
    ) -> Result<Self> {
        let name = &target.name;
        match (wanted, &target.binary) {
            (Some(Origin::Dev(checkout)), _) => Self::checkout(target, &checkout),
            (Some(Origin::Release(version)), _) => Self::release(target, &version, cache),
            (Some(Origin::Bin(path)), Some(section)) => Self::file(target, section, &path, cache),
            (Some(Origin::Bin(_)), None) => {
                bail!("the target `{name}` has no [binary] for --bin to replace")
            }
            (_, None) => Ok(Self {
                origin: Origin::None,
                version: UNKNOWN_VERSION.into(),
                command: Vec::new(),
                needs: Needs::default(),
            }),
            (_, Some(section)) => {
                let found = Self::installed(section);
                let is_there = found.as_ref().is_ok_and(|path| path.exists());
                let installed = found.and_then(|path| Self::file(target, section, &path, cache));
                match (installed, &target.release) {
                    (Err(refusal), Some(release)) => {
                        if is_there {
                            note(&format!(
                                "using the release {}, not the installed {name}: {refusal:#}",
                                release.default
                            ));
                        }
                        Self::release(target, &release.default, cache)
                    }
                    (installed, _) => installed,
                }
            }
        }
    }

    fn installed(section: &BinarySection) -> Result<PathBuf> {
        if section.name.contains('/') {
            return Ok(PathBuf::from(&section.name));
        }
        which::which(&section.name)
            .map_err(|_| with_hint(section, format_args!("{} is not on PATH", section.name)))
    }

    fn file(target: &Target, section: &BinarySection, path: &Path, cache: &Cache) -> Result<Self> {
        // Not canonical: some programs choose what to be by the name that they are called.
        let named = path::absolute(path)?;
        let path = shim::resolve(&named).unwrap_or_else(|| named.clone());
        let shown = path.display();
        let metadata = fs::metadata(&path).map_err(|error| {
            anyhow!(
                "cannot use the binary {shown}: {error}; check the path, or pass another with --bin"
            )
        })?;
        ensure!(
            metadata.is_file(),
            "{shown} is a folder; pass the program with --bin, or a checkout with --dev"
        );
        ensure!(
            metadata.permissions().mode() & 0o111 != 0,
            "{shown} is not executable; run chmod +x on it"
        );
        let mut needs = Needs::of(&path);
        for folder in command_line::package_folders(&target.command_line) {
            needs.add_packages(folder);
        }
        let version = match &section.version_pattern {
            // Nobody knows what `--version` would make an arbitrary command do, outside its jail.
            None if !target.command_line.is_empty() => {
                let program = command_line::script(&target.command_line).unwrap_or(&path);
                format!("sha256:{}", &sha256_of_file(program)?[..12])
            }
            None => UNKNOWN_VERSION.to_owned(),
            Some(Pattern(pattern)) => {
                let Answer { status, text } = version::ask(section, &path, &needs, cache)
                    .with_context(|| format!("cannot run {shown}"))?;
                // Some programs begin with their version, and then exit with 1.
                let (text, found) = (text.trim(), pattern.captures(&text));
                let begins_with_it = text.lines().next().is_some_and(|line| pattern.is_match(line));
                ensure!(
                    status.success() || begins_with_it,
                    "{shown} failed when asked for its version ({status}):\n{text}"
                );
                let Some(found) = found else {
                    let answer = text.lines().next().unwrap_or_default();
                    return Err(with_hint(
                        section,
                        format_args!("{shown} gives its version as `{answer}`"),
                    ));
                };
                found.get(1).unwrap_or(found.get_match()).as_str().to_owned()
            }
        };
        Ok(Self { command: vec![shown.to_string()], version, needs, origin: Origin::Bin(named) })
    }

    fn release(target: &Target, version: &str, cache: &Cache) -> Result<Self> {
        let source = target.release.as_ref().with_context(|| {
            format!("the target `{}` has no [release] to fetch; use --bin", target.name)
        })?;
        let (version, program, needs) = source.fetch(version, cache)?;
        Ok(Self {
            origin: Origin::Release(version.clone()),
            version,
            command: vec![program.display().to_string()],
            needs,
        })
    }

    fn checkout(target: &Target, folder: &Path) -> Result<Self> {
        let dev = target.dev.as_ref().with_context(|| {
            format!("the target `{}` has no [dev] command for a checkout; use --bin", target.name)
        })?;
        let folder: PathBuf = fs::canonicalize(folder)
            .with_context(|| format!("cannot use the checkout {}", folder.display()))?;
        let values = Values::from([("dev", folder.display().to_string())]);
        let mut command =
            dev.command.0.iter().map(|word| word.expand(&values)).collect::<Result<Vec<_>>>()?;
        let program = which::which(&command[0])
            .map_err(|_| anyhow!("--dev needs {}, which is not on PATH; install it", command[0]))?;
        command[0] = program.display().to_string();
        let mut needs = Needs::of(&program);
        needs.readable.push(folder.clone());
        Ok(Self { version: commit_of(&folder)?, needs, origin: Origin::Dev(folder), command })
    }

    /// The checkout, or else the program's file.
    pub fn place(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Dev(folder) => Some(folder),
            _ => self.command.first().map(Path::new),
        }
    }
}

fn with_hint(section: &BinarySection, problem: fmt::Arguments) -> anyhow::Error {
    let hint = section.hint.as_deref().unwrap_or("Pass the right one with --bin PATH.");
    anyhow!("{problem}. {hint}")
}

fn commit_of(checkout: &Path) -> Result<String> {
    let described = Command::new("git")
        .args(["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"])
        .current_dir(checkout)
        .output()
        .context("--dev needs git, to name the checkout's commit")?;
    let complaint = String::from_utf8_lossy(&described.stderr);
    ensure!(
        described.status.success(),
        "{} has no commit: {}",
        checkout.display(),
        complaint.trim()
    );
    Ok(String::from_utf8_lossy(&described.stdout).trim().to_owned())
}
