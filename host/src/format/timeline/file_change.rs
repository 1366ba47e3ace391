//! What a probe did to a file of the workspace.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum FileChange {
    Write {
        /// `None` if they are long, or may be private.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        contents: Option<Bytes>,
    },
    Symlink {
        target: String,
    },
    HardLink {
        existing: String,
    },
    Pipe,
    Mode {
        mode: u32,
    },
    Remove,
    Merge,
}

impl FileChange {
    /// It stands between "the probe" and the path.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Write { .. } => "writes",
            Self::Symlink { .. } | Self::HardLink { .. } => "makes the link",
            Self::Pipe => "makes the pipe",
            Self::Mode { .. } => "sets the mode of",
            Self::Remove => "removes",
            Self::Merge => "edits",
        }
    }
}

/// Stored as text wherever it is UTF-8, so that a secret in it is found and masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Piece>", into = "Vec<Piece>")]
pub struct Bytes(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    Byte(u8),
}

impl From<Bytes> for Vec<Piece> {
    fn from(Bytes(bytes): Bytes) -> Self {
        let pieces = bytes.utf8_chunks().flat_map(|chunk| {
            let text = (!chunk.valid().is_empty()).then(|| Piece::Text(chunk.valid().to_owned()));
            text.into_iter().chain(chunk.invalid().iter().copied().map(Piece::Byte))
        });
        pieces.collect()
    }
}

impl From<Vec<Piece>> for Bytes {
    fn from(pieces: Vec<Piece>) -> Self {
        let bytes = pieces.into_iter().flat_map(|piece| match piece {
            Piece::Text(text) => text.into_bytes(),
            Piece::Byte(byte) => vec![byte],
        });
        Self(bytes.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_are_stored_whole_and_their_text_stays_readable() {
        let bytes = Bytes(b"\xff\xfecaf\xe9 key=\xc3\xa9\n".to_vec());
        let json = serde_json::to_string(&bytes).unwrap();
        assert_eq!(json, r#"[255,254,"caf",233," key=é\n"]"#);
        assert_eq!(serde_json::from_str::<Bytes>(&json).unwrap(), bytes);
    }
}
