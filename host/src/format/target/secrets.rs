//! Finds secrets by the names of the variables that hold them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use toml::{Table, Value};

use super::template::Template;

/// What a stored target has in place of a secret.
pub const REDACTED: &str = "REDACTED";
/// Switches, and the key that the built-in targets give to the scripted model.
const PUBLIC_VALUES: [&str; 6] = ["", "0", "1", "false", "true", "made-up"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub struct Secret {
    pub name: String,
    pub value: String,
}

impl Secret {
    fn of(name: &str, value: &str) -> Option<Self> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(?i)(^|[^a-z])(key|pass|pat|dsn|jwt|auth|authorization|cookie|extraheader)($|[^a-z])",
                r"|(api|access|private|secret)key|token($|[^a-z])|secret|passw(or)?d|passphrase|credential",
            ))
        });
        static SCHEME: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^(authorization: *)?(basic|bearer|token) +"));
        let value = SCHEME.replace(value, "");
        let is_public = PUBLIC_VALUES.contains(&&*Template::without_placeholders(&value));
        (NAME.is_match(name) && !is_public)
            .then(|| Self { name: name.to_owned(), value: value.into_owned() })
    }

    /// The text to mask wherever it shows, unless the secret is gone already.
    pub fn masked_text(&self) -> Option<String> {
        let Self { name, value } = self;
        let text = if is_distinctive(value) { value.clone() } else { format!("{name}={value}") };
        (value != REDACTED).then_some(text)
    }
}

/// Any other value could be an ordinary word or number, so it is masked only beside its name.
fn is_distinctive(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
    value.len() >= if is_mixed { 6 } else { 12 }
}

/// Replaces every secret in a target's text with [`REDACTED`], and returns them.
pub fn redact_target(target: &mut Table) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (key, value) in target.iter_mut().filter(|(key, _)| *key != "files") {
        redact_value(key, value, &mut secrets);
    }
    // The same value may be in a file of settings or in a flag.
    for secret in secrets.iter().map(|it| &it.value).filter(|value| is_distinctive(value)) {
        let others = target.iter_mut().filter(|(key, _)| *key != "name");
        others.for_each(|(_, value)| replace_everywhere(value, secret));
    }
    secrets
}

fn redact_value(key: &str, value: &mut Value, secrets: &mut Vec<Secret>) {
    match (key, value) {
        ("env" | "headers", Value::Table(variables)) => {
            for (name, value) in variables.iter_mut() {
                if let Some(secret) = value.as_str().and_then(|text| Secret::of(name, text)) {
                    secrets.push(secret);
                    *value = REDACTED.into();
                }
            }
        }
        ("command" | "command_line" | "args", Value::Array(words)) => {
            for word in words {
                if let Value::String(word) = word {
                    *word = redact_assignments(word, secrets).into_owned();
                }
            }
        }
        (_, Value::Table(table)) => {
            table.iter_mut().for_each(|(key, value)| redact_value(key, value, secrets));
        }
        _ => {}
    }
}

fn replace_everywhere(value: &mut Value, secret: &str) {
    match value {
        Value::String(text) => *text = text.replace(secret, REDACTED),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_everywhere(item, secret)),
        Value::Table(table) => {
            let texts = table.iter_mut().filter(|(key, _)| *key != "base64");
            texts.for_each(|(_, item)| replace_everywhere(item, secret));
        }
        _ => {}
    }
}

/// A command such as `env API_KEY=… ./app`, without its secrets.
pub fn redact_command(command: &[String]) -> Vec<String> {
    command.iter().map(|word| redact_assignments(word, &mut Vec::new()).into_owned()).collect()
}

/// The word may be a whole shell script. There a value with a `$` names a secret and holds none.
fn redact_assignments<'a>(word: &'a str, secrets: &mut Vec<Secret>) -> Cow<'a, str> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"\b([A-Z][A-Z0-9_]*)=(?:'([^']*)'|"([^"$][^"]*)"|([^\s;'"$][^\s;]*))"#)
    });
    ASSIGNMENT.replace_all(word, |found: &Captures| {
        let (whole, [name, value]) = found.extract();
        let Some(secret) = Secret::of(name, value) else { return whole.to_owned() };
        secrets.push(secret);
        format!("{name}={REDACTED}")
    })
}

/// The secrets in a file like `.env` or `.git/config`: values with such names, and logins in URLs.
pub fn in_settings(text: &str) -> Vec<String> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)([\w.-]+)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#](?:[^\n#]*[^\s#])?))"#,
        )
    });
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://(?:[^/\s:@]*:)?([^/\s@]+)@"));
    let settings = SETTING.captures_iter(text).filter_map(|found| {
        let (_, [name, value]) = found.extract();
        Some(Secret::of(name, value)?.value)
    });
    let logins = LOGIN.captures_iter(text).map(|found| found[1].to_owned());
    settings.chain(logins).filter(|value| is_distinctive(value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_marks_a_secret_by_its_words() {
        let secret =
            "API_KEY apiKey x-api-key GH_TOKEN PGPASSWORD SECRET_KEY_BASE Authorization DB_PASS";
        for name in secret.split(' ') {
            assert!(Secret::of(name, "value").is_some(), "{name}");
        }
        for name in "PATH KEYTIMEOUT MONKEY MAX_TOKENS GIT_AUTHOR_NAME COMPASS".split(' ') {
            assert!(Secret::of(name, "value").is_none(), "{name}");
        }
    }

    #[test]
    fn a_placeholder_or_a_switch_is_no_secret() {
        for value in ["{password}", "Bearer {password}", "1", ""] {
            assert!(Secret::of("AUTH", value).is_none(), "{value}");
        }
    }

    #[test]
    fn a_command_loses_its_secrets_and_nothing_else() {
        let words =
            ["A_KEY=abc", "MODE=x", "--key=2", "TOKEN='a b' PASS=$P ./app"].map(String::from);
        let redacted = ["A_KEY=REDACTED", "MODE=x", "--key=2", "TOKEN=REDACTED PASS=$P ./app"];
        assert_eq!(redact_command(&words), redacted);
    }

    #[test]
    fn settings_give_their_secrets() {
        let text = "MODE=development\nexport API_KEY=\"first 1\" # note\n\
            \textraheader = AUTHORIZATION: basic second2\n\turl = https://me:third3@host/repo\n";
        assert_eq!(in_settings(text), ["first 1", "second2", "third3"]);
    }
}
