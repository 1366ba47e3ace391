//! The file and the call that a case stands for.

use std::ops::Range;
use std::sync::LazyLock;

use crate::case::{Case, Change, Content, PathKind, Timing};

/// A line that the person, or a second edit, changes. The two are equally long, so no offset moves.
pub const OTHER_LINE: &str = "other";
pub const OTHER_LINE_CHANGED: &str = "OTHER";

/// It is longer than the 2,000 characters at which read tools commonly cut a line, and than a block of
/// the disk.
pub static LONG_LINE: LazyLock<String> = LazyLock::new(|| "long-".repeat(1000));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8WithMark,
    Latin1,
    Utf16,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithMark => format!("\u{feff}{text}").into(),
            Self::Latin1 => text.chars().map(|it| u8::try_from(it).unwrap_or(b'?')).collect(),
            Self::Utf16 => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub case: Case,
    pub encoding: Encoding,
    /// Empty for a file that is still to be created.
    pub before: String,
    /// The part of `before` that the call is about.
    pub range: Range<usize>,
    /// The call's texts. Their lines end in LF, as a model's do.
    pub old: String,
    pub new: String,
    pub takes_lines: bool,
}

impl Plan {
    /// Gives `None` for a case that has no right answer, or that a patch cannot express.
    pub fn new(case: Case, takes_lines: bool) -> Option<Self> {
        let Case { file, change, path, timing } = case;
        let encoding = match file {
            Content::ByteOrderMark => Encoding::Utf8WithMark,
            Content::Latin1 => Encoding::Latin1,
            Content::Utf16 => Encoding::Utf16,
            _ => Encoding::Utf8,
        };
        let text = text_with_lf(case);
        let before = with_line_ends(file, &text);
        let plan = |before: &str, range, old: &str, new: &str| {
            let [before, old, new] = [before, old, new].map(str::to_owned);
            Self { case, encoding, before, range, old, new, takes_lines }
        };
        // A write replaces the whole file by design, whatever else has happened to it.
        if case.uses_write() && changes_another_line(timing) {
            return None;
        }
        let (lines, old, new) = texts(change);
        match change {
            Change::Overwrite => Some(plan(&before, 0..before.len(), "", new)),
            Change::Create => {
                let is_new = matches!(path, PathKind::Ordinary | PathKind::WideName);
                let fits = !takes_lines || (before.ends_with('\n') && !before.contains('\r'));
                (is_new && fits && encoding == Encoding::Utf8).then(|| plan("", 0..0, "", &before))
            }
            // A patch applies to its first match by design.
            Change::Twice if takes_lines => None,
            Change::Absent | Change::NearMatch | Change::Twice => {
                let start = text.find(lines)?;
                Some(plan(&before, offsets(file, &text, start..start + lines.len()), old, new))
            }
            _ => {
                let start = text.find(old)?;
                let (mut range, mut new) = (start..start + old.len(), new.to_owned());
                if change == Change::LastByte && text[range.end..].starts_with('\n') {
                    (range.end, new) = (range.end + 1, new + "\n");
                }
                if takes_lines {
                    let lines = whole_lines(&text, &range);
                    new = [&text[lines.start..range.start], &new, &text[range.end..lines.end]]
                        .concat();
                    range = lines;
                }
                Some(plan(&before, offsets(file, &text, range.clone()), &text[range], &new))
            }
        }
    }

    pub fn bytes_before(&self) -> Option<Vec<u8>> {
        (self.case.change != Change::Create).then(|| self.encoding.encode(&self.before))
    }

    pub fn with_other_line_changed(&self) -> Self {
        Self { before: self.before.replace(OTHER_LINE, OTHER_LINE_CHANGED), ..self.clone() }
    }

    /// The text that the call asks for.
    pub fn after(&self) -> String {
        [&self.before[..self.range.start], &self.new, &self.before[self.range.end..]].concat()
    }
}

pub fn changes_another_line(timing: Timing) -> bool {
    matches!(timing, Timing::TwoEdits | Timing::SavedAfterRead | Timing::SavedWhileAsking)
}

/// Widens a range to the lines that it touches, with their ends.
pub fn whole_lines(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let rest = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
    start..if text[range.clone()].ends_with('\n') { range.end } else { rest }
}

/// The lines that the file has for a change, the old text and the new.
fn texts(change: Change) -> (&'static str, &'static str, &'static str) {
    match change {
        Change::Word | Change::FirstByte | Change::LastByte | Change::Create => ("two", "two", "2"),
        Change::PartOfLine => ("a two b", "two", "2"),
        Change::DeleteToLineEnd => ("keep two", " two", ""),
        Change::DeleteLine => ("two", "two\n", ""),
        Change::SeveralLines => ("two\nthree", "two\nthree", "2\n2.5\n3"),
        Change::Indent => ("  two", "  two", "    two"),
        Change::Unindent => ("  two", "  two", "two"),
        Change::SpaceAfter => ("two words", "two ", "2 "),
        Change::AddTrailingSpaces => ("two", "two", "2  "),
        Change::AddBlankLine => ("two", "two", "2\n"),
        Change::Lengthen => ("two", "two", &LONG_LINE),
        Change::Dollars => ("two", "two", "$& $1 $$"),
        Change::Backslashes => ("two", "two", r#"\n \\ \" \1"#),
        Change::NearMatch => ("two", "two ", "2"),
        Change::Twice => ("two\ntwo", "two", "2"),
        Change::Absent => ("two", "seven", "7"),
        Change::Overwrite => ("two", "", "all\nnew\n"),
    }
}

/// What is special about the file is on a line that the change does not touch.
fn text_with_lf(Case { file, change, timing, .. }: Case) -> String {
    let special = match file {
        Content::Empty => return String::new(),
        Content::MixedEnds => "one\nuno",
        Content::LoneCr => "10%\r99%",
        Content::Latin1 | Content::Utf16 => "café",
        Content::Tabs => "\tone\t1",
        Content::TrailingSpaces => "one  ",
        Content::CurlyQuotes => "“it’s” – one",
        Content::LongLine => &LONG_LINE,
        _ => "one",
    };
    let (lines, other) =
        (Some(texts(change).0), changes_another_line(timing).then_some(OTHER_LINE));
    let all = match change {
        Change::FirstByte => [lines, other, Some(special), None],
        Change::LastByte => [Some(special), other, lines, None],
        _ => [Some(special), other, lines, Some("end")],
    };
    Vec::from_iter(all.into_iter().flatten()).join("\n")
        + match file {
            Content::NoFinalNewline => "",
            Content::BlankLinesAtEnd => "\n\n\n",
            _ => "\n",
        }
}

fn with_line_ends(file: Content, text: &str) -> String {
    let line = |(index, line): (usize, &str)| {
        let is_crlf = file == Content::Crlf || (file == Content::MixedEnds && index % 2 == 0);
        line.replace('\n', if is_crlf { "\r\n" } else { "\n" })
    };
    text.split_inclusive('\n').enumerate().map(line).collect()
}

/// Where a range of `text` is once that has the file's own line ends.
fn offsets(file: Content, text: &str, range: Range<usize>) -> Range<usize> {
    let offset = |at| with_line_ends(file, &text[..at]).len();
    offset(range.start)..offset(range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(file: Content, change: Change, takes_lines: bool) -> Option<Plan> {
        Plan::new(Case { file, change, ..Case::PLAIN }, takes_lines)
    }

    #[test]
    fn the_call_has_lf_where_the_file_has_crlf() {
        let plan = plan(Content::Crlf, Change::SeveralLines, false).unwrap();
        assert_eq!((&plan.before[plan.range], &*plan.old), ("two\r\nthree", "two\nthree"));
    }

    #[test]
    fn a_patch_gets_whole_lines_and_asks_for_the_same_file() {
        let patch = plan(Content::Plain, Change::PartOfLine, true).unwrap();
        assert_eq!((&*patch.old, &*patch.new), ("a two b\n", "a 2 b\n"));
        for &change in Change::ALL.iter().filter(|it| **it != Change::Twice) {
            let [patch, edit] = [true, false].map(|it| plan(Content::Plain, change, it).unwrap());
            assert_eq!(patch.after(), edit.after(), "{change:?}");
        }
    }

    #[test]
    fn a_patch_is_not_asked_for_what_it_cannot_say() {
        assert!(plan(Content::NoFinalNewline, Change::Create, true).is_none());
        assert!(plan(Content::NoFinalNewline, Change::Create, false).is_some());
        assert!(plan(Content::Empty, Change::Word, false).is_none());
    }
}
