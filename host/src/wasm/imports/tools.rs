use super::{duration, json};
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::tools;
use crate::wasm::store::State;

impl tools::Host for State {
    fn offer(&mut self, tool: String) -> Result<()> {
        self.rig_with_input(&tool)?.tools.offer(parse_options("tool", &tool)?)
    }

    fn inject(&mut self, fault: String) -> Result<()> {
        self.rig()?.tools.inject(parse_options("fault", &json(fault))?);
        Ok(())
    }

    fn planted_faults(&mut self) -> wasmtime::Result<u32> {
        Ok(self.rig()?.tools.planted_faults())
    }

    fn next_call(&mut self, tool: String, timeout: u32) -> Result<String> {
        self.rig()?.tools.next_call(&tool, duration(timeout)).map(json)
    }

    fn progress(
        &mut self,
        call: u32,
        done: f64,
        total: Option<f64>,
        message: String,
    ) -> Result<()> {
        self.rig_with_input(&message)?.tools.progress(call, done, total, &message)
    }

    fn finish(&mut self, call: u32, text: String) -> Result<()> {
        self.rig_with_input(&text)?.tools.finish(call, &text)
    }

    fn fail(&mut self, call: u32, message: String) -> Result<()> {
        self.rig_with_input(&message)?.tools.fail(call, &message)
    }

    fn is_cancelled(&mut self, call: u32) -> Result<bool> {
        self.rig()?.tools.is_cancelled(call)
    }

    fn wait_for_cancel(&mut self, call: u32, timeout: u32) -> Result<()> {
        self.rig()?.tools.wait_for_cancel(call, duration(timeout))
    }
}
