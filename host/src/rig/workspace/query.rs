//! Read-only SQL, for state that the application's API does not show.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit as SqlLimit;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, Statement, params_from_iter};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Workspace;
use crate::format::limits::Limit;
use crate::rig::{Error, Result};

/// Pragmas that only report, whatever their argument.
const REPORTS: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];
/// Pragmas that only report when they have no argument.
const SETTINGS: [&str; 9] = [
    "application_id",
    "data_version",
    "encoding",
    "freelist_count",
    "journal_mode",
    "page_count",
    "page_size",
    "schema_version",
    "user_version",
];
/// How many of SQLite's instructions run between two looks at whether the run was halted.
const HALT_CHECK_INTERVAL: i32 = 1000;

impl Workspace {
    /// Gives the rows as JSON text, which is far smaller than a tree of values.
    pub fn query(&self, path: &str, sql: &str, parameters: &[Value]) -> Result<Box<RawValue>> {
        let failed = |error| self.explain_sql(path, error);
        let parameters = parameters.iter().map(parameter).collect::<Result<Vec<_>>>()?;
        let folder = self.scratch_folder()?;
        let database = self.connect(&self.snapshot(path, folder.path())?).map_err(failed)?;
        let mut statement = database.prepare(sql).map_err(failed)?;
        let columns = columns(&statement)?;
        let mut rows = statement.query(params_from_iter(parameters)).map_err(failed)?;
        let unwritable = |error| Error::Other(format!("cannot give the rows as JSON: {error}"));
        let (mut json, mut separator) = ("[".to_owned(), "");
        while let Some(row) = rows.next().map_err(failed)? {
            json += std::mem::replace(&mut separator, ",");
            json += &serde_json::to_string(&Object(&columns, row)).map_err(unwritable)?;
            self.context.within(Limit::HttpBody, json.len())?;
        }
        RawValue::from_string(json + "]").map_err(unwritable)
    }

    fn connect(&self, copy: &Path) -> rusqlite::Result<Connection> {
        let mut database = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // An endless sort must meet a limit, and on disk it would meet none.
        let memory = self.context.limits.get(Limit::Memory);
        database.pragma_update(None, "temp_store", "memory")?;
        database.pragma_update(None, "hard_heap_limit", memory.to_string())?;
        let longest = self.context.limits.get(Limit::HttpBody).try_into().unwrap_or(i32::MAX);
        database.set_limit(SqlLimit::SQLITE_LIMIT_LENGTH, longest)?;
        database.authorizer(Some(authorize))?;
        let activity = self.context.activity.clone();
        let is_halted = move || activity.ensure_running().is_err();
        database.progress_handler(HALT_CHECK_INTERVAL, Some(is_halted))?;
        Ok(database)
    }

    fn explain_sql(&self, path: &str, error: rusqlite::Error) -> Error {
        let message = format!("cannot query `{path}`: {error}");
        let code = match &error {
            rusqlite::Error::SqlInputError { error, .. } => Some(error.code),
            error => error.sqlite_error_code(),
        };
        match code {
            Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => denied(),
            Some(ErrorCode::OperationInterrupted) => Error::Halted,
            Some(ErrorCode::TooBig) => self.context.exceed(Limit::HttpBody),
            Some(ErrorCode::OutOfMemory) => self.context.exceed(Limit::Memory),
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::DatabaseCorrupt
                | ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure,
            ) => Error::Other(message),
            _ => Error::Invalid(message),
        }
    }
}

fn denied() -> Error {
    Error::Denied("a probe's SQL may only read: it cannot write, attach or change settings".into())
}

fn authorize(request: AuthContext<'_>) -> Authorization {
    let allowed = match request.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => true,
        AuthAction::Pragma { pragma_name, pragma_value } => {
            let name = pragma_name.to_ascii_lowercase();
            REPORTS.contains(&&*name) || (pragma_value.is_none() && SETTINGS.contains(&&*name))
        }
        _ => false,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}

/// The keys of each row. A statement that has none can only be meant to change something.
fn columns(statement: &Statement) -> Result<Vec<String>> {
    if statement.column_count() == 0 {
        // `VACUUM` is one such statement, and SQLite prepares it without asking the authorizer.
        return Err(denied());
    }
    let mut seen = BTreeSet::new();
    match statement.column_names().find(|name| !seen.insert(*name)) {
        Some(name) => {
            Err(Error::Invalid(format!("two columns are called `{name}`; rename one with AS")))
        }
        None => Ok(statement.column_names().map(str::to_owned).collect()),
    }
}

fn parameter(value: &Value) -> Result<SqlValue> {
    let converted = match value {
        Value::Null => Some(SqlValue::Null),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))
        }
        Value::String(text) => Some(SqlValue::Text(text.clone())),
        Value::Array(_) => Vec::deserialize(value).ok().map(SqlValue::Blob),
        Value::Object(_) => None,
    };
    converted.ok_or_else(|| {
        Error::Invalid(format!(
            "the SQL parameter {value} is not null, a boolean, a number, a string or bytes"
        ))
    })
}

/// A row, with the names of its columns.
struct Object<'a>(&'a [String], &'a Row<'a>);

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(&'a [u8]),
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let cells = (0..).map_while(|index: usize| self.1.get_ref(index).ok());
        out.collect_map(self.0.iter().zip(cells.map(|cell| match cell {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Integer(number),
            ValueRef::Real(number) => Cell::Real(number),
            ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text)),
            ValueRef::Blob(bytes) => Cell::Blob(bytes),
        })))
    }
}
