//! The names of keys, for people.

/// As a keyboard has it: `ctrl+x` is Ctrl+X, and `x` is x.
pub fn key_name(key: &str) -> String {
    if key.chars().nth(1).is_none() {
        return key.to_owned();
    }
    let capital = |part: &str| {
        let (first, rest) = part.split_at(part.ceil_char_boundary(1));
        first.to_uppercase() + rest
    };
    let name = Vec::from_iter(key.split('+').map(capital)).join("+");
    name.replace("Pageup", "PageUp").replace("Pagedown", "PageDown")
}
