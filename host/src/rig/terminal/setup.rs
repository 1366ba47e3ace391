//! What a terminal is launched with.

use regex::Regex;

pub struct Setup {
    /// Labels the evidence. Its [`crate::document::file_stem`] must be unique in the run.
    pub name: String,
    pub columns: u16,
    pub rows: u16,
    /// What the screen shows once the program is ready. Without it, the program is ready at once.
    pub ready: Option<Regex>,
    pub sweep: bool,
}
