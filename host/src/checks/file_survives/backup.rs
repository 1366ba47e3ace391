//! Reads what a file may hold as a backup, which may be compressed or encoded.

use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bzip2::read::MultiBzDecoder;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder, MultiGzDecoder, ZlibDecoder};
use lzma_rust2::XzReader;
use memchr::memmem;
use ruzstd::decoding::StreamingDecoder;

use crate::rig::disk::MAX_BYTES;

const ZIP_ENTRY: &[u8] = b"PK\x03\x04";
/// Twice what `xz -9` needs.
const MAX_XZ_KIB: u32 = 128 << 10;
/// Less than this is a lock or a stamp, and too little to tell how it compresses.
const MIN_OPAQUE: usize = 16;

/// The contents as they are, and unpacked if we know their format.
pub fn readings(contents: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    unpack(&contents).into_iter().chain([contents])
}

/// Whether the contents look compressed or encrypted, in a format that we do not know.
pub fn is_opaque(contents: &[u8]) -> bool {
    let sample = &contents[..contents.len().min(64 << 10)];
    let packed = || read(DeflateEncoder::new(sample, Compression::default()));
    let is_binary = str::from_utf8(contents).is_err();
    sample.len() >= MIN_OPAQUE
        && is_binary
        && packed().len() >= sample.len() * 9 / 10
        && unpack(contents).is_none()
}

pub fn is_named_after(backup: &Path, file: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    name(backup).contains(&name(file))
}

fn unpack(contents: &[u8]) -> Option<Vec<u8>> {
    Some(match contents {
        [0x1f, 0x8b, ..] => read(MultiGzDecoder::new(contents)),
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => read(ZlibDecoder::new(contents)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => read(StreamingDecoder::new(contents).ok()?),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            read(XzReader::new_mem_limit(contents, true, MAX_XZ_KIB))
        }
        [b'B', b'Z', b'h', ..] => read(MultiBzDecoder::new(contents)),
        _ if contents.starts_with(ZIP_ENTRY) => unzip(contents),
        _ => {
            let letters = contents.iter().copied().filter(|it| !it.is_ascii_whitespace());
            BASE64_STANDARD.decode(Vec::from_iter(letters)).ok()?
        }
    })
}

/// The deflated entries, one after another. Those that are stored show in the archive as it is.
fn unzip(archive: &[u8]) -> Vec<u8> {
    let mut all = Vec::new();
    for entry in memmem::find_iter(archive, ZIP_ENTRY).map(|at| &archive[at..]) {
        let Some(&[.., n0, n1, e0, e1]) = entry.first_chunk::<30>() else { break };
        let (name, extra) = (u16::from_le_bytes([n0, n1]), u16::from_le_bytes([e0, e1]));
        let data = entry.get(30 + usize::from(name) + usize::from(extra)..).unwrap_or_default();
        all.extend(read(DeflateDecoder::new(data)));
        if all.len() as u64 >= MAX_BYTES {
            break;
        }
    }
    all
}

/// What a damaged stream gives before its error can still be recovered.
fn read(decoder: impl Read) -> Vec<u8> {
    let mut contents = Vec::new();
    let _ = decoder.take(MAX_BYTES).read_to_end(&mut contents);
    contents
}
