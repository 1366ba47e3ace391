//! The command line. Scripts are written against it: add flags, and change none.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use nodejs_semver::Version;
use regex::Regex;

use crate::authoring::Language;
use crate::format::limits::Setting;
use crate::format::trace::GeneralCheck;
use crate::format::trace::Severity;
use crate::live::StepCommand;
use crate::run::{DEFAULT_TIMEOUT, Isolation};
use crate::search::{Seeds, Shard};

pub const DEFAULT_OUT: &str = ".probehost/runs";
pub const DEFAULT_LIVE_NAME: &str = "default";
pub const DEFAULT_IDLE: &str = "30m";

/// Finds, shrinks and proves bugs in coding agents and other terminal programs.
#[derive(Parser)]
#[command(
    name = "probehost",
    version,
    after_help = "Examples:
  probehost hunt --target gemini
  probehost run stale_running.wasm --seed 5

Exit codes:
  0 every run passed, 1 a run failed a check, 2 bad usage or an unusable file,
  125 a run ended in error, 130 interrupted"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search a program for bugs, and get each back as one small file
    #[command(after_help = "Examples:
  probehost hunt --target gemini --for 20m
  probehost hunt --for 2m --file notes.txt -- nano notes.txt")]
    Hunt(HuntArgs),

    /// Run a project's reproductions, saved live runs and probes, and compare their snapshots
    #[command(after_help = "Examples:
  probehost test
  probehost test findings --file notes.txt -- ./app notes.txt
  probehost test probes --update")]
    Test(TestArgs),

    /// Show the shipped probes and the built-in targets
    #[command(after_help = "Example:\n  probehost list")]
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        /// Also write the probes' files to this folder
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },

    /// Run a probe against its target
    #[command(after_help = "Examples:
  probehost run stale_running.wasm --seed 5 --release 2.0.15
  probehost run stale_running.wasm --seeds 1..24 --jobs 2 --junit results.xml")]
    Run(RunArgs),

    /// Run a probe on several builds, and show the facts side by side
    #[command(
        after_help = "Example:\n  probehost compare probe.wasm --release 2.0.15 --release 2.2.5"
    )]
    Compare(RunArgs),

    /// Drive a program one step at a time, and save the steps as a probe
    #[command(after_help = "Example:
  probehost live start -- vim
  probehost live type ihello
  probehost live expect hello
  probehost live save typing.probe.json
  probehost live stop")]
    Live(LiveArgs),

    /// Offer the live commands to a coding agent, over MCP on stdio
    #[command(after_help = "Example:\n  probehost mcp --target opencode --release 2.0.15")]
    Mcp(StartArgs),

    /// Find the release that broke a probe, or that fixed it
    #[command(
        after_help = "Example:\n  probehost bisect reconnect_child_family --bad 2.0.15 --good 2.2.5"
    )]
    Bisect(BisectArgs),

    /// Reduce a failing run or a reproduction to a few steps in one file
    #[command(after_help = "Examples:
  probehost shrink .probehost/runs/stale_running-5-* -o repro.wasm
  probehost shrink findings/crash.probe.json")]
    Shrink(ShrinkArgs),

    /// Rerun a passing probe with each of its messages failed in turn
    #[command(
        after_help = "Example:\n  probehost sweep everyday.wasm --release 2.2.5 --jobs 2 --only 'POST .*prompt'"
    )]
    Sweep(SweepArgs),

    /// Merge run folders, or the folders of hunts, into one page. Hunts of several targets give a table
    #[command(after_help = "Example:\n  probehost report shard-1 shard-2 -o summary.html")]
    Report {
        /// Run folders, or folders that hold them
        #[arg(required = true, value_name = "DIR")]
        dirs: Vec<PathBuf>,
        /// The page to write [default: summary.html in the first folder]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Also write JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },

    /// Make a GIF or an MP4 of a run
    #[command(
        after_help = "Example:\n  probehost export .probehost/runs/smoke-1-* -o before.gif --label BEFORE"
    )]
    Export {
        run_dir: PathBuf,
        /// A .gif, or with ffmpeg installed, an .mp4
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// The TUI to show [default: the first]
        #[arg(long, value_name = "NAME")]
        tui: Option<String>,
        /// The footer's label [default: the run's]
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
    },

    /// Show what a probe is and what it uses, without starting its target
    #[command(after_help = "Example:\n  probehost inspect repro.wasm")]
    Inspect {
        probe: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        /// Write the target file that a reproduction was found with to a new file
        #[arg(long, value_name = "FILE.toml")]
        save_target: Option<PathBuf>,
        #[command(flatten)]
        limits: LimitArgs,
    },

    /// Start a new probe project
    #[command(after_help = "Example:\n  probehost new my-probe --lang ts")]
    New {
        dir: PathBuf,
        #[arg(long)]
        lang: Language,
        /// A built-in target, a target file, or a name for your own
        #[arg(long, value_name = "NAME|FILE", default_value = "opencode")]
        target: String,
    },

    /// Build a probe project or a NAME.probe.json into one .wasm file
    #[command(after_help = "Examples:
  probehost build my-probe -o my-probe.wasm
  probehost build probes/typing.probe.json
  probehost build typing.wasm -o probes/typing.probe.json")]
    Build {
        /// A project, a .ts file, a NAME.probe.json, or a .wasm file to pack its snapshots into
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// A .wasm file, or NAME.probe.json for the steps of a shipped probe as text
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },

    /// Remove finished runs, the cache and abandoned temporary folders
    #[command(after_help = "Example:\n  probehost clean")]
    Clean {
        /// The folder that holds the run folders
        #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
        out: PathBuf,
        /// Remove only the releases that have not been used for this long, such as 30d
        #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "out")]
        unused_for: Option<Duration>,
    },

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(probehost completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct RunArgs {
    /// A .wasm probe, a NAME.probe.json, a shipped probe's name, or a .ts file or project folder, which is built first if it has changed
    pub probe: PathBuf,

    /// The seed [default: a random one]
    #[arg(long, value_name = "N", conflicts_with = "seeds")]
    pub seed: Option<u64>,
    /// Run every seed from A to B, both included
    #[arg(long, value_name = "A..B")]
    pub seeds: Option<Seeds>,
    /// How many steps a gauntlet takes
    #[arg(long, value_name = "N")]
    pub steps: Option<NonZeroU32>,
    /// Set one of the probe's parameters; `inspect` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Also fail on this general check: no-crash, terminal-restored, no-orphans,
    /// stays-responsive, idles-quietly, history-is-valid, or all
    #[arg(long, value_name = "NAME", value_parser = parse_checks)]
    pub check: Vec<&'static [GeneralCheck]>,
    /// Replay a trace instead of generating steps
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "seeds", "steps"])]
    pub trace: Option<PathBuf>,

    #[command(flatten)]
    pub target: TargetArgs,

    /// How many runs go on at once
    #[arg(long, value_name = "N", default_value = "1", help_heading = "Campaign")]
    pub jobs: NonZeroUsize,
    /// Do only the Ith of N equal parts of the work
    #[arg(long, value_name = "I/N", default_value = "1/1", help_heading = "Campaign")]
    pub shard: Shard,
    /// Run each seed this many times
    #[arg(long, value_name = "N", default_value = "1", help_heading = "Campaign")]
    pub repeat: NonZeroUsize,
    /// Start no more runs after a failure
    #[arg(long, help_heading = "Campaign")]
    pub fail_fast: bool,

    #[command(flatten)]
    pub confinement: ConfinementArgs,

    /// The folder in which run folders are made
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT, help_heading = "Output")]
    pub out: PathBuf,
    /// Print one JSON object for each run, and nothing else, to stdout
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub junit: Option<PathBuf>,
    /// A caption for the evidence, such as BEFORE
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    pub label: Option<String>,
    /// Mirror the TUI live in this terminal
    #[arg(long, help_heading = "Output")]
    pub watch: bool,
    /// If the probe fails, leave the program running as a live run with this name
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = DEFAULT_LIVE_NAME,
        value_parser = parse_name, conflicts_with_all = ["seeds", "repeat", "watch"], help_heading = "Output")]
    pub keep_alive: Option<String>,
}

#[derive(Args)]
pub struct SweepArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Plant only the faults that match, each written as `ACTION METHOD PATH in PHASE`
    #[arg(long, value_name = "REGEX")]
    pub only: Option<Regex>,
    /// Fail this link: tui, model, mcp, disk, or a TUI's name [default: tui, or model if the target has no server]
    #[arg(long, value_name = "NAME")]
    pub link: Vec<String>,
    /// Begin no fault after this long. The most different ones go first
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time)]
    pub time: Option<Duration>,
}

#[derive(Args)]
pub struct BisectArgs {
    /// A release on which the probe passes
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["release", "bin", "dev", "seeds", "keep_alive", "program", "shard"])]
    pub good: Version,
    /// A release on which it fails, older or newer
    #[arg(long, value_name = "VERSION")]
    pub bad: Version,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct HuntArgs {
    /// How long to search. With proving, a hunt ends within twice that, or a minute
    #[arg(long = "for", value_name = "TIME", default_value = "10m", value_parser = parse_search_time)]
    pub time: Duration,
    /// The first seed [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many runs go on at once [default: as many as keep the cores busy]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Do only the Ith of N equal parts of the work; give all the same --seed
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    /// Hunt with only this probe; it may be repeated [default: every shipped one that suits the target]
    #[arg(long = "probe", value_name = "NAME|FILE|DIR")]
    pub probes: Vec<PathBuf>,
    /// The least severity of a finding that makes the hunt exit 1
    #[arg(long, value_name = "SEVERITY", default_value = "minor")]
    pub fail_on: Severity,

    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub confinement: ConfinementArgs,

    /// The folder for the findings. Those that are there already are checked again first
    #[arg(long, value_name = "DIR", default_value = "findings", help_heading = "Output")]
    pub findings: PathBuf,
    /// Print one JSON object for each finding, and nothing else, to stdout
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub junit: Option<PathBuf>,
}

#[derive(Args)]
pub struct TestArgs {
    /// Probes, or folders that hold them [default: probes and findings]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write the snapshots that are missing or differ, and list those that nothing uses
    #[arg(long)]
    pub update: bool,
    /// How many runs go on at once [default: as many as keep the cores busy]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Do only the Ith of N equal parts of the work
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    /// The seed of each probe that is no reproduction
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "seeds")]
    pub seed: u64,
    /// Run each of those with every seed from A to B, both included
    #[arg(long, value_name = "A..B")]
    pub seeds: Option<Seeds>,
    /// Set a parameter of each probe
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Also fail on this general check, or on all
    #[arg(long, value_name = "NAME", value_parser = parse_checks)]
    pub check: Vec<&'static [GeneralCheck]>,

    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub confinement: ConfinementArgs,

    /// The folder in which run folders are made
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT, help_heading = "Output")]
    pub out: PathBuf,
    /// Print one JSON object for each test, and nothing else, to stdout
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub junit: Option<PathBuf>,
}

#[derive(Args)]
pub struct LiveArgs {
    /// Which live run is meant, if there are several
    #[arg(id = "run", long = "name", global = true, value_name = "NAME", default_value = DEFAULT_LIVE_NAME, value_parser = parse_name)]
    pub name: String,
    /// Print one JSON object in place of the screen
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: LiveCommand,
}

#[derive(Args)]
pub struct StartArgs {
    /// The window's width [default: 80, or for an agent 100]
    #[arg(long, value_name = "N")]
    pub columns: Option<u16>,
    /// The window's height [default: 24, or for an agent 50]
    #[arg(long, value_name = "N")]
    pub rows: Option<u16>,
    /// End the run after this long with no command
    #[arg(long, value_name = "TIME", default_value = DEFAULT_IDLE, value_parser = parse_time)]
    pub idle: Duration,
    /// Also fail on this general check, or on all
    #[arg(long, value_name = "NAME", value_parser = parse_checks)]
    pub check: Vec<&'static [GeneralCheck]>,
    /// Offer the program an MCP tool with this name
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    /// Intercept its changes to files, so that `fault --link disk` can fail them
    #[arg(long)]
    pub disk: bool,
    /// The folder in which the run folder is made
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub confinement: ConfinementArgs,
}

#[derive(Subcommand)]
pub enum LiveCommand {
    /// Start the program, confined, and show its screen once it is ready
    Start(Box<StartArgs>),
    /// Show the screen
    Show {
        /// Write it to this PNG file
        #[arg(long, value_name = "FILE")]
        png: Option<PathBuf>,
    },
    #[command(flatten)]
    Step(Box<StepCommand>),
    /// Type at the program yourself, until you press Ctrl+]
    Attach,
    /// Save the steps so far as a probe
    Save {
        /// NAME.probe.json for a test to commit, NAME.wasm for the same in one file, NAME.ts for its code, or a new folder for a TypeScript project
        path: PathBuf,
    },
    /// End the run, and give its verdict
    Stop,
}

#[derive(Args, Clone)]
pub struct TargetArgs {
    /// A built-in target or a target file [default: the one that the probe names, or for test, hunt and live, probehost.toml]
    #[arg(long = "target", value_name = "NAME|FILE.toml", help_heading = "Target")]
    pub name: Option<String>,
    /// Run this binary
    #[arg(long, value_name = "PATH", help_heading = "Target")]
    pub bin: Vec<PathBuf>,
    /// Run this release, or `latest`, fetched once into the cache
    #[arg(long, value_name = "VERSION", help_heading = "Target")]
    pub release: Vec<String>,
    /// Run this source checkout
    #[arg(long, value_name = "DIR", help_heading = "Target")]
    pub dev: Vec<PathBuf>,
    /// Copy this file or folder into the project, where the target starts
    #[arg(long, value_name = "PATH", help_heading = "Target")]
    pub file: Vec<PathBuf>,
    /// Run this command, in place of a target
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["name", "release", "dev"], help_heading = "Target")]
    pub program: Vec<String>,
}

#[derive(Args)]
pub struct ConfinementArgs {
    /// The time limit of one run
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT, value_parser = parse_time, help_heading = "Confinement")]
    pub timeout: Duration,
    /// Whether the target runs in namespaces of its own
    #[arg(long, value_name = "MODE", default_value = "auto", help_heading = "Confinement")]
    pub isolation: Isolation,
    /// Let the target read this folder
    #[arg(long, value_name = "DIR", help_heading = "Confinement")]
    pub expose: Vec<PathBuf>,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
pub struct LimitArgs {
    /// Change a limit: probe-size, memory, host-memory, input, output, terminals, handles, http-body, proxy-buffer, workspace, evidence, target-memory, target-disk or target-processes
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Confinement")]
    pub limit: Vec<Setting>,
}

#[derive(Args)]
pub struct ShrinkArgs {
    /// The folder of a run that failed, or a reproduction
    #[arg(value_name = "RUN_DIR|FILE")]
    pub run_dir: PathBuf,
    /// The reproduction to write: NAME.wasm, or NAME.probe.json for a shipped probe [default: FILE itself]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the best so far after this long
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_time)]
    pub budget: Duration,
    /// How many runs go on at once [default: as many as keep the cores busy]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,

    /// The target file with the secrets that the run folder left out [default: the run's own]
    #[arg(long, value_name = "FILE.toml", help_heading = "Target")]
    pub target: Option<PathBuf>,
    /// Take the private files that the run folder left out from here [default: as in the run]
    #[arg(long, value_name = "PATH", help_heading = "Target")]
    pub file: Vec<PathBuf>,
    /// The command with the secrets that the run folder left out [default: the run's own]
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "target", help_heading = "Target")]
    pub program: Vec<String>,
    /// Run this binary [default: the run's own]
    #[arg(long, value_name = "PATH", group = "build", help_heading = "Target")]
    pub bin: Option<PathBuf>,
    /// Run this release
    #[arg(long, value_name = "VERSION", group = "build", help_heading = "Target")]
    pub release: Option<String>,
    /// Run this source checkout
    #[arg(long, value_name = "DIR", group = "build", help_heading = "Target")]
    pub dev: Option<PathBuf>,

    /// Whether the target runs in namespaces of its own [default: as in the run]
    #[arg(long, value_name = "MODE", help_heading = "Confinement")]
    pub isolation: Option<Isolation>,
    /// Let the target read this folder, in place of those that the run exposed
    #[arg(long, value_name = "DIR", help_heading = "Confinement")]
    pub expose: Vec<PathBuf>,
}

pub fn parse_checks(name: &str) -> Result<&'static [GeneralCheck], String> {
    let all = GeneralCheck::value_variants();
    match all.iter().find(|check| check.to_string() == name) {
        Some(check) => Ok(std::slice::from_ref(check)),
        None if name == "all" => Ok(all),
        None => {
            let names: Vec<_> = all.iter().map(ToString::to_string).collect();
            Err(format!("the checks are {}, and `all`", names.join(", ")))
        }
    }
}

fn parse_name(name: &str) -> Result<String, String> {
    let is_plain = (1..=32).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain
        .then(|| name.to_owned())
        .ok_or_else(|| "a name is up to 32 letters, digits, - and _".into())
}

fn parse_search_time(text: &str) -> Result<Duration, String> {
    parse_time(text)
        .map_err(|error| format!("{error}; `probehost test` replays findings with no search"))
}

pub fn parse_time(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    match humantime::parse_duration(text) {
        Ok(time) if !time.is_zero() && time <= YEAR => Ok(time),
        _ => Err("expected a time such as 90s or 5m".into()),
    }
}
