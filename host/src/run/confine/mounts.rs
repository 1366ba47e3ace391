//! The file system that a confined target sees: system folders and what the operator exposed,
//! read-only, and the workspace. Nothing else is there to be found.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, pivot_root};

use super::WORKSPACE;
use crate::run::order::Order;
use crate::run::scratch;

const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store"];
/// Owning these is enough to read them, so a target that root started could.
const ROOT_SECRETS: [&str; 7] = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/sudoers.d",
];
/// Folders that programs need, even if the operator happens to work in one.
const NEVER_HIDDEN: [&str; 8] = ["usr", "etc", "bin", "sbin", "lib", "lib64", "local", "share"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const NONE: Option<&str> = None;

/// Builds the target's root and moves this mount namespace into it.
pub fn build_root(order: &Order) -> Result<()> {
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .context("cannot make mounts private")?;
    let root = Root(order.scratch.join(scratch::ROOT));
    root.mount_new("tmpfs", "/", MsFlags::empty(), "mode=755")?;

    for folder in SYSTEM.map(Path::new) {
        match fs::read_link(folder) {
            Ok(destination) => symlink(destination, root.place(folder))?,
            Err(_) if folder.exists() => root.bind_read_only(folder, folder)?,
            Err(_) => {}
        }
    }
    for path in order.hidden.iter().map(PathBuf::as_path).chain(ROOT_SECRETS.map(Path::new)) {
        root.hide(path)?;
    }
    root.add_devices()?;
    // Read-only, because some of /proc/sys asks only whether the writer is root.
    root.mount_new("proc", "/proc", MsFlags::MS_RDONLY, "")?;

    let workspace = order.scratch.join(scratch::WORKSPACE);
    root.bind(&workspace, Path::new(WORKSPACE))?;
    root.bind(&workspace.join("tmp"), Path::new("/tmp"))?;
    for path in &order.readable {
        root.expose(path)
            .with_context(|| format!("cannot show {} to the target", path.display()))?;
    }

    make_read_only(&root.0, false)?;
    chdir(&root.0)?;
    // This stacks the old root on the new one, from where it can be detached.
    pivot_root(".", ".").context("cannot change the target's root")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    Ok(chdir("/")?)
}

/// The new root, while it is still a folder in the old one.
struct Root(PathBuf);

impl Root {
    fn place(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.0.join(inside.as_ref().strip_prefix("/").unwrap_or(inside.as_ref()))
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
        let devices = if kind == "devpts" { MsFlags::empty() } else { MsFlags::MS_NODEV };
        mount(Some(kind), &place, Some(kind), flags | devices | MsFlags::MS_NOSUID, Some(options))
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

    /// Shows a path under its own name and, if it is a link, also where it leads.
    fn expose(&self, path: &Path) -> Result<()> {
        let real = fs::canonicalize(path)?;
        self.bind_read_only(&real, &real)?;
        if fs::symlink_metadata(self.place(path)).is_err() {
            self.bind_read_only(&real, path)?;
        }
        Ok(())
    }

    /// Covers a path that a system folder would otherwise show.
    fn hide(&self, path: &Path) -> Result<()> {
        let Ok(path) = fs::canonicalize(path) else { return Ok(()) };
        let shown =
            SYSTEM.iter().any(|folder| path.starts_with(folder)) && self.place(&path).exists();
        if !shown || NEVER_HIDDEN.iter().any(|name| path.ends_with(name)) {
            Ok(())
        } else if path.is_dir() {
            self.mount_new("tmpfs", &path, MsFlags::empty(), "mode=555,size=4k")
        } else {
            self.bind_read_only(Path::new("/dev/null"), &path)
        }
    }

    fn add_devices(&self) -> Result<()> {
        for device in DEVICES.map(|name| Path::new("/dev").join(name)) {
            // A read-only mount still lets a device be written, but not have its mode changed.
            self.bind_read_only(&device, &device)?;
        }
        self.mount_new("devpts", "/dev/pts", MsFlags::empty(), "newinstance,ptmxmode=0666")?;
        self.mount_new("tmpfs", "/dev/shm", MsFlags::empty(), "size=256m")?;
        symlink("pts/ptmx", self.place("/dev/ptmx"))?;
        symlink("/proc/self/fd", self.place("/dev/fd"))?;
        for (number, name) in ["stdin", "stdout", "stderr"].iter().enumerate() {
            symlink(format!("/proc/self/fd/{number}"), self.place("/dev").join(name))?;
        }
        Ok(())
    }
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
