//! Saves the steps of a live run as a probe: a replay as text or in one file, or TypeScript. Its snapshots go
//! beside it.

use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::{Client, Endpoint, PROBE, typescript};
use crate::authoring::{self, Language};
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::format::probe::{OriginalRun, ProbeFile, Reproduction, TargetSource};
use crate::format::snapshot::{SnapshotFolder, Snapshots};
use crate::format::target::{Origin, Target};
use crate::format::timeline::{Entry, Event, Redactor};
use crate::format::trace::Step;
use crate::rig::final_watch::SHORTEST_WATCH;
use crate::rig::remote::Request;
use crate::run::replay_command;
use crate::screen::playback::CastReader;
use crate::util::text::count;

/// What to do about a replay that is there already. A project never replaces anything.
#[derive(Clone, Copy)]
pub enum IfExists {
    Replace,
    Refuse,
}

pub struct Saved {
    pub path: PathBuf,
    pub steps: usize,
    /// The command that runs it.
    pub command: String,
}

impl fmt::Display for Saved {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { path, steps, command } = self;
        write!(out, "saved {} as {}\n  run it  {command}", count(*steps, "step"), path.display())
    }
}

/// The run may be going on, or have ended.
pub fn save(endpoint: &Endpoint, path: &Path, if_exists: IfExists) -> Result<Saved> {
    let run = steps_so_far(endpoint)?;
    ensure!(
        run.result.probe == PROBE,
        "this run is {}'s, kept alive, so it has no steps of its own to save",
        run.result.probe
    );
    // The recording must have seen what its replays will, such as an exit on a timer.
    let mut run = match run.steps.since_last_step().and_then(|it| SHORTEST_WATCH.checked_sub(it)) {
        Some(rest) if !run.dir.join(RunFolder::RESULT).exists() => {
            thread::sleep(rest);
            steps_so_far(endpoint)?
        }
        _ => run,
    };
    run.trace.steps = without_typed_secrets(&run.trace.steps);
    let target = fs::read_to_string(run.dir.join(RunFolder::TARGET))?;
    let recorded = run.snapshots.iter().filter(|it| it.is_recorded);
    let recorded = Snapshots::from_iter(recorded.map(|it| (it.name.clone(), it.actual.clone())));
    let folder = SnapshotFolder::of(path);
    let may_replace = matches!(if_exists, IfExists::Replace);
    if !may_replace && !recorded.is_empty() {
        // The other file of its pair may have been saved just now.
        let is_free = |found: fs::Metadata| {
            found.is_dir() && folder.read().is_ok_and(|stored| stored.as_ref() == Some(&recorded))
        };
        ensure!(
            folder.0.symlink_metadata().ok().is_none_or(is_free),
            "{} exists already; choose another name",
            folder.0.display()
        );
    } else if let Some(parent) = path.parent().filter(|_| may_replace) {
        fs::create_dir_all(parent)
            .with_context(|| format!("cannot create {}", parent.display()))?;
    }
    match path.extension().and_then(|end| end.to_str()) {
        Some("wasm" | "json") => {
            let write = if may_replace { document::write_whole } else { write_new };
            write(path, &replay(&run, &target, path)?)?
        }
        // Its owner may have edited it, so code is never replaced.
        Some("ts") => write_new(
            path,
            module(&run, &Target::parse(&target)?, &path.with_extension(""))?.as_bytes(),
        )?,
        _ => write_project(&run, &target, path)?,
    }
    // A project has its snapshots inside, which shows only now that its folder is there.
    SnapshotFolder::of(path).update(&recorded)?;
    let command = replay_command(&run, path)?;
    Ok(Saved { path: path.to_owned(), steps: run.trace.steps.len(), command })
}

fn steps_so_far(endpoint: &Endpoint) -> Result<RunFolder> {
    let going_on = Client::new(endpoint).ask(&Request::Show);
    let mut run = RunFolder::open(&endpoint.run_folder()?)?;
    if let Some(answer) = going_on {
        // The trace also has the step that is under way, which may yet be dropped.
        run.trace.steps.truncate(answer.steps_kept);
        run.steps.truncate(answer.steps_kept);
        run.steps.end = answer.elapsed;
    }
    Ok(run)
}

/// Whether the program has written nothing since the last snapshot.
fn screen_stayed(run: &RunFolder) -> Result<bool> {
    let (mut recording, mut snapshot_ms) = (None, None);
    for entry in run.entries()? {
        match entry? {
            Entry { event: Event::Launch { recording: file, .. }, .. } => recording = Some(file),
            Entry { event: Event::Snapshot { .. }, at_ms } => snapshot_ms = Some(at_ms),
            _ => {}
        }
    }
    let Some((recording, snapshot_ms)) = recording.zip(snapshot_ms) else { return Ok(false) };
    let mut events = CastReader::open(&run.dir.join(recording))?;
    while let Some((at, _)) = events.read()? {
        if at.as_secs_f64() * 1000.0 > snapshot_ms {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `live attach` makes a step of each character, so a secret shows only once they are joined.
fn without_typed_secrets(steps: &[Step]) -> Vec<Step> {
    fn typed(step: &Step) -> Option<&str> {
        step.arguments.get("text").filter(|_| step.action == "type")?.as_str()
    }
    let series = steps.chunk_by(|a, b| typed(a).and(typed(b)).is_some());
    let redact = |series: &[Step]| {
        let text = String::from_iter(series.iter().filter_map(typed));
        match Redactor::default().step(&text) {
            same if same == text => series.to_vec(),
            rest => {
                vec![Step { arguments: [("text".into(), rest.into())].into(), ..series[0].clone() }]
            }
        }
    };
    series.flat_map(redact).collect()
}

fn replay(run: &RunFolder, target: &str, path: &Path) -> Result<Vec<u8>> {
    let (failure, found_on) = (run.result.failure.as_ref(), run.result.target.clone());
    let source = TargetSource::of(run.manifest.has_built_in_target(), target);
    let mut replay = Reproduction::new(failure, found_on, source, run.trace.clone());
    let mut original = OriginalRun { screen_stayed: screen_stayed(run)?, ..OriginalRun::of(run) };
    // In whole seconds, so that the same steps give the same file.
    original.watch_ms -= original.watch_ms % 1000;
    replay.original = Some(original);
    ProbeFile::plain(fs::read(run.dir.join(RunFolder::PROBE))?).contents_for(&replay, path)
}

fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already; choose another name", path.display())
        }
        file => file
            .and_then(|mut file| file.write_all(bytes).inspect_err(|_| drop(fs::remove_file(path))))
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// The probe is named after `path`.
fn module(run: &RunFolder, target: &Target, path: &Path) -> Result<String> {
    let (name, body) =
        (authoring::probe_name(&std::path::absolute(path)?), typescript::body(run, target)?);
    Ok(typescript::module(&name, &target.name, &run.trace, &body))
}

fn write_project(run: &RunFolder, target_source: &str, dir: &Path) -> Result<()> {
    let mut target = Target::parse(target_source)?;
    let (module, is_built_in) = (module(run, &target, dir)?, run.manifest.has_built_in_target());
    authoring::new_project(dir, Language::Ts, if is_built_in { &target.name } else { "program" })?;
    document::write_whole(&dir.join("probe.ts"), module.as_bytes())?;
    let file = dir.join(RunFolder::TARGET);
    if run.manifest.has_shared_target() {
        fs::remove_file(file)?;
    } else if !is_built_in {
        if let (Some(binary), Origin::Bin(path)) = (&mut target.binary, &run.manifest.origin)
            && binary.name.contains('/')
        {
            binary.name = path.display().to_string();
        }
        document::write_whole(&file, target.source_for(&dir.canonicalize()?)?.as_bytes())?;
    }
    Ok(())
}
