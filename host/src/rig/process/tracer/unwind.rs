//! Walks the stack of a stopped thread, with the unwind tables of the files that it has mapped.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, MayAllocateDuringUnwind, Module,
    Unwinder, UnwinderNative,
};
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSegment, ReadCache};
use procfs::FromRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};

use super::registers::{Registers, SAVED_SP_OFFSET};
use super::symbols::{Symbols, below};
use crate::format::crash::StackFrame;

const MOST_FRAMES: usize = 64;

pub struct AddressSpace {
    memory: File,
    /// The thread's root folder, as seen from here.
    root: PathBuf,
    code: Vec<MemoryMap>,
    /// For each mapping that was needed, by its start: its addresses less those in its file.
    biases: HashMap<u64, Option<u64>>,
    unwinder: UnwinderNative<Vec<u8>, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
    /// Whether the C library's frames get names. Its debug file takes longer to read than a short run
    /// takes, and no signature holds them.
    pub names_libc: bool,
}

pub struct RawFrame {
    address: FrameAddress,
    sp: u64,
}

impl AddressSpace {
    /// `None` for a process that is not dumpable, unless we are root.
    pub fn of(thread: Pid) -> Option<Self> {
        let memory = File::open(format!("/proc/{thread}/mem")).ok()?;
        // A file's name need not be UTF-8.
        let maps = fs::read(format!("/proc/{thread}/maps")).ok()?;
        let maps = MemoryMaps::from_read(String::from_utf8_lossy(&maps).as_bytes());
        let mappings = maps.ok()?.into_iter();
        Some(Self {
            memory,
            root: PathBuf::from(format!("/proc/{thread}/root")),
            code: mappings.filter(|it| it.perms.contains(MMPermissions::EXECUTE)).collect(),
            biases: HashMap::new(),
            unwinder: UnwinderNative::new(),
            cache: CacheNative::new(),
            names_libc: true,
        })
    }

    /// The innermost frame comes first.
    pub fn unwind(&mut self, registers: Registers) -> Vec<RawFrame> {
        let mut address = FrameAddress::from_instruction_pointer(registers.pc);
        let mut state = registers.for_unwinder;
        // After a call through a bad pointer, the caller is the place.
        if self.mapping(registers.pc).is_none()
            && let Some(caller) = registers.before_call(|at| read(&self.memory, at))
            && let Some(returns_to) = FrameAddress::from_return_address(caller.pc)
        {
            (address, state) = (returns_to, caller.for_unwinder);
        }
        let mut frames = Vec::new();
        while frames.len() < MOST_FRAMES {
            frames.push(RawFrame { address, sp: state.sp() });
            self.load(address.address_for_lookup());
            let mut read_stack = |at| read(&self.memory, at).ok_or(());
            let next =
                self.unwinder.unwind_frame(address, &mut state, &mut self.cache, &mut read_stack);
            match next.ok().flatten().and_then(FrameAddress::from_return_address) {
                Some(caller) => address = caller,
                None => break,
            }
        }
        frames
    }

    /// Whether the stack holds the handler of a signal that interrupted these registers.
    pub fn is_in_handler(&self, stack: &[RawFrame], interrupted: Registers) -> bool {
        stack.iter().skip(1).any(|frame| {
            let saved =
                |offset| read(&self.memory, frame.sp.wrapping_add(SAVED_SP_OFFSET + offset));
            saved(0) == Some(interrupted.sp) && saved(8) == Some(interrupted.pc)
        })
    }

    /// Frames in generated code are left out, and each inlined call gets a frame of its own.
    pub fn symbolize(&self, stack: &[RawFrame]) -> Vec<StackFrame> {
        self.symbolize_with_pointers(stack).into_iter().map(|(_, frame)| frame).collect()
    }

    /// Each frame comes with its stack pointer.
    pub fn symbolize_with_pointers(&self, stack: &[RawFrame]) -> Vec<(u64, StackFrame)> {
        let (mut symbols, mut frames) = (HashMap::new(), Vec::new());
        for RawFrame { address, sp } in stack {
            let lookup = address.address_for_lookup();
            let Some(mapping) = self.mapping(lookup) else { continue };
            let MMapPath::Path(path) = &mapping.pathname else { continue };
            let place = StackFrame {
                binary: Some(path.display().to_string()),
                offset: Some(address.address() - mapping.address.0 + mapping.offset),
                ..StackFrame::default()
            };
            let bias = self.biases.get(&mapping.address.0).copied().flatten();
            let is_wanted = self.names_libc || !path.ends_with("libc.so.6");
            let read = || is_wanted.then(|| Symbols::of(&self.root, path)).flatten();
            match (symbols.entry(path).or_insert_with(read), bias) {
                (Some(symbols), Some(bias)) => {
                    let calls = symbols.frames_at(lookup.wrapping_sub(bias), place);
                    frames.extend(calls.into_iter().map(|frame| (*sp, frame)));
                }
                _ => frames.push((*sp, place)),
            }
        }
        frames
    }

    fn mapping(&self, address: u64) -> Option<&MemoryMap> {
        self.code.iter().find(|it| (it.address.0..it.address.1).contains(&address))
    }

    /// Gives the unwinder the tables for this address. Without them it follows frame pointers.
    fn load(&mut self, address: u64) {
        let Some(mapping) = self.mapping(address) else { return };
        let start = mapping.address.0;
        if !self.biases.contains_key(&start) {
            let module = read_module(&self.root, mapping, address);
            self.biases.insert(start, module.as_ref().map(Module::base_avma));
            module.into_iter().for_each(|module| self.unwinder.add_module(module));
        }
    }
}

fn read(memory: &File, address: u64) -> Option<u64> {
    let mut word = [0; 8];
    memory.read_exact_at(&mut word, address).ok().map(|()| u64::from_ne_bytes(word))
}

/// `address` is in the mapping. Segments can share a page, so it tells which one was mapped.
fn read_module(root: &Path, mapping: &MemoryMap, address: u64) -> Option<Module<Vec<u8>>> {
    let MMapPath::Path(path) = &mapping.pathname else { return None };
    let file = ReadCache::new(File::open(below(root, path)?).ok()?);
    let object = object::File::parse(&file).ok()?;
    let (start, end) = mapping.address;
    let offset = address - start + mapping.offset;
    let bias = object.segments().find_map(|segment| {
        let (begins, size) = segment.file_range();
        let within = offset.checked_sub(begins).filter(|within| *within < size)?;
        Some(address.wrapping_sub(segment.address().wrapping_add(within)))
    })?;
    let range = |name| {
        let section = object.section_by_name(name)?;
        Some(section.address()..section.address().checked_add(section.size())?)
    };
    let data = |name| Some(object.section_by_name(name)?.data().ok()?.to_vec());
    let sections = ExplicitModuleSectionInfo {
        text_svma: range(".text"),
        got_svma: range(".got"),
        eh_frame_svma: range(".eh_frame"),
        eh_frame: data(".eh_frame"),
        eh_frame_hdr_svma: range(".eh_frame_hdr"),
        eh_frame_hdr: data(".eh_frame_hdr"),
        ..ExplicitModuleSectionInfo::default()
    };
    Some(Module::new(path.display().to_string(), start..end, bias, sections))
}
