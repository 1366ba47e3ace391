//! What a runtime prints when nothing has caught a panic or an exception. The built-in patterns and a
//! target's `[[crashes]]` have this one form, which `docs/checks.md` documents.

use anyhow::ensure;
use serde::Deserialize;

use super::values::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CrashPattern {
    /// Matches the whole report.
    pub pattern: GroupPattern,
    /// The kind of crash, if `pattern` has no group for it.
    pub kind: Option<String>,
    /// Matches each frame in the group `stack`, or else in the whole report.
    pub frame: Option<GroupPattern>,
    #[serde(default)]
    pub innermost_last: bool,
    /// What to take out of the output first, such as the sides of a box.
    pub remove: Option<Pattern>,
    /// How many more lines may follow the report, such as the rest of its message.
    #[serde(default = "few")]
    pub lines_after: usize,
    /// Whether it is a crash even if the program then exits with 0.
    #[serde(default)]
    pub may_exit_zero: bool,
    /// The report also counts for a child process whose file has such a name.
    pub child_executable: Option<Pattern>,
    /// The report also counts for a child process that exits with this code.
    pub child_exit_code: Option<i32>,
}

fn few() -> usize {
    5
}

/// A pattern whose named groups all have a meaning.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Pattern")]
pub struct GroupPattern(pub regex::Regex);

impl TryFrom<Pattern> for GroupPattern {
    type Error = anyhow::Error;

    fn try_from(Pattern(regex): Pattern) -> anyhow::Result<Self> {
        const GROUPS: [&str; 8] =
            ["kind", "message", "stack", "function", "file", "line", "binary", "offset"];
        for name in regex.capture_names().flatten() {
            ensure!(GROUPS.contains(&name), "the group `{name}` is none of {}", GROUPS.join(", "));
        }
        ensure!(!regex.is_match(""), "it matches empty output, so every exit would be a crash");
        Ok(Self(regex))
    }
}
