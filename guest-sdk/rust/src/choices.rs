//! A gauntlet offers what its model allows and the host picks, so the host can replay and shrink.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Result;
use crate::encode::{Object, convert, strings};

/// An action that the probe's model allows now.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Offer(Object);

impl Offer {
    /// Offers a declared action.
    pub fn new(action: &str) -> Self {
        Self(Object::default().with("action", action))
    }

    /// Gives a reference its allowed values, or narrows a choice. With no value, nothing is offered.
    pub fn with(self, argument: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(self.0.with_entry("arguments", argument, strings(values)))
    }
}

/// The step that the host picked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    action: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Step {
    /// A step to propose. `arguments` is an object.
    pub fn new(action: &str, arguments: Value) -> Self {
        let arguments =
            if let Value::Object(arguments) = arguments { arguments } else { Map::new() };
        Self { action: action.to_owned(), arguments }
    }

    /// The action's name.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// One argument's value.
    #[track_caller]
    pub fn argument<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let what = format!("the argument `{name}` of `{}`", self.action);
        convert(&what, self.arguments.get(name).unwrap_or(&Value::Null))
    }

    /// Reads the step as an enum with a variant for each action, and a field for each argument.
    #[track_caller]
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let Self { action, arguments } = self;
        let variant = if arguments.is_empty() { json!(action) } else { json!({action: arguments}) };
        convert(&format!("the step `{action}`"), &variant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode::parse;

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "kebab-case")]
    enum Move {
        GoTo { line: u32 },
        Verify,
    }

    #[test]
    fn a_step_reads_as_an_enum() {
        let step: Step = parse(r#"{"action": "go-to", "arguments": {"line": 3}}"#).unwrap();
        assert_eq!(step.parse::<Move>().unwrap(), Move::GoTo { line: 3 });
        assert_eq!(step.argument::<u32>("line").unwrap(), 3);
        assert!(step.argument::<u32>("row").unwrap_err().message().contains("`row` of `go-to`"));
        for bare in [r#"{"action": "verify"}"#, r#"{"action": "verify", "arguments": {}}"#] {
            assert_eq!(parse::<Step>(bare).unwrap().parse::<Move>().unwrap(), Move::Verify);
        }
    }

    #[test]
    fn an_offer_keeps_an_empty_list() {
        let offer = Offer::new("open").with("user", ["ann"]).with("file", [""; 0]);
        let expected = json!({"action": "open", "arguments": {"user": ["ann"], "file": []}});
        assert_eq!(json!(offer), expected);
    }
}
