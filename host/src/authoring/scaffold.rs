//! Writes a new project from the templates and SDKs that the build script embeds.
//!
//! `templates/LANGUAGE/all` goes into every project. The probe comes from the folder beside it that
//! is named after the target, or else from `agent`, `server` or `tui`, after what the target has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use super::language::Language;
use crate::format::target::{BUILT_IN, Target};

const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
/// The folder in which `probehost test` looks for probes.
pub const SUITE: &str = "probes";
const STARTER_TARGET: &str = include_str!("../../templates/target.toml");

/// Writes a project with a working probe for `target` into `dir`, which must be empty or missing.
/// The project gets a copy of a target file as its `target.toml`, and for a name that is not built in,
/// one to fill in.
pub fn new_project(dir: &Path, language: Language, target: &str) -> Result<()> {
    let own = Target::is_file_name(target).then(|| Target::load(Path::new(target))).transpose()?;
    let target = own.as_ref().map_or(target, |own| &own.name);
    ensure!(
        !target.is_empty() && target.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
        "`{target}` cannot name a target; use letters, digits, - and _, and describe the program \
         in the project's target.toml"
    );
    let shown = dir.display();
    match fs::read_dir(dir).map(|mut entries| entries.next()) {
        Ok(None) => {}
        Ok(Some(_)) => bail!("{shown} is not empty; name a new or empty folder"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error).with_context(|| format!("cannot use {shown} as a folder")),
    }

    let root = fs::create_dir_all(dir)
        .and_then(|()| dir.canonicalize())
        .with_context(|| format!("cannot create {shown}"))?;
    let mut files = files(&root, language, target, own.as_ref())?;
    if matches!(language, Language::Ts) {
        share_install(&root, &mut files)?;
    }
    for (file, text) in files {
        let path = dir.join(file);
        replace(&path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// The projects in a folder named `probes` share one SDK and one install, which are kept there.
fn share_install(root: &Path, files: &mut BTreeMap<PathBuf, String>) -> Result<()> {
    let Some(parent) = root.parent().filter(|it| it.ends_with(SUITE)) else { return Ok(()) };
    let is_installed = parent.join("sdk/tsconfig.base.json").exists();
    let is_shared =
        |path: &Path| ["sdk", "package.json", ".npmrc"].iter().any(|it| path.starts_with(it));
    if !is_installed && files.keys().any(|path| is_shared(path) && parent.join(path).exists()) {
        return Ok(());
    }
    let mut shared = BTreeMap::from_iter(files.extract_if(.., |path, _| is_shared(path)));
    shared.insert(".gitignore".into(), "node_modules\n".into());
    for (path, text) in
        shared.iter().filter(|(path, _)| !is_installed && !parent.join(path).exists())
    {
        let text = text.replace(&format!("\"{}-probe\"", probe_name(root)), "\"probes\"");
        replace(&parent.join(path), text.as_bytes())
            .with_context(|| format!("cannot write in {}", parent.display()))?;
    }
    for text in files.values_mut() {
        *text = text.replace("\"./sdk/", "\"../sdk/").replace("`sdk/`", "`../sdk/`");
    }
    Ok(())
}

/// The folder's name in a form that suits a probe, a file, a crate and an npm package.
pub fn probe_name(root: &Path) -> String {
    let folder = root.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric());
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    if !words.first().is_some_and(|word| word.starts_with(char::is_alphabetic)) {
        words.insert(0, "probe");
    }
    words.join("_")
}

pub(super) fn files(
    dir: &Path,
    language: Language,
    target: &str,
    own: Option<&Target>,
) -> Result<BTreeMap<PathBuf, String>> {
    let name = &probe_name(dir);
    let (templates, sdk) = match language {
        Language::Rust => ("templates/rust", "sdk/rust"),
        Language::Ts => ("templates/ts", "sdk/typescript"),
    };
    let built_in = BUILT_IN.iter().find(|(name, _)| *name == target).map(|(_, source)| *source);
    let has_own_probe = folder(&format!("{templates}/{target}")).next().is_some();
    let built_in = built_in.filter(|_| own.is_none()).map(Target::parse).transpose()?;
    let probe = match own.or(built_in.as_ref()) {
        Some(_) if has_own_probe && own.is_none() => target,
        Some(Target { agent: Some(_), .. }) => "agent",
        Some(Target { server: Some(_), .. }) => "server",
        _ => "tui",
    };

    let fill = |text: &str| fill(text, name, target);
    let mut files = BTreeMap::new();
    for template in ["all", probe] {
        let template = format!("{templates}/{template}");
        files.extend(folder(&template).map(|(path, text)| (path, fill(text))));
    }
    files.extend(folder(sdk).map(|(path, text)| (Path::new("sdk").join(path), text.to_owned())));
    if built_in.is_none() {
        files.insert(
            "target.toml".into(),
            own.map_or_else(|| Ok(fill(STARTER_TARGET)), |own| own.source_for(dir))?,
        );
    }
    Ok(files)
}

/// Replaces `{{name}}` and `{{target}}`. A line that begins `{{for TARGET}}` is kept only for that one.
fn fill(template: &str, name: &str, target: &str) -> String {
    let text = template.replace(&format!("{{{{for {target}}}}}"), "");
    let text: String =
        text.split_inclusive('\n').filter(|line| !line.starts_with("{{for ")).collect();
    text.replace("{{name}}", name).replace("{{target}}", target)
}

/// The embedded files under a folder, by their real names. `cargo package` would leave out a folder
/// with a `Cargo.toml`, and any hidden file, so those are stored as `NAME.in` and `dot.NAME`.
fn folder(name: &str) -> impl Iterator<Item = (PathBuf, &'static str)> {
    EMBEDDED.iter().filter_map(move |(path, text)| {
        let path = path.strip_prefix(name)?.strip_prefix('/')?;
        let path = path.strip_suffix(".in").unwrap_or(path);
        let path = path.strip_prefix("dot").filter(|rest| rest.starts_with('.')).unwrap_or(path);
        Some((path.into(), *text))
    })
}

/// Writes a file in one step, so that a run never loads half of it.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_usable_name() {
        for (folder, name) in [
            ("/a/Lost Draft-2", "lost_draft_2"),
            ("/a/42", "probe_42"),
            ("/a/日本", "probe"),
            ("/", "probe"),
        ] {
            assert_eq!(probe_name(Path::new(folder)), name);
        }
    }

    #[test]
    fn only_a_target_that_is_not_built_in_gets_a_file() {
        let target = |name| {
            files("p".as_ref(), Language::Ts, name, None).unwrap().remove(Path::new("target.toml"))
        };
        assert_eq!(Target::parse(&target("server").unwrap()).unwrap().name, "server");
        for (name, _) in BUILT_IN {
            assert_eq!(target(name), None);
        }
    }
}
