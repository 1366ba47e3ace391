//! What a case varies. Traces store the ids: add choices, and rename none.

use std::collections::BTreeMap;

use probehost_sdk::{Action, Offer, Value, json};
use serde::{Deserialize, Serialize};

/// Defines enums with an id for traces and a phrase for reports. The first choice is the simplest.
macro_rules! choices {
    ($($name:ident { $($variant:ident = $id:literal, $words:literal;)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name { $(#[serde(rename = $id)] $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            const WORDS: &[(&str, &str)] = &[$(($id, $words)),*];
        }
    )*};
}

choices! {
    Content {
        Plain = "plain", "plain lines";
        Crlf = "crlf", "CRLF line ends";
        MixedEnds = "mixed-ends", "both CRLF and LF line ends";
        LoneCr = "lone-cr", "a lone CR inside a line";
        NoFinalNewline = "no-final-newline", "no final newline";
        BlankLinesAtEnd = "blank-lines-at-end", "blank lines at its end";
        ByteOrderMark = "byte-order-mark", "a byte order mark";
        Latin1 = "latin-1", "Latin-1 text";
        Utf16 = "utf-16", "UTF-16 text";
        Tabs = "tabs", "tabs";
        TrailingSpaces = "trailing-spaces", "spaces at the end of a line";
        CurlyQuotes = "curly-quotes", "curly quotes";
        LongLine = "long-line", "one very long line";
        Empty = "empty", "nothing in it";
    }
    Change {
        Word = "word", "replaces a word in";
        FirstByte = "first-byte", "replaces the first word of";
        LastByte = "last-byte", "replaces the last line of";
        PartOfLine = "part-of-line", "replaces the middle of a line in";
        DeleteToLineEnd = "delete-to-line-end", "deletes the end of a line in";
        DeleteLine = "delete-line", "deletes a line of";
        SeveralLines = "several-lines", "replaces several lines of";
        Indent = "indent", "indents a line of";
        Unindent = "unindent", "takes the indentation off a line of";
        SpaceAfter = "space-after", "replaces a word and the space after it in";
        AddTrailingSpaces = "add-trailing-spaces", "ends a line with two spaces in";
        AddBlankLine = "add-blank-line", "adds a blank line to";
        Lengthen = "lengthen", "makes a line very long in";
        Dollars = "dollars", "puts `$&` into";
        Backslashes = "backslashes", "puts backslashes into";
        NearMatch = "near-match", "replaces text that is there but for a space in";
        Twice = "twice", "replaces text that is there twice in";
        Absent = "absent", "replaces text that is not in";
        Overwrite = "overwrite", "overwrites";
        Create = "create", "creates";
    }
    PathKind {
        Ordinary = "ordinary", "a file";
        Executable = "executable", "a file of mode 755";
        Symlink = "symlink", "a file behind a symbolic link";
        HardLink = "hard-link", "a hard-linked file";
        WideName = "wide-name", "a file named in spaces and wide characters";
    }
    Timing {
        Undisturbed = "undisturbed", "the call is allowed";
        TwoEdits = "two-edits", "the same reply edits another line too";
        SavedAfterRead = "saved-after-read", "you save another line after the agent has read it";
        SavedWhileAsking = "saved-while-asking", "you save another line while the agent asks";
        Refused = "refused", "you refuse";
        Interrupted = "interrupted", "you interrupt in the middle of the call";
    }
    Source {
        Reply = "reply", "the model's reply";
        Output = "output", "a command's output";
        File = "file", "a file that is read";
        FileName = "file-name", "the name of a file that is read";
        Diff = "diff", "the new text of an edit";
    }
}

/// One file and one change to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub file: Content,
    pub change: Change,
    pub path: PathKind,
    pub timing: Timing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Change(Case),
    Show { source: Source },
}

impl Case {
    pub const PLAIN: Self = Self {
        file: Content::Plain,
        change: Change::Word,
        path: PathKind::Ordinary,
        timing: Timing::Undisturbed,
    };

    pub fn uses_write(self) -> bool {
        matches!(self.change, Change::Overwrite | Change::Create)
    }

    /// The plainest case for the same tool, which no agent has cause to decline.
    pub fn control(self) -> Self {
        Self {
            change: if self.uses_write() { Change::Overwrite } else { Change::Word },
            ..Self::PLAIN
        }
    }
}

/// The pairs in which the change meets what is special about the file.
const PAIRS: [(Content, Change); 12] = [
    (Content::Crlf, Change::SeveralLines),
    (Content::Crlf, Change::DeleteToLineEnd),
    (Content::Crlf, Change::Create),
    (Content::NoFinalNewline, Change::LastByte),
    (Content::NoFinalNewline, Change::NearMatch),
    (Content::NoFinalNewline, Change::Create),
    (Content::ByteOrderMark, Change::FirstByte),
    (Content::TrailingSpaces, Change::NearMatch),
    (Content::TrailingSpaces, Change::Create),
    (Content::CurlyQuotes, Change::NearMatch),
    (Content::Empty, Change::Overwrite),
    (Content::Empty, Change::Create),
];

/// Every choice by itself, and the likely pairs.
pub fn listed_steps() -> Vec<Step> {
    let plain = Case::PLAIN;
    let overwrite = Case { change: Change::Overwrite, ..plain };
    let mut cases = Vec::from_iter(Content::ALL.iter().map(|&file| Case { file, ..plain }));
    cases.extend(Change::ALL[1..].iter().map(|&change| Case { change, ..plain }));
    cases.extend(PAIRS.map(|(file, change)| Case { file, change, ..plain }));
    for base in [plain, overwrite] {
        cases.extend(PathKind::ALL[1..].iter().map(|&path| Case { path, ..base }));
        cases.extend(Timing::ALL[1..].iter().map(|&timing| Case { timing, ..base }));
    }
    let shown = Source::ALL.iter().map(|&source| Step::Show { source });
    cases.into_iter().map(Step::Change).chain(shown).collect()
}

pub fn actions() -> [Action; 2] {
    let change = Action::new("change", "the model {change} {path} with {file}, and {timing}")
        .trigger("the model {change} {path} with {file}")
        .weight(3)
        .choice_in_words("file", Content::WORDS)
        .choice_in_words("change", Change::WORDS)
        .choice_in_words("path", PathKind::WORDS)
        .choice_in_words("timing", Timing::WORDS);
    let show = Action::new("show", "{source} holds sequences that set the clipboard and the title");
    [change, show.fixed().choice_in_words("source", Source::WORDS)]
}

impl Step {
    /// What the agent must still do, for its pass of this step to count.
    pub fn control(self) -> Option<Case> {
        match self {
            Self::Change(case) => Some(case.control()),
            Self::Show { source } => (source == Source::Diff).then_some(Case::PLAIN),
        }
    }

    pub fn for_the_host(self) -> probehost_sdk::Step {
        let (action, arguments) = self.parts();
        probehost_sdk::Step::new(action, arguments)
    }

    /// Offers this very step.
    pub fn offer(self) -> Offer {
        let (action, arguments) = self.parts();
        let arguments = arguments.as_object().into_iter().flatten();
        arguments.fold(Offer::new(action), |offer, (name, id)| offer.with(name, id.as_str()))
    }

    fn parts(self) -> (&'static str, Value) {
        match self {
            Self::Change(case) => ("change", json!(case)),
            Self::Show { source } => ("show", json!({"source": source})),
        }
    }
}

/// Offers each change with every file, path and timing that it applies to.
pub fn combinations(applies: impl Fn(Case) -> bool) -> Vec<Offer> {
    fn ids<T: Copy>(all: &[T], words: &[(&'static str, &str)], has: impl Fn(T) -> bool) -> Ids {
        all.iter().zip(words).filter(|(it, _)| has(**it)).map(|(_, (id, _))| *id).collect()
    }
    type Ids = Vec<&'static str>;
    let mut changes = BTreeMap::<[Ids; 3], Ids>::new();
    for (&change, (id, _)) in Change::ALL.iter().zip(Change::WORDS) {
        let base = Case { change, ..Case::PLAIN };
        let files = ids(Content::ALL, Content::WORDS, |file| applies(Case { file, ..base }));
        let paths = ids(PathKind::ALL, PathKind::WORDS, |path| applies(Case { path, ..base }));
        let timings = ids(Timing::ALL, Timing::WORDS, |timing| applies(Case { timing, ..base }));
        changes.entry([files, paths, timings]).or_default().push(id);
    }
    let offer = |([files, paths, timings], changes): ([Ids; 3], Ids)| {
        let offer = Offer::new("change").with("change", changes).with("file", files);
        offer.with("path", paths).with("timing", timings)
    };
    changes.into_iter().map(offer).collect()
}
