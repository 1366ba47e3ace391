//! The HTML pages. Each is one file that works offline. Text from a target or a probe reaches a page
//! only through `maud`, which escapes it, or as JSON, which the scripts set as text.

mod comparison;
mod conversation;
mod frames;
mod html;
mod hunt;
mod report;
mod suite;
mod summary;

pub use comparison::comparison;
pub(super) use html::link;
pub use hunt::{is_hunt_page, write_hunt_page};
pub use report::report;
pub use suite::write_suite_page;
pub use summary::write_summary_page;
