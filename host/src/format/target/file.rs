//! The keys of a target file, and how one is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use super::agent::{AgentSection, Keys};
use super::crash_pattern::CrashPattern;
use super::left_out::LeftOut;
use super::model::ModelSection;
use super::release::Release;
use super::template::Template;
use super::values::{CommandLine, Files, PathPattern, Pattern, Variables, Variant, WorkspacePath};
use crate::format::document;

/// Version 4 adds `script` and `redacted` to the entries of `[files]`.
pub const VERSION: u32 = 4;

/// Each built-in target's name and file. The list is data too, and lives beside the files.
pub const BUILT_IN: &[(&str, &str)] = include!("../../../targets/index.in");

/// The target file that `test`, `hunt` and `live` take from the working folder.
pub const PROJECT_FILE: &str = "probehost.toml";

/// The target of a probe that names none.
const NOTHING: (&str, &str) = ("none", "version = 1\nname = \"none\"\n");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The file's text. It may hold secrets, so only [`Self::stored`] is ever written down.
    #[serde(skip)]
    pub source: String,
    /// Whether it came with probehost, and not from a file of the operator's.
    #[serde(skip)]
    pub built_in: bool,
    version: u32,
    pub name: String,
    /// The words after `--`, for a target that was made from those.
    #[serde(default)]
    pub command_line: Vec<String>,
    /// What the run folder keeps of the workspace.
    #[serde(default)]
    pub logs: Vec<PathPattern>,
    /// The commands that may outlive what started them.
    #[serde(default)]
    pub daemons: Vec<Pattern>,
    #[serde(default)]
    pub deliberate: Vec<Deliberate>,
    #[serde(default)]
    pub known: Vec<Known>,
    /// What is copied into the project, as by `--file`.
    #[serde(default)]
    pub copy: Vec<PathBuf>,
    /// More ways in which the program reports a crash.
    #[serde(default)]
    pub crashes: Vec<CrashPattern>,
    pub binary: Option<BinarySection>,
    pub release: Option<Release>,
    pub dev: Option<Dev>,
    #[serde(default)]
    pub env: Variables,
    #[serde(default)]
    pub files: Files,
    #[serde(default)]
    pub left_out: LeftOut,
    pub server: Option<Server>,
    pub tui: Option<Tui>,
    #[serde(default)]
    pub http: Http,
    #[serde(default)]
    pub model: ModelSection,
    pub agent: Option<AgentSection>,
    #[serde(default)]
    pub disk: DiskSection,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiskSection {
    /// The files that do not matter. No sweep fails them, and no check judges them.
    pub ignore: Vec<PathPattern>,
}

/// A behaviour that a check would take for a bug, and that the program's makers intend.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deliberate {
    pub signature: String,
    pub reason: String,
}

/// A bug that is not fixed yet. It is still looked for, but fails no suite and no hunt.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub signature: String,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BinarySection {
    /// A name to look up on PATH, or a path.
    pub name: String,
    pub version_args: Option<Vec<String>>,
    /// Its first group is the version. A binary whose answer does not match is refused.
    pub version_pattern: Option<Pattern>,
    /// The next step for someone whose binary is missing or refused.
    pub hint: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dev {
    /// Stands in for `{bin}`.
    pub command: CommandLine,
    /// Symlinks to make in the workspace.
    #[serde(default)]
    pub links: BTreeMap<WorkspacePath, Template>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub command: CommandLine,
    #[serde(default)]
    pub env: Variables,
    #[serde(default)]
    pub variants: BTreeMap<String, Variant>,
    /// Ready once a GET of this path succeeds. Without it, once the port accepts a connection.
    pub ready_path: Option<String>,
    /// Not ready before a line of output has matched this.
    pub ready_output: Option<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tui {
    pub command: CommandLine,
    #[serde(default)]
    pub env: Variables,
    #[serde(default)]
    pub variants: BTreeMap<String, Variant>,
    /// Ready once the screen matches this.
    pub ready: Option<Pattern>,
    /// The keys that leave it, once it is ready.
    pub exit: Option<Keys>,
    #[serde(default)]
    pub keyboard: Keyboard,
}

/// Which keyboard protocols a terminal has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keyboard {
    #[default]
    Xterm,
    Kitty,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Http {
    #[serde(default)]
    pub headers: Variables,
    /// Sends Basic authentication with this user and the run's password.
    pub basic_auth_user: Option<String>,
    /// Matches a path segment that differs from run to run.
    pub id_pattern: Option<Pattern>,
}

impl Target {
    pub fn exit_keys(&self) -> Option<&Keys> {
        let of_agent = self.agent.as_ref().and_then(|agent| agent.exit.as_ref());
        of_agent.or(self.tui.as_ref()?.exit.as_ref())
    }

    pub fn parse(source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if let Ok(Versioned { version }) = toml::from_str(source) {
            document::require_version(version, VERSION)?;
        }
        let mut target: Self =
            toml::from_str(source).map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        ensure!(!target.name.trim().is_empty(), "`name` is empty");
        ensure!(target.release.is_none() || target.binary.is_some(), "[release] needs a [binary]");
        ensure!(target.agent.is_none() || target.tui.is_some(), "[agent] needs a [tui]");
        let has_a_sign = |agent: &AgentSection| agent.busy.is_some() || agent.idle.is_some();
        ensure!(target.agent.as_ref().is_none_or(has_a_sign), "[agent] needs `busy` or `idle`");
        if target.version < 3 && !target.command_line.is_empty() {
            target.left_out = LeftOut::of_old_copies(target.files.keys().map(|path| &*path.0));
        }
        Ok(Self { source: source.to_owned(), ..target })
    }

    /// The target that a changed copy of this one's text describes.
    pub fn rewritten(&self, mut table: toml::Table) -> Result<Self> {
        table.insert("version".into(), VERSION.into());
        // The copies are in it by now.
        table.remove("copy");
        let (built_in, binary) = (self.built_in, self.binary.clone());
        Ok(Self { built_in, binary, ..Self::parse(&table.to_string())? })
    }

    pub fn load(path: &Path) -> Result<Self> {
        let mut target = Self::parse(&document::read_text(path)?)
            .with_context(|| format!("cannot use the target {}", path.display()))?;
        // A relative path means the same wherever probehost is started.
        if let Some(binary) = target.binary.as_mut().filter(|binary| binary.name.contains('/')) {
            binary.name = path.with_file_name(&binary.name).display().to_string();
        }
        Ok(target)
    }

    /// Its text, for a file in `folder`. A binary below the working folder is named from there, so
    /// that the two can be committed together.
    pub fn source_for(&self, folder: &Path) -> Result<String> {
        let mut table: toml::Table = toml::from_str(&self.source)?;
        let name = table.get_mut("binary").and_then(|it| it.get_mut("name"));
        let binary = self.binary.as_ref().filter(|it| it.name.contains('/'));
        let Some((name, binary)) = name.zip(binary) else { return Ok(self.source.clone()) };
        let (path, here) = (std::path::absolute(&binary.name)?, std::env::current_dir()?);
        let relative = pathdiff::diff_paths(&path, folder).filter(|_| path.starts_with(here));
        let path = relative.map_or(path, |it| Path::new(".").join(it));
        *name = path.display().to_string().replacen("./../", "../", 1).into();
        Ok(table.to_string())
    }

    /// The target of the project in the working folder, if it has one.
    pub fn of_working_folder() -> Result<Option<Self>> {
        let file = Path::new(PROJECT_FILE);
        file.symlink_metadata().is_ok().then(|| Self::load(file)).transpose()
    }

    /// The target that a probe names. A probe may name no file, or it could choose a program.
    pub fn named_by_probe(name: Option<&str>) -> Result<Self> {
        let name = name.unwrap_or(NOTHING.0);
        match BUILT_IN.iter().chain([&NOTHING]).find(|(built_in, _)| *built_in == name) {
            Some((_, source)) => Ok(Self { built_in: true, ..Self::parse(source)? }),
            None => {
                let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
                bail!(
                    "the target `{name}` is not built in ({}); pass its file with --target FILE.toml",
                    names.join(", ")
                )
            }
        }
    }

    pub fn is_file_name(name: &str) -> bool {
        name.contains(['/', '.'])
    }

    /// The target that `--target` names: a built-in one, or a file.
    pub fn named_by_operator(name: &str) -> Result<Self> {
        if Self::is_file_name(name) {
            Self::load(Path::new(name))
        } else {
            Self::named_by_probe(Some(name))
        }
    }
}

impl Http {
    /// What stands for an id in a generalised path.
    const ID: &str = "{id}";

    /// Replaces the ids in a path, so that it names the same route in every run.
    pub fn generalise(&self, path: &str) -> String {
        let is_id =
            |segment: &str| self.id_pattern.as_ref().is_some_and(|id| id.is_all_of(segment));
        let segments = path.split('/').map(|part| if is_id(part) { Self::ID } else { part });
        segments.collect::<Vec<_>>().join("/")
    }

    /// Tells whether a path is one that [`Self::generalise`] turns into `route`. Without an
    /// `id_pattern`, any segment can be an id.
    pub fn on_route(&self, route: &str) -> Result<impl Fn(&str) -> bool + use<>> {
        let literals: Vec<_> = route.split(Self::ID).map(regex::escape).collect();
        let (shape, id) =
            (Regex::new(&format!("^{}$", literals.join("([^/]+)")))?, self.id_pattern.clone());
        Ok(move |path: &str| {
            let is_id =
                |found: regex::Match| id.as_ref().is_none_or(|id| id.is_all_of(found.as_str()));
            shape.captures(path).is_some_and(|found| found.iter().skip(1).flatten().all(is_id))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/targets");

    fn refusal(body: &str) -> String {
        Target::parse(&format!("version = 1\nname = 'app'\n{body}")).unwrap_err().to_string()
    }

    #[test]
    fn every_shipped_file_is_built_in_under_its_own_name() {
        let files = std::fs::read_dir(FOLDER).unwrap().map(|file| file.unwrap().file_name());
        let names: Vec<_> = files
            .filter_map(|file| Some(file.to_str()?.strip_suffix(".toml")?.to_owned()))
            .collect();
        assert_eq!(names.len(), BUILT_IN.len());
        for name in names {
            assert_eq!(Target::named_by_probe(Some(&name)).unwrap().name, name);
        }
    }

    #[test]
    fn a_mistake_is_shown_with_its_line_and_key() {
        for (body, line, word) in [
            ("[tui]\ncomand = ['sh']", "line 4", "comand"),
            ("[tui]\ncommand = ['{bim}']", "line 4", "{bim}"),
            ("[tui]\ncommand = []", "line 4", "at least a program"),
            ("[tui]\ncommand = ['sh']\nready = '('", "line 5", "unclosed group"),
            ("[files]\n'../up' = ''", "line 4", "../up"),
            ("[files]\na = { text = '', mode = 755 }", "line 4", "0o755"),
            ("[files]\na = { txt = '' }", "line 4", "txt"),
            ("[agent]\nbusy = 'x'\nexit = [{ press = 'a' }]", "line 5", "ctrl+c"),
            ("[agent.shell]\ntool = 'sh'\narguments.cmd = '{cmd}'", "line 3", "{command}"),
            ("[release]\ndefault = '1.0.0'", "line 3", "`package`"),
        ] {
            let message = refusal(body);
            assert!(message.contains(line) && message.contains(word), "{message}");
        }
    }

    #[test]
    fn an_empty_name_is_refused() {
        let message = Target::parse("version = 1\nname = ''").unwrap_err().to_string();
        assert!(message.contains("`name` is empty"), "{message}");
    }

    #[test]
    fn a_newer_format_is_refused_for_its_version_not_its_keys() {
        let message = Target::parse("version = 99\nname = 'a'\nnew = 1").unwrap_err().to_string();
        assert!(message.contains("format version 99"), "{message}");
    }

    #[test]
    fn a_probe_cannot_name_a_file() {
        let file = format!("{FOLDER}/{}.toml", BUILT_IN[0].0);
        assert!(Target::named_by_operator(&file).is_ok());
        assert!(Target::named_by_probe(Some(&file)).is_err());
    }

    #[test]
    fn a_generalised_route_matches_other_ids_and_not_its_neighbours() {
        for pattern in [r"\d+", r"^\d+$", r"^x$|^\d+$"] {
            let id_pattern = Some(pattern.to_owned().try_into().unwrap());
            let http = Http { id_pattern, ..Http::default() };
            let route = http.generalise("/v1/item/42/name");
            assert_eq!(route, "/v1/item/{id}/name");
            let on_route = http.on_route(&route).unwrap();
            assert!(on_route("/v1/item/7/name") && !on_route("/v1/item/all/name"), "{pattern}");
        }
    }
}
