//! Fetches a version of the target, once, into the cache.

mod entry;
mod node;
mod npm;
mod package;
mod tarball;

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nodejs_semver::Version;

pub use self::entry::bytes_below;
use super::installation::Needs;
use crate::format::target::release::{Release, Source};
use crate::util::cache::Cache;

impl Release {
    /// The package that has this machine's build.
    fn package(&self) -> Result<&String> {
        match &self.source {
            Source::File { packages, .. } => {
                for_platform(packages, uses_musl(Path::new("/bin/sh")))
            }
            Source::Package { name, .. } => Ok(name),
        }
    }

    /// Those that were published for any platform, oldest first.
    pub fn versions(&self) -> Result<Vec<Version>> {
        let own = self.package()?;
        let mut listed = npm::versions(own)?;
        if let Source::File { packages, .. } = &self.source {
            let others = packages.values().filter(|it| *it != own);
            listed.extend(others.flat_map(|it| npm::versions(it).unwrap_or_default()));
        }
        Ok(Vec::from_iter(BTreeSet::from_iter(listed.iter().flat_map(Version::parse))))
    }

    /// Gives the version, its program and what that needs. `wanted` is exact, or `latest`.
    pub fn fetch(&self, wanted: &str, cache: &Cache) -> Result<(String, PathBuf, Needs)> {
        let package = self.package()?;
        let version = if wanted == "latest" { npm::latest(package)? } else { wanted.to_owned() };
        // Anything else would be a tag, a range or a URL to npm, and mean another build tomorrow.
        let exact = regex::Regex::new(r"^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$")?;
        ensure!(
            exact.is_match(&version),
            "`{version}` is not an exact release such as {}, nor `latest`",
            self.default
        );
        let spec = npm::Spec { package, version: &version };
        let (program, needs) = match &self.source {
            Source::File { path, .. } => {
                let program = tarball::fetch(spec, path, cache)?;
                (program.clone(), Needs::of(&program))
            }
            Source::Package { bin, .. } => package::fetch(spec, bin.as_deref(), cache)?,
        };
        Ok((version, program, needs))
    }
}

/// A build that is listed for no C library in particular may be static, so musl gets that too.
fn for_platform(packages: &BTreeMap<String, String>, musl: bool) -> Result<&String> {
    let platform = format!("{OS}-{ARCH}");
    let own = packages.get(&format!("{platform}-musl")).filter(|_| musl);
    own.or(packages.get(&platform))
        .with_context(|| format!("the target lists no release for {platform}; use --bin"))
}

/// A program names its loader in its first page. probehost's own build says nothing of the machine.
fn uses_musl(program: &Path) -> bool {
    let mut page = Vec::new();
    let read = File::open(program).and_then(|file| file.take(4096).read_to_end(&mut page));
    read.is_ok() && memchr::memmem::find(&page, b"/ld-musl-").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_with_musl_gets_the_build_for_it() {
        let shell = tempfile::NamedTempFile::new().unwrap();
        let entry = |suffix: &str| (format!("{OS}-{ARCH}{suffix}"), format!("app{suffix}"));
        let both = BTreeMap::from(["", "-musl"].map(entry));
        for (loader, package) in
            [("/lib/ld-musl-x86_64.so.1", "app-musl"), ("/lib64/ld-linux-x86-64.so.2", "app")]
        {
            std::fs::write(&shell, format!("\x7fELF\0\0{loader}\0")).unwrap();
            assert_eq!(for_platform(&both, uses_musl(shell.path())).unwrap(), package);
        }
        assert_eq!(for_platform(&[entry("")].into(), true).unwrap(), "app");
    }
}
