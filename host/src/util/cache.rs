//! The user's cache of releases and compiled probes. It holds native code, so targets never see it
//! writable.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub const RELEASES: &str = "releases";
pub const COMPILED: &str = "compiled";
/// The packages and builds of probes that are one TypeScript file.
pub const SCRIPTS: &str = "scripts";
/// The sockets of live runs.
pub const LIVE: &str = "live";
/// Short-lived folders. They are here so that `probehost clean` can remove those that a kill left
/// behind.
pub const TEMPORARY: &str = "temporary";
/// The file that makes a folder in [`RELEASES`] a whole entry.
pub const STAMP: &str = "stamp.json";

/// Marks an error as caused by the cache, and not by the thing that was being stored.
#[derive(Debug, thiserror::Error)]
#[error("cannot be kept in the cache")]
pub struct Unwritable;

/// An open cache. `probehost clean` leaves it alone for as long as any is open.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    lock: Arc<File>,
}

impl Cache {
    pub fn open() -> Result<Self> {
        let cache = Self::locate()?;
        cache.lock.lock_shared()?;
        Ok(cache)
    }

    /// Opens the cache for this process alone, or gives `None` if another is using it.
    pub fn open_exclusive() -> Result<Option<Self>> {
        let cache = Self::locate()?;
        Ok(cache.lock.try_lock().is_ok().then_some(cache))
    }

    fn locate() -> Result<Self> {
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = folder("PROBEHOST_CACHE")
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("probehost")))
            .or_else(|| Some(env::home_dir()?.join(".cache/probehost")))
            .context("there is no home folder for a cache; set PROBEHOST_CACHE")?;
        let root = path::absolute(root)?;
        let lock =
            fs::create_dir_all(&root).and_then(|()| File::open(&root)).with_context(|| {
                format!("cannot use {} as the cache; set PROBEHOST_CACHE", root.display())
            })?;
        Ok(Self { root, lock: lock.into() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// One of the folders that are named above, created if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }
}
