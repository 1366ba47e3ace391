//! OpenCode records each background child in its database until the parent has been told of its
//! end. No API shows that record, and releases keep it in different tables.

use probehost_sdk::{Error, Result, Value, json};
use serde::{Deserialize, Serialize};

use crate::Child;

const DATABASE: &str = "home/.local/share/opencode/probe.sqlite";
const HAS_JOB_TABLE: &str = "SELECT name FROM sqlite_master WHERE type = 'table' AND name = 'job'";
const IN_JOB_TABLE: &str = "SELECT status FROM job WHERE child_session_id = ?";
const IN_KEY_VALUE_TABLE: &str = "SELECT json_extract(value, '$.status') AS status FROM kv \
    WHERE key LIKE 'job.background/%' AND json_extract(value, '$.recovery.childSessionID') = ?";

/// The database's record of a background child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Marker {
    /// There is none: the parent has been told.
    Absent,
    /// The child is running.
    Running,
    /// The child has completed, and the parent has not been told.
    CompletedUnacknowledged,
    /// The child failed or was cancelled, and the parent has not been told.
    FailedUnacknowledged,
}

#[derive(Deserialize)]
struct Row {
    status: String,
}

impl Child {
    /// Reads this background child's marker from the run's own database.
    #[track_caller]
    pub fn marker(&self) -> Result<Marker> {
        let workspace = self.session().api.probe.workspace();
        let has_job_table = !workspace.query::<Value>(DATABASE, HAS_JOB_TABLE, &[])?.is_empty();
        let sql = if has_job_table { IN_JOB_TABLE } else { IN_KEY_VALUE_TABLE };
        let rows: Vec<Row> = workspace.query(DATABASE, sql, &[json!(self.session().id())])?;
        match rows.first().map(|row| row.status.as_str()) {
            None => Ok(Marker::Absent),
            Some("running") => Ok(Marker::Running),
            Some("completed") => Ok(Marker::CompletedUnacknowledged),
            Some("error" | "cancelled") => Ok(Marker::FailedUnacknowledged),
            Some(other) => {
                Err(Error::unjudged(format!("a marker has the unknown status `{other}`")))
            }
        }
    }
}
