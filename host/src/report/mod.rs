//! Everything that people look at, rendered from run folders and nothing else.

pub mod bug_report;
pub mod compare;
mod export;
mod facts;
mod history;
mod junit;
mod matrix;
mod page;
mod picture;
mod render;
mod summary;
mod sweep_table;
mod untried;

pub use export::{export, export_judged};
pub use junit::{write_hunt_junit, write_junit, write_suite_junit};
pub use matrix::Matrix;
pub use page::{is_hunt_page, write_hunt_page, write_suite_page, write_summary_page};
pub use render::{picture, render};
pub use summary::{Group, Repeat, Summary};
pub use sweep_table::{Cell, Grid, SweepRow, SweepTable};
pub use untried::Untried;
