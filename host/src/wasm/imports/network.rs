use super::{duration, json};
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::network;
use crate::wasm::store::State;

impl network::Host for State {
    fn set_conditions(&mut self, tui: u32, conditions: String) -> Result<()> {
        self.rig()?.tui(tui)?.proxy()?.set_conditions(parse_options("conditions", &conditions)?)
    }

    fn heal(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui)?.proxy()?.heal()
    }

    fn cut(&mut self, tui: u32, pattern: String, reset: bool) -> Result<u32> {
        self.rig()?.tui(tui)?.proxy()?.cut(parse_options("pattern", &pattern)?, reset)
    }

    fn mute(&mut self, tui: u32, pattern: String) -> Result<u32> {
        self.rig()?.tui(tui)?.proxy()?.mute(parse_options("pattern", &pattern)?)
    }

    fn close_idle(&mut self, tui: u32, idle: u32) -> Result<u32> {
        self.rig()?.tui(tui)?.proxy()?.close_idle(duration(idle))
    }

    fn arm(&mut self, tui: u32, trigger: String) -> Result<u32> {
        self.rig_with_input(&trigger)?.arm(tui, parse_options("trigger", &trigger)?)
    }

    fn wait_for_hit(&mut self, trigger: u32, timeout: u32) -> Result<String> {
        self.rig()?.trigger(trigger)?.wait_for_hit(duration(timeout)).map(json)
    }

    fn release(&mut self, trigger: u32) -> Result<()> {
        self.rig()?.trigger(trigger)?.release()
    }

    fn abort(&mut self, trigger: u32) -> Result<()> {
        self.rig()?.trigger(trigger)?.abort()
    }

    fn requests(&mut self, tui: u32, after: u32) -> Result<String> {
        self.rig()?.tui(tui)?.proxy()?.requests(after).map(json)
    }

    fn connections(&mut self, tui: u32) -> Result<String> {
        self.rig()?.tui(tui)?.proxy()?.connections().map(json)
    }
}
