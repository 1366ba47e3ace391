use super::json;
use crate::wasm::bindings::wit::processes;
use crate::wasm::store::State;

impl processes::Host for State {
    fn list_all(&mut self) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.context.process_table.list()))
    }
}
