//! Turns `run`'s flags into jobs and plans. All bad input is refused here, before anything starts.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread::available_parallelism;
use std::{fs, iter};

use anyhow::{Context, anyhow, bail, ensure};
use clap::ArgMatches;

use super::args::{ConfinementArgs, LimitArgs, RunArgs, TargetArgs};
use super::output::{plain, say};
use super::{Result, usage};
use crate::authoring;
use crate::campaign::Seeds;
use crate::evidence::findings::Findings;
use crate::format::folder::RunFolder;
use crate::format::limits::Limits;
use crate::format::probe::{ProbeFile, Reproduction, TargetSource};
use crate::format::target::command_line::{self, Project};
use crate::format::target::{Binary, Origin, Target, Wanted};
use crate::format::trace::Trace;
use crate::run::{Job, LoadedProbe, Names, Plan, Settings};
use crate::util::cache::Cache;
use crate::util::text::shell_line;

/// A seed that the host picks is short enough to type.
const RANDOM_SEEDS: u64 = 1_000_000;
const MOST_DEFAULT_JOBS: usize = 8;

pub struct Setup<'a> {
    args: &'a RunArgs,
    cache: Cache,
    probe: LoadedProbe,
    pub target: Target,
    settings: Settings,
    /// The first run. The others differ only in their seed.
    pub plan: Plan,
    pub seeds: Seeds,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        self.limit.iter().copied().collect()
    }
}

/// Loads a probe's file or a shipped probe, or builds and loads a project.
pub fn load_probe(path: &Path, limits: &Limits, cache: &Cache) -> Result<LoadedProbe> {
    let file = if path.is_dir() {
        authoring::build_if_changed(path).map_err(usage)?
    } else if path.extension().is_some_and(|end| end == "ts") {
        authoring::build_one_file(path, cache).map_err(usage)?
    } else {
        path.to_owned()
    };
    let found = ProbeFile::find(&file, limits).map_err(usage)?;
    // A cache that cannot be written is no fault of the probe's.
    LoadedProbe::load(found, &file, limits, cache).map_err(|error| {
        if error.is::<crate::util::cache::Unwritable>() { error.into() } else { usage(error) }
    })
}

impl TargetArgs {
    /// The builds that `--release`, `--bin` and `--dev` name, in the order in which they were given.
    pub fn builds(&self, flags: &ArgMatches) -> Vec<Origin> {
        let places = |flag: &str| flags.indices_of(flag).into_iter().flatten();
        let mut builds: Vec<_> = places("release")
            .zip(self.release.iter().cloned().map(Origin::Release))
            .chain(places("bin").zip(self.bin.iter().cloned().map(Origin::Bin)))
            .chain(places("dev").zip(self.dev.iter().cloned().map(Origin::Dev)))
            .collect();
        builds.sort_by_key(|(place, _)| *place);
        builds.into_iter().map(|(_, origin)| origin).collect()
    }

    /// The target that the operator gave, if any. `carried` is the text of a reproduction's.
    pub fn target(&self, carried: Option<&str>) -> anyhow::Result<Option<Target>> {
        if self.program.is_empty() {
            return self.name.as_deref().map(Target::named_by_operator).transpose();
        }
        let is_ours =
            |path: &Path| path.ends_with(".probehost") || path.join(Findings::RECORD).exists();
        let project = match carried.filter(|_| self.file.is_empty()) {
            Some(source) => Project::of(source)?,
            None => Project::copy(&self.file, is_ours)?,
        };
        for path in &project.left_out {
            say(plain(&format!("note: left out {}, which is no plain file", path.display())));
        }
        let uncopied = self.program.iter().skip(1).filter(|word| Path::new(word).is_file());
        for word in uncopied.filter(|_| self.file.is_empty() && carried.is_none()) {
            say(plain(&format!(
                "note: the program does not see your {word}; --file gives it a copy"
            )));
        }
        command_line::target(&self.program, project).map(Some)
    }

    /// For a command that has no probe to name one.
    pub fn required(&self, command: &str) -> anyhow::Result<Target> {
        self.target(None)?.with_context(|| {
            format!("{command} needs a --target, such as one that `probehost list` shows, or a command after `--`")
        })
    }

    pub fn names(&self, probe: String) -> Names {
        Names {
            probe,
            target: self.name.clone(),
            files: self.file.clone(),
            command: self.program.clone(),
        }
    }

    pub fn one_build(&self, flags: &ArgMatches) -> Result<Wanted> {
        let mut builds = self.builds(flags);
        if builds.len() > 1 {
            return Err(usage(anyhow!(
                "give only one of --release, --bin and --dev; `probehost compare` takes several"
            )));
        }
        Ok(builds.pop())
    }
}

impl ConfinementArgs {
    pub fn settings(&self, out: PathBuf, label: Option<String>) -> Result<Settings> {
        let (isolation, limits, timeout) = (self.isolation, self.limits.limits(), self.timeout);
        Ok(Settings { isolation, expose: exposable(&self.expose)?, limits, timeout, label, out })
    }
}

/// Picks a seed, and says which.
pub fn random_seed() -> anyhow::Result<u64> {
    let seed =
        getrandom::u64().map_err(|error| anyhow!("cannot pick a seed: {error}"))? % RANDOM_SEEDS;
    say(format_args!("seed {seed}"));
    Ok(seed)
}

/// As many as there are cores, within reason.
pub fn jobs_or_default(jobs: Option<NonZeroUsize>) -> usize {
    jobs.map_or_else(
        || available_parallelism().map_or(1, usize::from).min(MOST_DEFAULT_JOBS),
        usize::from,
    )
}

/// Finds a target's binary and says which it is.
pub fn resolve(target: &Target, wanted: Wanted, cache: &Cache) -> Result<Binary> {
    let binary = Binary::resolve(target, wanted, cache, |note| say(plain(note)))?;
    if let Some(place) = binary.place() {
        say(plain(&format!("{} {}  {}", target.name, binary.version, place.display())));
    }
    Ok(binary)
}

impl<'a> Setup<'a> {
    pub fn new(args: &'a RunArgs) -> Result<Self> {
        let (cache, limits) = (Cache::open()?, args.confinement.limits.limits());
        let probe = load_probe(&args.probe, &limits, &cache)?;
        probe.accepts(args.confinement.isolation).map_err(usage)?;
        let target = target(args, &probe);
        let settings = args.confinement.settings(args.out.clone(), args.label.clone())?;
        let plan = first_plan(args, &probe).map_err(usage)?;
        let seeds = args.seeds.clone().unwrap_or(Seeds(plan.trace.seed..=plan.trace.seed));
        Ok(Self { args, cache, probe, target: target.map_err(usage)?, settings, plan, seeds })
    }

    pub fn load_shipped(&self, name: &str) -> anyhow::Result<LoadedProbe> {
        LoadedProbe::shipped(name, &self.settings.limits, &self.cache)
    }

    pub fn job(&self, wanted: Wanted) -> Result<Job<'_>> {
        let binary = resolve(&self.target, wanted, &self.cache)?;
        if let Some(found) = self
            .probe
            .file
            .reproduction
            .as_ref()
            .filter(|it| it.found_on.version != binary.version && !it.check.is_empty())
        {
            let (check, name, version) =
                (&found.check, &found.found_on.name, &found.found_on.version);
            say(plain(&format!("note: this reproduction failed {check} on {name} {version}")));
        }
        let names = self.args.target.names(self.args.probe.display().to_string());
        Ok(Job::new(&self.probe, &self.target, binary, self.settings.clone(), &self.cache, names))
    }

    /// How many runs [`Self::plans`] gives.
    pub fn runs(&self) -> u64 {
        self.args.shard.share(self.seeds.count()).saturating_mul(self.args.repeat.get() as u64)
    }

    /// This shard's seeds, each with its repeats.
    pub fn plans(&self) -> impl Iterator<Item = Plan> + Send + use<> {
        let (first, repeat) = (self.plan.clone(), self.args.repeat.get());
        self.args.shard.take(self.seeds.0.clone()).flat_map(move |seed| {
            let mut plan = first.clone();
            plan.trace.seed = seed;
            iter::repeat_n(plan, repeat)
        })
    }
}

fn target(args: &RunArgs, probe: &LoadedProbe) -> anyhow::Result<Target> {
    let own_target = args.probe.join(RunFolder::TARGET);
    let found = probe
        .file
        .reproduction
        .as_ref()
        .and_then(|it| Some((it.target.as_ref()?, &it.found_on.name)));
    let carried = probe.file.reproduction.as_ref().and_then(Reproduction::target_file);
    let command = carried
        .map(Target::parse)
        .and_then(anyhow::Result::ok)
        .map(|it| it.command_line)
        .unwrap_or_default();
    if !command.is_empty() && !args.target.program.is_empty() && command != args.target.program {
        say(plain(&format!("note: this reproduction was found with {}", shell_line(&command))));
    }
    match (args.target.target(carried)?, found) {
        (Some(target), _) => Ok(target),
        (None, _) if !command.is_empty() => {
            let path = args.probe.display().to_string();
            bail!(
                "{path} was found with a command, and a probe never chooses the program. If you trust it, run\n  {} -- {}",
                shell_line(["probehost", "run", &path]),
                shell_line(&command)
            )
        }
        (None, Some((TargetSource::BuiltIn, name))) => Target::named_by_probe(Some(name)),
        (None, Some((TargetSource::File(_), name))) => {
            let path = args.probe.display().to_string();
            bail!(
                "{path} was found with a target file, `{name}`, and on another target its verdict would \
                 mean nothing. Pass that file with --target. `{}` writes out the copy that it carries; \
                 read that first, since it names the programs to run",
                shell_line(["probehost", "inspect", &path, "--save-target", "target.toml"])
            )
        }
        (None, None) if own_target.exists() => Target::load(&own_target),
        (None, None) => Target::named_by_probe(probe.description.target.as_deref()),
    }
}

/// The folders of `--expose`, by names that hold in the target's own root.
pub fn exposable(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    folders.iter().map(|folder| exposable_name(folder).map_err(usage)).collect()
}

fn exposable_name(folder: &Path) -> anyhow::Result<PathBuf> {
    let real =
        fs::canonicalize(folder).with_context(|| format!("cannot expose {}", folder.display()))?;
    let covers_own = ["/tmp", "/proc", "/dev"].iter().any(|own| Path::new(own).starts_with(&real));
    ensure!(
        !covers_own,
        "cannot expose {}, because the target has its own; name a folder inside it",
        real.display()
    );
    // A link is exposed under both of its names.
    Ok(if folder.components().any(|part| part == std::path::Component::ParentDir) {
        real
    } else {
        std::path::absolute(folder)?
    })
}

fn first_plan(args: &RunArgs, probe: &LoadedProbe) -> anyhow::Result<Plan> {
    let description = &probe.description;
    let mut plan = match (&args.trace, &probe.file.reproduction) {
        (Some(path), _) => {
            let mut trace = Trace::load(path)?;
            if let Some(gauntlet) = &description.gauntlet {
                trace.steps.iter_mut().for_each(|step| gauntlet.respell(step));
            }
            description
                .check_trace(&trace)
                .with_context(|| format!("cannot use the trace {}", path.display()))?;
            Plan::replay(trace)
        }
        (None, Some(reproduction)) => {
            let rolls = args.seed.is_some() || args.seeds.is_some() || args.steps.is_some();
            ensure!(
                !rolls,
                "{} is a reproduction with its own seed and steps; use --repeat to run it often",
                args.probe.display()
            );
            Plan::reproduction(reproduction.trace.clone())
        }
        (None, None) => {
            ensure!(
                args.steps.is_none() || description.gauntlet.is_some(),
                "--steps is for gauntlets, and {} is none",
                description.name
            );
            let seed = args.seed.or(args.seeds.as_ref().map(|seeds| *seeds.0.start()));
            let seed = seed.map_or_else(random_seed, Ok)?;
            let trace = Trace::new(&description.name, seed, Default::default());
            Plan { steps: args.steps.map(Into::into), ..Plan::seeded(trace) }
        }
    };
    let mut parameters = description.defaults();
    parameters.append(&mut plan.trace.parameters);
    for setting in &args.set {
        parameters.extend([description.read_setting(setting)?]);
    }
    plan.trace.parameters = parameters;
    plan.trace.checks.extend(args.check.concat());
    Ok(plan)
}
