//! No documented way of installing asks a registry for one of our names, which anybody could take.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use crate::harness::{Finish, Harness};
use crate::support::source;
use crate::{VERSION, packed, without_rust};

/// A loopback registry that has no package, and notes each request.
pub struct Registry {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let noted = Arc::clone(&requests);
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                noted.lock().unwrap().extend(head.into_iter().next());
                let response =
                    "HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}";
                let _ = client.write_all(response.as_bytes());
            }
        });
        Self { url, requests }
    }

    /// Makes it the only registry of any npm that `command` starts, with an empty cache.
    pub fn serve<'a>(&self, harness: &Harness, command: &'a mut Command) -> &'a mut Command {
        for (name, _) in
            std::env::vars().filter(|it| it.0.to_lowercase().starts_with("npm_config_"))
        {
            command.env_remove(name);
        }
        command
            .env("npm_config_registry", &self.url)
            .env("npm_config_noproxy", "127.0.0.1")
            .env("npm_config_userconfig", harness.path("npmrc"))
            .env("npm_config_cache", harness.path("npm-cache"))
            .env("npm_config_prefix", harness.path("global"))
            .env("npm_config_update_notifier", "false")
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// A project beside what `make dist` left, and a registry for it.
struct Checkout {
    harness: Harness,
    registry: Registry,
}

impl Checkout {
    fn new() -> Self {
        let harness = Harness::new();
        harness.write("package.json", "{}");
        fs::create_dir(harness.path("target")).unwrap();
        for name in ["target/dist", "dist"] {
            symlink(source("target/dist"), harness.path(name)).unwrap();
        }
        Self { harness, registry: Registry::start() }
    }

    /// Each line must succeed, and the last must print our version.
    #[track_caller]
    fn installs_without_a_request(&self, script: &str) {
        let mut shell = without_rust(&self.harness, "sh", "global/bin");
        shell.args(["-ec", script]).env("RUNNER_TEMP", self.harness.path("tmp"));
        let finished = self.registry.serve(&self.harness, &mut shell).finish();
        assert_eq!(self.registry.requests(), [] as [&str; 0], "{script}");
        finished.exits(0).says(&format!("probehost {VERSION}"));
    }
}

/// The one command of a file that begins with these words.
fn command_in(file: &str, beginning: &str) -> String {
    let text = fs::read_to_string(source(file)).unwrap();
    let commands = text.match_indices(beginning).map(|(place, _)| &text[place..]);
    let commands = Vec::from_iter(commands.filter_map(|rest| rest.split(['\n', '`']).next()));
    assert_eq!(commands.len(), 1, "{file}: {commands:?}");
    commands[0].to_owned()
}

#[test]
fn the_readmes_install_asks_no_registry() {
    let install = command_in("README.md", "npm install");
    Checkout::new().installs_without_a_request(&format!("{install}\nprobehost --version"));
}

#[test]
fn an_install_into_a_project_asks_no_registry_and_nor_does_npm_ci() {
    let install = command_in("docs/install.md", "npm install --save-dev --no-audit");
    Checkout::new().installs_without_a_request(&format!(
        "{install}\nrm -r node_modules npm-cache\nnpm ci --no-audit\nnode_modules/.bin/probehost --version"
    ));
}

#[test]
fn the_workflows_ask_no_registry() {
    let release = command_in(".github/workflows/release.yml", "npm ");
    Checkout::new()
        .installs_without_a_request(&format!("{release}\ntmp/try/bin/probehost --version"));

    let campaign = ".github/workflows/campaign.yml";
    let unpack = command_in(campaign, "tar --");
    Checkout::new().installs_without_a_request(&format!("{unpack}\n./probehost --version"));
    let text = fs::read_to_string(source(campaign)).unwrap();
    assert!(!text.contains("npm ") && !text.contains("npx "));
}

#[test]
fn the_sdk_depends_on_none_of_our_names() {
    let harness = Harness::new();
    let read = ["-xOzf", &packed("probehost-sdk-*.tgz"), "package/package.json"];
    let manifest = harness.program("tar").args(read).finish().exits(0).stdout;
    let manifest: serde_json::Value = manifest.parse().unwrap();
    for kind in ["dependencies", "optionalDependencies", "peerDependencies"] {
        assert!(!manifest[kind].to_string().contains("probehost"), "{manifest:#}");
    }
}
