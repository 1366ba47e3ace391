//! Everything that people look at, rendered from what is stored and nothing else.
//!
//! Many runs are first made into a [`Summary`], which each of `views` then shows.

pub mod bug_report;
pub mod compare;
mod export;
mod facts;
mod history;
mod page;
mod picture;
mod render;
mod summary;
pub mod views;

pub use export::{export, export_judged};
pub use render::{picture, render, render_in_hunt};
pub use summary::{SuiteTest, Summary, SweepTable, shrink_command};
pub use views::html::is_hunt_page;
