//! Works out from a waiting thread's arguments which file its system call is about.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, IoSliceMut};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use libc::c_long;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::call::{Call, Change};
use crate::format::trace::DiskCall;

pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
/// Of a longer write, only this much is looked at.
const MAX_DATA: usize = 1 << 20;

/// The arguments that hold a folder's descriptor, if there is one, and a path.
type PathArguments = (Option<usize>, usize);

/// Which argument of a system call holds what.
#[derive(Clone, Copy)]
pub enum Shape {
    Open {
        path: PathArguments,
        flags: usize,
    },
    /// `openat2`, whose flags are behind a pointer.
    OpenHow,
    #[cfg(target_arch = "x86_64")]
    Create,
    /// A descriptor, a buffer or vector and its length, and perhaps an offset.
    Write {
        is_vector: bool,
        has_offset: bool,
    },
    OnDescriptor(DiskCall, usize),
    OnPath(DiskCall, PathArguments),
    Rename {
        from: PathArguments,
        to: PathArguments,
    },
    Map,
}

pub const SYSTEM_CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_write, Shape::Write { is_vector: false, has_offset: false }),
    (libc::SYS_writev, Shape::Write { is_vector: true, has_offset: false }),
    (libc::SYS_pwrite64, Shape::Write { is_vector: false, has_offset: true }),
    (libc::SYS_pwritev, Shape::Write { is_vector: true, has_offset: true }),
    (libc::SYS_pwritev2, Shape::Write { is_vector: true, has_offset: true }),
    (libc::SYS_sendfile, Shape::OnDescriptor(DiskCall::Write, 0)),
    (libc::SYS_copy_file_range, Shape::OnDescriptor(DiskCall::Write, 2)),
    (libc::SYS_splice, Shape::OnDescriptor(DiskCall::Write, 2)),
    (libc::SYS_fallocate, Shape::OnDescriptor(DiskCall::Write, 0)),
    (libc::SYS_openat, Shape::Open { path: (Some(0), 1), flags: 2 }),
    (libc::SYS_openat2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::OnPath(DiskCall::Truncate, (None, 0))),
    (libc::SYS_ftruncate, Shape::OnDescriptor(DiskCall::Truncate, 0)),
    (libc::SYS_fsync, Shape::OnDescriptor(DiskCall::Sync, 0)),
    (libc::SYS_fdatasync, Shape::OnDescriptor(DiskCall::Sync, 0)),
    (libc::SYS_renameat, Shape::Rename { from: (Some(0), 1), to: (Some(2), 3) }),
    (libc::SYS_renameat2, Shape::Rename { from: (Some(0), 1), to: (Some(2), 3) }),
    (libc::SYS_linkat, Shape::OnPath(DiskCall::Link, (Some(2), 3))),
    (libc::SYS_symlinkat, Shape::OnPath(DiskCall::Link, (Some(1), 2))),
    (libc::SYS_unlinkat, Shape::OnPath(DiskCall::Remove, (Some(0), 1))),
    (libc::SYS_mmap, Shape::Map),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Shape::Open { path: (None, 0), flags: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Shape::Create),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Shape::Rename { from: (None, 0), to: (None, 1) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Shape::OnPath(DiskCall::Link, (None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Shape::OnPath(DiskCall::Link, (None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Shape::OnPath(DiskCall::Remove, (None, 0))),
];

/// A thread that waits in a system call.
pub struct Waiting<'a> {
    pub thread: Pid,
    pub shape: Shape,
    pub arguments: [u64; 6],
    pub root: &'a Dir,
    pub mounts: &'a [(PathBuf, PathBuf)],
}

impl Waiting<'_> {
    /// Gives `None` for a call that is about no file of the workspace, or that will fail anyway.
    pub fn decode<'a>(&self, data: &'a dyn Fn() -> Vec<u8>) -> io::Result<Option<Call<'a>>> {
        let change = |call, path| Change { call, path, from: None, is_exclusive: false, data };
        let open = |path, flags: i32| -> io::Result<_> {
            let Some(path) = self.path(path, true)? else { return Ok(None) };
            let is_file = self.root.metadata(&path).map(|it| it.is_file());
            let is_exclusive = flags & libc::O_EXCL != 0;
            let can_open = is_file.map_or(flags & libc::O_CREAT != 0, |it| it && !is_exclusive);
            Ok(can_open.then(|| match flags & WRITING {
                0 => Call::Read(path),
                _ => Call::Change(Change { is_exclusive, ..change(DiskCall::Open, path) }),
            }))
        };
        let exists = |path: &PathBuf| self.root.symlink_metadata(path).is_ok_and(|it| !it.is_dir());
        let change = match self.shape {
            Shape::Open { path, flags } => return open(path, self.arguments[flags] as i32),
            Shape::OpenHow => {
                return open((Some(0), 1), self.words::<1>(self.arguments[2])?[0] as i32);
            }
            #[cfg(target_arch = "x86_64")]
            Shape::Create => return open((None, 0), libc::O_CREAT | libc::O_WRONLY),
            Shape::Map => return self.shared_mapping(),
            Shape::Write { .. } => self.file(0)?.map(|path| change(DiskCall::Write, path)),
            Shape::OnDescriptor(call, descriptor) => {
                self.file(descriptor)?.map(|it| change(call, it))
            }
            Shape::OnPath(call, path) => {
                let path = self.path(path, call == DiskCall::Truncate)?;
                path.filter(|it| exists(it) != (call == DiskCall::Link)).map(|it| change(call, it))
            }
            Shape::Rename { from, to } => {
                let from = self.path(from, false)?.filter(exists);
                let renamed =
                    |(from, to)| Change { from: Some(from), ..change(DiskCall::Rename, to) };
                from.zip(self.path(to, false)?).map(renamed)
            }
        };
        Ok(change.map(Call::Change))
    }

    /// The start of what a write would write. Of a vector, that is its first part.
    pub fn data(&self) -> io::Result<Vec<u8>> {
        let [_, address, length, ..] = self.arguments;
        let [address, length] = match self.shape {
            Shape::Write { is_vector: true, .. } if length > 0 => self.words(address)?,
            Shape::Write { is_vector: false, .. } => [address, length],
            _ => return Ok(Vec::new()),
        };
        self.memory(address, MAX_DATA.min(length as usize))
    }

    fn shared_mapping<'a>(&self) -> io::Result<Option<Call<'a>>> {
        let [_, _, protection, flags, ..] = self.arguments.map(|it| it as i32);
        if protection & libc::PROT_WRITE == 0 || flags & libc::MAP_ANONYMOUS != 0 {
            return Ok(None);
        }
        let what = "what is written through a shared mapping";
        Ok(self.file(4)?.map(|path| Call::Unseen { path: Some(path), what }))
    }

    /// The file behind the descriptor in an argument.
    fn file(&self, argument: usize) -> io::Result<Option<PathBuf>> {
        let link = self.link(Some(argument));
        let seen = fs::read_link(&link)?;
        let name = seen.as_os_str().as_bytes();
        let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
        let path = self.in_workspace(OsStr::from_bytes(name).as_ref());
        Ok(path.filter(|_| fs::metadata(link).is_ok_and(|it| it.is_file() || it.is_dir())))
    }

    /// With `follows`, a link at the path's end stands for where it leads.
    fn path(&self, (folder, path): PathArguments, follows: bool) -> io::Result<Option<PathBuf>> {
        let bytes = self.memory(self.arguments[path], libc::PATH_MAX as usize)?;
        let given =
            Path::new(OsStr::from_bytes(bytes.split(|it| *it == 0).next().unwrap_or_default()));
        // A program may pin a folder by a descriptor, and name its files through that.
        let own = ["/proc/self", "/proc/thread-self", "/dev"]
            .iter()
            .find_map(|it| given.strip_prefix(it).ok());
        let mut pinned = own.and_then(|it| it.strip_prefix("fd").ok()).into_iter().flatten();
        let whole = match pinned.next() {
            Some(descriptor) => {
                let link = Path::new(&format!("/proc/{}/fd", self.thread)).join(descriptor);
                pinned.fold(fs::read_link(link)?, |path, part| path.join(part))
            }
            None if given.is_absolute() => given.to_owned(),
            None => fs::read_link(self.link(folder))?.join(given),
        };
        let Some(path) = self.in_workspace(&whole) else { return Ok(None) };
        let in_real_folder =
            || Some(self.root.canonicalize(path.parent()?).ok()?.join(path.file_name()?));
        let real = follows.then(|| self.root.canonicalize(&path).ok()).flatten();
        Ok(real.or_else(in_real_folder))
    }

    fn in_workspace(&self, seen: &Path) -> Option<PathBuf> {
        let mut plain = PathBuf::new();
        for part in seen.components() {
            match part {
                Component::ParentDir => _ = plain.pop(),
                part => plain.push(part),
            }
        }
        self.mounts.iter().find_map(|(mount, own)| Some(own.join(plain.strip_prefix(mount).ok()?)))
    }

    /// The link in `/proc` for the descriptor in an argument, or for the working folder.
    fn link(&self, argument: Option<usize>) -> String {
        match argument.map_or(libc::AT_FDCWD, |index| self.arguments[index] as i32) {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            descriptor => format!("/proc/{}/fd/{descriptor}", self.thread),
        }
    }

    fn words<const N: usize>(&self, address: u64) -> io::Result<[u64; N]> {
        let bytes = self.memory(address, N * size_of::<u64>())?;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        words.try_into().map_err(|_| io::ErrorKind::UnexpectedEof.into())
    }

    /// It is shorter than `length` if the mapping ends first.
    fn memory(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, remote) =
            (vec![0; length], RemoteIoVec { base: address as usize, len: length });
        let read = process_vm_readv(self.thread, &mut [IoSliceMut::new(&mut bytes)], &[remote])?;
        bytes.truncate(read);
        Ok(bytes)
    }
}
