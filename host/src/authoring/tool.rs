//! Runs the language's own programs, and says how to get one that is missing.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

pub const CARGO: Tool = Tool { name: "cargo", get: INSTALL_RUST };
pub const RUSTC: Tool = Tool { name: "rustc", get: INSTALL_RUST };
pub const NODE: Tool = Tool { name: "node", get: INSTALL_NODE };
pub const NPM: Tool = Tool { name: "npm", get: INSTALL_NODE };

const INSTALL_RUST: &str = "install Rust from https://rustup.rs";
const INSTALL_NODE: &str = "install Node.js 20 or later from https://nodejs.org";

#[derive(Clone, Copy)]
pub struct Tool {
    name: &'static str,
    get: &'static str,
}

impl Tool {
    pub fn command(self, dir: &Path) -> Result<Command> {
        let Self { name, get } = self;
        let program = which::which(name).map_err(|_| {
            anyhow!("building this probe needs `{name}`, which is not on PATH; {get}")
        })?;
        let mut command = Command::new(program);
        command.current_dir(dir).stdin(Stdio::null()).stderr(Stdio::inherit());
        Ok(command)
    }
}

/// Runs a command to its end, and returns its stdout unless that was sent elsewhere.
pub fn run(command: &mut Command, failure: &str) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{failure}");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
