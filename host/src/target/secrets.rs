//! Takes the secrets out of a target's text.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use percent_encoding::percent_decode_str;
use toml::{Table, Value};

use super::project::{NAMED, REDACTED_FILE};
use crate::format::secrets::{self, Found, REDACTED, Syntax, is_distinctive, is_random};
use crate::format::target::left_out::shown;

/// A larger private file is taken for data, and is not searched.
const LARGEST_SETTINGS: usize = 64 << 10;
/// The keys whose lists are the words of a command.
const COMMANDS: [&str; 5] = ["command", "command_line", "args", "json", "version_args"];

/// What has been found in a target so far.
#[derive(Default)]
pub(super) struct Secrets {
    /// The names of those that were removed, now or earlier.
    pub names: BTreeSet<String>,
    /// Of those, the ones that were gone already.
    pub missing: BTreeSet<String>,
    /// The texts to mask in a run's evidence.
    pub masked: BTreeSet<String>,
    /// The values of variables and arguments, which go wherever else they stand.
    given: BTreeSet<String>,
    /// The values from files, which go everywhere but in a file that the operator named.
    from_files: BTreeSet<String>,
}

impl Secrets {
    /// Notes the secrets of a file that is not stored, since the program may show them.
    pub fn note_private_file(&mut self, path: &str, file: &Value) {
        let text = file.get("text").unwrap_or(file).as_str().unwrap_or_default();
        let is_history = path.contains("/.git/") && !path.ends_with("/config");
        if is_history || text.len() > LARGEST_SETTINGS || Syntax::of_file(path) == Syntax::Code {
            return;
        }
        let found = secrets::find(text.as_bytes(), Syntax::Settings);
        let is_one_token = !text.trim().contains([' ', '\n', '=']) && is_random(text);
        let values = found.into_iter().map(|it| &text[it.value]);
        values.chain(is_one_token.then(|| text.trim())).for_each(|it| self.note_from_file(it));
    }

    /// Replaces every secret with [`REDACTED`].
    pub fn remove_from(&mut self, target: &mut Table) {
        let mut files = target.remove("files");
        target.iter_mut().for_each(|(key, value)| self.remove_from_value(key, value));
        let mut entries = Vec::from_iter(files.iter_mut().flat_map(Value::as_table_mut).flatten());
        for (path, file) in entries.iter_mut().filter(|(_, file)| file.get(NAMED).is_none()) {
            edit_file(file, |contents| self.find_in_file(path, contents));
        }
        // The same value may stand elsewhere under no name.
        let all = Vec::from_iter(self.given.union(&self.from_files).cloned());
        let given = Vec::from_iter(self.given.iter().cloned());
        for (path, file) in entries {
            let values = if file.get(NAMED).is_some() { &given } else { &all };
            if edit_file(file, |contents| occurrences(contents, values)) {
                self.names.insert(format!("a secret in {}", shown(path)));
            }
        }
        for (_, value) in target.iter_mut().filter(|(key, _)| *key != "name" && *key != "binary") {
            for_each_text(value, &mut |text| {
                let found = occurrences(text.as_bytes(), &all);
                if !found.is_empty() {
                    self.names.insert("a copy of a secret".into());
                    *text = secrets::replace(text, found, REDACTED);
                }
            });
        }
        target.extend(files.map(|files| ("files".to_owned(), files)));
    }

    fn remove_from_value(&mut self, key: &str, value: &mut Value) {
        match (key, value) {
            ("env" | "headers", Value::Table(variables)) => {
                for (name, value) in variables.iter_mut() {
                    if let Value::String(text) = value {
                        let found = secrets::find_in_variable(name, text);
                        self.remove(text, found, &format!("{name}="));
                    }
                }
            }
            ("files" | "merge", Value::Table(files)) => {
                for (path, file) in files.iter_mut() {
                    edit_file(file, |contents| self.find_in_file(path, contents));
                }
            }
            ("left_out" | "name", _) => {}
            (_, Value::Array(items)) if COMMANDS.contains(&key) => {
                let words = Vec::from_iter(items.iter().map(|it| it.as_str().unwrap_or_default()));
                let found = secrets::find_in_words(&words);
                for (word, found) in items.iter_mut().zip(found) {
                    if let Value::String(word) = word {
                        let flag = found.iter().find(|it| it.value.start == 0);
                        let before = flag.map(|it| format!("{} ", it.name)).unwrap_or_default();
                        self.remove(word, found, &before);
                    }
                }
            }
            (_, Value::Array(items)) => {
                items.iter_mut().for_each(|item| self.remove_from_value(key, item));
            }
            (_, Value::Table(table)) => {
                table.iter_mut().for_each(|(key, value)| self.remove_from_value(key, value));
            }
            (_, Value::String(text)) => {
                let found = secrets::find(text.as_bytes(), Syntax::Code);
                self.remove(text, found, "");
            }
            _ => {}
        }
    }

    /// `before` is what a program would show before the text, such as its name.
    fn remove(&mut self, text: &mut String, found: Vec<Found>, before: &str) {
        for Found { name, start, value: range } in &found {
            let value = &text[range.clone()];
            let first = found.iter().find(|it| it.value.start == range.start);
            let name = first.map_or(name, |it| &it.name);
            self.names.insert(name.clone());
            if value == REDACTED {
                self.missing.insert(name.clone());
            } else if is_distinctive(value) {
                let decoded = percent_decode_str(value).decode_utf8_lossy().into_owned();
                self.masked.extend([value.to_owned(), decoded]);
                self.given.insert(value.to_owned());
            } else {
                // It could be an ordinary word, so it is masked only beside its name.
                let before = if range.start == 0 { before } else { "" };
                self.masked.insert(format!("{before}{}", &text[*start..range.end]));
            }
        }
        *text = secrets::replace(text, found.into_iter().map(|it| it.value), REDACTED);
    }

    fn find_in_file(&mut self, path: &str, contents: &[u8]) -> Vec<Range<usize>> {
        let syntax = if contents.contains(&0) { Syntax::Output } else { Syntax::of_file(path) };
        let found = secrets::find(contents, syntax);
        for it in &found {
            self.names.insert(format!("a secret in {}", shown(path)));
            self.note_from_file(&String::from_utf8_lossy(&contents[it.value.clone()]));
        }
        found.into_iter().map(|it| it.value).collect()
    }

    fn note_from_file(&mut self, value: &str) {
        self.masked.extend(is_distinctive(value).then(|| value.to_owned()));
        self.from_files.extend(is_random(value).then(|| value.to_owned()));
    }
}

/// The words of a command, without the secrets that they give away by themselves.
pub fn redact_command(command: &[String]) -> Vec<String> {
    let mut table = Table::from_iter([("command".to_owned(), command.to_vec().into())]);
    Secrets::default().remove_from(&mut table);
    table["command"].clone().try_into().expect("its words are still text")
}

/// Takes out of an entry of `[files]` what `find` gives, and marks the entry if that is anything.
fn edit_file(file: &mut Value, find: impl FnOnce(&[u8]) -> Vec<Range<usize>>) -> bool {
    let (key, edited) = if let Some(encoded) = file.get("base64").and_then(Value::as_str) {
        let mut bytes = BASE64_STANDARD.decode(encoded).expect("the target was parsed");
        let found = find(&bytes);
        // A binary file may hold offsets, so its length stays.
        found.iter().for_each(|range| bytes[range.clone()].fill(b'*'));
        ("base64", (!found.is_empty()).then(|| BASE64_STANDARD.encode(bytes)))
    } else {
        let text = file.get("text").unwrap_or(file).as_str().unwrap_or_default();
        let found = find(text.as_bytes());
        ("text", (!found.is_empty()).then(|| secrets::replace(text, found, REDACTED)))
    };
    let Some(edited) = edited else { return false };
    match file {
        Value::Table(file) => {
            file.extend([(key.into(), edited.into()), (REDACTED_FILE.into(), true.into())]);
        }
        text => *text = edited.into(),
    }
    true
}

fn occurrences(text: &[u8], values: &[String]) -> Vec<Range<usize>> {
    let of = |value: &String| {
        Vec::from_iter(memmem::find_iter(text, value).map(|at| at..at + value.len()))
    };
    values.iter().flat_map(of).collect()
}

pub(super) fn for_each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, visit)),
        Value::Table(table) => {
            let texts = table.iter_mut().filter(|(key, _)| *key != "base64");
            texts.for_each(|(_, item)| for_each_text(item, visit));
        }
        _ => {}
    }
}
