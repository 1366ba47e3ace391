//! The unique words that identify prompts, replies, commands and results on a screen or in a request.

use std::fmt;

const DIGITS: usize = 4;

/// If several are lost, the earliest kind is reported, since it explains the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Prompt,
    Call,
    Result,
    /// A reply's last word, and its first.
    Closing,
    Opening,
    /// The last word of a summary.
    Summary,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Prompt, Self::Call, Self::Result, Self::Closing, Self::Opening, Self::Summary];

    pub fn stem(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Call => "job",
            Self::Result => "output",
            Self::Closing => "omega",
            Self::Opening => "alpha",
            Self::Summary => "digest",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Prompt => "a prompt",
            Self::Call => "a tool call",
            Self::Result => "a tool's result",
            Self::Closing | Self::Opening => "a reply",
            Self::Summary => "a summary",
        }
    }
}

/// A reply, its call and that call's result share a number. Numbers rise with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker(pub Kind, pub u32);

impl Marker {
    /// In the order of the text.
    pub fn all_in(text: &str) -> Vec<Self> {
        let of_kind = |kind: Kind| {
            text.match_indices(kind.stem()).filter_map(move |(at, stem)| {
                let digits = text[at + stem.len()..].get(..DIGITS)?;
                Some((at, Self(kind, digits.parse().ok()?)))
            })
        };
        let mut found = Vec::from_iter(Kind::ALL.into_iter().flat_map(of_kind));
        found.sort();
        found.into_iter().map(|(_, marker)| marker).collect()
    }

    pub fn times_in(self, text: &str) -> usize {
        text.matches(&self.to_string()).count()
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{:0DIGITS$}", self.0.stem(), self.1)
    }
}
