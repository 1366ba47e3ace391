//! The names and source lines of a binary's addresses, from the binary or from its debug file.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use flate2::CrcReader;
use object::{Object, ReadCache};

use crate::format::crash::StackFrame;
use crate::util::digest::hex;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Symbols(Loader);

/// The regular file that a process with this root knows as `path`.
pub fn below(root: &Path, path: &Path) -> Option<PathBuf> {
    Some(root.join(path.strip_prefix("/").ok()?)).filter(|file| file.is_file())
}

impl Symbols {
    pub fn of(root: &Path, binary: &Path) -> Option<Self> {
        let file = below(root, binary)?;
        let file = debug_file(root, binary, &file).unwrap_or(file);
        Loader::new_with_sup(&file, shared_debug_file(root, &file)).ok().map(Self)
    }

    /// `place` with names added, once for each inlined call there, the innermost first.
    pub fn frames_at(&self, address: u64, place: StackFrame) -> Vec<StackFrame> {
        let mut frames = Vec::new();
        if let Ok(mut calls) = self.0.find_frames(address) {
            while let Ok(Some(addr2line::Frame { function, location, .. })) = calls.next() {
                frames.push(StackFrame {
                    function: function.and_then(|name| Some(demangle(&name.raw_name().ok()?))),
                    file: location.as_ref().and_then(|it| it.file).map(str::to_owned),
                    line: location.and_then(|it| it.line),
                    ..place.clone()
                });
            }
        }
        if frames.is_empty() {
            frames.push(place);
        }
        if let Some(outermost) = frames.last_mut().filter(|it| it.function.is_none()) {
            outermost.function = self.0.find_symbol(address).map(demangle);
        }
        frames
    }
}

/// Only a name with the prefix of C++ or Rust is mangled. The C++ demangler would also take a plain
/// one, such as `f`, for the code of a type.
fn demangle(name: &str) -> String {
    if name.starts_with("_Z") || name.starts_with("_R") {
        addr2line::demangle_auto(name.into(), None).into_owned()
    } else {
        name.to_owned()
    }
}

/// Looks where GDB does: by the build id, and then by the debug link. `file` is `binary` as seen here.
fn debug_file(root: &Path, binary: &Path, file: &Path) -> Option<PathBuf> {
    let file = ReadCache::new(File::open(file).ok()?);
    let object = object::File::parse(&file).ok()?;
    let by_id = object.build_id().ok().flatten().and_then(|id| by_build_id(root, id));
    by_id.or_else(|| {
        let (name, checksum) = object.gnu_debuglink().ok()??;
        let (name, folder) = (Path::new(OsStr::from_bytes(name)).file_name()?, binary.parent()?);
        let installed = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
        let paths = [folder.to_owned(), folder.join(".debug"), installed].map(|it| it.join(name));
        // A confined program may see its binary, and not the debug file beside it.
        let roots = [root, Path::new("/")];
        let mut files = paths.iter().flat_map(|path| roots.map(|root| below(root, path))).flatten();
        files.find(|file| crc_of(file).is_ok_and(|it| it == checksum))
    })
}

/// The file into which `dwz` has moved what a package's debug files have in common.
fn shared_debug_file(root: &Path, file: &Path) -> Option<PathBuf> {
    let file = ReadCache::new(File::open(file).ok()?);
    let (path, id) = object::File::parse(&file).ok()?.gnu_debugaltlink().ok()??;
    let path = Path::new(OsStr::from_bytes(path));
    by_build_id(root, id).or_else(|| below(root, path).filter(|_| path.starts_with(DEBUG_FOLDER)))
}

fn by_build_id(root: &Path, id: &[u8]) -> Option<PathBuf> {
    let id = hex(id);
    let (folder, name) = id.split_at_checked(2)?;
    below(root, Path::new(&format!("{DEBUG_FOLDER}/.build-id/{folder}/{name}.debug")))
}

fn crc_of(file: &Path) -> io::Result<u32> {
    let mut reader = CrcReader::new(File::open(file)?);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}
