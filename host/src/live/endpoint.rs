//! The files by which a live run's name leads to it. They are in a folder of the cache that only the
//! operator can enter, and a confined target does not see the cache at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::util::cache::{self, Cache};

const LOCK: &str = "lock";
const SOCKET: &str = "sock";
/// A link to the run folder.
const RUN: &str = "run";

pub struct Endpoint {
    name: String,
    folder: PathBuf,
    /// A socket's path is limited to about 100 bytes, so on Linux it is reached through this.
    open_folder: File,
}

impl Endpoint {
    pub fn named(name: &str) -> Result<Self> {
        let folder = Cache::open()?.folder(cache::LIVE)?;
        let open_folder = File::open(&folder)?;
        open_folder.set_permissions(Permissions::from_mode(0o700))?;
        Ok(Self { name: name.to_owned(), folder, open_folder })
    }

    pub(super) fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(&self.name).with_extension(extension)
    }

    /// Reserves the name for a new run, for as long as any process has the returned file open.
    pub fn reserve(&self) -> Result<File> {
        let lock = File::create(self.file(LOCK))?;
        lock.try_lock()
            .map_err(|_| anyhow!("the live run `{}` is still going; stop it", self.name))?;
        self.remove_files(&[SOCKET, RUN])?;
        Ok(lock)
    }

    /// For a name that will not be used again.
    pub(super) fn remove(&self) -> io::Result<()> {
        self.remove_files(&[SOCKET, RUN, LOCK])
    }

    fn remove_files(&self, extensions: &[&str]) -> io::Result<()> {
        extensions.iter().try_for_each(|extension| match fs::remove_file(self.file(extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }

    pub(super) fn listen(&self) -> Result<UnixListener> {
        UnixListener::bind(self.socket())
            .with_context(|| format!("cannot create {}", self.file(SOCKET).display()))
    }

    pub(super) fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect(self.socket())
    }

    fn socket(&self) -> PathBuf {
        if cfg!(target_os = "linux") {
            format!("/proc/self/fd/{}/{}.{SOCKET}", self.open_folder.as_raw_fd(), self.name).into()
        } else {
            self.file(SOCKET)
        }
    }

    pub(super) fn set_run_folder(&self, run: &Path) -> io::Result<()> {
        symlink(path::absolute(run)?, self.file(RUN))
    }

    /// Relative to the working folder, if it is inside that.
    pub fn run_folder(&self) -> Result<PathBuf> {
        let folder = fs::read_link(self.file(RUN)).ok().filter(|folder| folder.exists());
        let folder = folder.with_context(|| {
            format!("there is no live run `{}`; `probehost live start` begins one", self.name)
        })?;
        let here = std::env::current_dir().unwrap_or_default();
        Ok(folder.strip_prefix(here).unwrap_or(&folder).to_owned())
    }

    /// Returns once the run has ended, and its evidence is saved.
    pub(super) fn wait_for_end(&self) -> io::Result<()> {
        File::open(self.file(LOCK))?.lock_shared()
    }
}
