//! Programs that the host knows only from a target file: Vim, Redis, and the manual's own example.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Workdir, probe, source};

/// Writes a built-in target to `changed.toml`, with one piece replaced.
fn change_target(workdir: &Workdir, name: &str, from: &str, to: &str) {
    let text = fs::read_to_string(source(&format!("host/targets/{name}.toml"))).unwrap();
    assert!(text.contains(from), "the {name} target no longer has {from}");
    workdir.write("changed.toml", text.replace(from, to));
}

/// How these steps fail in a Vim that has run this command.
fn failure_in_vim(command: &str, steps: Value) -> Value {
    let workdir = Workdir::new();
    change_target(&workdir, "vim", r#""-n","#, &format!(r#""-n", "--cmd", "{command}","#));
    let trace = json!({"version": 1, "probe": "vim_edits", "seed": 1, "steps": steps});
    workdir.write("trace.json", trace.to_string());
    let args = ["--target", "changed.toml", "--trace", "trace.json"];
    workdir.run(&probe("vim_edits"), &args).exits(1).result()["failure"].clone()
}

#[test]
fn vim_agrees_with_the_model_of_its_buffer() {
    let results = Workdir::new().run(&probe("vim_edits"), &["--seeds", "1..3"]).exits(0).results();
    assert_eq!(results.iter().map(|result| &result["steps"]).collect::<Vec<_>>(), [40; 3]);
    assert!(results.iter().any(|result| result["coverage"]["wrapped-line"].as_u64() > Some(0)));
}

#[test]
fn a_vim_that_erases_too_much_fails_with_a_diff() {
    let failure = failure_in_vim("nnoremap x 2x", json!([{"action": "erase"}]));
    assert_eq!(failure["check"], "screen-matches-buffer");
    assert!(failure["message"].as_str().unwrap().contains("- irst\n+ rst"), "{failure}");
}

#[test]
fn a_vim_that_shows_one_thing_and_saves_another_fails() {
    let command = "autocmd BufWritePre * set fileformat=dos";
    assert_eq!(
        failure_in_vim(command, json!([{"action": "save"}]))["check"],
        "file-matches-buffer"
    );
}

#[test]
fn redis_keeps_its_counter_through_a_cut_and_a_crash() {
    let result = Workdir::new().run(&probe("redis_restart"), &[]).exits(0).result();
    assert_eq!(result["facts"], json!({"visitsAfterRestart": "\"3\""}));
}

#[test]
fn redis_without_persistence_loses_its_counter() {
    let workdir = Workdir::new();
    change_target(&workdir, "redis", r#""--appendonly", "yes""#, r#""--appendonly", "no""#);
    let result =
        workdir.run(&probe("redis_restart"), &["--target", "changed.toml"]).exits(1).result();
    assert_eq!(result["failure"]["check"], "acknowledged-writes-survive");
    assert_eq!(result["facts"], json!({"visitsAfterRestart": "(nil)"}));
}

fn manual() -> String {
    fs::read_to_string(source("docs/targets.md")).unwrap()
}

/// The manual's first block of code in a language.
fn example(language: &str) -> String {
    let manual = manual();
    let (_, rest) = manual.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_manuals_example_passes() {
    let workdir = Workdir::new();
    let commands = example("sh");
    let new: Vec<_> = commands.lines().next().unwrap().split(' ').skip(1).collect();
    workdir.probehost(&new).exits(0);
    assert!(workdir.read("greeting/target.toml").contains(r#"name = "echo""#));
    workdir.write("greeting/target.toml", example("toml"));
    workdir.write("greeting/probe.ts", example("ts"));

    // Borrowing the repository's packages spares an install.
    symlink(source("node_modules"), workdir.path("greeting/node_modules")).unwrap();
    let mut build = Command::new("node");
    build.arg(source("guest-sdk/typescript/build/main.mjs"));
    build.args([workdir.path("greeting"), workdir.path("greeting.wasm")]);
    Finished::from(build.output().expect("this test needs Node.js")).exits(0);

    let result =
        workdir.run("greeting.wasm", &["--target", "greeting/target.toml"]).exits(0).result();
    assert_eq!(result["target"]["name"], "echo");
}

/// A refusal lists what would have been accepted, so the manual is held to the real lists.
#[test]
fn the_manual_has_every_key_and_placeholder() {
    let (workdir, manual) = (Workdir::new(), manual());
    let accepted = |body: &str, from: &str, to: &str| -> Vec<String> {
        workdir.write("wrong.toml", format!("version = 1\nname = 'wrong'\n{body}"));
        let refusal =
            workdir.run(&probe("redis_restart"), &["--target", "wrong.toml"]).exits(2).stderr;
        let list = refusal.rsplit_once(from).expect(&refusal).1.split(to).next().unwrap();
        let words = list.split(|c: char| !c.is_ascii_lowercase() && c != '_');
        words.filter(|word| !["", "one", "of", "or"].contains(word)).map(str::to_owned).collect()
    };
    for section in accepted("wrong = 1", "expected", "\n") {
        if manual.contains(&format!("| `{section}` |")) {
            continue;
        }
        for key in accepted(&format!("{section}.wrong = 1"), "expected", "\n") {
            assert!(manual.contains(&format!("`{section}.{key}")), "{section}.{key} is missing");
        }
    }
    for name in accepted("env.A = '{wrong}'", "placeholders are", ", and") {
        assert!(manual.contains(&format!("`{{{name}}}`")), "{{{name}}} is missing");
    }
}

#[test]
fn dev_runs_the_checkouts_command_with_its_links() {
    let workdir = Workdir::new();
    let dev = r#"[dev]
command = ["sh", "{dev}/start.sh"]
links."project/redis.conf" = "{dev}/redis.conf"

[server]"#;
    change_target(&workdir, "redis", "[server]", dev);
    workdir.write("my checkout/start.sh", r#"exec redis-server ./redis.conf "$@""#);
    workdir.write("my checkout/redis.conf", "logfile ''\n");
    let git = |args: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.args(args.split(' ')).current_dir(workdir.path("my checkout"));
        Finished::from(git.output().unwrap()).exits(0).stdout
    };
    let [.., commit] =
        ["init", "add .", "commit --no-gpg-sign -m start", "rev-parse --short=12 HEAD"].map(git);

    let args = ["--target", "changed.toml", "--dev", "my checkout"];
    let result = workdir.run(&probe("redis_restart"), &args).exits(0).result();
    assert_eq!(result["target"]["version"], commit.trim());
}
