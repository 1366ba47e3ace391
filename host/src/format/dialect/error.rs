//! The errors that a provider answers with.

use axum::http::StatusCode;
use serde::Deserialize;

/// The kinds of error that every provider has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    RateLimit,
    Server,
    Overloaded,
    ContextOverflow,
}

pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    pub error_kind: Option<ErrorKind>,
}

impl ApiError {
    pub fn plain(status: StatusCode, message: &str) -> Self {
        Self { status, message: message.to_owned(), error_kind: None }
    }

    pub(super) fn of(error_kind: ErrorKind, status: u16, message: &str) -> Self {
        let status = StatusCode::from_u16(status).expect("providers use valid codes");
        Self { error_kind: Some(error_kind), ..Self::plain(status, message) }
    }
}
