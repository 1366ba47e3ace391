//! The keys that a screen names, in the ways that programs write them.

const PREFIXES: [(&str, &str); 9] = [
    ("ctrl+", "ctrl"),
    ("ctrl-", "ctrl"),
    ("c-", "ctrl"),
    ("^", "ctrl"),
    ("⌃", "ctrl"),
    ("alt+", "alt"),
    ("alt-", "alt"),
    ("meta-", "alt"),
    ("m-", "alt"),
];
const NAMES: [(&str, &str); 14] = [
    ("enter", "enter"),
    ("return", "enter"),
    ("ret", "enter"),
    ("⏎", "enter"),
    ("esc", "escape"),
    ("escape", "escape"),
    ("tab", "tab"),
    ("space", "space"),
    ("del", "delete"),
    ("pgdn", "pagedown"),
    ("↑", "up"),
    ("↓", "down"),
    ("←", "left"),
    ("→", "right"),
];
const BRACKETS: [char; 6] = ['[', ']', '(', ')', '<', '>'];
/// A screen with more keys than this is a manual, or text that was typed.
const MAX_KEYS: usize = 60;

pub fn keys(screen: &str) -> Vec<String> {
    let mut keys = Vec::new();
    // Hints are mostly at the bottom.
    for word in screen.lines().rev().flat_map(str::split_whitespace) {
        let parts = word
            .split(BRACKETS)
            .filter(|_| word.len() > 1)
            .flat_map(|part| part.split(['/', ',', '|']));
        for key in [word].into_iter().chain(parts).filter_map(key) {
            if keys.len() < MAX_KEYS && !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    keys
}

fn key(word: &str) -> Option<String> {
    let word = word.split_once([':', '=']).map_or(word, |(key, _)| key);
    let word = word.strip_suffix(['.', ')']).filter(|key| !key.is_empty()).unwrap_or(word);
    let lower = word.to_lowercase();
    let is_one_key = |text: &str| text.len() == 1 && text.chars().all(|c| c.is_ascii_graphic());
    let modified = PREFIXES
        .iter()
        .find_map(|(prefix, modifier)| Some((modifier, lower.strip_prefix(prefix)?)));
    let function = lower.strip_prefix('f').and_then(|number| number.parse::<u8>().ok());
    match (modified, function) {
        (Some((modifier, key)), _) if is_one_key(key) && key != "[" => {
            Some(format!("{modifier}+{key}"))
        }
        (_, Some(1..=12)) => Some(lower),
        _ if is_one_key(word) => Some(word.to_owned()),
        _ => NAMES.iter().find(|(name, _)| *name == lower).map(|(_, key)| (*key).to_owned()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_way_of_writing_a_key_is_read_and_prose_is_not() {
        let keys = super::keys(
            "Some plain words\n^G Help  M-U Undo  <Ctrl+s> save  F10 Quit  (q)uit  [y/n]  d:delete  Esc back",
        );
        assert_eq!(keys, ["ctrl+g", "alt+u", "ctrl+s", "f10", "q", "y", "n", "d", "escape"]);
    }
}
