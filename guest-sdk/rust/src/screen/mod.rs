//! Reading a screen by its columns and styles. Plain text is not enough where a dialog is drawn over
//! a page, where only a colour marks the selected row, or where a character is two columns wide.

mod expected;
mod frame;
mod locator;
mod region;
mod style;
#[cfg(test)]
mod tests;

pub use expected::Expected;
pub use frame::{Cell, Cursor, Frame};
pub use locator::{Locator, Match};
pub use region::Region;
pub use style::{Attribute, Color, Style};

use crate::{Error, ErrorKind, Result};

#[track_caller]
fn compile(pattern: &str) -> Result<regex_lite::Regex> {
    match regex_lite::Regex::new(pattern) {
        Ok(regex) => Ok(regex),
        Err(cause) => {
            let message = format!("/{pattern}/ is not a regular expression: {cause}");
            Err(Error::new(ErrorKind::Invalid, None, message))
        }
    }
}
