//! Turns flags into jobs and plans. All bad input is refused here, before anything starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, iter};

use anyhow::{Context, anyhow, bail, ensure};
use clap::ArgMatches;

use super::args::{ConfinementArgs, LimitArgs, RunArgs, ShrinkArgs, TargetArgs};
use super::output::{note, plain, say};
use super::{Result, usage};
use crate::authoring;
use crate::format::findings::Findings;
use crate::format::folder::RunFolder;
use crate::format::limits::Limits;
use crate::format::probe::{
    Description, Pair, ProbeFile, Reproduction, TargetSource, without_own_folders,
};
use crate::format::target::{Known, Origin, PROJECT_FILE, Target};
use crate::format::trace::{GeneralCheck, Trace};
use crate::report;
use crate::run::{Isolation, Job, JobBuilder, LoadedProbe, Names, Plan, Scratch, Settings};
use crate::search::Seeds;
use crate::target::{Binary, Project, Wanted, command_line, redact_command};
use crate::util::cache::Cache;
use crate::util::state_folder;
use crate::util::text::shell_line;

/// A seed that the host picks is short enough to type.
const RANDOM_SEEDS: u64 = 1_000_000;

pub struct Setup<'a> {
    args: &'a RunArgs,
    jobs: JobBuilder,
    probe: LoadedProbe,
    pub target: Arc<Target>,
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
    let found = ProbeFile::find(&file, limits).and_then(|it| it.with_snapshots_of(path));
    let found = found.map_err(usage)?;
    // A cache that cannot be written is no fault of the probe's.
    let mut probe = LoadedProbe::load(found, &file, limits, cache).map_err(|error| {
        if error.is::<crate::util::cache::Unwritable>() { error.into() } else { usage(error) }
    })?;
    // Whoever builds sources has trusted them with the compiler already.
    probe.is_trusted |= file != path;
    if let Some(Pair { text, wasm }) = Pair::of(path).filter(|pair| pair.has_drifted(limits)) {
        let [text, wasm] = [text, wasm].map(|it| it.display().to_string());
        note(&format!(
            "{text} and {wasm} differ, and this uses {}; `{}` makes the .wasm from the text",
            path.display(),
            shell_line(["probehost", "build", &text])
        ));
    }
    Ok(probe)
}

/// For a command that has no probe to name its target.
pub fn job_builder(
    command: &str,
    target: &TargetArgs,
    confinement: &ConfinementArgs,
    out: PathBuf,
) -> Result<JobBuilder> {
    let target = target.or_working_folders();
    let named = target.required(command).map_err(usage)?;
    target.builder(Cache::open()?, &named, confinement.settings(out, None)?, None)
}

/// For repeating a stored run, with its own target, binary and settings unless flags replace them.
/// Its `out` folder is a temporary one, which is not yet made.
pub fn job_builder_for_run(run: &RunFolder, args: &ShrinkArgs) -> Result<(JobBuilder, Binary)> {
    let (target, names) = restore_target(run, args).map_err(usage)?;
    let mut settings = Settings::of_run(&run.manifest, report::render, Scratch::fresh_path()?);
    if args.isolation.is_none() && settings.isolation == Isolation::Off {
        say("warning: shrinking without isolation, as the run itself was made");
    }
    settings.isolation = args.isolation.unwrap_or(settings.isolation);
    // The run's folder has the probe without the file's steps, which must not make those trusted.
    if args.run_dir.is_file() && settings.isolation == Isolation::Auto {
        settings.isolation = Isolation::Required;
    }
    if !args.expose.is_empty() {
        settings.expose = exposable(&args.expose)?;
    }
    for missing in settings.expose.extract_if(.., |folder| !folder.exists()) {
        say(plain(&format!("warning: the run exposed {}, which is not here", missing.display())));
    }
    let cache = Cache::open()?;
    let binary = resolve(&target, args.build().or(Some(run.manifest.origin.clone())), &cache)?;
    let builder = JobBuilder::new(cache, target, settings, names);
    builder.stored.missing.iter().for_each(|sentence| note(sentence));
    Ok((builder, binary))
}

impl ShrinkArgs {
    pub fn build(&self) -> Wanted {
        (self.release.clone().map(Origin::Release))
            .or(self.bin.clone().map(Origin::Bin))
            .or(self.dev.clone().map(Origin::Dev))
    }
}

/// A run's stored target, with what it left out read again from the operator's files.
fn restore_target(run: &RunFolder, args: &ShrinkArgs) -> anyhow::Result<(Target, Names)> {
    let mut target = Target::load(&run.dir.join(RunFolder::TARGET))?;
    target.built_in = run.manifest.has_built_in_target();
    let (mut names, mut project) = (Names::for_replay(run, &target), target.project()?);
    let original = names.target.as_ref().map(PathBuf::from).filter(|file| file.is_file());
    if let Some(file) = args.target.clone().or(original) {
        (target, names.target) = (Target::load(&file)?, Some(file.display().to_string()));
    }
    if !args.program.is_empty() {
        (target, names.target) = (command_line::target(&args.program)?, None);
        names.command.clone_from(&args.program);
    }
    names.files.retain(|path| path.exists());
    if !args.file.is_empty() {
        names.files.clone_from(&args.file);
    }
    let paths = [listed_copies(&target)?, names.files.clone()].concat();
    project.restore_from(copy_files(&paths, &names.command)?);
    Ok((target.with_project(project)?, names))
}

/// A target file may be a stranger's, so it can ask only for what is in the working folder.
fn listed_copies(target: &Target) -> anyhow::Result<Vec<PathBuf>> {
    for path in &target.copy {
        let cannot =
            || format!("cannot copy {}, which the target lists under `copy`", path.display());
        let real = path.canonicalize().with_context(cannot)?;
        ensure!(
            real.starts_with(std::env::current_dir()?),
            "{}: it is outside the working folder",
            cannot()
        );
    }
    Ok(target.copy.clone())
}

/// The bugs that a target lists as known, and those that the working folder's project does.
pub fn known_bugs(target: &Target) -> Result<Vec<Known>> {
    let of_project =
        Target::of_working_folder().map_err(usage)?.into_iter().flat_map(|it| it.known);
    Ok(target
        .known
        .iter()
        .cloned()
        .chain(of_project.filter(|it| !target.known.contains(it)))
        .collect())
}

fn copy_files(paths: &[PathBuf], command: &[String]) -> anyhow::Result<Project> {
    let packages = command_line::package_folders(command);
    let project = Project::copy(paths, command_line::script(command), move |path: &Path| {
        let is_ours = path.ends_with(state_folder::NAME) || path.join(Findings::RECORD).exists();
        is_ours || packages.iter().any(|folder| folder == path)
    })?;
    for path in &project.skipped {
        note(&format!("left out {}, which is no plain file", path.display()));
    }
    Ok(project)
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

    /// The target that the operator named, if any.
    fn target(&self) -> anyhow::Result<Option<Target>> {
        if self.program.is_empty() {
            self.name.as_deref().map(Target::named_by_operator).transpose()
        } else {
            command_line::target(&self.program).map(Some)
        }
    }

    pub fn names_a_target(&self) -> bool {
        self.name.is_some() || !self.program.is_empty()
    }

    /// These flags, and if they name no target, the file of the working folder's project.
    pub fn or_working_folders(&self) -> Self {
        let applies = !self.names_a_target() && Path::new(PROJECT_FILE).symlink_metadata().is_ok();
        Self {
            name: self.name.clone().or(applies.then(|| PROJECT_FILE.to_owned())),
            ..self.clone()
        }
    }

    /// For a command that has no probe to name one.
    pub fn required(&self, command: &str) -> anyhow::Result<Target> {
        self.or_working_folders().target()?.with_context(|| {
            format!("{command} needs a --target, such as one that `probehost list` shows, a command after `--`, or a {PROJECT_FILE}")
        })
    }

    /// Copies the operator's files into `target`. `probe` is given if it is known already.
    pub fn builder(
        &self,
        cache: Cache,
        target: &Target,
        settings: Settings,
        probe: Option<&LoadedProbe>,
    ) -> Result<JobBuilder> {
        let mut paths = [listed_copies(target).map_err(usage)?, self.file.clone()].concat();
        let copies = copy_files(&paths, &self.program).map_err(usage)?;
        paths.extend(command_line::script(&self.program).map(Path::to_owned));
        let target = target.with_project(target.project()?.overlaid_by(copies)).map_err(usage)?;
        if self.file.is_empty() && probe.is_none_or(|it| it.file.reproduction.is_none()) {
            let named = self.program.iter().skip(1).map(PathBuf::from);
            for file in named.filter(|it| it.is_file() && !paths.contains(it)) {
                let file = file.display();
                note(&format!("the program does not see your {file}; --file gives it a copy"));
            }
        }
        let names = Names {
            target: self.name.clone(),
            files: self.file.clone(),
            command: self.program.clone(),
            ..Names::default()
        };
        let builder = JobBuilder::new(cache, target, settings, names);
        let private = builder.stored.left_out.names().join(", ");
        if !private.is_empty() {
            note(&format!("no stored file will hold {private}"));
        }
        Ok(builder)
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
        let expose = exposable(&self.expose)?;
        Ok(Settings { isolation, expose, limits, timeout, label, out, render: report::render })
    }
}

/// Picks a seed, and says which.
pub fn random_seed() -> anyhow::Result<u64> {
    let seed =
        getrandom::u64().map_err(|error| anyhow!("cannot pick a seed: {error}"))? % RANDOM_SEEDS;
    say(format_args!("seed {seed}"));
    Ok(seed)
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
        let target = target_of(&args.probe, &probe, &args.target);
        let settings = args.confinement.settings(args.out.clone(), args.label.clone())?;
        let plan = first_plan(args, &probe).map_err(usage)?;
        let seeds = args.seeds.clone().unwrap_or(Seeds(plan.trace.seed..=plan.trace.seed));
        let jobs = args.target.builder(cache, &target.map_err(usage)?, settings, Some(&probe))?;
        Ok(Self { args, target: Arc::clone(&jobs.target), jobs, probe, plan, seeds })
    }

    pub fn load_shipped(&self, name: &str) -> anyhow::Result<LoadedProbe> {
        self.jobs.shipped(name)
    }

    pub fn job(&self, wanted: Wanted) -> Result<Job<'_>> {
        let binary = resolve(&self.target, wanted, &self.jobs.cache)?;
        if let Some(found) = self
            .probe
            .file
            .reproduction
            .as_ref()
            .filter(|it| it.found_on.version != binary.version && !it.check.is_empty())
        {
            let (check, name, version) =
                (&found.check, &found.found_on.name, &found.found_on.version);
            note(&format!("this reproduction failed {check} on {name} {version}"));
        }
        self.jobs.job(&self.probe, &self.args.probe.display().to_string(), &binary).map_err(usage)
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

/// `path` is what the operator called the probe.
pub fn target_of(path: &Path, probe: &LoadedProbe, flags: &TargetArgs) -> anyhow::Result<Target> {
    let own_target = path.join(RunFolder::TARGET);
    let found = probe
        .file
        .reproduction
        .as_ref()
        .and_then(|it| Some((it.target.as_ref()?, &it.found_on.name)));
    let carried = probe.file.reproduction.as_ref().and_then(Reproduction::target_file);
    let carried = carried.and_then(|text| Target::parse(text).ok());
    let command = carried.as_ref().map(|it| redact_command(&it.command_line)).unwrap_or_default();
    let given = without_own_folders(&redact_command(&flags.program));
    if !command.is_empty() && !given.is_empty() && without_own_folders(&command) != given {
        note(&format!("this reproduction was found with {}", shell_line(&command)));
    }
    match (flags.target()?, found) {
        (Some(target), _) => Ok(target),
        (None, _) if !command.is_empty() => {
            let path = path.display().to_string();
            bail!(
                "{path} was found with a command, and a probe never chooses the program. If you trust it, run\n  {} -- {}",
                shell_line(["probehost", "run", &path]),
                shell_line(&command)
            )
        }
        (None, Some((TargetSource::BuiltIn | TargetSource::BuiltInWithFiles(_), name))) => {
            Target::named_by_probe(Some(name))
        }
        (None, Some((TargetSource::File(_), name))) => {
            let path = path.display().to_string();
            let copy = carried.filter(|it| !it.has_only_files()).map(|_| {
                format!(
                    ". `{}` writes out the copy that it carries; read that first, since it names the \
                     programs to run",
                    shell_line(["probehost", "inspect", &path, "--save-target", "target.toml"])
                )
            });
            bail!(
                "{path} was found with a target file, `{name}`, and on another target its verdict would \
                 mean nothing. Pass that file with --target{}",
                copy.unwrap_or_default()
            )
        }
        (None, None) if own_target.exists() => Target::load(&own_target),
        (None, None) => Target::named_by_probe(probe.description.target.as_deref()),
    }
}

/// The folders of `--expose`, by names that hold in the target's own root.
fn exposable(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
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
    let plan = match (&args.trace, &probe.file.reproduction) {
        (Some(path), _) => {
            let mut trace = Trace::load(path)?;
            if let Some(gauntlet) = &description.gauntlet {
                trace.steps.iter_mut().for_each(|step| gauntlet.respell(step));
            }
            description
                .check_trace(&trace)
                .with_context(|| format!("cannot use the trace {}", path.display()))?;
            Plan::given(trace)
        }
        (None, Some(reproduction)) => {
            let generates = args.seed.is_some() || args.seeds.is_some() || args.steps.is_some();
            ensure!(
                !generates,
                "{} is a reproduction with its own seed and steps; use --repeat to run it often",
                args.probe.display()
            );
            Plan::reproduction(reproduction)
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
    with_settings(plan, description, &args.set, &args.check)
}

/// Gives each parameter a value: that of `--set`, the trace's or the default.
pub fn with_settings(
    mut plan: Plan,
    description: &Description,
    settings: &[String],
    checks: &[&[GeneralCheck]],
) -> anyhow::Result<Plan> {
    let mut parameters = description.defaults();
    parameters.append(&mut plan.trace.parameters);
    for setting in settings {
        parameters.extend([description.read_setting(setting)?]);
    }
    plan.trace.parameters = parameters;
    plan.trace.checks.extend(checks.concat());
    Ok(plan)
}
