//! A release that is a whole package, fetched by the real npm from a registry of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::{fs, thread};

use serde_json::{Value, json};

use super::installed::{first_row, write_program};
use crate::harness::{Finish, Harness};

const CLI: &str = r#"#!/usr/bin/env node
console.log(require("./package.json").version, require("helper"), process.env.FETCHED ?? "own", "\nready");
process.stdin.resume();"#;

/// Serves the folder `site`. The releases of `app` are 1.0.0, and 2.0.0, which needs Node 99.
struct Site {
    harness: Harness,
    url: String,
}

impl Site {
    fn new() -> Self {
        let (harness, listener) = (Harness::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (url, root) =
            (format!("http://{}", listener.local_addr().unwrap()), harness.path("site"));
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let head = Vec::from_iter(
                    BufReader::new(&client)
                        .lines()
                        .map_while(Result::ok)
                        .take_while(|it| !it.is_empty()),
                );
                let file = head
                    .first()
                    .and_then(|line| fs::read(root.join(&line.split(' ').nth(1)?[1..])).ok());
                let (status, body) = file.map_or((404, Vec::new()), |body| (200, body));
                let head = format!(
                    "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                    body.len()
                );
                let _ = client.write_all(&[head.into_bytes(), body].concat());
            }
        });
        let target = "version = 2\nname = 'app'\nbinary = { name = 'app', version_pattern = '^app (.*)' }\n\
            release = { default = '1.0.0', package = 'app' }\ntui = { command = ['{bin}'], ready = 'ready' }";
        harness.write("shell.toml", target);
        let site = Self { harness, url };
        let scripts =
            json!({"postinstall": format!("touch {}", site.harness.path("ran").display())});
        let app = |version, node| {
            json!({"name": "app", "version": version, "bin": "index.js", "engines": {"node": node},
            "dependencies": {"helper": "1"}, "scripts": scripts})
        };
        site.publish(CLI, &[app("1.0.0", ">=18"), app("2.0.0", ">=99.1")]);
        site.publish(
            "module.exports = 'helped'",
            &[json!({"name": "helper", "version": "1.0.0", "scripts": scripts})],
        );
        site
    }

    /// The last one is the latest.
    fn publish(&self, code: &str, manifests: &[Value]) {
        let mut listing = json!({"name": manifests[0]["name"]});
        fs::create_dir_all(self.harness.path("site")).unwrap();
        for manifest in manifests {
            let [name, version] = ["name", "version"].map(|key| manifest[key].as_str().unwrap());
            self.harness.write("package/package.json", manifest.to_string());
            self.harness.write("package/index.js", code);
            self.shell(&format!("tar czf site/{name}-{version}.tgz package"));
            listing["dist-tags"]["latest"] = version.into();
            listing["versions"][version] = manifest.clone();
            listing["versions"][version]["dist"]["tarball"] =
                format!("{}/{name}-{version}.tgz", self.url).into();
        }
        self.harness
            .write(&format!("site/{}", listing["name"].as_str().unwrap()), listing.to_string());
    }

    /// A Node 99, laid out as its makers do. It hands over to the machine's.
    fn publish_node(&self) {
        let arch = if cfg!(target_arch = "x86_64") { "x64" } else { "arm64" };
        let name = format!("node-v99.2.0-linux-{arch}");
        let real = fs::canonicalize(which::which("node").unwrap()).unwrap();
        let node = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && echo v99.2.0 || FETCHED=fetched exec {} \"$@\"",
            real.display()
        );
        write_program(&self.harness, &format!("{name}/bin/node"), &node);
        self.shell(&format!("mkdir site/latest-v99.x; tar czf site/latest-v99.x/{name}.tar.gz {name}; cd site/latest-v99.x; sha256sum *.gz > SHASUMS256.txt"));
    }

    fn shell(&self, script: &str) {
        self.harness.program("sh").args(["-ec", script]).finish().exits(0);
    }

    fn run(&self, flags: &[&str]) -> Command {
        let mut command = self.harness.mischief(&["tui=unused", "act=tui-read"]);
        let node = fs::canonicalize(which::which("node").unwrap()).unwrap();
        command
            .args(flags)
            .arg("--expose")
            .arg(node)
            .env("PROBEHOST_CACHE", self.harness.path("cache"));
        command
            .env("npm_config_cache", self.harness.path("npm"))
            .env("npm_config_userconfig", self.harness.path("npmrc"));
        command.envs(
            ["npm_config_registry", "NPM_CONFIG_REGISTRY", "NODEJS_ORG_MIRROR"]
                .map(|name| (name, &self.url)),
        );
        command.envs([("no_proxy", "127.0.0.1"), ("npm_config_update_notifier", "false")]);
        command
    }
}

#[test]
fn a_package_comes_with_its_dependencies_runs_no_script_and_is_fetched_again_if_damaged() {
    let site = Site::new();
    assert_eq!(first_row(&mut site.run(&[])), "1.0.0 helped own");
    assert!(!site.harness.path("ran").exists());
    fs::remove_file(
        site.harness.path("cache/releases/app@1.0.0/installed/node_modules/helper/index.js"),
    )
    .unwrap();
    assert_eq!(first_row(&mut site.run(&[])), "1.0.0 helped own");

    site.shell("rm -r site npm");
    write_program(&site.harness, "bin/app", "#!/bin/sh\necho another");
    let path = format!("{}:{}", site.harness.path("bin").display(), std::env::var("PATH").unwrap());
    site.run(&[])
        .env("PATH", path)
        .finish()
        .exits(0)
        .says("using the release 1.0.0, not the installed app");
}

#[test]
fn the_latest_release_gets_the_node_that_it_needs_and_never_gives_way_to_an_older_one() {
    let site = Site::new();
    let latest = || site.run(&["--release", "latest"]);
    latest().finish().exits(125).says("needs Node >=99.1");
    site.publish_node();
    site.shell("cd site/latest-v99.x; cp *.gz whole; echo more | tee -a *.gz");
    latest().finish().exits(125).says("does not match its checksum");
    site.shell("cd site/latest-v99.x; mv whole *.gz");
    assert_eq!(first_row(&mut latest()), "2.0.0 helped fetched");
    assert_eq!(latest().finish().result()["target"]["version"], "2.0.0");
}
