//! Converts values for the WIT, which takes JSON for whatever may grow, and milliseconds for times.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

/// Rounds up, so that a short wait never becomes no wait.
pub fn millis(duration: Duration) -> u32 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX)
}

pub fn from_millis(millis: f64) -> Duration {
    Duration::try_from_secs_f64(millis / 1000.0).unwrap_or_default()
}

pub fn deserialize_millis<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    f64::deserialize(input).map(from_millis)
}

/// For the SDK's own builders, which always have a JSON form.
pub fn to_json(builder: &impl Serialize) -> String {
    json!(builder).to_string()
}

#[track_caller]
pub fn parse<T: DeserializeOwned>(document: &str) -> Result<T> {
    Ok(serde_json::from_str(document)?)
}

#[track_caller]
pub fn convert<T: DeserializeOwned>(what: &str, value: &Value) -> Result<T> {
    match T::deserialize(value) {
        Ok(converted) => Ok(converted),
        Err(cause) => Err(Error::unjudged(format!("cannot read {what}: {cause}"))),
    }
}

/// A JSON object under construction. It holds only what was set, so the host's defaults apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Object(serde_json::Map<String, Value>);

impl Object {
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.insert(key.to_owned(), json!(value));
        self
    }

    /// Appends to the array under `key`.
    pub fn with_item(mut self, key: &str, item: impl Serialize) -> Self {
        if let Value::Array(items) = self.0.entry(key).or_insert(json!([])) {
            items.push(json!(item));
        }
        self
    }

    /// Sets one entry of the object under `key`.
    pub fn with_entry(mut self, key: &str, name: &str, value: impl Serialize) -> Self {
        self.entry(key)[name] = json!(value);
        self
    }

    /// The object under `key`.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        self.0.entry(key).or_insert(json!({}))
    }
}

pub fn strings(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_up_and_saturate() {
        assert_eq!(millis(Duration::ZERO), 0);
        assert_eq!(millis(Duration::from_micros(1)), 1);
        assert_eq!(millis(Duration::MAX), u32::MAX);
    }
}
