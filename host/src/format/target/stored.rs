//! A target as run folders and reproductions hold it. People publish those, so it has no private
//! file and no secret, and says what it left out.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::file::{Target, VERSION};
use super::left_out::{LeftOut, is_within, shown};
use super::project::is_private;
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
        let (mut masked, mut absent) = (Vec::new(), self.left_out.files.clone());
        if let Some(Value::Table(files)) = table.get_mut("files") {
            files.retain(|path, file| {
                let is_private = is_private(path, file, &self.left_out);
                // One file that was named by itself does not make up for its whole folder.
                absent.retain(|folder| folder != path && !(is_private && is_within(path, folder)));
                if is_private && (path.contains("/.env") || path.ends_with("/.git/config")) {
                    let text = file.get("text").and_then(Value::as_str).or(file.as_str());
                    masked.extend(secrets::in_settings(text.unwrap_or_default()));
                }
                !is_private
            });
        }
        let secrets = secrets::redact_target(&mut table);
        masked.extend(secrets.iter().filter_map(Secret::masked_text));
        let is_public = secrets.is_empty() && self.left_out.files.is_empty();
        let text = if is_public && !has_secret_in_comment(&self.source) {
            // This keeps the author's comments.
            self.source.clone()
        } else {
            let variables = secrets.iter().map(|secret| secret.name.clone()).collect();
            LeftOut { variables, ..self.left_out.clone() }.write_to(&mut table);
            table.insert("version".into(), VERSION.into());
            table.to_string()
        };
        Stored { text, secrets: masked, missing: self.describe_missing(&absent, &secrets) }
    }

    fn describe_missing(&self, files: &BTreeSet<String>, secrets: &[Secret]) -> Option<String> {
        let files = Vec::from_iter(files.iter().map(|path| shown(path))).join(", ");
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

fn has_secret_in_comment(source: &str) -> bool {
    let mut comments = source.lines().filter_map(|line| Some(line.split_once('#')?.1));
    comments.any(|comment| !secrets::in_settings(comment).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(body: &str) -> Target {
        Target::parse(&format!("version = 3\nname = 'a'\n{body}")).unwrap()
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
        assert!(missing.is_none() && !text.contains("canary") && text.contains("kept"), "{text}");
        let missing = Target::parse(&text).unwrap().stored().missing.unwrap();
        assert!(missing.contains("(.env, .git)"), "{missing}");
    }
}
