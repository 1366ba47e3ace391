//! A target says what a probe may start. `docs/targets.md` documents the file.

pub mod agent;
mod copies;
mod crash_pattern;
mod file;
mod info;
mod keys;
pub mod left_out;
mod model;
pub mod release;
mod template;
pub mod tool;
mod values;

pub use copies::COPIED;
pub use crash_pattern::CrashPattern;
pub use file::{
    BUILT_IN, BinarySection, Deliberate, Dev, Http, Keyboard, Known, PROJECT_FILE, Server, Target,
    Tui, VERSION,
};
pub use info::{Origin, TargetInfo, UNKNOWN_VERSION};
pub use left_out::LeftOut;
pub use model::{Matcher, ModelSection, SideCall};
pub use template::{Template, Values};
pub use values::{
    CommandLine, Contents, File, Files, PathPattern, Pattern, Variables, Variant, WorkspacePath,
};
