//! Sets, saves and restores the modes of `CSI ? N h`.

use std::slice;

use super::emulator::Emulator;

/// Each of these is one setting, which XTSAVE and XTRESTORE handle as a whole.
const MOUSE: [u16; 5] = [9, 1000, 1001, 1002, 1003];
const MOUSE_ENCODINGS: [u16; 4] = [1005, 1006, 1015, 1016];

/// Modes that no shell expects. This terminal acts on few of them, but others do.
pub const LASTING_MODES: [(u16, &str); 10] = [
    (5, "reverse_video on"),
    (69, "side_margins on"),
    (1005, "utf8_mouse on"),
    (1006, "sgr_mouse on"),
    (1015, "urxvt_mouse on"),
    (1016, "pixel_mouse on"),
    (2026, "synchronized_output on"),
    (2031, "color_scheme_reports on"),
    (2048, "resize_reports on"),
    (9001, "win32_input on"),
];

impl Emulator {
    pub(super) fn set_mode(&mut self, mode: u16, on: bool) {
        self.note_mode(mode, on);
        match mode {
            6 => self.modes.origin = on,
            7 if on && self.modes.no_wrap => {
                self.modes.no_wrap = false;
                self.grid.cancel_wrap();
            }
            7 => self.modes.no_wrap = !on,
            45 => self.modes.back_into_wrapped = on,
            66 => self.modes.application_keypad = on,
            1045 => self.modes.back_into_any = on,
            // The four are one setting, which any of them turns off.
            9 | 1000 | 1002 | 1003 if !on => self.grid.send("\x1b[?9;1000;1002;1003l"),
            47 | 1047 | 1049 => return self.switch_screen(mode, on),
            1004 => self.modes.focus_events = on,
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            2026 => self.updating = on,
            _ => {}
        }
        self.grid.csi(format_args!("?{mode}{}", if on { 'h' } else { 'l' }));
    }

    /// As in xterm, an encoding replaces the one before it, and only its own reset turns it off.
    fn note_mode(&mut self, mode: u16, on: bool) {
        if !on {
            self.lasting_modes.remove(&mode);
        } else if is_lasting(mode) {
            self.lasting_modes.retain(|other| !setting_of(&mode).contains(other));
            self.lasting_modes.insert(mode);
        }
    }

    fn is_set(&self, mode: u16) -> bool {
        match mode {
            66 => self.modes.application_keypad,
            _ if is_lasting(mode) => self.lasting_modes.contains(&mode),
            _ => self.mode("?", mode) == Some(true),
        }
    }

    /// The mode that is set, of those that make one setting with `mode`.
    fn value_of(&self, mode: u16) -> Option<u16> {
        setting_of(&mode).iter().copied().find(|it| self.is_set(*it))
    }

    pub(super) fn save_mode(&mut self, mode: u16) {
        self.saved_modes.insert(setting_of(&mode)[0], self.value_of(mode));
    }

    pub(super) fn restore_mode(&mut self, mode: u16) {
        let setting = setting_of(&mode);
        if let Some(&saved) = self.saved_modes.get(&setting[0])
            && saved != self.value_of(mode)
        {
            setting.iter().for_each(|it| self.set_mode(*it, false));
            saved.into_iter().for_each(|it| self.set_mode(it, true));
        }
    }
}

fn is_lasting(mode: u16) -> bool {
    LASTING_MODES.iter().any(|(lasting, _)| *lasting == mode)
}

fn setting_of(mode: &u16) -> &[u16] {
    let settings: [&[u16]; 2] = [&MOUSE, &MOUSE_ENCODINGS];
    settings.into_iter().find(|it| it.contains(mode)).unwrap_or(slice::from_ref(mode))
}
