use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::util::fixed_cases::fixed_cases;

fn pressed(name: &str, modes: InputModes) -> String {
    String::from_utf8(encode(name, modes).unwrap()).unwrap()
}

fn refusal(name: &str) -> String {
    match encode(name, InputModes::default()) {
        Err(Error::Invalid(message)) => message,
        other => panic!("{name:?} gave {other:?}"),
    }
}

#[test]
fn names_are_forgiving() {
    let spellings: [(&[&str], &str); _] = [
        (&["ctrl+o", "Ctrl-O", "C-o", "^O", "control + o", " CTRL_O "], "\x0f"),
        (&["enter", "Return", "\n"], "\r"),
        (&["pagedown", "Page Down", "page-down", "PgDn"], "\x1b[6~"),
        (&["shift+tab", "Shift-Tab"], "\x1b[Z"),
        (&["alt+x", "Alt-X", "M-x"], "\x1bx"),
        (&["A", "shift+a"], "A"),
        (&["alt++", "alt+plus", "alt-+"], "\x1b+"),
        (&[" ", "space"], " "),
        (&["-"], "-"),
        (&["^"], "^"),
        (&["é"], "é"),
        (&["ctrl+space"], "\0"),
        (&["ctrl+alt+c", "alt+ctrl+c"], "\x1b\x03"),
        (&["ctrl+shift+left"], "\x1b[1;6D"),
        (&["F1"], "\x1bOP"),
        (&["shift+f12"], "\x1b[24;2~"),
    ];
    for (names, bytes) in spellings {
        for name in names {
            assert_eq!(pressed(name, InputModes::default()), bytes, "{name:?}");
        }
    }
}

#[test]
fn cursor_keys_follow_the_mode() {
    let application = InputModes { application_cursor: true, ..InputModes::default() };
    assert_eq!(pressed("up", InputModes::default()), "\x1b[A");
    assert_eq!(pressed("up", application), "\x1bOA");
    assert_eq!(pressed("ctrl+up", application), "\x1b[1;5A");
}

#[test]
fn a_key_with_no_classic_code_needs_the_programs_consent() {
    assert!(refusal("shift+enter").contains("modifyOtherKeys"));
    let other_keys = InputModes { other_keys: 1, ..InputModes::default() };
    assert_eq!(pressed("shift+enter", other_keys), "\x1b[27;2;13~");
    assert_eq!(pressed("ctrl+shift+p", other_keys), "\x1b[27;6;80~");
}

#[test]
fn control_with_a_digit_has_its_classic_code() {
    let codes = ('2'..='8').map(|digit| pressed(&format!("ctrl+{digit}"), InputModes::default()));
    assert_eq!(String::from_iter(codes), "\0\x1b\x1c\x1d\x1e\x1f\x7f");
}

#[test]
fn level_two_reports_nearly_every_modified_key() {
    let modes = InputModes { other_keys: 2, ..InputModes::default() };
    for (name, bytes) in [
        ("ctrl+c", "\x1b[27;5;99~"),
        ("alt+enter", "\x1b[27;3;13~"),
        ("shift+a", "\x1b[27;2;65~"),
        ("ctrl+space", "\x1b[27;5;32~"),
        ("a", "a"),
        ("escape", "\x1b"),
        ("shift+tab", "\x1b[Z"),
        ("ctrl+backspace", "\x08"),
        ("ctrl+up", "\x1b[1;5A"),
    ] {
        assert_eq!(pressed(name, modes), bytes, "{name}");
    }
}

#[test]
fn each_of_kittys_flags_changes_what_it_should() {
    for (keyboard_flags, name, bytes) in [
        (1, "escape", "\x1b[27u"),
        (1, "ctrl+c", "\x1b[99;5u"),
        (1, "shift+enter", "\x1b[13;2u"),
        (1, "enter", "\r"),
        (1, "A", "A"),
        (1, "up", "\x1b[A"),
        (1, "f3", "\x1b[13~"),
        (3, "a", "a\x1b[97;1:3u"),
        (3, "up", "\x1b[A\x1b[1;1:3A"),
        (3, "tab", "\t"),
        (5, "ctrl+shift+p", "\x1b[112:80;6u"),
        (8, "enter", "\x1b[13u"),
        (24, "a", "\x1b[97;;97u"),
        (24, "A", "\x1b[97;2;65u"),
    ] {
        let modes = InputModes { keyboard_flags, ..InputModes::default() };
        assert_eq!(pressed(name, modes), bytes, "{name} with {keyboard_flags}");
    }
}

#[test]
fn an_unknown_key_gets_the_nearest_one() {
    assert_eq!(refusal("entr"), "there is no key `entr`; the nearest is `enter`");
    for (typo, meant) in
        [("ctlr+o", "ctrl+o"), ("Shift-Tba", "shift+tab"), ("alt+page-dwn", "alt+pagedown")]
    {
        assert!(refusal(typo).ends_with(&format!("`{meant}`")), "{}", refusal(typo));
    }
}

/// Modes in which every key has a code.
fn any_key() -> InputModes {
    InputModes { other_keys: 1, ..InputModes::default() }
}

proptest! {
    #![proptest_config(fixed_cases(256))]

    #[test]
    fn case_separators_order_and_aliases_make_no_difference(
        modifiers in proptest::collection::vec(select(MODIFIERS), 0..4),
        (key, _) in select(KEYS),
        separator in select(&["+", "-", " ", "_", " + "][..]),
        alias: proptest::sample::Index,
    ) {
        let usual = modifiers.iter().map(|(names, _)| names[0]).chain([key[0]]);
        let other = modifiers.iter().rev().map(|(names, _)| *alias.get(names));
        let other = other.chain([*alias.get(key)]).collect::<Vec<_>>().join(separator);
        let usual = usual.collect::<Vec<_>>().join("+");
        prop_assert_eq!(pressed(&other.to_uppercase(), any_key()), pressed(&usual, any_key()));
    }

    #[test]
    fn any_name_is_a_key_or_leads_to_one(name in r"(ctrl|Alt|page|f1|[-+_^ \n]|[a-z]{1,4}|\PC){0,6}") {
        match encode(&name, any_key()) {
            Ok(bytes) => prop_assert!(!bytes.is_empty()),
            Err(error) => {
                let message = error.to_string();
                let (_, nearest) = message.rsplit_once("the nearest is `").unwrap();
                prop_assert!(encode(nearest.strip_suffix('`').unwrap(), any_key()).is_ok(), "{}", message);
            }
        }
    }
}
