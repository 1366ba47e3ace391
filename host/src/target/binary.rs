//! Finds the program that `{bin}` stands for, and its version.

use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::child::end_with_this_thread;
use super::{BinarySection, Pattern, Target, Values, release};
use crate::cache::{self, Cache};
use crate::clock;

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);
const UNKNOWN_VERSION: &str = "unknown";

/// Where the target's binary came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The target names no binary.
    None,
    Release(String),
    Bin(PathBuf),
    Dev(PathBuf),
}

/// Which program a run was made on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetInfo {
    pub name: String,
    pub version: String,
}

/// What the operator asked for. `None` leaves the choice to the target.
pub type Wanted = Option<Origin>;

/// A program that is known to exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binary {
    pub origin: Origin,
    pub version: String,
    /// The words that `{bin}` stands for. The first is an absolute path.
    pub command: Vec<String>,
}

impl Binary {
    pub fn resolve(target: &Target, wanted: Wanted, cache: &Cache) -> Result<Self> {
        let name = &target.name;
        match (wanted, &target.binary) {
            (Some(Origin::Dev(checkout)), _) => Self::checkout(target, &checkout),
            (Some(Origin::Release(version)), _) => Self::release(target, &version, cache),
            (Some(Origin::Bin(path)), Some(section)) => Self::file(section, &path, cache),
            (Some(Origin::Bin(_)), None) => {
                bail!("the target `{name}` has no [binary] for --bin to replace")
            }
            (_, None) => Ok(Self {
                origin: Origin::None,
                version: UNKNOWN_VERSION.into(),
                command: Vec::new(),
            }),
            (_, Some(section)) => match (Self::installed(section, cache), &target.release) {
                (Err(_), Some(release)) => Self::release(target, &release.default, cache),
                (found, _) => found,
            },
        }
    }

    fn installed(section: &BinarySection, cache: &Cache) -> Result<Self> {
        if section.name.contains('/') {
            return Self::file(section, Path::new(&section.name), cache);
        }
        let path = which::which(&section.name)
            .map_err(|_| with_hint(section, format_args!("{} is not on PATH", section.name)))?;
        Self::file(section, &path, cache)
    }

    fn file(section: &BinarySection, path: &Path, cache: &Cache) -> Result<Self> {
        // Not canonical: some programs choose what to be by the name that they are called.
        let path = path::absolute(path)?;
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
        let version = match &section.version_pattern {
            None => UNKNOWN_VERSION.to_owned(),
            Some(Pattern(pattern)) => {
                let answer = ask_version(section, &path, cache)
                    .with_context(|| format!("cannot run {shown}"))?;
                let Some(found) = pattern.captures(&answer) else {
                    let answer = answer.lines().next().unwrap_or_default();
                    return Err(with_hint(
                        section,
                        format_args!("{shown} gives its version as `{answer}`"),
                    ));
                };
                found.get(1).unwrap_or(found.get_match()).as_str().to_owned()
            }
        };
        Ok(Self { command: vec![shown.to_string()], version, origin: Origin::Bin(path) })
    }

    fn release(target: &Target, version: &str, cache: &Cache) -> Result<Self> {
        let source = target.release.as_ref().with_context(|| {
            format!("the target `{}` has no [release] to fetch; use --bin", target.name)
        })?;
        let path = release::fetch(source, version, cache)?;
        Ok(Self {
            origin: Origin::Release(version.to_owned()),
            version: version.to_owned(),
            command: vec![path.display().to_string()],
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
        Ok(Self { version: commit_of(&folder)?, origin: Origin::Dev(folder), command })
    }

    /// What the target must be able to read in order to start.
    pub fn needed_paths(&self) -> Vec<PathBuf> {
        let checkout =
            if let Origin::Dev(folder) = &self.origin { Some(folder.clone()) } else { None };
        self.command.first().map(PathBuf::from).into_iter().chain(checkout).collect()
    }
}

fn with_hint(section: &BinarySection, problem: fmt::Arguments) -> anyhow::Error {
    anyhow!(
        "{problem}. {}",
        section.hint.as_deref().unwrap_or("Pass the right one with --bin PATH.")
    )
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

/// Runs the binary in an empty home, and with no network where the system allows that.
fn ask_version(section: &BinarySection, path: &Path, cache: &Cache) -> Result<String> {
    let home = tempfile::tempdir_in(cache.folder(cache::TEMPORARY)?)?;
    let mut output = tempfile::tempfile_in(&home)?;
    let mut command = Command::new(path);
    command.args(section.version_args.clone().unwrap_or_else(|| vec!["--version".into()]));
    command.env_clear().envs([("HOME", home.path()), ("TMPDIR", home.path())]);
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).current_dir(&home);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET);
            Ok(())
        });
    }
    let mut child = end_with_this_thread(&mut command).spawn()?;
    let pid = Pid::from_raw(child.id() as i32);
    let (exited, exit) = mpsc::channel();
    thread::spawn(move || exited.send(child.wait()));
    if clock::receive(&exit, VERSION_TIMEOUT).is_err() {
        kill(pid, Signal::SIGKILL)?;
        bail!("it did not tell its version within {} s", VERSION_TIMEOUT.as_secs());
    }
    let mut answer = Vec::new();
    output.rewind()?;
    output.take(1 << 16).read_to_end(&mut answer)?;
    Ok(String::from_utf8_lossy(&answer).into_owned())
}
