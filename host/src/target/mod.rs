//! Gets a target ready to run: finds or fetches its program, drafts its file from a command line, and
//! takes what is private out of the copy that is stored.

mod binary;
mod child;
pub mod command_line;
mod installation;
mod npm_package;
mod private;
mod project;
mod release;
mod secrets;
mod shim;
mod stored;
mod version;

pub use binary::{Binary, Wanted};
pub use installation::{SYSTEM_PATH, closed_folder_above, is_interpreter};
pub use project::Project;
pub use release::bytes_below;
pub use secrets::redact_command;
pub use stored::Stored;
