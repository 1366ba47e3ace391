//! A target says what a probe may start. `docs/targets.md` documents the file.

pub mod agent;
mod binary;
mod child;
pub mod command_line;
mod crash_pattern;
mod file;
mod installation;
mod keys;
mod left_out;
mod model;
mod npm_package;
mod private;
mod project;
mod release;
mod secrets;
mod shim;
mod stored;
mod template;
pub mod tool;
mod values;
mod version;

pub use binary::{Binary, Origin, TargetInfo, UNKNOWN_VERSION, Wanted};
pub use crash_pattern::CrashPattern;
pub use file::{
    BUILT_IN, BinarySection, Deliberate, Dev, Http, Keyboard, Known, PROJECT_FILE, Server, Target,
    Tui,
};
pub use installation::{SYSTEM_PATH, closed_folder_above, is_interpreter};
pub use left_out::LeftOut;
pub use model::{Matcher, ModelSection, SideCall};
pub use project::Project;
pub use release::{Release, bytes_below};
pub use secrets::redact_command;
pub use stored::Stored;
pub use template::{Template, Values};
pub use values::{
    CommandLine, Contents, Files, PathPattern, Pattern, Variables, Variant, WorkspacePath,
};
