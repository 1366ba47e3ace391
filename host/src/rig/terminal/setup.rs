//! What a terminal is launched with.

use regex::Regex;

use crate::format::document::file_stem;
use crate::format::target::Keyboard;

pub struct Setup {
    /// Labels the evidence. Its [`file_stem`] must be unique in the run.
    pub name: String,
    pub columns: u16,
    pub rows: u16,
    /// What the screen shows once the program is ready. Without it, the program is ready at once.
    pub ready: Option<Regex>,
    pub sweep: bool,
    /// Whether its input may ask for any command, whose processes are then not the program's to answer for.
    pub runs_commands: bool,
    /// Whether the exit of each start is announced.
    pub may_exit: bool,
    pub keyboard: Keyboard,
}

impl Setup {
    /// The name of one of this TUI's files in the run folder.
    pub fn file(&self, extension: &str) -> String {
        format!("{}.{extension}", file_stem(&self.name))
    }
}
