//! Lets someone write a probe with nothing but this binary and their language's own tools.
//!
//! A project carries its own copy of the SDK, so it builds with nothing of ours published, and goes
//! on building when probehost is upgraded. Whatever the tools print goes to stderr, because stdout
//! belongs to `--json`.

mod guest_toolchain;
mod language;
mod rust;
mod scaffold;
mod sources;
mod tool;
mod typescript;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use language::Compiled;
pub use language::Language;
use scaffold::replace;
pub use scaffold::{SUITE, new_project, probe_name};
use sources::{Receipt, Sources};

use crate::format::document;
use crate::format::limits::Limits;
use crate::format::probe::ProbeFile;
use crate::format::target::BUILT_IN;
use crate::util::cache::{self, Cache};
use crate::util::digest::sha256;
use crate::util::state_folder;

/// Builds a project or one file, with its snapshots, and returns the file that it wrote: `output`, or
/// else one that is named after the source.
pub fn build(source: &Path, output: Option<&Path>) -> Result<PathBuf> {
    if !source.is_file() {
        let project = Project::open(source)?;
        let output = output.map_or_else(|| project.default_output(), Path::to_owned);
        return project.build(&output).map(|()| output);
    }
    let (built, output) = if source.extension().is_some_and(|end| end == "ts") {
        let usual = source.with_extension("wasm");
        (build_one_file(source, &Cache::open()?)?, output.map_or(usual, Path::to_owned))
    } else {
        (source.to_owned(), output.context("name the file to write with -o")?.to_owned())
    };
    let probe = ProbeFile::find(&built, &Limits::default())?.with_snapshots_of(source)?;
    let bytes =
        probe.reproduction.as_ref().map_or_else(|| probe.packed(), |it| probe.packed_with(it));
    document::write_whole(&output, &bytes).map(|()| output)
}

/// Like [`build`], but keeps the last build if it was made from files with the same contents.
pub fn build_if_changed(dir: &Path) -> Result<PathBuf> {
    Project::open(dir)?.build_if_changed()
}

/// Builds a TypeScript probe that is one file. All such probes share one project in the cache.
pub fn build_one_file(file: &Path, cache: &Cache) -> Result<PathBuf> {
    let (source, name) =
        (document::read_text(file)?, file.file_name().unwrap_or_default().display().to_string());
    let shared = scaffold::files("script".as_ref(), Language::Ts, BUILT_IN[0].0, None)?;
    let short_digest = |text: String| sha256(text.as_bytes())[..16].to_owned();
    let root = cache.folder(cache::SCRIPTS)?.join(short_digest(format!("{shared:?}")));
    let own = root.join(short_digest(std::path::absolute(file)?.display().to_string()));
    fs::create_dir_all(&own).with_context(|| format!("cannot create {}", own.display()))?;
    // Two first builds must not write the project at once.
    let lock = File::open(&root).and_then(|folder| folder.lock().map(|()| folder))?;
    for (path, text) in shared.iter().filter(|(path, _)| !root.join(path).exists()) {
        replace(&root.join(path), text.as_bytes())?;
    }
    let entry = format!("export {{ default }} from {};\n", serde_json::json!(format!("./{name}")));
    let settings = r#"{ "extends": "../sdk/tsconfig.base.json" }"#.to_owned();
    for (file, text) in [("tsconfig.json", settings), ("probe.ts", entry), (&name, source)] {
        fs::write(own.join(file), text)?;
    }
    drop(lock);
    let mut project = Project::open(&own)?;
    project.shown = file.display().to_string();
    project.build_if_changed()
}

/// A project's folder, locked against a second build.
struct Project {
    /// The folder as the user named it.
    dir: PathBuf,
    shown: String,
    root: PathBuf,
    language: Language,
    _lock: File,
}

impl Project {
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
                 start one with `probehost new DIR --lang rust|ts`, or run all that the folder holds \
                 with `probehost test`"
            );
        };
        let state = root.join(state_folder::NAME);
        let lock = state_folder::create_all(&state)
            .and_then(|()| File::create(state.join("build.lock")))
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot write in {shown}"))?;
        Ok(Self { dir: dir.to_owned(), shown: shown.to_string(), root, language, _lock: lock })
    }

    fn build_if_changed(&self) -> Result<PathBuf> {
        let output = self.default_output();
        let last = Receipt::load(&self.receipt());
        if !last.is_some_and(|receipt| receipt.is_current(&self.root, &output)) {
            self.build(&output)?;
        }
        Ok(output)
    }

    fn default_output(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", scaffold::probe_name(&self.root)))
    }

    fn receipt(&self) -> PathBuf {
        self.root.join(state_folder::NAME).join("build.json")
    }

    fn build(&self, output: &Path) -> Result<()> {
        eprintln!("building {}", self.shown);
        let before = Sources::read(&self.root, []);
        let Compiled { component, inputs } = match self.language {
            Language::Rust => rust::compile(&self.root),
            Language::Ts => typescript::compile(&self.root),
        }?;
        let component = ProbeFile::plain(component).with_snapshots_of(&self.root)?.packed();
        replace(output, &component)
            .with_context(|| format!("cannot write {}", output.display()))?;
        let sources = Sources::read(&self.root, inputs).preferring(before);
        Receipt::new(sources, &component).save(&self.receipt())
    }
}
