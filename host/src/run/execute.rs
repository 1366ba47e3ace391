//! Makes one run of a job.

use std::collections::BTreeMap;
use std::fs;
use std::path::{self, Path};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::protocol::{Reply, RunSpec};
use super::settings::Render;
use super::stored_plan::StoredPlan;
use super::{Job, Plan, Scratch, Supervisor, folder, interrupt, launcher};
use crate::format::document;
use crate::format::folder::{Manifest, RunFolder};
use crate::format::timeline::Outcome;
use crate::format::trace::{GeneralCheck, Trace};
use crate::util::text::shell_line;

/// How long an interrupted run's report may take.
const RENDER_GRACE: Duration = Duration::from_millis(700);

impl Job<'_> {
    /// Makes one run and saves its evidence. Whatever the probe or the target does ends in a verdict;
    /// an `Err` means that no run could be made or recorded.
    pub fn run(&self, plan: &Plan, supervisor: &dyn Supervisor) -> Result<RunFolder> {
        self.run_with(plan, supervisor, self.settings.render)
    }

    /// A run whose pictures and report nobody will look at.
    pub fn run_unrendered(&self, plan: &Plan, supervisor: &dyn Supervisor) -> Result<RunFolder> {
        self.run_with(plan, supervisor, |_| Ok(()))
    }

    /// What a `-- COMMAND` says to `--version`, if that is a version. It is asked once, and confined.
    pub fn program_version(&self) -> Option<String> {
        let ask = || {
            let is_askable = !self.target.command_line.is_empty() && self.is_confined().ok()?;
            let folder = is_askable.then(tempfile::tempdir)?.ok()?;
            let plan = Plan::seeded(Trace::new(&self.probe.description.name, 0, BTreeMap::new()));
            let spec = self.spec(&plan, folder.path(), true).ok()?;
            let spec = RunSpec { asks_only_for_version: true, ..spec };
            match launcher::Launcher::start(&spec).ok()?.reply(&(), folder.path()) {
                Reply::Version(version) => version,
                Reply::Watching | Reply::Finished(_) | Reply::Unconfinable(_) => None,
            }
        };
        self.program_version.get_or_init(ask).clone()
    }

    fn run_with(
        &self,
        plan: &Plan,
        supervisor: &dyn Supervisor,
        render: Render,
    ) -> Result<RunFolder> {
        let (began, mut confined) = (Instant::now(), self.is_confined()?);
        let (folder, _in_progress) = folder::create(
            &self.settings.out,
            &plan.trace,
            &self.probe.file.packed(),
            &self.stored.text,
        )?;
        supervisor.begins(&folder);
        let (manifest, outcome, launcher) = loop {
            let spec = self.spec(plan, &folder, confined)?;
            document::write_json(&folder.join(Manifest::FILE), &spec.manifest)?;
            let mut launcher = launcher::Launcher::start(&spec)?;
            let mut reply = launcher.reply(supervisor, &folder);
            if matches!(reply, Reply::Watching) {
                supervisor.watching();
                reply = launcher.reply(supervisor, &folder);
            }
            match reply {
                Reply::Finished(outcome) => {
                    self.keep_isolation();
                    break (spec.manifest, outcome, launcher);
                }
                Reply::Watching | Reply::Version(_) => bail!("the run gave no verdict"),
                Reply::Unconfinable(reason) => {
                    self.give_up_isolation(&reason, supervisor)
                        .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
                    confined = false;
                }
            }
        };
        let mut run = RunFolder::conclude(&folder, manifest.clone(), outcome)
            .unwrap_or_else(|error| RunFolder::without_timeline(&folder, manifest, unsaved(error)));
        run.result.duration_ms = began.elapsed().as_millis() as u64;
        // Rendering overlaps with the end of the run's processes.
        let saved = render_unless_interrupted(&mut run, render).and_then(|()| run.save());
        drop(launcher);
        if let Err(error) = saved {
            run.set_outcome(unsaved(error));
            // The result is small, and may still fit where the report did not.
            let _ = run.save();
        }
        Ok(run)
    }

    fn manifest(&self, plan: &Plan, folder: &Path, confined: bool) -> Manifest {
        let Self { probe, target, binary, settings, names, .. } = self;
        let gauntlet = probe.description.gauntlet.as_ref();
        let steps = gauntlet.map(|gauntlet| match plan.replay {
            true => plan.trace.steps.len() as u32,
            false => plan.steps.unwrap_or(gauntlet.steps),
        });
        Manifest {
            version: Manifest::VERSION,
            probehost: env!("CARGO_PKG_VERSION").to_owned(),
            probe_sha256: probe.sha256.clone(),
            summary: probe.description.summary.clone(),
            coverage: probe.description.coverage.clone(),
            plan: plan.trace.clone(),
            replay: plan.replay,
            steps,
            target: self.target_info(),
            built_in_target: Some(target.built_in),
            given_target: names.target.clone(),
            given_files: names.files.clone(),
            origin: binary.origin.clone(),
            isolation: if confined { "namespaces" } else { "none" }.to_owned(),
            expose: settings.expose.clone(),
            limits: settings.limits.clone(),
            timeout_ms: settings.timeout.as_millis() as u64,
            label: settings.label.clone(),
            again: self.again(plan, folder),
        }
    }

    /// What the run is given. Its manifest is the one to store, which has no secrets.
    fn spec(&self, plan: &Plan, folder: &Path, confined: bool) -> Result<RunSpec> {
        let Self { probe, target, stored, binary, settings, .. } = self;
        let stored_plan = StoredPlan::of(plan, &probe.description, &stored.secrets);
        let missing = [&stored.missing[..], &stored_plan.missing].concat().join("\n");
        let private_folders = [
            std::env::home_dir(),
            std::env::current_dir().ok(),
            path::absolute(&settings.out).ok(),
            path::absolute(std::env::temp_dir()).ok(),
            Some(self.cache.root().to_owned()),
        ];
        let asked = probe.description.checks.iter().chain(&plan.trace.checks).copied();
        let implied = plan.trace.fails_the_disk().then_some(GeneralCheck::FileSurvives);
        Ok(RunSpec {
            manifest: self.manifest(&stored_plan.plan, folder, confined),
            plan: plan.clone(),
            gauntlet: probe.description.gauntlet.clone(),
            snapshots: probe.file.snapshots.clone(),
            asks_only_for_version: false,
            checks: asked.chain(implied).collect(),
            target: target.source.clone(),
            secrets: [&stored.secrets[..], &stored_plan.secrets].concat(),
            has_private_files: stored.needs_files,
            missing: (!missing.is_empty()).then_some(missing),
            expected_check: probe.file.reproduction.as_ref().map(|it| it.check.clone()),
            warnings: self.warnings.clone(),
            binary: binary.clone(),
            compiled: probe.compiled.path().to_owned(),
            folder: path::absolute(folder)?,
            scratch: Scratch::fresh_path()
                .context("cannot use the temporary folder; set TMPDIR")?,
            confined,
            readable: [&settings.expose[..], &binary.needs.readable[..]].concat(),
            hidden: private_folders.into_iter().flatten().collect(),
            sockets: Vec::new(),
        })
    }
}

fn unsaved(error: anyhow::Error) -> Outcome {
    Outcome::error(error.context("the evidence could not be saved"))
}

/// A long recording takes seconds to render, which someone who pressed Ctrl-C will not wait for.
fn render_unless_interrupted(run: &mut RunFolder, render: Render) -> Result<()> {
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
