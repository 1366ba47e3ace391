//! Reading and writing whole documents: errors that point at the place, and no half-written files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::util::text::escape_controls;

/// Reads text as editors save it: a byte order mark, UTF-16 and any line ends are accepted.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode(&bytes).with_context(|| format!("{} is not UTF-8 text", path.display()))
}

/// [`read_text`] for a file that has been read. `None` if it is no text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Parses JSON. An error gives the key's path, and the line and column.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| {
        match error.path().to_string().as_str() {
            "." | "?" => anyhow!("{}", error.inner()),
            key => anyhow!("`{key}`: {}", error.inner()),
        }
    })?;
    parser.end()?;
    Ok(value)
}

/// Refuses a format that this release does not know, before its new keys show up as typos.
pub fn require_version(found: u32, supported: u32) -> Result<()> {
    if found == 0 || found > supported {
        bail!("it has format version {found}, but this probehost reads version {supported}");
    }
    Ok(())
}

/// Parses a JSON document whose `version` key is at most `supported`.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, supported: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(alias = "schema")]
        version: u32,
    }
    if let Ok(Versioned { version }) = serde_json::from_str(text) {
        require_version(version, supported)?;
    }
    parse_json(text)
}

/// Replaces a file in one step, so that a reader finds all of it or none.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let mut file = temporary_beside(path)?;
        file.as_file_mut().write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A file that can take the place of `path` once it is whole.
pub fn temporary_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, escape_controls(&(serde_json::to_string_pretty(value)? + "\n")).as_bytes())
}

/// Makes a name that a probe chose safe as part of a file's name.
pub fn file_stem(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    name.chars().map(keep).take(64).collect()
}
