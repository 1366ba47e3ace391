//! A target made from the words after `--`. It is an ordinary target file, with the project's files in
//! it, so run folders and reproductions carry it like any other.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use toml::{Table, Value, toml};

use super::{Target, Template, VERSION};

/// Every run folder and reproduction holds a copy.
const MOST_BYTES: ByteSize = ByteSize::mib(16);

/// The `[files]` of a target.
#[derive(Default)]
pub struct Project {
    files: Table,
    bytes: u64,
    /// What was neither a file nor a folder. A link could lead to anything of the operator's.
    pub left_out: Vec<PathBuf>,
}

impl Project {
    /// A relative path keeps its place, so that the command can name it as it would here. Any other
    /// goes to the top. Folders for which `is_ours` holds are not copied.
    pub fn copy(paths: &[PathBuf], is_ours: impl Fn(&Path) -> bool) -> Result<Self> {
        let mut project = Self::default();
        for path in paths {
            let real = fs::canonicalize(path)
                .with_context(|| format!("cannot copy {}", path.display()))?;
            let parts = path.components().filter(|part| *part != Component::CurDir);
            let stays_here = parts.clone().all(|part| matches!(part, Component::Normal(_)));
            let name = path.file_name().or(real.file_name()).unwrap_or_default();
            let place = if stays_here { parts.collect() } else { PathBuf::from(name) };
            project.add(&real, &Path::new("project").join(place), &is_ours)?;
        }
        Ok(project)
    }

    /// The files of another target's text, such as the one that a reproduction carries.
    pub fn of(source: &str) -> Result<Self> {
        let files = source.parse::<Table>()?.remove("files").map(Value::try_into).transpose()?;
        Ok(Self { files: files.unwrap_or_default(), ..Self::default() })
    }

    fn add(&mut self, from: &Path, to: &Path, is_ours: &impl Fn(&Path) -> bool) -> Result<()> {
        let cannot = || format!("cannot copy {}", from.display());
        let metadata = fs::symlink_metadata(from).with_context(cannot)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(from).with_context(cannot)? {
                let entry = entry.with_context(cannot)?;
                if !is_ours(&entry.path()) {
                    self.add(&entry.path(), &to.join(entry.file_name()), is_ours)?;
                }
            }
            return Ok(());
        }
        let Some(name) = to.to_str().filter(|_| metadata.is_file()) else {
            self.left_out.push(from.to_owned());
            return Ok(());
        };
        self.bytes += metadata.len();
        ensure!(
            self.bytes <= MOST_BYTES.0,
            "with {}, the files come to more than {MOST_BYTES}; let the program read large ones with --expose",
            from.display()
        );
        let mut file = match String::from_utf8(fs::read(from).with_context(cannot)?) {
            Ok(text) => toml! { verbatim = true text = text },
            Err(error) => Table::from_iter([(
                "base64".into(),
                BASE64_STANDARD.encode(error.as_bytes()).into(),
            )]),
        };
        file.extend(
            (metadata.permissions().mode() & 0o111 != 0).then(|| ("mode".into(), "755".into())),
        );
        let earlier = self.files.insert(name.to_owned(), file.clone().into());
        ensure!(
            earlier.is_none_or(|it| it == file.into()),
            "two different files would both be {name}"
        );
        Ok(())
    }
}

pub fn target(command: &[String], project: Project) -> Result<Target> {
    let (program, arguments) = command.split_first().context("no command follows `--`")?;
    let name =
        Path::new(program).file_name().with_context(|| format!("`{program}` is no program"))?;
    let (name, words, files) = (name.display().to_string(), command.to_vec(), project.files);
    let program = if program.contains('/') {
        path::absolute(program)?.display().to_string()
    } else {
        program.clone()
    };
    let start =
        ["{bin}".to_owned()].into_iter().chain(arguments.iter().map(|word| Template::escape(word)));
    let start = Vec::from_iter(start);
    let table = toml! {
        version = VERSION
        name = name
        command_line = words
        files = files
        [binary]
        name = program
        hint = "Install it, or give its path."
        [tui]
        command = start
    };
    Target::parse(&table.to_string())
}
