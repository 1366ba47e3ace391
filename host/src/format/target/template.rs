//! Text with `{placeholders}`. Only a lower-case name in braces is one, so JSON and `${VARIABLES}`
//! need no escaping.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::Deserialize;

const NAMES: [&str; 15] = [
    "bin",
    "dev",
    "workspace",
    "home",
    "project",
    "port",
    "server_url",
    "proxy_port",
    "proxy_url",
    "llm_url",
    "llm_origin",
    "mcp_url",
    "mcp_command",
    "prompt",
    "password",
];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(\{[a-z_:]+\})\}|\{([a-z_]+)(:url)?\}").expect("the pattern is valid")
});

/// The placeholders that have a value at some place.
pub type Values = BTreeMap<&'static str, String>;

/// Text whose placeholders are all known ones.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    text: String,
    /// Nothing in it is a placeholder.
    verbatim: bool,
}

impl TryFrom<String> for Template {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        for name in PLACEHOLDER.captures_iter(&text).filter_map(|found| found.get(2)) {
            let name = name.as_str();
            if !NAMES.contains(&name) {
                bail!(
                    "unknown placeholder {{{name}}}; the placeholders are {}, and {{{{{name}}}}} \
                     stands for the text itself",
                    NAMES.join(", ")
                );
            }
        }
        Ok(Self { text, verbatim: false })
    }
}

impl Template {
    pub fn verbatim(text: String) -> Self {
        Self { text, verbatim: true }
    }

    /// The template that expands to this very text.
    pub fn escape(text: &str) -> String {
        static BRACED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{[a-z_:]+\}").expect("the pattern is valid"));
        BRACED.replace_all(text, "{$0}").into_owned()
    }

    /// Whether the text is this placeholder and nothing else.
    pub fn is(&self, name: &str) -> bool {
        self.text == format!("{{{name}}}")
    }

    pub fn expand(&self, values: &Values) -> Result<String> {
        let (mut expanded, mut copied) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(&self.text).filter(|_| !self.verbatim) {
            let whole = found.get_match();
            expanded += &self.text[copied..whole.start()];
            copied = whole.end();
            if let Some(escaped) = found.get(1) {
                expanded += escaped.as_str();
                continue;
            }
            let value = values
                .get(&found[2])
                .with_context(|| format!("{} has no value in `{}`", whole.as_str(), self.text))?;
            match found.get(3) {
                Some(_) => expanded.extend(utf8_percent_encode(value, NON_ALPHANUMERIC)),
                None => expanded += value,
            }
        }
        Ok(expanded + &self.text[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Result<String> {
        Template::try_from(text.to_owned())?.expand(&[("home", "/a b".to_owned())].into())
    }

    #[test]
    fn json_variables_and_doubled_braces_are_left_alone() {
        let expanded = expand(r#"{"a":{"b":"{home}"}} ${PATH} {{home}} {home:url}"#).unwrap();
        assert_eq!(expanded, r#"{"a":{"b":"/a b"}} ${PATH} {home} %2Fa%20b"#);
    }

    #[test]
    fn an_escaped_text_expands_to_itself() {
        for text in ["{home}", "{{home}}", "{nothing} {home:url} {{{a}} ${PATH}"] {
            assert_eq!(expand(&Template::escape(text)).unwrap(), text);
        }
    }

    #[test]
    fn a_placeholder_that_is_unknown_or_has_no_value_is_named() {
        assert!(expand("{hom}").unwrap_err().to_string().contains("unknown placeholder {hom}"));
        assert!(
            expand("{proxy_url}").unwrap_err().to_string().contains("{proxy_url} has no value")
        );
    }
}
