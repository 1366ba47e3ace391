//! The words by which a program tells that something went wrong. All are in lower case.

pub const ERROR_SIGNS: [&str; 14] = [
    "error",
    "fail",
    "abort",
    "cancel",
    "interrupt",
    "lost",
    "unable",
    "cannot",
    "retry",
    "limit",
    "✕",
    "✗",
    "⚠",
    "■",
];
/// These count too where the disk has failed.
const DISK_SIGNS: [&str; 6] = ["disk", "space left", "enospc", "could not", "couldn't", "can't"];
/// A program also uses these to name the key that would cancel or interrupt it.
pub const HINTS: [&str; 3] = ["cancel", "interrupt", "■"];

/// The signs in a text that may tell of a disk that has failed.
pub fn disk_signs(text: &str) -> Vec<&'static str> {
    let text = text.to_lowercase();
    let signs = ERROR_SIGNS.into_iter().chain(DISK_SIGNS);
    signs.filter(|sign| !HINTS.contains(sign) && text.contains(sign)).collect()
}
