//! What a value says of itself.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// What is stored in place of a secret.
pub const REDACTED: &str = "REDACTED";
/// A value with this in it is never a secret. The built-in targets give it to the scripted model.
const MADE_UP: &str = "made-up";

/// It matches bytes, because neither a file nor a program's output need be UTF-8.
pub(super) fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("the pattern is valid")
}

/// Whether it is a switch, or only stands for a secret, as `$TOKEN` and `{password}` do.
pub(super) fn is_public(value: &str) -> bool {
    static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(\$([{(]|[A-Z_][A-Z0-9_]*\b|[a-z_]+\b|[0-9@*]$)|`|\{\{)",
            r"|^((\{[\w:.]*\})+|<[\w -]*>|%\w|\*+|[01]|true|false|)$",
        ))
    });
    value.contains(MADE_UP) || STAND_IN.is_match(value.as_bytes())
}

/// Whether it is a path, a version or a key to press, which settings such as `key` often hold.
pub(super) fn is_ordinary(value: &str) -> bool {
    static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(\.{1,2}|~|\{\w+\})/|\.(env|json|key|pem|toml|txt|ya?ml)$|^\w+://",
            r"|^[\^~<>=v]*\d+\.\d+|^(?i:ctrl|alt|shift|meta|super|cmd)[+-]",
        ))
    });
    ORDINARY.is_match(value.as_bytes()) || (value.starts_with('/') && !is_random(value))
}

/// Whether it is the name of a variable, such as `OPENAI_API_KEY`.
pub(super) fn names_a_variable(value: &str) -> bool {
    value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

pub(super) fn is_mixed(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(char::is_numeric)
}

/// Whether it can be masked wherever it shows. Any other value could be an ordinary word or number.
pub fn is_distinctive(value: &str) -> bool {
    value.len() >= if is_mixed(value) { 6 } else { 12 }
}

/// Whether a machine seems to have made it up, and no person.
pub fn is_random(value: &str) -> bool {
    let has_many_capitals = |run: &str| run.matches(char::is_uppercase).count() > run.len() / 4;
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| {
        (run.len() >= 10 && is_mixed(run)) || (run.len() >= 20 && has_many_capitals(run))
    })
}
