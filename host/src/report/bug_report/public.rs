//! A report is made to be published, so it has no path of its author's and no line of our source.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::markdown::escaped;
use crate::util::folders::replace_folder;

/// What is in these is the same on every machine.
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/sbin", "/lib", "/usr", "/etc", "/snap"];
const ANY_FOLDER: &str = "/path/to";

/// The places that name a report's author.
#[derive(Default)]
pub struct OwnFolders {
    pub working: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// The program, and whatever else the operator has named.
    pub paths: Vec<PathBuf>,
}

impl OwnFolders {
    pub fn hide_in(&self, report: &str) -> String {
        let known = [(self.working.as_deref(), "."), (self.home.as_deref(), "~")];
        let others = self.paths.iter().map(|path| (path.parent(), ANY_FOLDER));
        let is_own = |folder: &&Path| {
            folder.is_absolute()
                && folder.parent().is_some()
                && !SYSTEM_FOLDERS.iter().any(|it| folder.starts_with(it))
        };
        let folders = known
            .into_iter()
            .chain(others)
            .filter_map(|(it, name)| Some((it.filter(is_own)?, name)));
        let report =
            folders.fold(report.to_owned(), |report, (it, name)| replace(it, name, &report));
        // A shell expands a tilde only outside quotes.
        let commands = Regex::new(r"(?m)^probehost run .*$").expect("the pattern is valid");
        commands.replace_all(&report, |line: &Captures| line[0].replace(" '~/", " ~/'")).into()
    }
}

fn replace(folder: &Path, name: &str, report: &str) -> String {
    let folder = folder.display().to_string();
    replace_folder(&replace_folder(report, &folder, name), &escaped(&folder), name)
}

/// An SDK ends the first line of a message with its place in the probe.
pub fn without_probes_source(message: &str) -> Cow<'_, str> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\A(.*?) \([^()\n]+:\d+\)$").expect("the pattern is valid")
    });
    PLACE.replace(message, "$1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_folder_of_the_authors_is_left() {
        let folders = OwnFolders {
            working: Some("/home/a_b/work".into()),
            home: Some("/home/a_b/".into()),
            paths: ["/srv/ann/app", "/usr/bin/nano", "relative/app"].map(PathBuf::from).into(),
        };
        for (report, published) in [
            ("`/home/a_b/app` crashed in /home/a_b.", "`~/app` crashed in ~."),
            (r"# in /home/a\_b/app", "# in ~/app"),
            (
                "main at /home/a_b/work/src/main.c:7 (file:///home/a_b/x.js)",
                "main at ./src/main.c:7 (file://~/x.js)",
            ),
            ("/srv/ann/app+0x1 and /usr/bin/nano", "/path/to/app+0x1 and /usr/bin/nano"),
            (
                "probehost run --bin '/home/a_b/my app' --expose /home/a_b",
                "probehost run --bin ~/'my app' --expose ~",
            ),
            ("/home/a_bc/app and /mnt/home/a_b/app", "/home/a_bc/app and /mnt/home/a_b/app"),
        ] {
            assert_eq!(folders.hide_in(report), published);
        }
    }

    #[test]
    fn only_the_probes_own_place_goes() {
        let message = "it is lost (probe.ts:3, from probe.ts:9)\nat main (app.js:4)";
        assert_eq!(without_probes_source(message), "it is lost\nat main (app.js:4)");
    }
}
