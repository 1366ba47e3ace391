//! `[release]`: where the versions of a target are published.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Release {
    pub default: String,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// One file from the tarball of a package, of which there is one for each platform.
    File { packages: BTreeMap<String, String>, path: PathBuf },
    /// A package with its dependencies, and which of its commands is meant.
    Package { name: String, bin: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    default: String,
    package: Option<String>,
    bin: Option<String>,
    npm: Option<BTreeMap<String, String>>,
    path: Option<PathBuf>,
}

impl TryFrom<Written> for Release {
    type Error = anyhow::Error;

    fn try_from(Written { default, package, bin, npm, path }: Written) -> Result<Self> {
        let source = match (package, bin, npm, path) {
            (Some(name), bin, None, None) => Source::Package { name, bin },
            (None, None, Some(packages), Some(path)) => Source::File { packages, path },
            _ => bail!(
                "give either `package`, for a whole npm package, or `npm` and `path`, for one file"
            ),
        };
        Ok(Self { default, source })
    }
}
