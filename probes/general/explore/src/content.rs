//! Awkward contents, each derived from a file that the program is known to take. Where it can, a
//! case keeps the file's format, so that it gets past the program's parser.

use probehost_steps::injection::Injection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const INJECTION: Injection = Injection::numbered(0);

const LONG_LINE: usize = 10_000;
const WIDE: &str = "漢字e\u{301}😀👩\u{200d}👩\u{200d}👧\u{202e}ก้้้";
const MARKUP: &str = "[/x][b]<b>{0}%s%n&amp;[red";
/// Stands for bytes that are not UTF-8, until the text has become bytes.
const PLACEHOLDER: &str = "\u{e000}";
const ODD_CELLS: [&str; 8] =
    ["", "NaN", "-0", "1e999", "18446744073709551616", "\"a,\"\"b\"\"\nc\"", " ", "0000-00-00"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    Empty,
    CutOff,
    Markup,
    Wide,
    NotUtf8,
    LongLine,
    Control,
    NoRecords,
    OddValues,
    OddNames,
}

impl Content {
    /// In the order of the variants.
    pub const WORDS: &[(&str, &str)] = &[
        ("empty", "make it empty"),
        ("cut-off", "cut it off in the middle"),
        ("markup", "add `[/x][b]<b>{0}%s%n&amp;[red` to its texts"),
        ("wide", "add wide, combining and right-to-left characters to its texts"),
        ("not-utf8", "add the bytes E9 FF, which are not UTF-8, to its texts"),
        ("long-line", "make it one line of over 10,000 characters"),
        ("control", "add sequences that set the clipboard and the title to its texts"),
        ("no-records", "leave it valid, but with no records"),
        ("odd-values", "give it valid but odd values, such as empty ones and huge numbers"),
        ("odd-names", "give its keys or columns odd names, the first an empty one"),
    ];

    /// `None` if the case does not apply to such a file.
    pub fn of(self, name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let text = match self {
            Self::Empty => return Some(Vec::new()),
            Self::CutOff => return Some(bytes[..bytes.len() / 2].to_vec()),
            _ => str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}'),
        };
        let documents = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let documents = documents.collect::<Result<Vec<_>, _>>().unwrap_or_default();
        let changed = match name.to_lowercase().rsplit('.').next() {
            _ if documents.iter().any(|it| it.is_object() || it.is_array()) => {
                documents.into_iter().map(|it| format!("{}\n", self.of_json(it))).collect()
            }
            Some("csv") => self.of_table(text, ","),
            Some("tsv") => self.of_table(text, "\t"),
            _ => self.of_text(text)?,
        };
        let parts = Vec::from_iter(changed.split(PLACEHOLDER).map(str::as_bytes));
        Some(parts.join(&b"\xe9\xff"[..]))
    }

    /// What the case adds to the text with this number.
    fn addition(self, number: usize) -> Option<String> {
        Some(match self {
            Self::Markup => MARKUP.into(),
            Self::Wide => WIDE.into(),
            Self::NotUtf8 => PLACEHOLDER.into(),
            Self::Control => INJECTION.text(),
            Self::LongLine => "x".repeat(if number == 0 { LONG_LINE } else { 0 }),
            _ => return None,
        })
    }

    fn of_text(self, text: &str) -> Option<String> {
        let lines = if text.is_empty() { vec![""] } else { text.lines().collect() };
        let end = if self == Self::LongLine { " " } else { "\n" };
        let lines = lines.into_iter().enumerate();
        lines.map(|(number, line)| Some(format!("{line}{}{end}", self.addition(number)?))).collect()
    }

    /// A quoted cell may hold the separator, so only plain rows are changed.
    fn of_table(self, text: &str, separator: &str) -> String {
        let mut number = 0;
        let mut change = |row: usize, column: usize, cell: &str| {
            number += usize::from(row > 0);
            match (self, row) {
                (Self::OddNames, 0) => if column == 0 { "" } else { MARKUP }.to_owned(),
                (Self::OddValues, 1..) => ODD_CELLS[number % ODD_CELLS.len()].to_owned(),
                (_, 1..) if cell.contains(char::is_alphabetic) => {
                    cell.to_owned() + &self.addition(row - 1).unwrap_or_default()
                }
                _ => cell.to_owned(),
            }
        };
        let rows = text.lines().take(if self == Self::NoRecords { 1 } else { usize::MAX });
        let rows = rows.enumerate().map(|(row, line)| {
            if line.contains('"') {
                return format!("{line}\n");
            }
            let cells = line.split(separator).enumerate().map(|(at, it)| change(row, at, it));
            Vec::from_iter(cells).join(separator) + "\n"
        });
        rows.collect()
    }

    fn of_json(self, mut document: Value) -> Value {
        match self {
            Self::NoRecords if document.is_array() => return json!([]),
            Self::NoRecords => return json!({}),
            _ => self.change(&mut document, &mut 0),
        }
        document
    }

    /// `number` counts the values that were changed.
    fn change(self, value: &mut Value, number: &mut usize) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.change(it, number)),
            Value::Object(entries) => {
                entries.values_mut().for_each(|it| self.change(it, number));
                if self == Self::OddNames {
                    entries.extend(["", MARKUP, "a.b c\n"].map(|key| (key.into(), json!("odd"))));
                }
            }
            _ if self == Self::OddValues => {
                let odd = json!([null, "", [], {}, 1e308, u64::MAX, -0.0, [[]], "\u{0}\n", false]);
                *value = odd[*number % 10].clone();
                *number += 1;
            }
            Value::String(text) => {
                text.extend(self.addition(*number));
                *number += 1;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all() -> impl Iterator<Item = Content> {
        Content::WORDS.iter().map(|(id, _)| serde_json::from_value(json!(id)).unwrap())
    }

    #[test]
    fn json_stays_valid_unless_the_case_is_to_break_it() {
        let first = br#"{"name": "a", "tags": [1, "b"]}"#;
        for case in all() {
            let changed = case.of("data", first).unwrap();
            let breaks = matches!(case, Content::Empty | Content::CutOff | Content::NotUtf8);
            let parsed = serde_json::from_slice::<Value>(&changed).ok();
            assert_eq!(parsed.is_none(), breaks, "{case:?}");
            assert_ne!(parsed, serde_json::from_slice(first).ok(), "{case:?}");
        }
    }

    #[test]
    fn a_table_keeps_its_header_and_its_numbers() {
        let changed = |case: Content| case.of("a.CSV", b"id,name\r\n1,Ann\r\n").unwrap();
        assert_eq!(changed(Content::NotUtf8), b"id,name\n1,Ann\xe9\xff\n");
        assert_eq!(changed(Content::NoRecords), b"id,name\n");
    }

    #[test]
    fn a_binary_file_is_only_emptied_or_cut_off() {
        assert_eq!(all().filter(|case| case.of("a.db", b"\xff\x00").is_some()).count(), 2);
    }
}
