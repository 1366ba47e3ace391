//! The shell commands that run something again, for people to copy.

use std::path::Path;

use super::{DEFAULT_TIMEOUT, Isolation, Job, Names, Plan};
use crate::format::folder::RunFolder;
use crate::format::target::Origin;
use crate::util::text::shell_line;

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

    fn command_with(&self, mut flags: Vec<(&str, String)>) -> String {
        let settings = &self.settings;
        flags.extend(self.names.target.clone().map(|target| ("target", target)));
        let Names { probe, files, command, .. } = &self.names;
        flags.extend(files.iter().map(|file| ("file", shown(file))));
        flags.extend(match &self.binary.origin {
            Origin::None => None,
            Origin::Bin(path)
                if command
                    .first()
                    .is_some_and(|it| which::which(it).is_ok_and(|it| it == *path)) =>
            {
                None
            }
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
        if timeout != DEFAULT_TIMEOUT {
            flags.push(("timeout", timeout));
        }
        flags.extend(settings.expose.iter().map(|folder| ("expose", shown(folder))));
        flags.extend(settings.limits.settings().map(|setting| ("limit", setting)));
        let start = ["probehost", "run", probe].map(str::to_owned);
        let flags = flags.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]);
        let dashes = (!command.is_empty()).then(|| "--".to_owned());
        shell_line(start.into_iter().chain(flags).chain(dashes).chain(command.iter().cloned()))
    }
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}
