//! The types of the arguments of steps.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The values that an argument may take.
pub enum Domain {
    Text,
    Name,
    Integer { min: i64, max: i64 },
    Choice(&'static [&'static str]),
}

pub(crate) trait Argument {
    const DOMAIN: Domain;
}

impl Argument for String {
    const DOMAIN: Domain = Domain::Text;
}

/// A text that is not empty, and is shown without quotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

impl Name {
    /// Takes it as a path in the project, and gives that path in the workspace.
    pub fn in_project(&self) -> String {
        if self.0.starts_with('/') { self.0.clone() } else { format!("project/{}", self.0) }
    }
}

impl From<String> for Name {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl Argument for Name {
    const DOMAIN: Domain = Domain::Name;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seconds(pub u64);

impl Argument for Seconds {
    const DOMAIN: Domain = Domain::Integer { min: 1, max: 24 * 3600 };
}

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0)
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// A time such as `90s` or `5m`, rounded up.
#[cfg(feature = "commands")]
impl std::str::FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
        Ok(Self(time.ok_or("expected a time such as 90s or 5m")?.as_secs_f64().ceil() as u64))
    }
}
