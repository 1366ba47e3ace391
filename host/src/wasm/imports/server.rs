use super::{duration, json};
use crate::rig::server::Server;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::{server, types};
use crate::wasm::store::State;

impl server::Host for State {
    fn start(&mut self, options: String) -> Result<()> {
        self.rig()?.start_server(parse_options("server options", &options)?)
    }

    fn wait_ready(&mut self, timeout: u32) -> Result<()> {
        self.rig()?.server()?.wait_ready(duration(timeout))
    }

    fn stop(&mut self, signal: String, timeout: u32) -> Result<types::Exit> {
        Ok(self.rig()?.server()?.stop(&signal, duration(timeout))?.into())
    }

    fn signal(&mut self, signal: String) -> Result<()> {
        self.rig()?.server()?.signal(&signal)
    }

    fn expect_exit(&mut self) -> Result<()> {
        self.rig()?.server()?.process().map(|process| process.expect_exit())
    }

    fn status(&mut self) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.server().map(Server::status).unwrap_or_default()))
    }
}
