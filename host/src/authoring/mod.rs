//! Lets someone write a probe with nothing but this binary and their language's own tools.
//!
//! A project carries its own copy of the SDK, so it builds with nothing of ours published, and goes
//! on building when probehost is upgraded. Whatever the tools print goes to stderr, because stdout
//! belongs to `--json`.

mod guest_toolchain;
mod rust;
mod scaffold;
mod sources;
mod tool;
mod typescript;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

pub use scaffold::new_project;
use sources::{Receipt, Sources};

/// A language that probehost has an SDK for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "typescript")]
    Ts,
}

/// Builds the project in `dir`, and returns the file that it wrote: `output`, or else one in `dir`
/// that is named after the folder.
pub fn build(dir: &Path, output: Option<&Path>) -> Result<PathBuf> {
    let project = Project::open(dir)?;
    let output = output.map_or_else(|| project.default_output(), Path::to_owned);
    project.build(&output)?;
    Ok(output)
}

/// Like [`build`], but keeps the last build if it was made from files with the same contents.
pub fn build_if_changed(dir: &Path) -> Result<PathBuf> {
    let project = Project::open(dir)?;
    let output = project.default_output();
    let last = Receipt::load(&project.receipt());
    if !last.is_some_and(|receipt| receipt.is_current(&project.root, &output)) {
        project.build(&output)?;
    }
    Ok(output)
}

/// What a language's tools made.
struct Compiled {
    component: Vec<u8>,
    /// The files that they read, some perhaps outside the project.
    inputs: Vec<PathBuf>,
}

/// A project's folder, locked against a second build.
struct Project {
    /// The folder as the user named it.
    dir: PathBuf,
    root: PathBuf,
    language: Language,
    _lock: File,
}

impl Project {
    const STATE: &str = ".probehost";

    fn open(dir: &Path) -> Result<Self> {
        let shown = dir.display();
        let root = dir.canonicalize().with_context(|| format!("cannot open the folder {shown}"))?;
        let language = if root.join("probe.ts").is_file() {
            Language::Ts
        } else if root.join("Cargo.toml").is_file() {
            Language::Rust
        } else {
            bail!(
                "{shown} is not a probe's project: it has neither probe.ts nor Cargo.toml; \
                 start one with `probehost new DIR --lang rust|ts`"
            );
        };
        let state = root.join(Self::STATE);
        let lock = fs::create_dir_all(&state)
            .and_then(|()| File::create(state.join("build.lock")))
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot write in {shown}"))?;
        Ok(Self { dir: dir.to_owned(), root, language, _lock: lock })
    }

    fn default_output(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", scaffold::probe_name(&self.root)))
    }

    fn receipt(&self) -> PathBuf {
        self.root.join(Self::STATE).join("build.json")
    }

    fn build(&self, output: &Path) -> Result<()> {
        eprintln!("building {}", self.dir.display());
        let before = Sources::read(&self.root, []);
        let Compiled { component, inputs } = match self.language {
            Language::Rust => rust::compile(&self.root),
            Language::Ts => typescript::compile(&self.root),
        }?;
        replace(output, &component)
            .with_context(|| format!("cannot write {}", output.display()))?;
        let sources = Sources::read(&self.root, inputs).preferring(before);
        Receipt::new(sources, &component).save(&self.receipt())
    }
}

/// Writes a file in one step, so that a run never loads half of it.
fn replace(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })
}
