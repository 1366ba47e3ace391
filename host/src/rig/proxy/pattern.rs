//! Selects requests by method and path.

use std::fmt;
use std::sync::Arc;

use regex::Regex;
use serde::Deserialize;

use super::Request;
use crate::rig::{Error, Result};

/// A request matches if it fits every part that is given. The default matches them all.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "RawPattern")]
pub struct Pattern {
    method: Option<String>,
    paths: Vec<PathRule>,
}

#[derive(Clone)]
struct PathRule {
    description: String,
    test: Arc<dyn Fn(&str) -> bool + Send + Sync>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a pattern")]
struct RawPattern {
    method: Option<String>,
    path: Option<String>,
    path_regex: Option<String>,
}

impl TryFrom<RawPattern> for Pattern {
    type Error = Error;

    fn try_from(raw: RawPattern) -> Result<Self> {
        Self::new(raw.method.as_deref(), raw.path.as_deref(), raw.path_regex.as_deref())
    }
}

impl Pattern {
    /// A part that could never match is an error, because its fault would silently not happen.
    pub fn new(method: Option<&str>, path: Option<&str>, path_regex: Option<&str>) -> Result<Self> {
        if let Some(method) = method.filter(|method| method.parse::<reqwest::Method>().is_err()) {
            return Err(Error::Invalid(format!("`{method}` is not an HTTP method")));
        }
        let rules = [path.map(PathRule::glob), path_regex.map(PathRule::regex)];
        let paths = rules.into_iter().flatten().collect::<Result<_>>()?;
        Ok(Self { method: method.map(str::to_ascii_uppercase), paths })
    }

    /// Adds a test for the path, and its name.
    pub fn with_path(
        mut self,
        description: &str,
        test: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.paths.push(PathRule { description: description.to_owned(), test: Arc::new(test) });
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.method.is_none() && self.paths.is_empty()
    }

    pub(super) fn matches(&self, request: &Request) -> bool {
        self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&request.method))
            && self.paths.iter().all(|rule| (rule.test)(&request.path))
    }
}

impl PathRule {
    fn glob(glob: &str) -> Result<Self> {
        if !glob.starts_with(['/', '*']) || glob.contains('?') {
            return Err(Error::Invalid(format!(
                "the path `{glob}` can match nothing: it must begin with `/` and have no query"
            )));
        }
        let literals: Vec<String> = glob.split('*').map(regex::escape).collect();
        Ok(Self { description: glob.to_owned(), ..Self::regex(&literals.join("[^/]*"))? })
    }

    fn regex(source: &str) -> Result<Self> {
        // Compiled alone first, so that an error points into what the probe wrote.
        let whole_path = Regex::new(source)
            .and_then(|_| Regex::new(&format!("^(?:{source})$")))
            .map_err(|error| Error::Invalid(format!("`{source}` is not a regex: {error}")))?;
        Ok(Self {
            description: format!("matching `{source}`"),
            test: Arc::new(move |path| whole_path.is_match(path)),
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.method {
            Some(method) if self.paths.is_empty() => write!(f, "any {method}")?,
            Some(method) => f.write_str(method)?,
            None => f.write_str("any request")?,
        }
        self.paths.iter().try_for_each(|rule| write!(f, " {}", rule.description))
    }
}
