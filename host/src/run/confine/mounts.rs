//! The file system that a confined target sees: system folders and what the operator exposed,
//! read-only, and the workspace. Nothing else is there to be found.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{chdir, getegid, geteuid, pivot_root};

use super::secrets;
use crate::run::protocol::RunSpec;
use crate::run::scratch::{self, CONFINED_WORKSPACE};
use crate::target::closed_folder_above;

const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store"];
/// A path made of these alone is one that programs need, even if the operator works in it.
const NEVER_HIDDEN: [&str; 8] = ["usr", "etc", "bin", "sbin", "lib", "lib64", "local", "share"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// The C library's headers for musl lack it.
const ST_RELATIME: libc::c_ulong = 4096;
pub const NONE: Option<&str> = None;

/// The new root, while it is still a folder in the old one.
pub struct Root<'a> {
    folder: PathBuf,
    spec: &'a RunSpec,
}

impl<'a> Root<'a> {
    /// Mounts what is the same for every run, so an error says that the system does not allow it.
    pub fn begin(spec: &'a RunSpec) -> Result<Self> {
        mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
            .context("cannot make mounts private")?;
        let root = Self { folder: spec.scratch.join(scratch::ROOT), spec };
        root.mount_new("tmpfs", "/", MsFlags::empty(), "mode=755")?;
        root.add_devices()?;
        // Read-only, because some of /proc/sys asks only whether the writer is root.
        root.mount_new("proc", "/proc", MsFlags::MS_RDONLY | access_times("/proc")?, "")?;
        Ok(root)
    }

    /// Adds the machine's and the run's folders, and moves this mount namespace into the root.
    pub fn finish(self) -> Result<()> {
        for folder in SYSTEM.map(Path::new) {
            match fs::read_link(folder) {
                Ok(destination) => symlink(destination, self.place(folder))?,
                Err(_) if folder.exists() => self.show(folder, folder)?,
                Err(_) => {}
            }
        }
        for path in &self.spec.hidden {
            self.hide(path)?;
        }
        for path in secrets::private_below(Path::new("/etc")) {
            self.cover(&path)?;
        }
        self.move_home().context("cannot show the account list to the target")?;

        let workspace = self.spec.scratch.join(scratch::WORKSPACE);
        self.bind(&workspace, Path::new(CONFINED_WORKSPACE))?;
        self.bind(&workspace.join("tmp"), Path::new("/tmp"))?;
        for path in &self.spec.readable {
            self.expose(path)
                .map_err(|error| closed_folder_above(path).map_or(error, |why| anyhow!(why)))
                .with_context(|| format!("cannot show {} to the target", path.display()))?;
        }

        make_read_only(&self.folder, false)?;
        chdir(&self.folder)?;
        // This stacks the old root on the new one, from where it can be detached.
        pivot_root(".", ".").context("cannot change the target's root")?;
        umount2(".", MntFlags::MNT_DETACH)?;
        Ok(chdir("/")?)
    }

    fn place(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.folder.join(inside.as_ref().strip_prefix("/").unwrap_or(inside.as_ref()))
    }

    fn mount_new(
        &self,
        kind: &str,
        inside: impl AsRef<Path>,
        flags: MsFlags,
        options: &str,
    ) -> Result<()> {
        let place = self.place(&inside);
        fs::create_dir_all(&place)?;
        let flags = flags | MsFlags::MS_NODEV | MsFlags::MS_NOSUID;
        mount(Some(kind), &place, Some(kind), flags, Some(options))
            .with_context(|| format!("cannot mount {kind} on {}", inside.as_ref().display()))
    }

    fn bind(&self, outside: &Path, inside: &Path) -> Result<()> {
        let place = self.place(inside);
        if outside.is_dir() {
            fs::create_dir_all(&place)?;
        } else if !place.exists() {
            place.parent().map(fs::create_dir_all).transpose()?;
            File::create_new(&place)?;
        }
        mount(Some(outside), &place, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
            .with_context(|| format!("cannot bind {}", outside.display()))
    }

    fn bind_read_only(&self, outside: &Path, inside: &Path) -> Result<()> {
        self.bind(outside, inside)?;
        make_read_only(&self.place(inside), true)
    }

    /// Shows a folder to be read, without the sockets in it.
    fn show(&self, outside: &Path, inside: &Path) -> Result<()> {
        self.bind_read_only(outside, inside)?;
        let mut sockets = self.spec.sockets.iter().flat_map(|path| path.strip_prefix(outside));
        sockets.try_for_each(|socket| self.cover(&inside.join(socket)))
    }

    /// Shows where a path leads, and makes every step on the way there as it is outside. A program
    /// finds its other files by following the links to itself.
    fn expose(&self, path: &Path) -> Result<()> {
        let real = fs::canonicalize(path)?;
        self.show(&real, &real)?;
        self.copy_steps(path)
    }

    fn copy_steps(&self, path: &Path) -> Result<()> {
        let mut folder = PathBuf::new();
        for name in path {
            let step = folder.join(name);
            let destination = fs::read_link(&step).ok();
            if fs::symlink_metadata(self.place(&step)).is_err() {
                match &destination {
                    Some(destination) => symlink(destination, self.place(&step))?,
                    None => fs::create_dir(self.place(&step))?,
                }
            }
            if let Some(destination) = destination {
                self.copy_steps(&folder.join(destination))?;
            }
            folder = fs::canonicalize(step)?;
        }
        Ok(())
    }

    /// Gives the operator's account the run's home, for programs that do not go by `HOME`.
    fn move_home(&self) -> Result<()> {
        let (file, user) = (Path::new("/etc/passwd"), geteuid().to_string());
        let Ok(accounts) = fs::read_to_string(file) else { return Ok(()) };
        let (own, others): (Vec<_>, Vec<_>) =
            accounts.lines().partition(|line| line.split(':').nth(2) == Some(&user));
        let field = |index| own.first().and_then(|line| line.split(':').nth(index));
        let (name, shell) = (field(0).unwrap_or("probe"), field(6).unwrap_or("/bin/sh"));
        let own = format!("{name}:x:{user}:{}::{CONFINED_WORKSPACE}/home:{shell}", getegid());
        let copy = self.place("/passwd");
        fs::write(&copy, format!("{own}\n{}\n", others.join("\n")))?;
        self.bind_read_only(&copy, file)?;
        Ok(fs::remove_file(copy)?)
    }

    /// Covers a folder of the operator's that a system folder would otherwise show.
    fn hide(&self, path: &Path) -> Result<()> {
        let Ok(path) = fs::canonicalize(path) else { return Ok(()) };
        let is_shown = SYSTEM.iter().any(|folder| path.starts_with(folder));
        let is_needed = path.iter().skip(1).all(|name| NEVER_HIDDEN.iter().any(|it| name == *it));
        if is_shown && !is_needed { self.cover(&path) } else { Ok(()) }
    }

    /// Puts an empty folder or file over whatever is at this place.
    fn cover(&self, inside: &Path) -> Result<()> {
        let place = self.place(inside);
        let covered = if place.is_dir() {
            let options = Some("mode=555,size=64k");
            mount(Some("tmpfs"), &place, Some("tmpfs"), MsFlags::MS_NODEV, options)
                .map_err(anyhow::Error::from)
        } else {
            mount(Some("/dev/null"), &place, NONE, MsFlags::MS_BIND, NONE)
                .map_err(anyhow::Error::from)
                .and_then(|()| make_read_only(&place, false))
        };
        // Sockets and lock files come and go, and what has gone needs no cover.
        covered
            .or_else(|error| if place.exists() { Err(error) } else { Ok(()) })
            .with_context(|| format!("cannot hide {} from the target", inside.display()))
    }

    fn add_devices(&self) -> Result<()> {
        for device in DEVICES.map(|name| Path::new("/dev").join(name)) {
            // A read-only mount still lets a device be written, but not have its mode changed.
            self.bind_read_only(&device, &device)?;
        }
        // These are the run's own terminals; see `linux::own_processes_and_terminals`.
        self.bind(Path::new("/dev/pts"), Path::new("/dev/pts"))?;
        self.mount_new("tmpfs", "/dev/shm", MsFlags::empty(), "size=256m")?;
        symlink("pts/ptmx", self.place("/dev/ptmx"))?;
        symlink("/proc/self/fd", self.place("/dev/fd"))?;
        for (number, name) in ["stdin", "stdout", "stderr"].iter().enumerate() {
            symlink(format!("/proc/self/fd/{number}"), self.place("/dev").join(name))?;
        }
        Ok(())
    }
}

/// How a mount keeps access times. The kernel refuses a new `/proc` that differs from the old in this.
pub fn access_times(place: &str) -> Result<MsFlags> {
    let has = statvfs(place)?.flags();
    let mut flags = MsFlags::empty();
    flags.set(MsFlags::MS_NOATIME, has.contains(FsFlags::ST_NOATIME));
    flags.set(MsFlags::MS_NODIRATIME, has.contains(FsFlags::ST_NODIRATIME));
    flags.set(MsFlags::MS_STRICTATIME, has.bits() & (libc::ST_NOATIME | ST_RELATIME) == 0);
    Ok(flags)
}

/// Unlike a remount, `mount_setattr` (Linux 5.12) also reaches the mounts below.
fn make_read_only(place: &Path, recursive: bool) -> Result<()> {
    let path = CString::new(place.as_os_str().as_bytes())?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let flags = if recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &attributes,
            size_of_val(&attributes),
        )
    };
    Errno::result(result).map(drop).context("cannot make a mount read-only")
}
