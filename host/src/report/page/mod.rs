//! The HTML pages. Each is one file that works offline. Text from a target or a probe reaches a page
//! only through `maud`, which escapes it, or as JSON, which the scripts set as text.

mod comparison;
mod conversation;
mod frames;
mod html;
mod report;

pub use comparison::comparison;
pub(super) use html::{
    MAX_VALUE_BYTES, asset, both_screens, copy_button, document, failure_picture, link, picture,
};
pub use report::report;
