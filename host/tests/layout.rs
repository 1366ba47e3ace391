//! The imports of `host/src` run one way, as docs/architecture.md describes.
//!
//! This reads paths from the source text. It follows re-exports, so an import counts against the
//! file that defines the name. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Each of these may import only those after it.
const LAYERS: [&str; 11] =
    ["cli", "live", "search", "run", "wasm", "checks", "rig", "target", "format", "screen", "util"];
/// The modules beside the layers: each with the lowest layer that may import it, and the highest
/// that it may import.
const BESIDE: [(&str, &str, &str); 2] =
    [("authoring", "live", "format"), ("report", "search", "format")];

static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)(^|\s)//.*"));
static INLINE_TESTS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?ms)^#\[cfg\((all\()?test[^\n]*\n(pub\S* )?mod \w+ \{.*?^\}"));
static PATH: LazyLock<Regex> = LazyLock::new(|| regex(r"((?:\w+::)+)(\{[^;]*\}|\w+)"));
static RE_EXPORT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^pub\S* use [^;]*;"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// The source of each module, by its path, such as `crate::rig::llm`.
struct Crate(BTreeMap<String, String>);

impl Crate {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let files = glob::glob(&format!("{}/**/*.rs", root.display())).unwrap().map(Result::unwrap);
        Self::new(files.map(|file| {
            let name = file.strip_prefix(&root).unwrap().display().to_string();
            (name, fs::read_to_string(file).unwrap())
        }))
    }

    fn new(files: impl Iterator<Item = (String, String)>) -> Self {
        let module = |(file, source): (String, String)| {
            let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
            let is_left_out = matches!(path, "lib" | "main")
                || path.split('/').any(|part| matches!(part, "tests" | "testing"));
            let source = INLINE_TESTS.replace_all(&source, "");
            let source = COMMENT.replace_all(&source, "").into_owned();
            (!is_left_out).then(|| (format!("crate::{}", path.replace('/', "::")), source))
        };
        Self(files.filter_map(module).collect())
    }

    /// The module that defines what `path` names, if that is in this crate.
    fn resolve(&self, from: &str, path: &str) -> Option<String> {
        let mut module = from.to_owned();
        for (index, part) in path.split("::").enumerate() {
            let child = format!("{module}::{part}");
            module = match part {
                "crate" => "crate".to_owned(),
                "self" => module,
                "super" => module.rsplit_once("::")?.0.to_owned(),
                _ if self.0.contains_key(&child) => child,
                _ if index == 0 => return None,
                name => {
                    let re_exports = RE_EXPORT.find_iter(self.0.get(&module)?);
                    let mut origins = re_exports.flat_map(|it| paths(it.as_str()));
                    return match origins.find(|it| it.ends_with(&format!("::{name}"))) {
                        Some(origin) => self.resolve(&module, &origin),
                        None => Some(module),
                    };
                }
            };
        }
        Some(module)
    }

    fn imports(&self, module: &str) -> BTreeSet<String> {
        let Some(source) = self.0.get(module) else { return BTreeSet::new() };
        // A module that has code of its own may use what it re-exports.
        let has_code = source.contains("fn ");
        let source = if has_code { source.into() } else { RE_EXPORT.replace_all(source, "") };
        let imported = paths(&source).into_iter().filter_map(|path| self.resolve(module, &path));
        imported.filter(|other| other != module).collect()
    }

    fn imports_against_the_order(&self) -> Vec<String> {
        let top = |module: &str| module.split("::").nth(1).unwrap_or_default().to_owned();
        let mut wrong = Vec::new();
        for module in self.0.keys() {
            let imports = self.imports(module).into_iter();
            let forbidden = imports.filter(|other| !may_import(&top(module), &top(other)));
            wrong.extend(forbidden.map(|other| format!("{module} imports {other}")));
        }
        wrong
    }

    /// The imports from which other imports lead back to the importer.
    fn circular_imports(&self) -> Vec<String> {
        let graph: BTreeMap<_, _> = self.0.keys().map(|it| (it, self.imports(it))).collect();
        let leads_to = |start: &String, goal: &String| {
            let (mut open, mut seen) = (vec![start], BTreeSet::new());
            while let Some(module) = open.pop() {
                open.extend(graph.get(module).into_iter().flatten().filter(|it| seen.insert(*it)));
            }
            seen.contains(goal)
        };
        let mut circular = Vec::new();
        for (module, imports) in &graph {
            let leading_back = imports.iter().filter(|other| leads_to(other, module));
            circular.extend(leading_back.map(|other| format!("{module} imports {other}")));
        }
        circular
    }
}

/// The paths in some source, with `a::{b, c}` as `a::b` and `a::c`.
fn paths(source: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for found in PATH.captures_iter(source) {
        let names = found[2].trim_matches(['{', '}']).split(',');
        let names = names.filter_map(|name| name.split_whitespace().next());
        paths.extend(names.map(|name| format!("{}{name}", &found[1])));
    }
    paths
}

fn may_import(importer: &str, imported: &str) -> bool {
    let rank = |name: &str| {
        let rank = LAYERS.iter().position(|layer| *layer == name);
        rank.unwrap_or_else(|| panic!("give the module `{name}` its place in LAYERS or BESIDE"))
    };
    let beside = |name| BESIDE.iter().find(|(module, ..)| *module == name);
    match (beside(importer), beside(imported)) {
        (None, None) => rank(importer) <= rank(imported),
        (None, Some((_, lowest, _))) => rank(importer) <= rank(lowest),
        (Some((.., highest)), None) => rank(highest) <= rank(imported),
        (Some(_), Some(_)) => importer == imported,
    }
}

#[test]
fn the_top_level_modules_import_each_other_one_way() {
    assert_eq!(Crate::read().imports_against_the_order(), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = Crate::read().circular_imports();
    assert!(imports.is_empty(), "move what these share to a file of its own: {imports:#?}");
}

#[test]
fn a_circle_and_an_upward_import_are_seen_through_a_re_export() {
    let files = [
        ("run/mod.rs", "mod job;\npub use job::Job;"),
        ("run/job.rs", "use crate::rig::{Error, Rig};"),
        ("rig/mod.rs", "fn start(job: crate::run::Job) {}"),
        ("cli.rs", "use crate::run::Job;"),
    ];
    let example = Crate::new(files.into_iter().map(|(name, source)| (name.into(), source.into())));
    assert_eq!(example.imports_against_the_order(), ["crate::rig imports crate::run::job"]);
    assert_eq!(
        example.circular_imports(),
        ["crate::rig imports crate::run::job", "crate::run::job imports crate::rig"]
    );
}
