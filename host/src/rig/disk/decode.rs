//! Works out from a waiting thread's arguments which file its system call is about.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use libc::c_long;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::call::{Call, Change, Effect};
use super::descriptors;
use crate::format::trace::DiskCall;

pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// The arguments that hold a folder's descriptor, if there is one, and a path.
pub type PathArguments = (Option<usize>, usize);

/// The arguments for one end of a copy. The offset is behind a pointer, which may be null.
#[derive(Clone, Copy)]
pub struct End {
    pub descriptor: usize,
    pub offset: Option<usize>,
}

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
    Copy {
        from: End,
        to: End,
        length: usize,
    },
    /// A descriptor, a mode, an offset and a length.
    Allocate,
    OnDescriptor(DiskCall),
    OnPath(DiskCall, PathArguments),
    Rename {
        from: PathArguments,
        to: PathArguments,
    },
    Map,
}

const SEND: Shape = Shape::Copy {
    from: End { descriptor: 1, offset: Some(2) },
    to: End { descriptor: 0, offset: None },
    length: 3,
};
const SPLICE: Shape = Shape::Copy {
    from: End { descriptor: 0, offset: Some(1) },
    to: End { descriptor: 2, offset: Some(3) },
    length: 4,
};

pub const SYSTEM_CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_write, Shape::Write { is_vector: false, has_offset: false }),
    (libc::SYS_writev, Shape::Write { is_vector: true, has_offset: false }),
    (libc::SYS_pwrite64, Shape::Write { is_vector: false, has_offset: true }),
    (libc::SYS_pwritev, Shape::Write { is_vector: true, has_offset: true }),
    (libc::SYS_pwritev2, Shape::Write { is_vector: true, has_offset: true }),
    (libc::SYS_sendfile, SEND),
    (libc::SYS_copy_file_range, SPLICE),
    (libc::SYS_splice, SPLICE),
    (libc::SYS_fallocate, Shape::Allocate),
    (libc::SYS_openat, Shape::Open { path: (Some(0), 1), flags: 2 }),
    (libc::SYS_openat2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::OnPath(DiskCall::Truncate, (None, 0))),
    (libc::SYS_ftruncate, Shape::OnDescriptor(DiskCall::Truncate)),
    (libc::SYS_fsync, Shape::OnDescriptor(DiskCall::Sync)),
    (libc::SYS_fdatasync, Shape::OnDescriptor(DiskCall::Sync)),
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
    pub number: c_long,
    pub shape: Shape,
    pub arguments: [u64; 6],
    root: &'a Dir,
    mounts: &'a [(PathBuf, PathBuf)],
}

impl<'a> Waiting<'a> {
    /// Gives `None` for a system call that the link leaves alone.
    pub fn new(
        thread: Pid,
        number: c_long,
        arguments: [u64; 6],
        root: &'a Dir,
        mounts: &'a [(PathBuf, PathBuf)],
    ) -> Option<Self> {
        let &(_, shape) = SYSTEM_CALLS.iter().find(|(known, _)| *known == number)?;
        Some(Self { thread, number, shape, arguments, root, mounts })
    }

    /// Gives `None` for a call that is about no file of the workspace, or that will fail anyway.
    pub fn decode(&self) -> io::Result<Option<Call<'_>>> {
        let on_descriptor = |call, argument, effect| -> io::Result<_> {
            let change = |(path, file)| self.change(call, path, Some(file), effect);
            Ok(self.file(argument)?.map(change))
        };
        let effect = |call| match call {
            DiskCall::Truncate => Effect::Resize(self.arguments[1]),
            _ => Effect::None,
        };
        let existing =
            |path: &PathBuf| self.root.symlink_metadata(path).ok().filter(|it| !it.is_dir());
        let change = match self.shape {
            Shape::Open { path, flags } => return self.open(path, self.arguments[flags] as i32),
            Shape::OpenHow => {
                return self.open((Some(0), 1), self.words::<1>(self.arguments[2])?[0] as i32);
            }
            #[cfg(target_arch = "x86_64")]
            Shape::Create => {
                return self.open((None, 0), libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC);
            }
            Shape::Map => return self.shared_mapping(),
            Shape::Write { .. } => on_descriptor(DiskCall::Write, 0, Effect::Write)?,
            Shape::Copy { to, .. } => on_descriptor(DiskCall::Write, to.descriptor, Effect::Write)?,
            Shape::Allocate => on_descriptor(DiskCall::Write, 0, self.allocation())?,
            Shape::OnDescriptor(call) => on_descriptor(call, 0, effect(call))?,
            Shape::OnPath(call, path) => {
                self.path(path, call == DiskCall::Truncate)?.and_then(|path| {
                    let file = existing(&path);
                    (file.is_some() != (call == DiskCall::Link))
                        .then(|| self.change(call, path, file, effect(call)))
                })
            }
            Shape::Rename { from, to } => {
                let from = self.path(from, false)?.filter(|it| existing(it).is_some());
                let renamed = |(from, to)| Change {
                    from: Some(from),
                    ..self.change(DiskCall::Rename, to, None, Effect::None)
                };
                from.zip(self.path(to, false)?).map(renamed)
            }
        };
        Ok(change.map(|it| Call::Change(it.into())))
    }

    fn change(
        &self,
        call: DiskCall,
        path: PathBuf,
        file: Option<Metadata>,
        effect: Effect,
    ) -> Change<'_> {
        Change { call, path, from: None, is_exclusive: false, file, effect, details: self }
    }

    fn open(&self, path: PathArguments, flags: i32) -> io::Result<Option<Call<'_>>> {
        let Some(path) = self.path(path, true)? else { return Ok(None) };
        let (file, is_exclusive) = (self.root.metadata(&path).ok(), flags & libc::O_EXCL != 0);
        let can_open =
            file.as_ref().map_or(flags & libc::O_CREAT != 0, |it| it.is_file() && !is_exclusive);
        let empties = file.is_none() || flags & libc::O_TRUNC != 0;
        let effect = if empties { Effect::Resize(0) } else { Effect::None };
        Ok(can_open.then(|| match flags & WRITING {
            0 => Call::Read(path),
            _ => Call::Change(Box::new(Change {
                is_exclusive,
                ..self.change(DiskCall::Open, path, file, effect)
            })),
        }))
    }

    fn allocation(&self) -> Effect {
        let [_, mode, start, length, ..] = self.arguments;
        let has = |flags: i32| mode as i32 & flags != 0;
        if (start as i64) < 0 || length as i64 <= 0 {
            Effect::None
        } else if has(libc::FALLOC_FL_PUNCH_HOLE) {
            Effect::Release(start..start + length)
        } else if has(libc::FALLOC_FL_COLLAPSE_RANGE | libc::FALLOC_FL_INSERT_RANGE) {
            // These move all that follows.
            Effect::Release(start..u64::MAX)
        } else {
            Effect::Reserve(start..start + length)
        }
    }

    fn shared_mapping(&self) -> io::Result<Option<Call<'_>>> {
        let [_, _, protection, flags, ..] = self.arguments.map(|it| it as i32);
        if protection & libc::PROT_WRITE == 0 || flags & libc::MAP_ANONYMOUS != 0 {
            return Ok(None);
        }
        let what = "what is written through a shared mapping";
        Ok(self.file(4)?.map(|(path, _)| Call::Unseen { path: Some(path), what }))
    }

    /// The file behind the descriptor in an argument.
    fn file(&self, argument: usize) -> io::Result<Option<(PathBuf, Metadata)>> {
        let link = self.link(Some(argument));
        let seen = fs::read_link(&link)?;
        let name = seen.as_os_str().as_bytes();
        let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
        let Some(path) = self.in_workspace(OsStr::from_bytes(name).as_ref()) else {
            return Ok(None);
        };
        let file = fs::metadata(link).ok().filter(|it| it.is_file() || it.is_dir());
        Ok(file.map(|file| (path, Metadata::from_just_metadata(file))))
    }

    /// The caller's own open file behind the descriptor in an argument.
    pub fn open_file(&self, argument: usize) -> io::Result<File> {
        let status = procfs::process::Process::new(self.thread.as_raw()).and_then(|it| it.status());
        let process = Pid::from_raw(status.map_err(io::Error::other)?.tgid);
        Ok(descriptors::copy(process, self.arguments[argument] as RawFd)?.into())
    }

    /// The path in an argument, as the caller wrote it.
    pub fn given_path(&self, argument: usize) -> io::Result<PathBuf> {
        let bytes = self.memory(self.arguments[argument], libc::PATH_MAX as usize)?;
        Ok(OsStr::from_bytes(bytes.split(|it| *it == 0).next().unwrap_or_default()).into())
    }

    /// With `follows`, a link at the path's end stands for where it leads.
    fn path(&self, (folder, path): PathArguments, follows: bool) -> io::Result<Option<PathBuf>> {
        let given = self.given_path(path)?;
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
            None if given.is_absolute() => given.clone(),
            None => fs::read_link(self.link(folder))?.join(&given),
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
    pub fn link(&self, argument: Option<usize>) -> String {
        match argument.map_or(libc::AT_FDCWD, |index| self.arguments[index] as i32) {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            descriptor => format!("/proc/{}/fd/{descriptor}", self.thread),
        }
    }

    pub fn words<const N: usize>(&self, address: u64) -> io::Result<[u64; N]> {
        let bytes = self.memory(address, N * size_of::<u64>())?;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        words.try_into().map_err(|_| io::ErrorKind::UnexpectedEof.into())
    }

    /// It is shorter than `length` if the mapping ends first.
    pub fn memory(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, remote) =
            (vec![0; length], RemoteIoVec { base: address as usize, len: length });
        let read = process_vm_readv(self.thread, &mut [IoSliceMut::new(&mut bytes)], &[remote])?;
        bytes.truncate(read);
        Ok(bytes)
    }
}
