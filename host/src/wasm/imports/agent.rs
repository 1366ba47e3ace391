use super::{duration, json};
use crate::rig::agent::Agent;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::{agent, types};
use crate::wasm::store::State;

impl agent::Host for State {
    fn offers(&mut self, ability: String) -> Result<bool> {
        Ok(Agent::of(self.rig()?)?.offers(parse_options("ability", &json(ability))?))
    }

    fn describe_tool(&mut self, ability: String) -> Result<String> {
        Agent::of(self.rig()?)?.tool(parse_options("ability", &json(ability))?).map(json)
    }

    fn start(&mut self, options: String, timeout: u32) -> Result<u32> {
        Agent::of(self.rig_with_input(&options)?)?
            .start(parse_options("TUI options", &options)?, duration(timeout))
    }

    fn prompt(&mut self, tui: u32, text: String, replies: String, timeout: u32) -> Result<()> {
        self.rig_with_input(&text)?;
        let (rig, replies) = (self.rig_with_input(&replies)?, parse_options("replies", &replies)?);
        Agent::of(rig)?.prompt(&*rig.tui(tui)?, &text, replies, duration(timeout))
    }

    fn read_state(&mut self, tui: u32) -> Result<String> {
        let rig = self.rig()?;
        Ok(json(Agent::of(rig)?.state(&rig.tui(tui)?.terminal.text())))
    }

    fn wait_busy(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.wait_busy(&*rig.tui(tui)?, duration(timeout))
    }

    fn wait_idle(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.wait_idle(&*rig.tui(tui)?, duration(timeout))
    }

    fn wait_for_approval(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.wait_for_approval(&*rig.tui(tui)?, duration(timeout)).map(drop)
    }

    fn approve(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.decide(&*rig.tui(tui)?, true, duration(timeout))
    }

    fn refuse(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.decide(&*rig.tui(tui)?, false, duration(timeout))
    }

    fn interrupt(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.interrupt(&*rig.tui(tui)?, duration(timeout))
    }

    fn exit(&mut self, tui: u32, timeout: u32) -> Result<types::Exit> {
        let rig = self.rig()?;
        Agent::of(rig)?.exit(&*rig.tui(tui)?, duration(timeout)).map(Into::into)
    }

    fn resume(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.resume(&*rig.tui(tui)?, duration(timeout))
    }

    fn compact(&mut self, tui: u32, timeout: u32) -> Result<()> {
        let rig = self.rig()?;
        Agent::of(rig)?.compact(&*rig.tui(tui)?, duration(timeout))
    }

    fn conversation(&mut self) -> wasmtime::Result<String> {
        Ok(json(self.rig()?.model.conversation()))
    }
}
