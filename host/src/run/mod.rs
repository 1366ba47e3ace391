//! One run, from a fresh folder to its saved evidence.

mod command;
mod confine;
pub mod interrupt;
mod job;
mod launcher;
mod protocol;
mod review;
mod scratch;
mod worker;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};

pub use confine::launch;
pub use job::{DEFAULT_TIMEOUT, Isolation, Job, LoadedProbe, Names, Settings};
pub use launcher::LAUNCHER_ARGUMENT;
pub use protocol::{INTERRUPTED, KeepAliveProbe, Live, PassRequirements};
pub use scratch::Scratch;

use self::protocol::{Reply, RunSpec};
use crate::evidence;
use crate::format::document;
use crate::format::folder::{Manifest, RunFolder};
use crate::format::probe::Description;
use crate::format::timeline::Outcome;
use crate::format::trace::Trace;
use crate::util::digest::random_hex;
use crate::util::text::shell_line;

const HOW_TO_ENABLE: &str = "On Ubuntu, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
    elsewhere check `sysctl user.max_user_namespaces`; in Docker, pass `--security-opt seccomp=unconfined \
    --security-opt systempaths=unconfined --security-opt apparmor=unconfined`.";
/// Other builds of a probe can have the same size.
const MOST_COPIES_COMPARED: usize = 20;
/// How long an interrupted run's report may take.
const RENDER_GRACE: Duration = Duration::from_millis(700);

/// What one run does.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The seed, the parameters and any planted faults; for a replay, also the draws and steps.
    pub trace: Trace,
    pub replay: bool,
    /// How many steps to roll, if not as many as the probe declares.
    pub steps: Option<u32>,
    pub requirements: PassRequirements,
    /// Whether the timeline notes each point at which a fault could strike.
    pub survey: bool,
    pub live: Option<Live>,
}

impl Plan {
    /// Rolls the steps from the trace's seed.
    pub fn seeded(trace: Trace) -> Self {
        Self {
            trace,
            replay: false,
            steps: None,
            requirements: PassRequirements::default(),
            survey: false,
            live: None,
        }
    }

    pub fn replay(trace: Trace) -> Self {
        Self { replay: true, ..Self::seeded(trace) }
    }

    pub fn reproduction(trace: Trace) -> Self {
        Self {
            requirements: PassRequirements { every_step: true, ..PassRequirements::default() },
            ..Self::replay(trace)
        }
    }
}

/// Whoever started a run.
pub trait Supervisor: Sync {
    /// The run that writes this folder is about to start.
    fn begins(&self, _folder: &Path) {}

    /// Asked every few milliseconds while the run that writes `folder` goes on. False stops it.
    fn carry_on(&self, _folder: &Path) -> bool {
        true
    }

    /// Something that the operator should know before the run goes on.
    fn warn(&self, message: &str);
}

impl Job<'_> {
    /// Makes one run and saves its evidence. Whatever the probe or the target does ends in a verdict;
    /// an `Err` means that no run could be made or recorded.
    pub fn run(&self, plan: &Plan, supervisor: &dyn Supervisor) -> Result<RunFolder> {
        self.run_with(plan, supervisor, evidence::render)
    }

    /// A run whose pictures and report nobody will look at.
    pub fn run_unrendered(&self, plan: &Plan, supervisor: &dyn Supervisor) -> Result<RunFolder> {
        self.run_with(plan, supervisor, |_| Ok(()))
    }

    fn run_with(
        &self,
        plan: &Plan,
        supervisor: &dyn Supervisor,
        render: fn(&RunFolder) -> Result<()>,
    ) -> Result<RunFolder> {
        self.probe.accepts(self.settings.isolation)?;
        let began = Instant::now();
        let (folder, _in_progress) = self.create_folder(plan)?;
        supervisor.begins(&folder);
        let (spec, outcome, launcher) = loop {
            let spec = self.spec(plan, &folder)?;
            document::write_json(&folder.join(Manifest::FILE), &spec.manifest)?;
            let mut launcher = launcher::Launcher::start(&spec)?;
            match launcher.reply(|| !interrupt::requested() && supervisor.carry_on(&folder)) {
                Reply::Finished(outcome) => {
                    let _ = self.unconfinable.set(false);
                    break (spec, outcome, launcher);
                }
                Reply::Unconfinable(reason) => {
                    self.go_unconfined(&reason, supervisor)
                        .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
                }
            }
        };
        let mut run =
            RunFolder::conclude(&folder, spec.manifest.clone(), outcome).unwrap_or_else(|error| {
                RunFolder::without_timeline(&folder, spec.manifest, unsaved(error))
            });
        run.result.duration_ms = began.elapsed().as_millis() as u64;
        // The kernel takes the run's processes apart meanwhile.
        let saved = render_unless_interrupted(&mut run, render).and_then(|()| run.save());
        drop(launcher);
        if let Err(error) = saved {
            run.set_outcome(unsaved(error));
            // The result is small, and may still fit where the report did not.
            let _ = run.save();
        }
        Ok(run)
    }

    /// Lets this and all later runs go on without namespaces, if the operator allows that.
    fn go_unconfined(&self, reason: &str, supervisor: &dyn Supervisor) -> Result<()> {
        let Description { name, needs_isolation, .. } = &self.probe.description;
        ensure!(
            !needs_isolation,
            "the keys that {name} presses can run any command, so it needs user namespaces: {reason}. {HOW_TO_ENABLE}"
        );
        if self.settings.isolation == Isolation::Required {
            bail!("--isolation required needs user namespaces: {reason}. {HOW_TO_ENABLE}");
        }
        if self.unconfinable.set(true).is_ok() {
            supervisor.warn(&unconfined_warning(reason));
        }
        ensure!(
            self.unconfinable.get() == Some(&true),
            "earlier runs had namespaces, but this one could not get them: {reason}"
        );
        Ok(())
    }

    /// Makes a folder that no other run has, and locks it against `probehost clean`.
    fn create_folder(&self, plan: &Plan) -> Result<(PathBuf, File)> {
        let out = &self.settings.out;
        let create = || -> Result<_> {
            fs::create_dir_all(out)?;
            let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
            loop {
                let folder = out.join(format!(
                    "{}-{}-{now}-{}",
                    plan.trace.probe,
                    plan.trace.seed,
                    random_hex(4)
                ));
                match fs::create_dir(&folder) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                    created => created?,
                }
                let lock = File::open(&folder)?;
                lock.lock()?;
                self.put_probe(&folder, &plan.trace.probe)
                    .and_then(|()| fs::write(folder.join(RunFolder::TARGET), &self.target.source))
                    .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
                return Ok((folder, lock));
            }
        };
        create().with_context(|| {
            format!("cannot make a run folder in {} (choose another with --out)", out.display())
        })
    }

    /// Shares the bytes with an earlier run if it can. A hard link is a whole file to whatever copies it.
    fn put_probe(&self, folder: &Path, name: &str) -> io::Result<()> {
        let (code, file) = (&self.probe.file.code, folder.join(RunFolder::PROBE));
        let runs = fs::read_dir(&self.settings.out)?.flatten();
        let mut copies = runs
            .filter(|run| run.file_name().to_string_lossy().starts_with(name))
            .map(|run| run.path().join(RunFolder::PROBE))
            .filter(|copy| {
                copy.symlink_metadata()
                    .is_ok_and(|it| it.is_file() && it.len() == code.len() as u64)
            })
            .take(MOST_COPIES_COMPARED);
        let is_shared = copies.any(|copy| {
            fs::read(&copy).is_ok_and(|it| it == *code) && fs::hard_link(copy, &file).is_ok()
        });
        if is_shared { Ok(()) } else { fs::write(file, code) }
    }

    fn spec(&self, plan: &Plan, folder: &Path) -> Result<RunSpec> {
        let Self { probe, target, binary, settings, .. } = self;
        let confined =
            settings.isolation != Isolation::Off && self.unconfinable.get() != Some(&true);
        let gauntlet = probe.description.gauntlet.clone();
        let rolled = gauntlet.as_ref().map(|gauntlet| plan.steps.unwrap_or(gauntlet.steps));
        let manifest = Manifest {
            version: Manifest::VERSION,
            probehost: env!("CARGO_PKG_VERSION").to_owned(),
            probe_sha256: probe.sha256.clone(),
            summary: probe.description.summary.clone(),
            coverage: probe.description.coverage.clone(),
            plan: plan.trace.clone(),
            replay: plan.replay,
            steps: rolled
                .map(|rolled| if plan.replay { plan.trace.steps.len() as u32 } else { rolled }),
            target: self.target_info(),
            built_in_target: Some(target.built_in),
            origin: binary.origin.clone(),
            isolation: if confined { "namespaces" } else { "none" }.to_owned(),
            expose: settings.expose.clone(),
            limits: settings.limits.clone(),
            timeout_ms: settings.timeout.as_millis() as u64,
            label: settings.label.clone(),
            again: self.again(plan, folder),
        };
        let operators = [
            std::env::home_dir(),
            std::env::current_dir().ok(),
            path::absolute(&settings.out).ok(),
            path::absolute(std::env::temp_dir()).ok(),
        ];
        Ok(RunSpec {
            manifest,
            gauntlet,
            requirements: plan.requirements,
            survey: plan.survey,
            live: plan.live.clone(),
            checks: probe.description.checks.iter().chain(&plan.trace.checks).copied().collect(),
            target: target.source.clone(),
            binary: binary.clone(),
            compiled: probe.compiled.path().to_owned(),
            folder: path::absolute(folder)?,
            scratch: Scratch::fresh_path()
                .context("cannot use the temporary folder; set TMPDIR")?,
            confined,
            readable: settings
                .expose
                .iter()
                .cloned()
                .chain(binary.needs.readable.clone())
                .collect(),
            hidden: operators.into_iter().flatten().chain([self.cache.root().to_owned()]).collect(),
            sockets: Vec::new(),
        })
    }
}

fn unsaved(error: anyhow::Error) -> Outcome {
    Outcome::error(error.context("the evidence could not be saved"))
}

/// A long recording takes seconds to render, which someone who pressed Ctrl-C will not wait for.
fn render_unless_interrupted(
    run: &mut RunFolder,
    render: fn(&RunFolder) -> Result<()>,
) -> Result<()> {
    let (copy, (done, rendered)) = (run.clone(), mpsc::channel());
    thread::Builder::new().spawn(move || done.send(render(&copy)))?;
    loop {
        let interrupted = interrupt::requested();
        match rendered.recv_timeout(if interrupted { RENDER_GRACE } else { launcher::TICK }) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => bail!("probehost panicked; please report this"),
            Err(RecvTimeoutError::Timeout) if interrupted => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    let command = shell_line(["probehost", "report", &run.dir.display().to_string()]);
    run.result.warnings.push(format!("there was no time for the report; `{command}` renders it"));
    Ok(())
}

/// Whether a probehost is still writing this run folder.
pub fn is_in_progress(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

fn unconfined_warning(reason: &str) -> String {
    format!(
        "running WITHOUT isolation, because user namespaces are unavailable ({reason}). The probe can make \
         the target read and write your files. The target's proxy variables point at a closed loopback port, but \
         a program that ignores them can reach the internet. {HOW_TO_ENABLE}"
    )
}
