//! What a program can leave behind for the shell, besides the `Settings`.
//!
//! State that harms no shell is left out, such as the title. So is state whose normal value differs
//! between terminals, such as a blinking cursor or the wheel's sending arrows.

use super::Screen;
use super::emulator::Emulator;
use super::private_modes::LASTING_MODES;

impl Screen {
    /// Names what else differs from a fresh terminal, and would trouble a shell.
    /// Each is named as in a failure's signature, so it has no value that may differ between runs.
    pub fn leftovers(&self) -> Vec<&'static str> {
        let Emulator { grid, modes, colors, tracker, tabs, lasting_modes, .. } = &self.emulator;
        let (colors, vt100) = (&colors.changed, grid.vt100());
        let has_color = [vt100.fgcolor(), vt100.bgcolor()] != [vt100::Color::Default; 2];
        let has_style = has_color
            || [vt100.bold(), vt100.dim(), vt100.italic(), vt100.underline(), vt100.inverse()]
                .contains(&true);
        let is_concealed = modes.effects.conceals();
        let others = [
            (modes.application_keypad, "application_keypad on"),
            (modes.keyboard_locked, "keyboard_lock on"),
            (modes.new_line, "new_line on"),
            (modes.origin, "origin on"),
            // 0 asks for the user's own shape. 1 and 2 are blocks, and terminfo's reset for xterm is 2.
            (matches!(modes.cursor_shape, 3..=6), "cursor_shape changed"),
            (is_concealed, "concealed_text on"),
            (!is_concealed && (has_style || modes.effects.any()), "text_style changed"),
            (!modes.charsets.is_identity(), "character_set changed"),
            (tracker.is_in_link(), "hyperlink open"),
            (!tabs.are_regular(), "tab_stops changed"),
            (!colors.palette.is_empty(), "palette changed"),
            (colors.dynamic.contains(&10), "foreground_color changed"),
            (colors.dynamic.contains(&11), "background_color changed"),
            (colors.dynamic.contains(&12), "cursor_color changed"),
            (colors.dynamic.last().is_some_and(|it| *it > 12), "other_colors changed"),
        ];
        let lasting = LASTING_MODES.map(|(mode, name)| (lasting_modes.contains(&mode), name));
        let all = lasting.into_iter().chain(others);
        all.filter_map(|(is_left, name)| is_left.then_some(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::screen::Screen;

    /// A leftover's name, output that leaves it, and the ways to undo that besides a full reset. `^` is ESC.
    #[rustfmt::skip]
    const CASES: &[(&str, &str, &[&str])] = &[
        ("color_scheme_reports on", "^[?2031h^[!p", &["^[?2031l"]),
        ("resize_reports on", "^[?2048s^[?2048h", &["^[?25;2048l", "^[?2048r"]),
        ("pixel_mouse on", "^[?1006s^[?1006;1016h^[?1006l", &["^[?1016l", "^[?1006r"]),
        ("sgr_mouse on", "^[?1015h^[?1006h", &["^[?1006l"]),
        ("utf8_mouse on", "^[?1005h^[?1005s^[?1006h^[?1005r", &["^[?1005l"]),
        ("reverse_video on", "^[?5h", &["^[?5l"]),
        ("synchronized_output on", "^[?2026h", &["^[?2026l"]),
        ("application_keypad on", "^=", &["^>", "^[?66l", "^[!p"]),
        ("application_keypad on", "^[?66s^[?66h", &["^>", "^[?66r"]),
        ("keyboard_lock on", "^[2h", &["^[2l", "^[!p"]),
        ("new_line on", "^[20h", &["^[20l"]),
        ("origin on", "^7^[?6h", &["^[?6l", "^8", "^[!p"]),
        ("cursor_shape changed", "^[5 q", &["^[0 q", "^[ q", "^[1 q", "^[2 q", "^[!p"]),
        ("concealed_text on", "^7a^[1;8mb", &["^[m", "^[0m", "^[28;22m", "^8", "^[!p"]),
        ("concealed_text on", "^[?1049h^[38;5;0;8m^[38;2;0;0;0m", &["^[?1049l"]),
        ("concealed_text on", "^[8m^7^[m^8", &["^[;m"]),
        ("text_style changed", "^[?1049h^[31m", &["^[39m", "^[m", "^[?1049l", "^[!p"]),
        ("text_style changed", "^[48;5;8m", &["^[49m"]),
        ("text_style changed", "^[38:2::5:8:9m", &["^[39m"]),
        ("text_style changed", "^[#{^[7;9m", &["^[27;29m", "^[#}"]),
        ("text_style changed", "^[5m", &["^[25m"]),
        ("text_style changed", "^[21m", &["^[24m", "^[4:0m"]),
        ("character_set changed", "^7^(0", &["^(B", "^8", "^[!p"]),
        ("character_set changed", "^)0\x0e", &["\x0f"]),
        ("hyperlink open", "^]8;;file:///a\x07", &["^]8;;^\\", "^[!p"]),
        ("tab_stops changed", "^[3g", &["^[?5W", "^[9G^H^[17G^H"]),
        ("tab_stops changed", "^[5G^H", &["^[g"]),
        ("palette changed", "^[#P^]4;1;red;2;#123\x07", &["^]104\x07", "^]104;2;1\x07", "^[#Q", "^[!p"]),
        ("palette changed", "^]4;0;red;2;red\x07^]104;2\x07", &["^]4;0;rgb:0/0/0\x07"]),
        ("foreground_color changed", "^]10;#fff\x07", &["^]110\x07", "^]10;#E5E5E5\x07"]),
        ("background_color changed", "^]10;?;#000\x07", &["^]111^\\", "^]11;rgb:0a0a/0a0a/0a0a\x07"]),
        ("cursor_color changed", "^]30001\x07^]12;red\x07^]12;?\x07", &["^]112;\x07", "^]30101\x07"]),
        ("other_colors changed", "^]17;red\x07", &["^]117\x07"]),
    ];

    fn screen_after(output: &str, read: usize) -> Screen {
        let mut screen = Screen::new(20, 5);
        for bytes in output.replace('^', "\x1b").as_bytes().chunks(read) {
            screen.feed(bytes, Duration::ZERO);
        }
        screen.tick(Duration::MAX);
        screen
    }

    #[test]
    fn each_leftover_is_named_until_something_undoes_it() {
        for (name, leaves, undoings) in CASES {
            for read in [1, usize::MAX] {
                assert_eq!(screen_after(leaves, read).leftovers(), [*name], "{leaves:?}");
                for undoing in undoings.iter().chain(&["^c"]) {
                    let left = screen_after(&[leaves, *undoing].concat(), read).leftovers();
                    assert!(left.is_empty(), "{leaves:?} and {undoing:?} leave {left:?}");
                }
            }
        }
    }

    #[test]
    fn queries_and_harmless_state_are_no_leftovers() {
        let output =
            "^[?2031$p^]4;1;?\x07^]11;?\x07^)0^[5;8H^[>4;2m^]2;title\x07^[?12h^[?1007h^[>0q";
        assert_eq!(screen_after(output, usize::MAX).leftovers(), [""; 0]);
    }

    #[test]
    fn restoring_saved_modes_restores_the_settings() {
        let changes = "^[?1;7;25;1001;1049;2004s^[?1;1002;1049;2004h^[?7;25l";
        let [initial, changed, restored] =
            ["", changes, &format!("{changes}^[?1;7;25;1001;1049;2004r")]
                .map(|output| screen_after(output, usize::MAX).settings());
        assert_ne!(changed, initial);
        assert_eq!(restored, initial);
    }
}
