//! The ways to show a summary. None of them knows whether it is of a hunt, a suite or plain runs.

pub mod html;
pub mod junit;
pub mod markdown;
pub mod text;
