//! The two files that one test can be kept as.

use std::path::{Path, PathBuf};

/// `NAME.probe.json`, which people read and commit, and `NAME.wasm`. Either may be missing.
pub struct Pair {
    pub text: PathBuf,
    pub wasm: PathBuf,
}

impl Pair {
    pub const TEXT_ENDING: &str = ".probe.json";

    pub fn named(folder: &Path, name: &str) -> Self {
        let [text, wasm] =
            [Self::TEXT_ENDING, ".wasm"].map(|end| folder.join(name.to_owned() + end));
        Self { text, wasm }
    }

    /// The pair that a file with one of the two endings belongs to.
    pub fn of(file: &Path) -> Option<Self> {
        let name =
            Self::name_of_text(file).or(file.file_name()?.to_str()?.strip_suffix(".wasm"))?;
        Some(Self::named(file.parent()?, name))
    }

    /// The `NAME` of a path that ends in `NAME.probe.json`.
    pub fn name_of_text(file: &Path) -> Option<&str> {
        file.file_name()?.to_str()?.strip_suffix(Self::TEXT_ENDING)
    }

    /// A download may have been renamed, so any `.json` file is read as text.
    pub fn is_text(file: &Path) -> bool {
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
    }

    /// The file that counts.
    pub fn source(&self) -> &Path {
        if self.text.exists() { &self.text } else { &self.wasm }
    }
}
