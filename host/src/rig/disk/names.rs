//! Names a file so that it is the same in the next run, although ids, dates and temporary names differ.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static UUID: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
static AFTER_TILDE: LazyLock<Regex> = LazyLock::new(|| regex("~[0-9A-Za-z]{6,}$"));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex("[0-9A-Za-z]+"));
/// A word with a digit, or with a capital letter after a small one.
static VARYING: LazyLock<Regex> = LazyLock::new(|| regex("[0-9]|[a-z].*[A-Z]|[A-Z]{2}.*[a-z]"));
static AFTER_TMP: LazyLock<Regex> = LazyLock::new(|| regex(r"(^|[._-])(tmp|temp\b).+"));
/// `mkstemp` ends a name in six random characters, which may well all be letters.
static RANDOM_END: LazyLock<Regex> = LazyLock::new(|| regex("[0-9A-Za-z]{6,}$"));
static STARS: LazyLock<Regex> = LazyLock::new(|| regex(r"\*([._:-]*\*)+"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// `is_exclusive` says that the file was opened as one that must not exist yet.
pub fn generalise(path: &str, is_exclusive: bool) -> String {
    let parts = Vec::from_iter(path.split('/'));
    let general = parts.iter().enumerate().map(|(index, part)| {
        let is_file = index + 1 == parts.len();
        // Stores such as git's sort their files into folders by a hash's first byte.
        let is_a_byte = part.len() == 2 && part.bytes().all(|it| it.is_ascii_hexdigit());
        if !is_file && (is_a_byte || (index == 1 && parts[0] == "tmp")) {
            "*".to_owned()
        } else {
            generalise_name(part, is_file && is_exclusive)
        }
    });
    Vec::from_iter(general).join("/")
}

fn generalise_name(name: &str, may_end_at_random: bool) -> String {
    let name = UUID.replace_all(name, "*");
    let name = AFTER_TILDE.replace(&name, "~*");
    let name = AFTER_TMP.replace(&name, "$1$2*");
    let name =
        if may_end_at_random { RANDOM_END.replace(&name, "*").into_owned() } else { name.into() };
    let star = |word: &Captures| if VARYING.is_match(&word[0]) { "*" } else { &word[0] }.to_owned();
    STARS.replace_all(&WORD.replace_all(&name, star), "*").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_between_runs_becomes_a_star() {
        for (path, is_exclusive, general) in [
            ("home/s/2026/01/09/log-2026-01-09T10-00-00.jsonl", false, "home/s/*/*/*/log-*.jsonl"),
            ("home/0198fabc-dead-beef-abcd-0123456789ab.jsonl", true, "home/*.jsonl"),
            ("home/.app.json.tmp.4242.abcdef", false, "home/.app.json.tmp*"),
            ("project/.notes.txt.qwerty", true, "project/.notes.txt.*"),
            ("home/plugins~qwerty/HEAD", false, "home/plugins~*/HEAD"),
            ("project/sedAbcDef", false, "project/*"),
            ("project/.git/objects/fa/9c01d2", false, "project/.git/objects/*/*"),
            ("tmp/buildxyzabc/tmpab_cdefg", false, "tmp/*/tmp*"),
        ] {
            assert_eq!(generalise(path, is_exclusive), general);
        }
    }

    #[test]
    fn an_ordinary_name_stays() {
        for path in ["project/README.md", "project/Makefile", "home/template.txt", "tmp/history"] {
            assert_eq!(generalise(path, false), path);
        }
        assert_eq!(generalise("project/.notes.txt.swp", true), "project/.notes.txt.swp");
    }
}
