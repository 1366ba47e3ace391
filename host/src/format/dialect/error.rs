//! The errors that a provider answers with.

use axum::http::StatusCode;
use serde::Deserialize;

/// The ways in which every provider fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    RateLimit,
    Server,
    Overloaded,
    ContextOverflow,
}

pub struct Problem {
    pub status: StatusCode,
    pub message: String,
    pub trouble: Option<Trouble>,
}

impl Problem {
    pub fn plain(status: StatusCode, message: &str) -> Self {
        Self { status, message: message.to_owned(), trouble: None }
    }

    pub(super) fn of(trouble: Trouble, status: u16, message: &str) -> Self {
        let status = StatusCode::from_u16(status).expect("providers use valid codes");
        Self { trouble: Some(trouble), ..Self::plain(status, message) }
    }
}
