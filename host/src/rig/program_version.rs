//! What a command line's program says to `--version`. Nobody knows what else that flag makes an
//! arbitrary program do, so it is asked only in a run's sandbox.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use regex::Regex;

use super::assembly::Rig;
use super::process::Io;
use crate::target::is_interpreter;
use crate::util::clock;
use crate::util::text::on_one_line;

const TIMEOUT: Duration = Duration::from_secs(5);
const MOST_BYTES: u64 = 16 << 10;
/// Some programs begin with a logo or a blank line.
const MOST_LINES: usize = 10;
const MOST_LINE_BYTES: usize = 120;

impl Rig {
    /// A program that ignores the flag may go on running until the sandbox ends.
    pub fn ask_for_version(&self) -> Option<String> {
        let arguments = names_of_script(&self.target.command_line)?.iter().cloned();
        let program = self.programs.binary_with(arguments.chain(["--version".to_owned()]));
        let (reader, writer) = io::pipe().ok()?;
        let mut child = program.start(Io::Output(File::from(OwnedFd::from(writer)))).ok()?;
        let (sender, answer) = mpsc::channel();
        thread::spawn(move || {
            let mut output = Vec::new();
            let has_read = reader.take(MOST_BYTES).read_to_end(&mut output).is_ok();
            let succeeded = has_read && child.wait().is_ok_and(|status| status.success());
            sender.send(succeeded.then_some(output))
        });
        version_in(&String::from_utf8_lossy(&clock::receive(&answer, TIMEOUT).ok()??))
    }
}

/// The arguments that make an interpreter run its script, and none for any other program. `None` if
/// the script is written out on the command line, and so has no version.
fn names_of_script(command: &[String]) -> Option<&[String]> {
    let (program, arguments) = command.split_first()?;
    let script = arguments.iter().position(|word| !word.starts_with('-') && word != "run");
    let names =
        &arguments[..script.filter(|_| is_interpreter(Path::new(program))).map_or(0, |it| it + 1)];
    (!names.iter().any(|word| word == "-c" || word == "-e")).then_some(names)
}

/// The first line with a version number. A program that draws a screen has ignored the flag.
fn version_in(output: &str) -> Option<String> {
    let number = Regex::new(r"[0-9]\.[0-9]|(?i:version) v?[0-9]|^\S+ v?[0-9]+\b").ok()?;
    let lines = output.lines().take(MOST_LINES).map(on_one_line);
    let mut plain = lines.take_while(|line| !line.contains(char::is_control));
    plain.find(|line| line.len() <= MOST_LINE_BYTES && number.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_asked_and_not_its_interpreter() {
        for (command, names) in [
            ("nano notes.txt", Some("")),
            ("python3 -u app.py notes.txt", Some("-u app.py")),
            ("venv/bin/python -m app notes.txt", Some("-m app")),
            ("sh -c true", None),
        ] {
            let command = Vec::from_iter(command.split(' ').map(str::to_owned));
            assert_eq!(names_of_script(&command).map(|it| it.join(" ")).as_deref(), names);
        }
    }

    #[test]
    fn only_a_line_with_a_number_is_a_version() {
        assert_eq!(
            version_in("\n My  editor, version 7.2\n(C) 1999").unwrap(),
            "My editor, version 7.2"
        );
        assert_eq!(version_in("pager 590 (with patterns)").unwrap(), "pager 590 (with patterns)");
        assert_eq!(version_in("Press q to quit"), None);
        assert_eq!(version_in("\x1b[2J 1.5 MB free"), None);
    }
}
