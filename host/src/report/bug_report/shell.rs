//! Commands for any POSIX shell, which do what probehost did to the files.

use std::fmt::Write;

use crate::format::timeline::FileChange;
use crate::format::trace::{DiskCall, FaultAction, Message, PlantedFault};
use crate::util::text::shell_line;

/// A byte that stands this often in a row is not spelled out.
const LONG_RUN: usize = 100;

/// `name` is a path from the project's folder. `None` if the change is not known in full.
pub fn command(name: &str, change: &FileChange) -> Option<String> {
    let (file, mut lines) = (word(name), Vec::new());
    lines.extend(name.rsplit_once('/').map(|(folder, _)| format!("mkdir -p {}", word(folder))));
    lines.push(match change {
        FileChange::Write { contents } => format!("{} > {file}", printf(&contents.as_ref()?.0)),
        FileChange::Symlink { target } => format!("ln -s {} {file}", word(target)),
        FileChange::HardLink { existing } => {
            format!("ln {} {file}", word(existing.strip_prefix("project/")?))
        }
        FileChange::Pipe => format!("mkfifo {file}"),
        FileChange::Mode { mode } => return Some(format!("chmod {mode:03o} {file}")),
        FileChange::Remove => return Some(format!("rm -r {file}")),
        FileChange::Merge => return None,
    });
    Some(lines.join("\n"))
}

fn word(name: &str) -> String {
    let name = if name.starts_with('-') { format!("./{name}") } else { name.to_owned() };
    match name.contains(char::is_control) {
        true => format!("\"$({})\"", printf(name.as_bytes())),
        false => shell_line([name]),
    }
}

/// The command is ASCII, which survives any tracker and any clipboard.
fn printf(bytes: &[u8]) -> String {
    let (mut format, mut arguments) = (String::new(), String::new());
    for run in bytes.chunk_by(|a, b| a == b) {
        let spelled = match run[0] {
            b'\n' => r"\n".to_owned(),
            b'\r' => r"\r".to_owned(),
            b'\t' => r"\t".to_owned(),
            b'%' => "%%".to_owned(),
            b'\\' => r"\\".to_owned(),
            b'-' if format.is_empty() => r"\055".to_owned(),
            byte @ b' '..=b'~' if byte != b'\'' => char::from(byte).to_string(),
            byte => format!(r"\{byte:03o}"),
        };
        if run.len() >= LONG_RUN && run[0].is_ascii_alphanumeric() {
            format += "%s";
            let _ = write!(arguments, " \"$(printf '{spelled}%.0s' $(seq {}))\"", run.len());
        } else {
            format += &spelled.repeat(run.len());
        }
    }
    format!("printf '{format}'{arguments}")
}

/// What to put before a program's command, so that strace plants this fault. It cannot tell an open
/// for writing from one for reading, and needs the file's exact name.
pub fn strace(fault: &PlantedFault) -> Option<String> {
    let Message::Disk { call, path } = &fault.message else { return None };
    let name = path.strip_prefix("project/").filter(|name| !name.contains('*'))?;
    let calls = match call {
        DiskCall::Write => "write,writev,pwrite64",
        DiskCall::Sync => "fsync,fdatasync",
        DiskCall::Rename => "/^rename",
        DiskCall::Link => "/^link",
        DiskCall::Remove => "/^unlink",
        DiskCall::Open | DiskCall::Truncate => return None,
    };
    let (effect, from_then_on) = match fault.action {
        FaultAction::DiskFull => ("error=ENOSPC", "+"),
        FaultAction::Kill => ("error=EIO:signal=KILL", ""),
        _ => ("error=EIO", ""),
    };
    let (file, nth) = (word(name), fault.occurrence);
    Some(format!(
        "strace -f -o /dev/null -P {file} -P \"$PWD\"/{file} -e inject={calls}:{effect}:when={nth}{from_then_on}"
    ))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::format::timeline::Bytes;

    #[test]
    fn a_shell_makes_the_very_bytes_under_the_very_name() {
        let every_byte = Vec::from_iter((0..=255).chain([b'\\', b'n', b'%', b's', 1, b'7']));
        let long = [&b"-a"[..], &[b'x'; 10_000], b"\n\n"].concat();
        for (name, bytes) in [("a b/it's.txt", every_byte), ("-0a\nb\x1b]2;x\x07.txt", long)] {
            let (folder, contents) = (tempfile::tempdir().unwrap(), Some(Bytes(bytes.clone())));
            let script = command(name, &FileChange::Write { contents }).unwrap();
            assert!(script.len() < 1000 && script.is_ascii(), "{script}");
            let shell = Command::new("sh").args(["-ec", &script]).current_dir(&folder).status();
            assert!(shell.unwrap().success());
            assert_eq!(std::fs::read(folder.path().join(name)).unwrap(), bytes);
        }
    }
}
