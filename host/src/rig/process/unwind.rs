//! Where in its code a stopped thread is, in words that stay the same from run to run.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

use crate::util::procfs;

/// How far up the stack a caller is looked for.
const STACK_BYTES: usize = 4096;
/// Where crashes of every kind end up.
const RUNTIME: [&str; 6] = ["libc.", "libc-", "ld-", "libpthread", "libstdc++", "libgcc_s"];

/// A file's code in memory.
struct Code<'a> {
    addresses: Range<u64>,
    offset: u64,
    file: &'a str,
}

/// Such as `app+0x1a2b`. In the C library, or nowhere at all, it is the nearest caller outside.
pub fn of(thread: Pid) -> Option<String> {
    let (call, maps) = (procfs::read(thread, "syscall"), procfs::read(thread, "maps"));
    let mut registers = call.split_whitespace().rev().map_while(hex);
    let (counter, stack) = (registers.next()?, registers.next()?);
    let code = Vec::from_iter(maps.lines().filter_map(parse));
    let name = |address: u64| {
        let Code { addresses, offset, file } =
            code.iter().find(|it| it.addresses.contains(&address))?;
        Some(if file.is_empty() {
            "generated code".to_owned()
        } else {
            format!("{file}+{:#x}", address - addresses.start + offset)
        })
    };
    name(counter).or_else(|| {
        let mut bytes = [0; STACK_BYTES];
        let length =
            File::open(format!("/proc/{thread}/mem")).ok()?.read_at(&mut bytes, stack).ok()?;
        bytes[..length]
            .as_chunks()
            .0
            .iter()
            .find_map(|word| name(usize::from_ne_bytes(*word) as u64))
    })
}

fn parse(line: &str) -> Option<Code<'_>> {
    let mut fields = line.splitn(6, ' ');
    let ((start, end), permissions, offset) =
        (fields.next()?.split_once('-')?, fields.next()?, fields.next()?);
    let file = fields.nth(2).unwrap_or_default().trim().rsplit('/').next()?;
    let is_the_programs = !file.starts_with('[') && !RUNTIME.iter().any(|it| file.starts_with(it));
    (permissions.contains('x') && is_the_programs).then_some(Code {
        addresses: hex(start)?..hex(end)?,
        offset: hex(offset)?,
        file,
    })
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}
