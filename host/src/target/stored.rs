//! A target as run folders and reproductions hold it. People publish those, so it has no private
//! file and no secret, and says what it left out.

use std::collections::BTreeSet;

use anyhow::Result;
use toml::{Table, Value};

use super::project::{Project, REDACTED_FILE, is_private};
use super::secrets::{Secrets, for_each_text};
use crate::format::probe::{Reproduction, TargetSource};
use crate::format::secrets::{self, REDACTED, Syntax};
use crate::format::target::left_out::{LeftOut, is_within, shown};
use crate::format::target::{COPIED, Target, VERSION};

pub struct Stored {
    /// The target file to store.
    pub text: String,
    /// The words after `--`, as they are in that.
    pub command_line: Vec<String>,
    pub left_out: LeftOut,
    /// Whether a replay is whole only with `--file`.
    pub needs_files: bool,
    /// The texts to mask in a run's evidence.
    pub secrets: Vec<String>,
    /// If the target itself lacks what was once left out: what that is, and how to give it.
    pub missing: Vec<String>,
}

impl TargetSource {
    /// `stored` is a target's text without its secrets, as a run folder has it.
    pub fn of(is_built_in: bool, stored: &str) -> Self {
        if !is_built_in {
            Self::File(stored.to_owned())
        } else if Project::of(stored).is_ok_and(|project| !project.parts().is_empty()) {
            Self::BuiltInWithFiles(stored.to_owned())
        } else {
            Self::BuiltIn
        }
    }
}

impl Reproduction {
    /// One that was text has no target file. This gives it `target`, if that is the one that it was
    /// found with, and says whether it did.
    pub fn add_target_file(&mut self, target: &Target) -> Result<bool> {
        let Some(TargetSource::File(text)) = &mut self.target else { return Ok(false) };
        let carried = Target::parse(text)?;
        let fits = carried.has_only_files()
            && (&carried.name, &carried.command_line) == (&target.name, &target.command_line);
        if fits {
            *text = target.with_project(carried.project()?)?.stored().text;
        }
        Ok(fits)
    }
}

impl Target {
    pub fn stored(&self) -> Stored {
        let mut table: Table = self.source.parse().expect("the target was parsed from this text");
        let (mut secrets, mut absent) = (Secrets::default(), self.left_out.files.clone());
        if let Some(Value::Table(files)) = table.get_mut("files") {
            files.retain(|path, file| {
                let is_private = is_private(path, file, &self.left_out);
                // One file that was named by itself does not make up for its whole folder.
                absent.retain(|folder| folder != path && !(is_private && is_within(path, folder)));
                if is_private {
                    secrets.note_private_file(path, file);
                }
                !is_private
            });
        }
        let (incomplete, has_a_gap) = (redacted_copies(&table), self.has_a_gap(&table));
        secrets.remove_from(&mut table);
        if has_a_gap && secrets.missing.is_empty() {
            secrets.missing.clone_from(&self.left_out.variables);
            secrets.missing.extend(secrets.missing.is_empty().then(|| "an argument".to_owned()));
        }
        let mut variables = &secrets.names | &secrets.missing;
        variables.extend(incomplete.iter().map(|path| format!("a secret in {}", shown(path))));
        let left_out = LeftOut { variables, ..self.left_out.clone() };
        let is_public = left_out.variables.is_empty() && left_out.files.is_empty();
        let text = if is_public && !has_secret_in_comment(&self.source) {
            // This keeps the author's comments.
            self.source.clone()
        } else {
            left_out.write_to(&mut table);
            table.insert("version".into(), VERSION.into());
            table.to_string()
        };
        let words = table.get("command_line").and_then(Value::as_array).into_iter().flatten();
        Stored {
            text,
            command_line: words.filter_map(Value::as_str).map(str::to_owned).collect(),
            needs_files: !left_out.files.is_empty() || !redacted_copies(&table).is_empty(),
            left_out,
            secrets: secrets.masked.into_iter().collect(),
            missing: self.describe_missing(&absent, &incomplete, &secrets.missing),
        }
    }

    /// Whether a secret was taken out of anything but a copy. One that was known only by its form
    /// leaves no sign but the marker, which a target that never lost one may hold for its own reasons.
    fn has_a_gap(&self, table: &Table) -> bool {
        if self.command_line.is_empty() && self.left_out.variables.is_empty() {
            return false;
        }
        let files =
            table.get("files").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let own_files = files.filter(|file| file.get(COPIED).is_none());
        let others = table.iter().filter(|(key, _)| *key != "files").map(|(_, value)| value);
        own_files.chain(others).any(|value| {
            let mut has_marker = value.get("base64").and(value.get(REDACTED_FILE)).is_some();
            for_each_text(&mut value.clone(), &mut |text| has_marker |= text.contains(REDACTED));
            has_marker
        })
    }

    fn describe_missing(
        &self,
        files: &BTreeSet<String>,
        incomplete: &BTreeSet<String>,
        secrets: &BTreeSet<String>,
    ) -> Vec<String> {
        let place = if self.command_line.is_empty() {
            "the file for --target"
        } else {
            "the command after `--`"
        };
        let in_place = format!("put their values in place of {REDACTED} in {place}");
        let gaps = [
            ("lacks private files that were not stored", files, "give them with --file"),
            ("has files whose secrets were not stored", incomplete, "give them with --file"),
            ("lacks secrets that were not stored", secrets, in_place.as_str()),
        ];
        let mut sentences = Vec::new();
        for (gap, names, remedy) in gaps.into_iter().filter(|(_, names, _)| !names.is_empty()) {
            let names = Vec::from_iter(names.iter().map(|it| shown(it))).join(", ");
            sentences.push(format!("this run {gap} ({names}); {remedy}"));
        }
        sentences
    }
}

/// The paths of the copies that have lost a secret.
fn redacted_copies(target: &Table) -> BTreeSet<String> {
    let is_redacted = |file: &Value| {
        let text = file.get("text").and_then(Value::as_str);
        file.get(COPIED).and(file.get(REDACTED_FILE)).is_some()
            && text.is_none_or(|text| text.contains(REDACTED))
    };
    let files = target.get("files").and_then(Value::as_table).into_iter().flatten();
    files.filter(|(_, file)| is_redacted(file)).map(|(path, _)| path.clone()).collect()
}

fn has_secret_in_comment(source: &str) -> bool {
    let mut comments = source.lines().filter_map(|line| Some(line.split_once('#')?.1));
    comments.any(|comment| !secrets::find(comment.as_bytes(), Syntax::Settings).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::target::BUILT_IN;

    fn target(body: &str) -> Target {
        Target::parse(&format!("version = 3\nname = 'a'\n{body}")).unwrap()
    }

    #[test]
    fn a_built_in_target_is_stored_as_it_is() {
        for (name, source) in BUILT_IN {
            let Stored { text, secrets, missing, .. } = Target::parse(source).unwrap().stored();
            assert!(text == *source && secrets.is_empty() && missing.is_empty(), "{name}: {text}");
        }
    }

    #[test]
    fn whatever_loses_a_secret_is_incomplete_however_often_it_is_stored() {
        for body in [
            "env.DATABASE = 'postgres://me:Canary4711abc@host/a'",
            "tui.command = ['a', 'sk-Canary4711abc']",
            "tui = { command = ['a'], variants.b.args = ['--token', 'Canary4711abc'] }",
            "tui = { command = ['a'], variants.b.merge.c = '{\"apiKey\": \"Canary4711abc\"}' }",
            "tui = { command = ['a'], exit = [{ type = 'sk-Canary4711abc' }] }",
            "files.'home/a.yaml' = 'password: Canary4711abc'",
            "files.'home/a'.base64 = '/3NrLUNhbmFyeTQ3MTFhYmM='",
            "files.'project/a' = { text = 'token = Canary4711abc', copied = true }",
        ] {
            let mut stored = target(body).stored();
            assert!(stored.missing.is_empty(), "{body}");
            for _ in 0..2 {
                assert!(
                    !stored.text.contains("Canary") && !stored.text.contains("NhbmFye"),
                    "{body}"
                );
                stored = Target::parse(&stored.text).unwrap().stored();
                assert_eq!(stored.missing.len(), 1, "{}", stored.text);
            }
        }
    }

    #[test]
    fn a_target_is_whole_again_once_its_secret_is_put_back() {
        let stored = target("tui.command = ['a', 'sk-Canary4711abc']").stored().text;
        let restored = stored.replace(REDACTED, "sk-Canary4711abc");
        assert!(Target::parse(&restored).unwrap().stored().missing.is_empty());
    }

    #[test]
    fn comments_are_kept_unless_one_has_a_secret() {
        assert!(target("# A note.").stored().text.contains("# A note."));
        assert!(!target("# env.API_KEY = 'canary-1'").stored().text.contains("canary"));
    }

    #[test]
    fn a_file_that_the_author_lists_stays_private_when_the_copies_are_dropped() {
        let target = target(
            "left_out.files = ['home/login']\nfiles.'home/login' = 'canary'\n\
             files.'project/a' = { text = '', copied = true }",
        );
        let project = target.project().unwrap();
        let smaller = target.with_project(project.without(&project.parts())).unwrap();
        assert_eq!(Vec::from_iter(smaller.files.keys().map(|it| &it.0)), ["home/login"]);
        assert!(!smaller.stored().text.contains("canary"));
    }

    #[test]
    fn the_private_files_of_an_old_target_are_not_stored_again() {
        let old = "version = 2\nname = 'a'\ncommand_line = ['a']\n[files]\n\
            'project/.git/config' = 'canary'\n'project/.env' = 'canary'\n'project/b' = 'kept'";
        let Stored { text, missing, .. } = Target::parse(old).unwrap().stored();
        assert!(missing.is_empty() && !text.contains("canary") && text.contains("kept"), "{text}");
        let missing = Target::parse(&text).unwrap().stored().missing.concat();
        assert!(missing.contains("(.env, .git)"), "{missing}");
    }
}
