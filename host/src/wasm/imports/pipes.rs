use super::duration;
use crate::rig::process::parse_signal;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::{pipes, types};
use crate::wasm::store::State;

impl pipes::Host for State {
    fn start(&mut self, options: String, timeout: u32) -> Result<u32> {
        self.rig_with_input(&options)?
            .start_piped(parse_options("options", &options)?, duration(timeout))
    }

    fn write(&mut self, program: u32, bytes: Vec<u8>, timeout: u32) -> Result<()> {
        self.rig()?.piped(program)?.write(&bytes, duration(timeout))
    }

    fn close_input(&mut self, program: u32) -> Result<()> {
        self.rig()?.piped(program).map(|it| it.close_input())
    }

    fn read(&mut self, program: u32, most: u32, timeout: u32) -> Result<Vec<u8>> {
        self.rig()?.piped(program)?.read(most, duration(timeout))
    }

    fn read_errors(&mut self, program: u32) -> Result<String> {
        self.rig()?.piped(program).map(|it| it.errors())
    }

    fn signal(&mut self, program: u32, signal: String) -> Result<()> {
        self.rig()?.piped(program)?.process.signal(parse_signal(&signal)?)
    }

    fn wait_for_exit(&mut self, program: u32, timeout: u32) -> Result<types::Exit> {
        self.rig()?.piped(program)?.wait_for_exit(duration(timeout)).map(Into::into)
    }
}
