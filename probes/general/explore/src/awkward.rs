//! The ways in which a start can be awkward: by its file, the file's neighbours or its surroundings.

use probehost_sdk::{Action, Probe, Result, Step, json};
use probehost_steps::injection::Injection;
use probehost_steps::{Files, SIZE};
use serde::{Deserialize, Serialize};

use crate::content::{self, Content};

const IN_A_NAME: Injection = Injection::numbered(1);
const WINDOWS: [(u16, u16); 5] = [(1, 1), (12, 3), (80, 2), (4, 24), (400, 120)];
const VARIABLES: [&str; 2] = ["LANG=C", "NO_COLOR=1"];
/// Such a file may be the program itself, which must stay as it is.
const CODE: [&str; 15] = [
    "py", "pyz", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "rb", "pl", "sh", "lua", "php",
    "jar",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "action", content = "arguments")]
pub enum Awkward {
    /// Changes a file that the command names.
    Content {
        file: String,
        how: Content,
    },
    /// Puts a changed copy beside a file that the command does not name.
    Copy {
        file: String,
        how: Content,
    },
    Neighbour {
        kind: Neighbour,
    },
    FirstWindow {
        columns: u16,
        rows: u16,
    },
    Variable {
        setting: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Neighbour {
    Spaces,
    Wide,
    Markup,
    LineBreak,
    Control,
    DanglingLink,
    Unreadable,
    Pipe,
}

/// The names begin with a zero, so that a list shows them first.
const NEIGHBOURS: &[(&str, &str)] = &[
    ("spaces", "a file named `0 -a  b .txt`"),
    ("wide", "a file whose name has wide and combining characters"),
    (
        "markup",
        "a folder named `0[`, with a file named `x][b]<b>{0}%s.txt`, and a file `0[b]a[red].txt`",
    ),
    ("line-break", "a file whose name has a line break and a tab"),
    ("control", "a file whose name has sequences that set the clipboard and the title"),
    ("dangling-link", "a link `0-link.txt` to a file that does not exist"),
    ("unreadable", "a file `0-secret.txt` with the mode 000"),
    ("pipe", "a named pipe `0-pipe.txt`"),
];

impl Awkward {
    pub fn actions() -> [Action; 5] {
        let of_a_file = |name, words| {
            Action::new(name, words)
                .fixed()
                .reference("file")
                .choice_in_words("how", Content::WORDS)
        };
        [
            of_a_file("content", "before it starts, change {file}: {how}")
                .trigger("it opens {file} after you {how}"),
            of_a_file(
                "copy",
                "before it starts, copy {file} to a name that begins with `0-`, and {how}",
            )
            .trigger("you copy {file} and {how}"),
            Action::new("neighbour", "before it starts, put into its folder {kind}")
                .trigger("its folder holds {kind}")
                .fixed()
                .choice_in_words("kind", NEIGHBOURS),
            Action::new(
                "first-window",
                "before it starts, make the window {columns}x{rows} (columns by rows)",
            )
            .trigger("it starts in a window of {columns}x{rows}")
            .integer_near("columns", 1..=1000, SIZE.0.into())
            .integer_near("rows", 1..=1000, SIZE.1.into()),
            Action::new("variable", "before it starts, export {setting}")
                .trigger("it runs with {setting}")
                .fixed()
                .choice("setting", VARIABLES),
        ]
        .map(Action::prepares)
    }

    /// Every case that suits the running program. `files` is `None` if they cannot be put back.
    pub fn all(probe: &Probe, files: Option<&Files>) -> Result<Vec<Self>> {
        let windows = WINDOWS.map(|(columns, rows)| Self::FirstWindow { columns, rows });
        let variables = VARIABLES.map(|setting| Self::Variable { setting: setting.into() });
        let mut all = Vec::from_iter(windows.into_iter().chain(variables));
        let Some(files) = files else { return Ok(all) };
        all.extend(cases(NEIGHBOURS).map(|kind| Self::Neighbour { kind }));

        let commands =
            String::from_iter(probe.processes()?.iter().map(|it| format!("{} ", it.command)));
        let is_named = |name: &str| {
            [" ", "=", "./", "project/"]
                .iter()
                .any(|before| commands.contains(&format!("{before}{name} ")))
        };
        let is_data = |(name, bytes): &(&str, &[u8])| {
            let is_executable =
                probe.workspace().stat(&in_project(name)).is_ok_and(|it| it.mode & 0o111 != 0);
            !is_executable
                && !bytes.starts_with(b"#!")
                && !CODE.contains(&name.rsplit('.').next().unwrap_or_default())
        };
        let (named, others): (Vec<_>, Vec<_>) =
            files.in_project().filter(is_data).partition(|(name, _)| is_named(name));
        // The program may need any other file in order to run at all, so it gets a copy.
        let copied = others.iter().filter(|(name, _)| named.is_empty() && !name.starts_with('.'));
        for (name, bytes) in
            named.iter().chain(copied.min_by_key(|(name, _)| name.matches('/').count()))
        {
            for how in cases::<Content>(Content::WORDS).filter(|how| how.of(name, bytes).is_some())
            {
                let file = (*name).to_owned();
                all.push(if named.is_empty() {
                    Self::Copy { file, how }
                } else {
                    Self::Content { file, how }
                });
            }
        }
        Ok(all)
    }

    /// `None` for a step of another kind.
    pub fn of(step: &Step) -> Option<Self> {
        Self::deserialize(json!(step)).ok()
    }

    pub fn step(&self) -> Step {
        Step::deserialize(json!(self)).expect("a case is a step")
    }

    /// The size of the window in which a start with these cases begins.
    pub fn window<'a>(cases: impl IntoIterator<Item = &'a Self>) -> (u16, u16) {
        cases.into_iter().fold(SIZE, |size, case| match *case {
            Self::FirstWindow { columns, rows } => (columns, rows),
            _ => size,
        })
    }

    /// The control sequence that it plants, and where that stands.
    pub fn injection(&self) -> Option<(Injection, &'static str)> {
        match self {
            Self::Content { how: Content::Control, .. }
            | Self::Copy { how: Content::Control, .. } => Some((content::INJECTION, "a file")),
            Self::Neighbour { kind: Neighbour::Control } => Some((IN_A_NAME, "a file's name")),
            _ => None,
        }
    }

    /// Makes its changes to the project. In a replay, the file may have gone or be of another kind.
    pub fn write_files(&self, probe: &Probe) -> Result<()> {
        let (from, to, how) = match self {
            Self::Content { file, how } => (file, file.clone(), how),
            Self::Copy { file, how } => {
                let (folder, name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
                (file, format!("{folder}0-{name}"), how)
            }
            Self::Neighbour { kind } => return kind.create(probe),
            Self::FirstWindow { .. } | Self::Variable { .. } => return Ok(()),
        };
        let workspace = probe.workspace();
        match workspace.read(&in_project(from)).ok().and_then(|bytes| how.of(from, &bytes)) {
            Some(changed) => workspace.write(&in_project(&to), changed)?,
            None => probe.no_effect("there is no such file, or the change does not apply to it"),
        }
        Ok(())
    }
}

impl Neighbour {
    fn create(self, probe: &Probe) -> Result<()> {
        let workspace = probe.workspace();
        let name = match self {
            Self::Spaces => "0 -a  b ".to_owned(),
            Self::Wide => "0漢字e\u{301}😀".repeat(6),
            Self::Markup => {
                workspace.write("project/0[/x][b]<b>{0}%s.txt", "text\n")?;
                "0[b]a[red]".to_owned()
            }
            Self::LineBreak => "0a\nb\tc".to_owned(),
            Self::Control => format!("0{}", IN_A_NAME.text()),
            Self::DanglingLink => "0-link".to_owned(),
            Self::Unreadable => "0-secret".to_owned(),
            Self::Pipe => "0-pipe".to_owned(),
        };
        let path = in_project(&format!("{name}.txt"));
        match self {
            _ if workspace.stat(&path).is_ok() => Ok(()),
            Self::DanglingLink => workspace.create_symlink(&path, "missing.txt"),
            Self::Pipe => workspace.create_pipe(&path),
            Self::Unreadable => {
                workspace.write(&path, "text\n").and_then(|()| workspace.set_mode(&path, 0))
            }
            _ => workspace.write(&path, "text\n"),
        }
    }
}

fn cases<T: serde::de::DeserializeOwned>(words: &[(&str, &str)]) -> impl Iterator<Item = T> {
    words.iter().map(|(id, _)| T::deserialize(json!(id)).expect("each id names a variant"))
}

fn in_project(name: &str) -> String {
    format!("project/{name}")
}
