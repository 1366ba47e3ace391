//! Inputs picked blindly. Each seed has its own mix of kinds, since some bugs need many of one kind,
//! and others need one kind to stay away.

use probehost_steps::{Input, SIZE};

use crate::random::Random;

const NAMED_KEYS: [&str; 16] = [
    "enter",
    "enter",
    "tab",
    "backspace",
    "delete",
    "space",
    "up",
    "down",
    "left",
    "right",
    "home",
    "end",
    "pageup",
    "pagedown",
    "insert",
    "shift+tab",
];
/// The keys with which a person looks around.
pub const NAVIGATION: [&str; 9] =
    ["down", "up", "enter", "right", "tab", "pagedown", "end", "home", "left"];
/// With Alt, these begin a control sequence, which would swallow the keys after it.
const INTRODUCERS: &str = "[]^_";
const TEXTS: [&str; 20] = [
    "word ",
    "a b\n",
    "\n",
    "\t",
    " ",
    "0",
    "1",
    "-1",
    "99",
    "/",
    "..",
    "*",
    "(",
    "\\",
    "%s%n",
    "é",
    "e\u{301}",
    "漢字",
    "😀",
    "👩\u{200d}👩\u{200d}👧\u{202e}",
];
/// A touchpad sends this many reports of the wheel at once.
const BURST: i32 = 70;

#[derive(Clone, Copy)]
enum Kind {
    Character,
    Named,
    Control,
    Alt,
    Function,
    Modified,
    Escape,
    Text,
    Paste,
    Mouse,
    Focus,
    Resize,
    Freeze,
}

/// Each kind, its usual weight, and the percentage of seeds that leave it out.
const KINDS: [(Kind, usize, usize); 13] = [
    (Kind::Character, 24, 10),
    (Kind::Named, 28, 0),
    (Kind::Control, 18, 10),
    (Kind::Alt, 14, 25),
    (Kind::Function, 4, 25),
    (Kind::Modified, 4, 25),
    (Kind::Escape, 1, 35),
    (Kind::Text, 8, 20),
    (Kind::Paste, 3, 35),
    (Kind::Mouse, 5, 35),
    (Kind::Focus, 1, 50),
    (Kind::Resize, 4, 30),
    (Kind::Freeze, 1, 70),
];

#[derive(Default)]
pub struct Mix {
    /// Each kind as often as its weight.
    kinds: Vec<Kind>,
    /// The window now, as columns and rows.
    pub size: (u16, u16),
}

impl Mix {
    pub fn new(random: &mut Random) -> Self {
        let weigh = |(kind, weight, left_out)| {
            vec![
                kind;
                if random.percent(left_out) { 0 } else { weight * random.one_of([1, 1, 2, 3]) }
            ]
        };
        Self { kinds: KINDS.map(weigh).concat(), size: SIZE }
    }

    pub fn roll(&self, random: &mut Random) -> Input {
        let character = |random: &mut Random| char::from(b'!' + random.below(94) as u8);
        let (row, column) =
            (random.below(self.size.1.into()) as u16, random.below(self.size.0.into()) as u16);
        match random.pick(&self.kinds).copied().unwrap_or(Kind::Named) {
            Kind::Character => Input::press(character(random)),
            Kind::Named => Input::press(random.one_of(NAMED_KEYS)),
            Kind::Control => match char::from(b'@' + random.below(32) as u8) {
                '[' => Input::press("ctrl+space"),
                key => Input::press(format!("ctrl+{}", key.to_ascii_lowercase())),
            },
            Kind::Alt => match character(random) {
                key if key.is_ascii_uppercase() || INTRODUCERS.contains(key) => {
                    Input::press(format!("alt+{}", char::from(b'a' + random.below(26) as u8)))
                }
                key => Input::press(format!("alt+{key}")),
            },
            Kind::Function => Input::press(format!("f{}", 1 + random.below(12))),
            Kind::Modified => {
                let modifier = random.one_of(["shift", "ctrl", "alt", "ctrl+shift"]);
                Input::press(format!(
                    "{modifier}+{}",
                    random.one_of(["up", "down", "left", "right", "home", "end", "delete"])
                ))
            }
            Kind::Escape => Input::press("escape"),
            Kind::Text => Input::Type { text: text(random) },
            Kind::Paste => Input::Paste { text: text(random) },
            Kind::Mouse if random.percent(30) => Input::Scroll {
                row,
                column,
                notches: random.one_of([-3, -1, -1, 1, 1, 3, -BURST, BURST]),
            },
            Kind::Mouse => Input::Click {
                row,
                column,
                button: random.one_of(["left", "left", "middle", "right"]).into(),
            },
            Kind::Focus => Input::Focus { change: random.one_of(["lose", "gain"]).into() },
            // In a tiny window nothing can be read, so it does not stay tiny for long.
            Kind::Resize if self.size != SIZE && random.percent(50) => {
                Input::Resize { columns: SIZE.0, rows: SIZE.1 }
            }
            Kind::Resize => Input::Resize {
                columns: random.one_of([1, 2, 3, 5, 10, 20, 40, 80, 80, 200]),
                rows: random.one_of([1, 2, 3, 4, 6, 10, 24, 24, 60]),
            },
            Kind::Freeze => Input::Freeze {},
        }
    }
}

/// A long text is one unit over and over, so that a bug report can say what it is. It has no digits,
/// which many programs would take for a count.
fn text(random: &mut Random) -> String {
    let unit = random.one_of(TEXTS);
    let times = if unit.contains(|c: char| c.is_ascii_digit()) {
        1
    } else {
        random.one_of([1, 1, 1, 1, 1, 2, 5, 30, 100, 300])
    };
    unit.repeat(times)
}
