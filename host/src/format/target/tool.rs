//! How the model calls one of an agent's own tools. `docs/agents.md` documents the templates.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::keys::Approval;

/// A name in braces, with any filters after it.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{([a-z]+)((?::(?:[a-z]+|[-+]))*)\}").expect("the pattern is valid")
});

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentTool {
    pub tool: String,
    /// A table, or the whole input of a tool that takes free text.
    arguments: Value,
    /// Without it, `agent.approval` applies to the shell, and any other tool does not ask.
    pub approval: Option<Approval>,
    /// A text that its result holds if it succeeded, and never otherwise.
    pub success: Option<String>,
}

impl AgentTool {
    /// The arguments of a call. Braces around any other name than those in `values` stay as they are.
    pub fn arguments(&self, values: &[(&str, &str)]) -> Value {
        fill(&self.arguments, values)
    }

    /// Whether it takes a patch, and so only whole lines.
    pub fn takes_lines(&self) -> bool {
        self.placeholders().iter().any(|(_, filters)| filters.contains(['-', '+']))
    }

    fn placeholders(&self) -> Vec<(String, String)> {
        let text = self.arguments.to_string();
        PLACEHOLDER.captures_iter(&text).map(|it| (it[1].to_owned(), it[2].to_owned())).collect()
    }

    fn check(&self, names: &[&str]) -> Result<()> {
        ensure!(
            self.arguments.is_object() || self.arguments.is_string(),
            "`arguments` must be a table, or a string for a tool that takes free text"
        );
        ensure!(self.success.as_deref() != Some(""), "`success` is empty");
        let placeholders = self.placeholders();
        for name in names {
            let uses = Vec::from_iter(placeholders.iter().filter(|(it, _)| it == name));
            ensure!(!uses.is_empty(), "the arguments need a place for {{{name}}}");
            uses.iter().try_for_each(|(_, filters)| filtered("", filters).map(drop))?;
        }
        Ok(())
    }
}

/// Defines a parser for each kind of tool, which requires these placeholders.
macro_rules! parsers {
    ($($kind:ident: $names:expr;)*) => {$(
        pub fn $kind<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<AgentTool>, D::Error> {
            let tool = AgentTool::deserialize(parser)?;
            tool.check(&$names).map_err(de::Error::custom)?;
            Ok(Some(tool))
        }
    )*};
}

parsers! {
    shell: ["command"];
    read: ["path"];
    write: ["path", "content"];
    edit: ["path", "old", "new"];
}

/// Makes one pass, so a value that looks like a placeholder is left alone.
fn fill(template: &Value, values: &[(&str, &str)]) -> Value {
    let replacement = |found: &Captures| match values.iter().find(|(name, _)| *name == &found[1]) {
        Some((_, value)) => filtered(value, &found[2]).expect("the filters were checked"),
        None => found[0].to_owned(),
    };
    match template {
        Value::String(text) => PLACEHOLDER.replace_all(text, replacement).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, values)).collect(),
        Value::Object(keys) => keys.iter().map(|(key, item)| (key, fill(item, values))).collect(),
        other => other.clone(),
    }
}

/// `filters` has a colon before each, as in `:+:json`.
fn filtered(value: &str, filters: &str) -> Result<String> {
    filters.split(':').skip(1).try_fold(value.to_owned(), |text, filter| {
        Ok(match filter {
            "-" | "+" => {
                text.split_terminator('\n').map(|line| format!("{filter}{line}\n")).collect()
            }
            "json" => Value::from(text).to_string(),
            "sh" => format!("'{}'", text.replace('\'', r"'\''")),
            _ => bail!("unknown filter `{filter}`; the filters are -, +, json and sh"),
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(arguments: Value) -> Result<AgentTool, serde_json::Error> {
        edit(json!({"tool": "edit", "arguments": arguments})).map(Option::unwrap)
    }

    #[test]
    fn values_are_filled_in_once_at_any_depth() {
        let tool =
            parse(json!({"at": "{path}", "edits": [["{old}", "{new}"]], "why": "{x}", "n": 1}));
        let tool = tool.unwrap();
        assert!(!tool.takes_lines());
        assert_eq!(
            tool.arguments(&[("path", "a"), ("old", "{new}"), ("new", "$1")]),
            json!({"at": "a", "edits": [["{new}", "$1"]], "why": "{x}", "n": 1})
        );
    }

    #[test]
    fn a_patch_marks_each_line() {
        let tool = parse(json!("@@ {path:sh}\n{old:-}{new:+}end")).unwrap();
        let patch = |old, new| tool.arguments(&[("path", "it's"), ("old", old), ("new", new)]);
        assert!(tool.takes_lines());
        assert_eq!(patch("a\n\nb\n", "c"), "@@ 'it'\\''s'\n-a\n-\n-b\n+c\nend");
        assert_eq!(patch("a\r\n", ""), "@@ 'it'\\''s'\n-a\r\nend");
    }

    #[test]
    fn filters_apply_from_left_to_right() {
        assert_eq!(filtered("\"a\"", ":+:json").unwrap(), r#""+\"a\"\n""#);
    }

    #[test]
    fn a_bad_template_is_refused_with_its_cause() {
        for (arguments, cause) in [
            (json!({"text": "{path} {old}"}), "a place for {new}"),
            (json!("{path:url} {old} {new}"), "unknown filter `url`"),
            (json!(["{path} {old} {new}"]), "must be a table"),
        ] {
            let error = parse(arguments).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
