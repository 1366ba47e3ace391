//! OpenCode V2 for probes: its API, its screens, and subagents that do what a script says.
//!
//! The host knows no application, so all that probes know of OpenCode is here. Nothing depends on a
//! release's version.
//!
//! ```no_run
//! use probehost_opencode::{OpenCode, Subagent};
//! use probehost_sdk::{Probe, Result};
//!
//! fn run(probe: &Probe) -> Result<()> {
//!     let app = OpenCode::start(probe)?;
//!     let tui = app.open_tui()?;
//!     let root = app.create_root("root")?;
//!
//!     tui.go_offline()?;
//!     let child = root.spawn(Subagent::background("child").held())?;
//!     app.wait_for_active([child.session()])?;
//!     tui.reconnect()?;
//!
//!     tui.open_picker()?.compare_with_server(&[root])?.check(probe)
//! }
//! ```

#![deny(missing_docs)]

mod api;
mod app;
mod boot;
mod calm;
mod config;
mod fresh;
mod frugal;
mod marker;
mod permission;
mod person;
mod picker;
mod session;
mod subagent;
mod tui;
mod view;

pub use api::Api;
pub use app::{OpenCode, Setup};
pub use marker::Marker;
pub use person::Person;
pub use picker::{Comparison, Picker, PickerRow, PickerView};
pub use session::{Message, Session, SessionInfo};
pub use subagent::{Child, Subagent};
pub use tui::{Footer, Tui};
pub use view::View;

/// The built-in target that these probes name in their description.
pub const TARGET: &str = "opencode";
