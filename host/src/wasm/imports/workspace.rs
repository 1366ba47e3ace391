use serde_json::Value;

use super::json;
use crate::format::timeline::FileChange;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::workspace;
use crate::wasm::store::State;

impl workspace::Host for State {
    fn expand(&mut self, template: String) -> Result<String> {
        self.rig()?.expand(template)
    }

    fn write(&mut self, path: String, contents: Vec<u8>) -> Result<()> {
        self.rig()?.workspace.write_and_note(&path, &contents)
    }

    fn read(&mut self, path: String) -> Result<Vec<u8>> {
        self.rig()?.workspace.read(&path)
    }

    fn set_mode(&mut self, path: String, mode: u32) -> Result<()> {
        self.rig()?
            .workspace
            .noting(&path, FileChange::Mode { mode }, |it| it.set_mode(&path, mode))
    }

    fn stat(&mut self, path: String) -> Result<String> {
        self.rig()?.workspace.stat(&path).map(json)
    }

    fn create_symlink(&mut self, path: String, target: String) -> Result<()> {
        let change = FileChange::Symlink { target: target.clone() };
        self.rig()?.workspace.noting(&path, change, |it| it.create_symlink(&path, &target))
    }

    fn create_hard_link(&mut self, path: String, existing: String) -> Result<()> {
        let change = FileChange::HardLink { existing: existing.clone() };
        self.rig()?.workspace.noting(&path, change, |it| it.create_hard_link(&path, &existing))
    }

    fn create_pipe(&mut self, path: String) -> Result<()> {
        self.rig()?.workspace.noting(&path, FileChange::Pipe, |it| it.create_pipe(&path))
    }

    fn create_folder(&mut self, path: String) -> Result<()> {
        self.rig()?.workspace.create_folder(&path)
    }

    fn list_folder(&mut self, path: String) -> Result<Vec<String>> {
        self.rig()?.workspace.list_folder(&path)
    }

    fn remove(&mut self, path: String) -> Result<()> {
        self.rig()?.workspace.noting(&path, FileChange::Remove, |it| it.remove(&path))
    }

    fn merge_json(&mut self, path: String, patch: String) -> Result<()> {
        let patch = parse_options("patch", &patch)?;
        self.rig()?.workspace.noting(&path, FileChange::Merge, |it| it.merge_json(&path, &patch))
    }

    fn init_git(&mut self, path: String) -> Result<()> {
        self.rig()?.init_git(&path)
    }

    fn query(&mut self, path: String, sql: String, parameters: String) -> Result<String> {
        let parameters: Vec<Value> = parse_options("query parameters", &parameters)?;
        self.rig()?.workspace.query(&path, &sql, &parameters).map(json)
    }
}
