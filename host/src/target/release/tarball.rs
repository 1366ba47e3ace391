//! A release that is one file in a package's tarball.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::entry;
use super::npm::{self, Spec};
use crate::util::cache::Cache;

pub fn fetch(spec: Spec, inside: &Path, cache: &Cache) -> Result<PathBuf> {
    let name = inside.file_name().context("[release] path names no file")?;
    entry::get_or_make(cache, spec, name, |folder| {
        let unpacked = folder.join("binary");
        unpack(&npm::pack(spec, folder)?, inside, &unpacked).with_context(|| {
            format!("cannot unpack {spec}; try again, or pass a binary with --bin")
        })?;
        Ok(unpacked)
    })
}

fn unpack(tarball: &Path, inside: &Path, to: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(tarball)?));
    for member in archive.entries()? {
        let mut member = member?;
        if member.path()? == inside {
            let mut file = File::create_new(to)?;
            io::copy(&mut member, &mut file)?;
            file.set_permissions(fs::Permissions::from_mode(0o755))?;
            // The stamp vouches for these bytes even after a power cut.
            return Ok(file.sync_all()?);
        }
    }
    bail!("it holds no {}", inside.display())
}
