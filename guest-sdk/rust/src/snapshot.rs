//! What a snapshot holds besides the screen's text. The host takes it, keeps it and compares it.

use serde::Serialize;

use crate::encode::Object;

/// The options of [`Tui::snapshot_with`](crate::Tui::snapshot_with).
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Snapshot(Object);

impl Snapshot {
    /// The text alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the colours and attributes.
    pub fn styles(self) -> Self {
        Self(self.0.with("styles", true))
    }

    /// Adds the cursor's place.
    pub fn cursor(self) -> Self {
        Self(self.0.with("cursor", true))
    }

    /// Hides each match of a regular expression in a row, such as a clock or a path.
    pub fn mask(self, pattern: &str) -> Self {
        Self(self.0.with_item("masks", pattern))
    }
}
