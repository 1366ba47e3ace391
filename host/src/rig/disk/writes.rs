//! Works out where a waiting write would go and what it holds, and makes a part of it for the caller.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};

use cap_std::fs::Metadata;
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_writev};
use nix::unistd::{Whence, lseek};

use super::call::{Details, FileId, Span};
use super::decode::{End, Shape, Waiting};

/// Of a longer write, only this much is looked at.
const MAX_DATA: u64 = 64 << 10;
/// The host writes no more at once for a caller, to whom that is one more short write.
const MAX_PART: u64 = 64 << 20;
/// Linux's `MAX_RW_COUNT`.
const MAX_WRITE: u64 = 0x7fff_f000;

impl Details for Waiting<'_> {
    fn span(&self) -> Option<Span> {
        let (descriptor, offset, length, source) = match self.shape {
            Shape::Write { .. } => {
                let lengths = self.buffers().ok()?.into_iter().map(|[_, length]| length);
                (0, self.offset(), lengths.fold(0, u64::saturating_add), None)
            }
            Shape::Copy { from, to, length } => {
                let (available, source) = self.available(from).ok()?;
                let offset = self.offset_of(to).ok()?;
                (to.descriptor, offset, available.min(self.arguments[length]), Some(source))
            }
            _ => return None,
        };
        let (position, flags) = self.position_and_flags(descriptor).ok()?;
        let appends = flags & libc::O_APPEND != 0 || self.asks_to_append();
        if flags & libc::O_ACCMODE == libc::O_RDONLY || (appends && source.is_some()) {
            return None;
        }
        let start = match appends {
            true => fs::metadata(self.link(Some(descriptor))).ok()?.len(),
            false => offset.unwrap_or(position),
        };
        let range = start..start.checked_add(length.min(MAX_WRITE))?;
        Some(Span { range, is_positional: offset.is_some() && !appends, source })
    }

    fn data(&self) -> Vec<u8> {
        match self.shape {
            Shape::Copy { from, length, .. } => {
                self.source_data(from, self.arguments[length].min(MAX_DATA))
            }
            _ => self.gather(MAX_DATA),
        }
        .unwrap_or_default()
    }

    fn stored(&self, within: Range<u64>) -> Vec<Range<u64>> {
        let descriptor = if let Shape::Copy { to, .. } = self.shape { to.descriptor } else { 0 };
        let Ok(file) = self.reopen(descriptor) else {
            // A file that nobody may read is taken to have no holes.
            let size = fs::metadata(self.link(Some(descriptor))).map(|file| file.len());
            return Vec::from_iter(size.map(|size| 0..size));
        };
        let next = |from: u64| {
            let start = lseek(&file, from as i64, Whence::SeekData).ok()?;
            let end = lseek(&file, start, Whence::SeekHole).ok()?;
            Some(start as u64..end as u64).filter(|it| it.start < within.end && !it.is_empty())
        };
        std::iter::successors(next(within.start), |last| next(last.end)).collect()
    }
}

impl Waiting<'_> {
    /// Writes the first bytes through the caller's own open file, which moves its position too.
    pub fn write_a_part(&self, length: u64) -> io::Result<usize> {
        if let Shape::Copy { from, to, length: argument } = self.shape {
            return self.copy_a_part([from, to], argument, length);
        }
        let (mut file, data) = (self.open_file(0)?, self.gather(length.min(MAX_PART))?);
        match (self.offset(), self.asks_to_append()) {
            (Some(offset), false) => file.write_at(&data, offset),
            (Some(_), true) => file.write_at(&data, file.metadata()?.len()),
            (None, false) => file.write(&data),
            (None, true) => file.seek(SeekFrom::End(0)).and_then(|_| file.write(&data)),
        }
    }

    /// Makes the caller's own system call, with `length` in the place of that `argument`.
    fn copy_a_part(&self, ends: [End; 2], argument: usize, length: u64) -> io::Result<usize> {
        let files = [self.open_file(ends[0].descriptor)?, self.open_file(ends[1].descriptor)?];
        let mut offsets = [self.offset_of(ends[0])?, self.offset_of(ends[1])?];
        let mut own = self.arguments;
        own[argument] = length;
        for ((end, file), offset) in ends.iter().zip(&files).zip(&mut offsets) {
            own[end.descriptor] = file.as_raw_fd() as u64;
            if let Some((pointer, offset)) = end.offset.zip(offset.as_mut()) {
                own[pointer] = std::ptr::from_mut(offset) as u64;
            }
        }
        // SAFETY: each descriptor and each pointer that is not null is now one of the host's own.
        let copied = Errno::result(unsafe {
            libc::syscall(self.number, own[0], own[1], own[2], own[3], own[4], own[5])
        })?;
        for (pointer, offset) in ends.iter().zip(offsets).filter_map(|(it, at)| it.offset.zip(at)) {
            let remote = RemoteIoVec { base: self.arguments[pointer] as usize, len: 8 };
            process_vm_writev(self.thread, &[IoSlice::new(&offset.to_ne_bytes())], &[remote])?;
        }
        Ok(copied as usize)
    }

    /// The offset that a write names. One of -1 stands for the file's position.
    fn offset(&self) -> Option<u64> {
        let has_offset = matches!(self.shape, Shape::Write { has_offset: true, .. });
        Some(self.arguments[3]).filter(|it| has_offset && *it as i64 >= 0)
    }

    fn asks_to_append(&self) -> bool {
        self.number == libc::SYS_pwritev2 && self.arguments[5] as i32 & libc::RWF_APPEND != 0
    }

    fn offset_of(&self, end: End) -> io::Result<Option<u64>> {
        let pointer = end.offset.map(|it| self.arguments[it]).filter(|it| *it != 0);
        pointer.map(|it| Ok(self.words::<1>(it)?[0])).transpose()
    }

    /// The address and the length of each part of a write.
    fn buffers(&self) -> io::Result<Vec<[u64; 2]>> {
        let [_, address, count, ..] = self.arguments;
        match self.shape {
            Shape::Write { is_vector: false, .. } => Ok(vec![[address, count]]),
            Shape::Write { .. } if count <= libc::UIO_MAXIOV as u64 => {
                (0..count).map(|index| self.words(address.wrapping_add(16 * index))).collect()
            }
            _ => Err(io::ErrorKind::InvalidInput.into()),
        }
    }

    fn gather(&self, most: u64) -> io::Result<Vec<u8>> {
        let mut data = Vec::new();
        for [address, length] in self.buffers()? {
            data.extend(self.memory(address, length.min(most - data.len() as u64) as usize)?);
        }
        Ok(data)
    }

    /// How much a copy's source has to give. A program often asks for more than that.
    fn available(&self, source: End) -> io::Result<(u64, FileId)> {
        let file = fs::metadata(self.link(Some(source.descriptor)))?;
        let available = if file.is_file() {
            file.len().saturating_sub(self.source_offset(source)?)
        } else if file.file_type().is_fifo() {
            let (pipe, mut queued) = (self.open_file(source.descriptor)?, 0 as libc::c_int);
            // SAFETY: the request fills one integer.
            Errno::result(unsafe {
                libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut queued)
            })?;
            queued as u64
        } else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        Ok((available, FileId::of(&Metadata::from_just_metadata(file))))
    }

    fn source_offset(&self, source: End) -> io::Result<u64> {
        let position = || Ok(self.position_and_flags(source.descriptor)?.0);
        self.offset_of(source)?.map_or_else(position, Ok)
    }

    fn source_data(&self, source: End, length: u64) -> io::Result<Vec<u8>> {
        let mut data = vec![0; length as usize];
        let read =
            self.reopen(source.descriptor)?.read_at(&mut data, self.source_offset(source)?)?;
        data.truncate(read);
        Ok(data)
    }

    pub fn position_and_flags(&self, argument: usize) -> io::Result<(u64, i32)> {
        let descriptor = self.arguments[argument] as RawFd;
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{descriptor}", self.thread))?;
        let field = |name, radix| {
            let value = info.lines().find_map(|line| line.strip_prefix(name));
            u64::from_str_radix(value.unwrap_or_default().trim(), radix).map_err(io::Error::other)
        };
        Ok((field("pos:", 10)?, field("flags:", 8)? as i32))
    }

    /// Opens a regular file anew, so that seeking in it does not move the caller's position.
    fn reopen(&self, argument: usize) -> io::Result<File> {
        let link = self.link(Some(argument));
        let pinned = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(link)?;
        if !pinned.metadata()?.is_file() {
            return Err(crate::util::regular_file::not_a_file());
        }
        File::open(format!("/proc/self/fd/{}", pinned.as_raw_fd()))
    }
}
