//! Searches a text, a variable or the words of a command in every way that suits it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::found::{Found, Syntax};
use super::named::{is_secret_argument, is_secret_flag, without_scheme};
use super::names::hint;
use super::values::{REDACTED, is_public, pattern};
use super::{forms, named};

/// The flags that take `user:password`.
const LOGIN_FLAG: &str = "-[uU]|--user|--proxy-user|--auth|--login";

/// Two of the secrets may overlap. In a command, one that was removed earlier is found again.
pub fn find(text: &[u8], syntax: Syntax) -> Vec<Found> {
    let mut found = [named::find(text, syntax), forms::find(text)].concat();
    if matches!(syntax, Syntax::Command | Syntax::Settings) {
        found.extend(logins_in_flags(text));
    }
    found.retain(|it| {
        let value = String::from_utf8_lossy(&text[it.value.clone()]);
        !is_public(&value) && (syntax == Syntax::Command || value != REDACTED)
    });
    found
}

/// The secrets in the value of a variable or a header. Even a weak name makes all of it one.
pub fn find_in_variable(name: &str, value: &str) -> Vec<Found> {
    let mut found = find(value.as_bytes(), Syntax::Command);
    found.extend(hint(name).and_then(|_| rest_of(value, 0, name)));
    found.iter_mut().for_each(|it| name.clone_into(&mut it.name));
    found
}

/// The secrets in each word of a command.
pub fn find_in_words(words: &[&str]) -> Vec<Vec<Found>> {
    let previous = [""].iter().chain(words);
    previous.zip(words).map(|(previous, word)| find_in_word(previous, word)).collect()
}

/// No shell reads a word again, so a value in it goes to its end, whatever characters it has.
fn find_in_word(previous: &str, word: &str) -> Vec<Found> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [r"^--?\w[\w.-]*$", r"^-[a-z]*c$", r#"^[\w.-]+=[^'"]"#, &format!("^({LOGIN_FLAG})$")]
            .map(pattern)
    });
    let [flag, script_flag, assignment, login_flag] = &*PATTERNS;
    let follows = |pattern: &Regex| pattern.is_match(previous.as_bytes());
    let mut found = Vec::new();
    if follows(flag) && hint(previous).is_some_and(|hint| is_secret_argument(hint, word)) {
        found.extend(rest_of(word, 0, previous));
    }
    if follows(login_flag)
        && let Some((user, password)) = word.split_once(':')
        && is_login(user.as_bytes(), password.as_bytes())
    {
        found.extend(rest_of(word, user.len() + 1, previous));
    }
    if assignment.is_match(word.as_bytes())
        && !(follows(script_flag) && word.contains(' '))
        && let Some((name, value)) = word.split_once('=')
        && let Some(hint) = hint(name)
        && (is_secret_flag(hint, value) || !name.contains(char::is_lowercase))
    {
        found.extend(rest_of(word, name.len() + 1, name));
    }
    found.extend(find(word.as_bytes(), Syntax::Command));
    found
}

fn rest_of(text: &str, from: usize, name: &str) -> Option<Found> {
    let value = without_scheme(text.as_bytes(), from..text.len());
    (!is_public(&text[value.clone()])).then(|| Found { name: name.to_owned(), start: 0, value })
}

fn logins_in_flags(text: &[u8]) -> Vec<Found> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        let login =
            r#"'([^:'\n]*):([^'\n]+)|"([^:"\n]*):([^"\n]+)|([^:'"\s-]*[\w.@-]*):([^\s'";&|]+)"#;
        pattern(&format!(r"(?:^|\s)({LOGIN_FLAG})[ =]*(?:{login})"))
    });
    let login = |found: regex::bytes::Captures| {
        let [flag, user, password] =
            Vec::from_iter(found.iter().skip(1).flatten()).try_into().ok()?;
        let name = String::from_utf8_lossy(flag.as_bytes()).into_owned();
        let is_longer_flag = name.starts_with("--") && flag.end() == user.start();
        (is_login(user.as_bytes(), password.as_bytes()) && !is_longer_flag).then(|| Found {
            name,
            start: user.start(),
            value: password.range(),
        })
    };
    LOGIN.captures_iter(text).filter_map(login).collect()
}

/// The same flags take a URL, a host with its port, or the numbers of a user and a group.
fn is_login(user: &[u8], password: &[u8]) -> bool {
    let is_number = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    let is_host = user == b"localhost" || user.contains(&b'.') && !user.contains(&b'@');
    !password.starts_with(b"//") && !(is_number(password) && (is_number(user) || is_host))
}
