use super::{duration, json};
use crate::rig::terminal::Terminal;
use crate::rig::{Result, parse_options};
use crate::screen::{Color, Cursor, Frame, Span};
use crate::wasm::bindings::wit::{terminal, types};
use crate::wasm::store::State;

impl terminal::Host for State {
    fn launch(&mut self, options: String) -> Result<u32> {
        self.rig_with_input(&options)?.launch(parse_options("TUI options", &options)?)
    }

    fn wait_ready(&mut self, tui: u32, timeout: u32) -> Result<()> {
        self.rig()?.tui(tui)?.terminal.wait_ready(duration(timeout))
    }

    fn type_text(&mut self, tui: u32, text: String) -> Result<()> {
        self.give_input(tui, |terminal| terminal.type_text(&text))
    }

    fn press(&mut self, tui: u32, key: String) -> Result<()> {
        self.give_input(tui, |terminal| terminal.press(&key))
    }

    fn paste(&mut self, tui: u32, text: String) -> Result<()> {
        self.give_input(tui, |terminal| terminal.paste(&text))
    }

    fn click(&mut self, tui: u32, row: u16, column: u16, button: String) -> Result<()> {
        self.give_input(tui, |terminal| terminal.click(row, column, &button))
    }

    fn scroll(&mut self, tui: u32, row: u16, column: u16, notches: i32) -> Result<()> {
        self.give_input(tui, |terminal| terminal.scroll(row, column, notches))
    }

    fn split_next_input(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui).map(|tui| tui.terminal.split_next_input())
    }

    fn focus(&mut self, tui: u32, focused: bool) -> Result<()> {
        self.give_input(tui, |terminal| terminal.focus(focused))
    }

    fn resize(&mut self, tui: u32, columns: u16, rows: u16) -> Result<()> {
        self.give_input(tui, |terminal| terminal.resize(columns, rows))
    }

    fn signal(&mut self, tui: u32, signal: String) -> Result<()> {
        self.give_input(tui, |terminal| terminal.signal(&signal))
    }

    fn expect_exit(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui).map(|tui| tui.terminal.expect_exit())
    }

    fn wait_for_suspension(&mut self, tui: u32, timeout: u32) -> Result<()> {
        self.rig()?.tui(tui)?.terminal.wait_for_suspension(duration(timeout))
    }

    fn foreground(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui)?.terminal.foreground()
    }

    fn hang_up(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui)?.terminal.hang_up()
    }

    fn disconnect(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui)?.terminal.disconnect()
    }

    fn leave(&mut self, tui: u32, timeout: u32) -> Result<Option<types::Exit>> {
        let rig = self.rig()?;
        Ok(rig.leave(&*rig.tui(tui)?, duration(timeout))?.map(Into::into))
    }

    fn wait_for_rest(&mut self, tui: u32, timeout: u32) -> Result<()> {
        self.tui(tui)?.terminal.wait_for_rest(duration(timeout))
    }

    fn settle(&mut self, tui: u32, timeout: u32) -> Result<String> {
        self.tui(tui)?.terminal.settle(duration(timeout)).map(json)
    }

    fn read_modes(&mut self, tui: u32) -> Result<String> {
        Ok(json(self.tui(tui)?.terminal.modes()))
    }

    fn relaunch(&mut self, tui: u32) -> Result<()> {
        self.rig()?.tui(tui)?.relaunch(None)
    }

    fn relaunch_with(&mut self, tui: u32, options: String) -> Result<()> {
        let rig = self.rig_with_input(&options)?;
        rig.relaunch(&*rig.tui(tui)?, parse_options("options of a start", &options)?)
    }

    fn close(&mut self, tui: u32) -> Result<()> {
        let (tui, session) = (self.tui(tui)?, self.session()?);
        // Once it is closed, nothing is left to watch.
        if session.chooser.is_at_last_step() {
            session.watch_on()?;
        }
        self.rig().map(|_| tui.terminal.close())
    }

    fn read_text(&mut self, tui: u32) -> Result<String> {
        let session = self.session_between_steps()?;
        session.effects.note_reading_of_the_screen();
        Ok(session.rig.tui(tui)?.terminal.text())
    }

    fn read_frame(&mut self, tui: u32) -> Result<terminal::Frame> {
        Ok(self.tui(tui)?.terminal.frame().into())
    }

    fn read_scrollback(&mut self, tui: u32) -> Result<String> {
        Ok(self.tui(tui)?.terminal.scrollback())
    }

    fn read_state(&mut self, tui: u32) -> Result<String> {
        Ok(json(self.tui(tui)?.terminal.state()))
    }

    fn wait_for_text(&mut self, tui: u32, text: String, timeout: u32) -> Result<()> {
        self.tui(tui)?.terminal.wait_for_text(&text, duration(timeout))
    }

    fn shows_wrapped_text(&mut self, tui: u32, text: String) -> Result<bool> {
        Ok(self.tui(tui)?.terminal.shows_wrapped_text(&text))
    }

    fn wait_for_wrapped_text(&mut self, tui: u32, text: String, timeout: u32) -> Result<()> {
        self.tui(tui)?.terminal.wait_for_wrapped_text(&text, duration(timeout))
    }

    fn wait_for_regex(&mut self, tui: u32, pattern: String, timeout: u32) -> Result<String> {
        self.tui(tui)?.terminal.wait_for_regex(&pattern, duration(timeout))
    }

    fn wait_for_absence(&mut self, tui: u32, text: String, timeout: u32) -> Result<()> {
        self.tui(tui)?.terminal.wait_for_absence(&text, duration(timeout))
    }

    fn wait_for_stillness(&mut self, tui: u32, quiet: u32, timeout: u32) -> Result<()> {
        self.tui(tui)?.terminal.wait_for_stillness(duration(quiet), duration(timeout))
    }

    fn compare_snapshot(
        &mut self,
        tui: u32,
        name: String,
        options: String,
        timeout: u32,
    ) -> Result<Option<String>> {
        let tui = self.rig_with_input(&options)?.tui(tui)?;
        self.console.spend(name.len() + tui.terminal.text().len())?;
        let (rig, options) = (self.rig()?, parse_options("snapshot options", &options)?);
        let difference = rig.snapshots.compare(&tui.terminal, name, &options, duration(timeout))?;
        self.session()?.ends_on_a_snapshot = true;
        Ok(difference)
    }

    fn wait_for_exit(&mut self, tui: u32, timeout: u32) -> Result<types::Exit> {
        Ok(self.rig()?.tui(tui)?.terminal.wait_for_exit(duration(timeout))?.into())
    }
}

impl State {
    fn give_input(&mut self, tui: u32, give: impl Fn(&Terminal) -> Result<()>) -> Result<()> {
        let given = give(&self.rig()?.tui(tui)?.terminal);
        self.session()?.effects.note_input(given.as_ref().err());
        given
    }
}

impl From<Frame> for terminal::Frame {
    fn from(Frame { columns, rows, cursor: Cursor { row, column, visible } }: Frame) -> Self {
        let rows = rows.into_iter().map(|spans| spans.into_iter().map(Into::into).collect());
        Self { columns, rows: rows.collect(), cursor: terminal::Cursor { row, column, visible } }
    }
}

impl From<Span> for terminal::Span {
    fn from(Span { text, width, cluster, style }: Span) -> Self {
        let (foreground, background) = (style.foreground.into(), style.background.into());
        let style = terminal::Style { foreground, background, attributes: style.attributes };
        Self { text, width, cluster, style }
    }
}

impl From<Color> for terminal::Color {
    fn from(color: Color) -> Self {
        match color {
            Color::Normal => Self::Normal,
            Color::Indexed(index) => Self::Indexed(index),
            Color::Rgb(rgb) => Self::Rgb(rgb),
        }
    }
}
