//! Finds the secrets that need no name: well-known tokens, private keys and logins.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::found::Found;
use super::values::{is_random, pattern};

/// The prefixes that issuers give their tokens, so that scanners can find them.
const TOKENS: [&str; 19] = [
    r"sk-[\w-]{10,}",
    r"[sr]k_(?:live|test)_\w{10,}",
    r"whsec_\w{16,}",
    r"gh[pousr]_\w{16,}",
    r"github_pat_\w{20,}",
    r"glpat-[\w-]{16,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"xapp-\d-[\w-]{10,}",
    r"hooks\.slack\.com/services/[\w/]{20,}",
    r"A[KS]IA[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"(?:npm|hf|gsk|r8|dop_v1|shpat)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}",
    r"pypi-[\w-]{40,}",
    r"hvs\.[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    // A JSON Web Token.
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w.-]*",
];
/// What may stand directly before a word: a terminal's sequence, or an escape of JSON.
const ESCAPE: &str = r"(?:\x1b|\\u001b)[\[(][0-9;:?]*[A-Za-z]|\\u[0-9a-f]{4}|\\[nrt\\]";
const KEY_HEADER: &str = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";
const LONGEST_KEY: usize = 12 << 10;

pub(super) fn find(text: &[u8]) -> Vec<Found> {
    [tokens(text), logins(text), private_keys(text)].concat()
}

fn tokens(text: &[u8]) -> Vec<Found> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&TOKENS.join("|")));
    static WORD_START: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("(?:^|[^A-Za-z0-9]|{ESCAPE})$")));
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some(token) = TOKEN.find_at(text, searched) {
        let (start, said) = (token.start(), String::from_utf8_lossy(token.as_bytes()));
        // `disk-full-again` and `sk-fading-circle` are none.
        let is_token = WORD_START.is_match(&text[start.saturating_sub(48)..start])
            && (!said.starts_with("sk-") || is_random(&said));
        found.extend(is_token.then(|| Found {
            name: "a token".into(),
            start,
            value: token.range(),
        }));
        searched = if is_token { token.end() } else { start + 1 };
    }
    found
}

/// The password in `scheme://user:password@host`, or a token in place of the user.
fn logins(text: &[u8]) -> Vec<Found> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"://(?:([^/:"'\\\x00-\x20]*):)?([^/"'\\\x00-\x20]+)@"#));
    let login = |found: regex::bytes::Captures| {
        let (user, value) = (found.get(1), found.get(2)?);
        let said = String::from_utf8_lossy(value.as_bytes());
        let is_port = said.split_once(['?', '#']).is_some_and(|(it, _)| it.parse::<u16>().is_ok());
        let is_secret = if user.is_some() { !is_port } else { is_random(&said) };
        let (name, start) = ("the login of a URL".into(), found.get_match().start());
        is_secret.then(|| Found { name, start, value: value.range() })
    };
    LOGIN.captures_iter(text).filter_map(login).collect()
}

/// One for each line of a key, since a program may draw anything between them.
fn private_keys(text: &[u8]) -> Vec<Found> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(KEY_HEADER));
    static END: LazyLock<Regex> = LazyLock::new(|| pattern(r#"-----END|""#));
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("{ESCAPE}|([A-Za-z0-9+/=]+)")));
    let mut found = Vec::new();
    for header in HEADER.find_iter(text) {
        let (start, from) = (header.start(), header.end());
        let rest = &text[from..text.len().min(from + LONGEST_KEY)];
        let end = END.find(rest);
        // Without its end, the key may be followed by any text.
        let shortest = if end.is_some_and(|it| it.len() > 1) { 4 } else { 20 };
        let lines = LINE.captures_iter(&rest[..end.map_or(rest.len(), |it| it.start())]);
        let lines =
            lines.filter_map(|it| Some(it.get(1)?.range())).filter(|it| it.len() >= shortest);
        found.extend(lines.map(|line: Range<usize>| Found {
            name: "a private key".into(),
            start,
            value: from + line.start..from + line.end,
        }));
    }
    found
}

/// Whether a file has a private key in it, as text or in one of the usual binary forms.
pub fn holds_private_key(contents: &[u8]) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pem = format!(r"{KEY_HEADER}(\s|\\[rn])+[\w+/]");
        let others = r"^PuTTY-User-Key-File-|AGE-SECRET-KEY-1[A-Z0-9]{20}|^\xfe\xed\xfe\xed";
        // PKCS #1, #8 and #12 and SEC 1 are sequences that begin with their version. A certificate is not.
        let der = r"(?s)^\x30(\x82..|\x81.|[\x20-\x7f])\x02\x01[\x00\x01\x03][\x02\x04\x30]";
        pattern(&[&pem, others, der].join("|"))
    });
    KEY.is_match(contents)
}
