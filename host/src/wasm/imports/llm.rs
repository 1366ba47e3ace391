use super::{duration, json};
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::llm;
use crate::wasm::store::State;

impl llm::Host for State {
    fn route(&mut self, rule: String) -> Result<u32> {
        self.rig_with_input(&rule)?.model.route(parse_options("route", &rule)?)
    }

    fn unroute(&mut self, route: u32) -> Result<()> {
        self.rig()?.model.unroute(route)
    }

    fn open_gate(&mut self, gate: String) -> Result<()> {
        self.rig_with_input(&gate)?.model.open_gate(&gate)
    }

    fn close_gate(&mut self, gate: String) -> Result<()> {
        self.rig_with_input(&gate)?.model.close_gate(&gate)
    }

    fn gate_status(&mut self, gate: String) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.model.gate_status(&gate)))
    }

    fn wait_for_gate(&mut self, gate: String, timeout: u32) -> Result<()> {
        self.rig()?.model.wait_for_gate(&gate, duration(timeout))
    }

    fn wait_for_hang_up(&mut self, gate: String, timeout: u32) -> Result<()> {
        self.rig()?.model.wait_for_hang_up(&gate, duration(timeout))
    }

    fn next_request(&mut self, timeout: u32) -> Result<String> {
        self.rig()?.model.next_request(duration(timeout)).map(json)
    }

    fn answer(&mut self, request: u32, script: String) -> Result<()> {
        self.rig_with_input(&script)?.model.answer(request, parse_options("script", &script)?)
    }

    fn requests(&mut self, after: u32) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.model.requests(after)))
    }

    fn request_page(&mut self, after: u32, most: u32) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.model.request_page(after, most)))
    }

    fn request_body(&mut self, request: u32) -> Result<String> {
        self.rig()?.model.request_body(request).map(json)
    }
}
