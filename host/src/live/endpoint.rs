//! The files by which a live run's name leads to it. They are in a folder of the cache that only the
//! operator can enter, and a confined target does not see the cache at all.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::format::folder::RunFolder;
use crate::rig::remote::{Answer, Request};
use crate::util::cache::{self, Cache};

pub struct Slot {
    pub name: String,
    folder: PathBuf,
    /// A socket's path is limited to about 100 bytes, so on Linux it is reached through this.
    handle: File,
}

impl Slot {
    pub fn named(name: &str) -> Result<Self> {
        let folder = Cache::open()?.folder(cache::LIVE)?;
        let handle = File::open(&folder)?;
        handle.set_permissions(Permissions::from_mode(0o700))?;
        Ok(Self { name: name.to_owned(), folder, handle })
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(&self.name).with_extension(extension)
    }

    fn socket(&self) -> PathBuf {
        use std::os::fd::AsRawFd;
        match cfg!(target_os = "linux") {
            true => format!("/proc/self/fd/{}/{}.sock", self.handle.as_raw_fd(), self.name).into(),
            false => self.file("sock"),
        }
    }

    /// The name is taken for as long as any process has the file that this gives.
    pub fn take(&self) -> Result<File> {
        let lock = File::create(self.file("lock"))?;
        lock.try_lock().map_err(|_| {
            anyhow!(
                "the live run `{}` is still going; stop it, or give this one another --name",
                self.name
            )
        })?;
        for stale in ["sock", "run"].map(|extension| self.file(extension)) {
            stale.symlink_metadata().is_ok().then(|| fs::remove_file(stale)).transpose()?;
        }
        Ok(lock)
    }

    pub fn listen(&self) -> Result<UnixListener> {
        UnixListener::bind(self.socket())
            .with_context(|| format!("cannot create {}", self.file("sock").display()))
    }

    pub fn point_at(&self, run: &Path) -> std::io::Result<()> {
        std::os::unix::fs::symlink(path::absolute(run)?, self.file("run"))
    }

    /// `None` if the run is not there, or ends before it answers.
    pub fn ask(&self, request: &Request) -> Option<Answer> {
        let (mut socket, mut line) = (UnixStream::connect(self.socket()).ok()?, String::new());
        socket.write_all(format!("{}\n", serde_json::json!(request)).as_bytes()).ok()?;
        BufReader::new(socket).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    pub fn run_folder(&self) -> Result<PathBuf> {
        let folder = fs::read_link(self.file("run")).ok().filter(|folder| folder.exists());
        let folder = folder.with_context(|| {
            format!("there is no live run `{}`; `probehost live start` begins one", self.name)
        })?;
        Ok(std::env::current_dir()
            .ok()
            .and_then(|here| folder.strip_prefix(here).ok().map(Path::to_owned))
            .unwrap_or(folder))
    }

    /// Waits until the run has ended, and its evidence is saved.
    pub fn ended_run(&self) -> Result<RunFolder> {
        let folder = self.run_folder()?;
        File::open(self.file("lock"))?.lock_shared()?;
        RunFolder::open(&folder)
    }
}
