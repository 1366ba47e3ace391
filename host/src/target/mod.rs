//! A target: the operator's word on what a probe may start. `docs/targets.md` documents the file.

mod binary;
mod child;
mod release;
mod template;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

pub use binary::{Binary, Origin, TargetInfo, Wanted};
pub use template::{Template, Values};

use crate::document;

const VERSION: u32 = 2;

/// Each built-in target's name and file. The list is data too, and lives beside the files.
pub const BUILT_IN: &[(&str, &str)] = include!("../../targets/index.in");

/// The target of a probe that names none.
const NOTHING: (&str, &str) = ("none", "version = 1\nname = \"none\"\n");

pub type Variables = BTreeMap<String, Template>;
pub type Files = BTreeMap<WorkspacePath, Template>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The file's text, which a run folder keeps.
    #[serde(skip)]
    pub source: String,
    /// Whether it came with probehost, and not from a file of the operator's.
    #[serde(skip)]
    pub built_in: bool,
    #[serde(rename = "version")]
    _version: u32,
    pub name: String,
    /// What the run folder keeps of the workspace.
    #[serde(default)]
    pub logs: Vec<LogPattern>,
    pub binary: Option<BinarySection>,
    pub release: Option<Release>,
    pub dev: Option<Dev>,
    #[serde(default)]
    pub env: Variables,
    #[serde(default)]
    pub files: Files,
    pub server: Option<Server>,
    pub tui: Option<Tui>,
    #[serde(default)]
    pub http: Http,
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
pub struct Release {
    pub default: String,
    /// The npm package for each `OS-ARCH`.
    pub npm: BTreeMap<String, String>,
    /// The binary's place in the package's tarball.
    pub path: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dev {
    /// Stands in for `{bin}`.
    pub command: CommandLine,
    /// Symlinks to make in the workspace.
    #[serde(default)]
    pub links: Files,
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
}

/// Another way to start the server or the TUI.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    pub command: Option<CommandLine>,
    #[serde(default)]
    pub env: Variables,
    #[serde(default)]
    pub files: Files,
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

/// A program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Template>")]
pub struct CommandLine(pub Vec<Template>);

impl TryFrom<Vec<Template>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<Template>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs at least a program") } else { Ok(Self(words)) }
    }
}

/// A regular expression whose `^` and `$` match at each line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}

/// A path that stays inside the workspace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct WorkspacePath(pub String);

impl TryFrom<String> for WorkspacePath {
    type Error = anyhow::Error;

    fn try_from(path: String) -> Result<Self> {
        let plain = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(plain && !path.is_empty(), "`{path}` is not a relative path such as home/.config");
        Ok(Self(path))
    }
}

/// Files or folders of the workspace, with `*` for any part of a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WorkspacePath")]
pub struct LogPattern(pub glob::Pattern);

impl TryFrom<WorkspacePath> for LogPattern {
    type Error = anyhow::Error;

    fn try_from(WorkspacePath(path): WorkspacePath) -> Result<Self> {
        ensure!(!path.starts_with('{'), "`{path}` has a placeholder; write it as in home/app.log");
        Ok(Self(glob::Pattern::new(path.trim_end_matches('/'))?))
    }
}

impl Target {
    pub fn parse(source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if let Ok(Versioned { version }) = toml::from_str(source) {
            document::require_version(version, VERSION)?;
        }
        let target: Self =
            toml::from_str(source).map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        ensure!(!target.name.trim().is_empty(), "`name` is empty");
        ensure!(target.release.is_none() || target.binary.is_some(), "[release] needs a [binary]");
        Ok(Self { source: source.to_owned(), ..target })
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
        let Some(Pattern(pattern)) = &self.id_pattern else { return path.to_owned() };
        let is_id = |segment: &str| pattern.find(segment).is_some_and(|id| id.as_str() == segment);
        let segments = path.split('/').map(|part| if is_id(part) { Self::ID } else { part });
        segments.collect::<Vec<_>>().join("/")
    }

    /// A regular expression for the paths that [`Self::generalise`] turns into `route`.
    pub fn route_pattern(&self, route: &str) -> String {
        let id = self.id_pattern.as_ref().map_or("[^/]+", |pattern| pattern.0.as_str());
        route.split(Self::ID).map(regex::escape).collect::<Vec<_>>().join(&format!("(?:{id})"))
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
        let http =
            Http { id_pattern: Some(r"\d+".to_owned().try_into().unwrap()), ..Http::default() };
        let route = http.generalise("/v1/item/42");
        assert_eq!(route, "/v1/item/{id}");
        let pattern = Regex::new(&format!("^{}$", http.route_pattern(&route))).unwrap();
        assert!(pattern.is_match("/v1/item/7") && !pattern.is_match("/v1/item/all"));
    }
}
