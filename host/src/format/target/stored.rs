//! A target as run folders and reproductions hold it. People publish those, so it has no private
//! file and no secret, and says what it left out.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::file::{Target, VERSION};
use super::left_out::{LeftOut, is_within, shown};
use super::secrets::{self, REDACTED, Secret};

pub struct Stored {
    /// The target file to store.
    pub text: String,
    /// The texts to mask in a run's evidence.
    pub secrets: Vec<String>,
    /// If the target itself lacks what was once left out: what that is, and how to give it.
    pub missing: Option<String>,
}

impl Target {
    pub fn stored(&self) -> Stored {
        let mut table: Table = self.source.parse().expect("the target was parsed from this text");
        let mut masked = Vec::new();
        if let Some(Value::Table(files)) = table.get_mut("files") {
            files.retain(|path, file| {
                let is_private = self.left_out.covers(path);
                if is_private && (path.contains("/.env") || path.ends_with("/.git/config")) {
                    let text = file.get("text").and_then(Value::as_str).or(file.as_str());
                    masked.extend(secrets::in_settings(text.unwrap_or_default()));
                }
                !is_private
            });
        }
        let secrets = secrets::redact_target(&mut table);
        masked.extend(secrets.iter().filter_map(Secret::masked_text));
        let text = if secrets.is_empty() && self.left_out.files.is_empty() {
            // This keeps the author's comments.
            self.source.clone()
        } else {
            let variables = secrets.iter().map(|secret| secret.name.clone()).collect();
            LeftOut { variables, ..self.left_out.clone() }.write_to(&mut table);
            table.insert("version".into(), VERSION.into());
            table.to_string()
        };
        Stored { text, secrets: masked, missing: self.describe_missing(&secrets) }
    }

    fn describe_missing(&self, secrets: &[Secret]) -> Option<String> {
        let is_there = |path: &str| self.files.keys().any(|file| is_within(&file.0, path));
        let files = self.left_out.files.iter().filter(|path| !is_there(path));
        let files = Vec::from_iter(files.map(|path| shown(path))).join(", ");
        let variables = secrets.iter().filter(|it| it.value == REDACTED).map(|it| &*it.name);
        let variables = Vec::from_iter(BTreeSet::from_iter(variables)).join(", ");
        let mut sentences = Vec::new();
        if !files.is_empty() {
            sentences.push(format!(
                "this run lacks private files that were not stored ({files}); give them with --file"
            ));
        }
        if !variables.is_empty() {
            let place =
                if self.command_line.is_empty() { "the file for --target" } else { "the command" };
            sentences.push(format!(
                "this run lacks secrets that were not stored ({variables}); put their values in \
                 place of {REDACTED} in {place}"
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_private_files_of_an_old_target_are_not_stored_again() {
        let old = "version = 2\nname = 'a'\ncommand_line = ['a']\n[files]\n\
            'project/.git/config' = 'canary'\n'project/.env' = 'canary'\n'project/b' = 'kept'";
        let Stored { text, missing, .. } = Target::parse(old).unwrap().stored();
        assert!(missing.is_none() && !text.contains("canary") && text.contains("kept"), "{text}");
        let missing = Target::parse(&text).unwrap().stored().missing.unwrap();
        assert!(missing.contains("(.env, .git)"), "{missing}");
    }
}
