use super::json;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::disk;
use crate::wasm::store::State;

impl disk::Host for State {
    fn watch(&mut self) -> Result<()> {
        self.rig()?.context.disk.watch()
    }

    fn arm(&mut self, trigger: String) -> Result<()> {
        self.rig_with_input(&trigger)?.context.disk.arm(parse_options("trigger", &trigger)?)
    }

    fn faults(&mut self) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.context.disk.faults()))
    }

    fn heal(&mut self) -> Result<()> {
        self.rig()?.heal_disk()
    }

    fn holds(&mut self, bytes: Vec<u8>) -> wasmtime::Result<bool> {
        Ok(self.rig()?.context.disk.holds(&bytes))
    }
}
