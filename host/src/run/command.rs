//! The shell commands that repeat a run, for people to copy.

use std::path::Path;

use anyhow::Result;

use super::{DEFAULT_TIMEOUT, Isolation, Job, Names, Plan, Settings};
use crate::format::folder::RunFolder;
use crate::format::target::{Origin, Target};
use crate::util::text::shell_line;

type Flags = Vec<(&'static str, String)>;

impl Job<'_> {
    /// Runs this job's probe on the same binary, with the same settings.
    pub fn command(&self) -> String {
        self.command_with(Vec::new())
    }

    /// Repeats one run, whose evidence is in `folder`.
    pub(super) fn again(&self, plan: &Plan, folder: &Path) -> String {
        let trace = &plan.trace;
        if self.probe.file.reproduction.as_ref().is_some_and(|packed| packed.trace == *trace) {
            return self.command();
        }
        let is_guided = self.probe.description.gauntlet.as_ref().is_some_and(|it| it.guided);
        if plan.replay || is_guided || !trace.faults.is_empty() || !trace.known.is_empty() {
            return self.command_with(vec![("trace", shown(&folder.join(RunFolder::TRACE)))]);
        }
        let mut flags = vec![("seed", trace.seed.to_string())];
        flags.extend(plan.steps.map(|steps| ("steps", steps.to_string())));
        flags.extend(trace.checks.iter().map(|check| ("check", check.to_string())));
        let defaults = self.probe.description.defaults();
        for (name, value) in
            trace.parameters.iter().filter(|(name, value)| defaults.get(*name) != Some(value))
        {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            flags.push(("set", format!("{name}={value}")));
        }
        self.command_with(flags)
    }

    fn command_with(&self, flags: Flags) -> String {
        command(flags, &self.names, &self.binary.origin, &self.settings)
    }
}

/// Runs `probe`, a file or a project that was made from `run`, as that run was made.
pub fn replay_command(run: &RunFolder, probe: &Path) -> Result<String> {
    let manifest = &run.manifest;
    let target = Target::load(&run.dir.join(RunFolder::TARGET))?;
    let mut names = Names::for_replay(run, &target);
    names.probe = shown(probe);
    if manifest.has_shared_target() {
        (names.target, names.files) = (manifest.given_target.clone(), manifest.given_files.clone());
    } else if probe.extension().is_some_and(|end| end == "ts") {
        // It carries no copies.
        names.files.clone_from(&manifest.given_files);
        names.target = names.target.and(manifest.given_target.clone());
    } else if probe.is_dir() {
        // Unless the target is built in, a project has its file, with the copies in it.
        names.command.clear();
        if manifest.has_built_in_target() {
            names.files.clone_from(&manifest.given_files);
        }
        names.target.take_if(|_| target.left_out.variables.is_empty());
    }
    let settings = Settings::of_run(manifest, |_| Ok(()), Default::default());
    Ok(command(Vec::new(), &names, &manifest.origin, &settings))
}

fn command(mut flags: Flags, names: &Names, origin: &Origin, settings: &Settings) -> String {
    let Names { probe, target, files, command } = names;
    flags.extend(target.clone().map(|target| ("target", target)));
    flags.extend(files.iter().map(|file| ("file", shown(file))));
    let is_named =
        |path| command.first().is_some_and(|it| which::which(it).ok().as_ref() == Some(path));
    flags.extend(match origin {
        Origin::None => None,
        Origin::Bin(path) if is_named(path) => None,
        Origin::Release(version) => Some(("release", version.clone())),
        Origin::Bin(path) => Some(("bin", shown(path))),
        Origin::Dev(folder) => Some(("dev", shown(folder))),
    });
    flags.extend(match settings.isolation {
        Isolation::Auto => None,
        Isolation::Required => Some(("isolation", "required".to_owned())),
        Isolation::Off => Some(("isolation", "off".to_owned())),
    });
    let timeout = humantime::format_duration(settings.timeout).to_string();
    flags.extend((timeout != DEFAULT_TIMEOUT).then_some(("timeout", timeout)));
    flags.extend(settings.expose.iter().map(|folder| ("expose", shown(folder))));
    flags.extend(settings.limits.settings().map(|setting| ("limit", setting)));
    let start = ["probehost", "run", probe].map(str::to_owned);
    let flags = flags.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]);
    let dashes = (!command.is_empty()).then(|| "--".to_owned());
    shell_line(start.into_iter().chain(flags).chain(dashes).chain(command.iter().cloned()))
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}
