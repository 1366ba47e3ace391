//! Target files and traces as people really save them read the same as clean ones.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Finished, Workdir, folder, probe};

const FOLDER: &str = "Mes données/essai n°1";

/// Vim gets its options from a file of several lines, in which a stray CR is an error.
const TARGET: &str = r#"# L’éditeur
version = 1
name = "éditeur"

[binary]
name = "./mon éditeur"

[files]
"home/réglages perso" = '''
set ttimeout ttimeoutlen=10
set nobackup
'''

[tui]
command = ["{bin}", "-u", "{home}/réglages perso", "-i", "NONE", "-N", "-n"]
ready = '\S'
"#;

const REORDERED_TARGET: &str = r#"tui.ready = '\S'
tui.command = [
	'{bin}', '-u', '{home}/réglages perso',   # les réglages
	'-i', 'NONE', '-N', '-n',
]
files = { 'home/réglages perso' = "set ttimeout ttimeoutlen=10" }
binary.name = './mon éditeur'
name = "\u00e9diteur"
version = 1"#;

const TRACE: &str = r#"{
  "version": 1,
  "probe": "vim_edits",
  "seed": 7,
  "steps": [
    {"action":"insert","arguments":{"key":"I","word":"café"}},
    {"action":"open","arguments":{"key":"o","word":"日本語"}},
    {"action":"save"}
  ]
}
"#;

const REORDERED_TRACE: &str = r#"{"steps": [
	{"arguments": {"word": "caf\u00e9", "key": "I"}, "action": "insert"},
	{"arguments": {"word": "日本語", "key": "o"}, "action": "open"},
	{"arguments": {}, "action": "save"}], "seed": 7, "probe": "vim_edits", "version": 1}"#;

fn replay(target: &[u8], trace: &[u8]) -> (Workdir, Finished) {
    let workdir = Workdir::new();
    let program = workdir.write(&format!("{FOLDER}/mon éditeur"), "#!/bin/sh\nexec vim \"$@\"\n");
    fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    let [target, trace] =
        [("ma cible.toml", target), ("ma trace.json", trace)].map(|(name, text)| {
            let path = format!("{FOLDER}/{name}");
            workdir.write(&path, text);
            path
        });
    let args = ["--target", &target, "--trace", &trace, "--out", "mes résultats"];
    let finished = workdir.run(&probe("vim_edits"), &args);
    (workdir, finished)
}

#[track_caller]
fn assert_reads_as_clean(target: &[u8], trace: &[u8]) {
    let (workdir, finished) = replay(target, trace);
    let result = finished.exits(0).result();
    assert_eq!(result["target"]["name"], "éditeur");
    assert_eq!(result["seed"], 7);
    assert!(result["facts"]["buffer"].as_str().unwrap().starts_with("caféfirst\n日本語\n"));
    let replayed = workdir.read(folder(&result).join("trace.json"));
    assert!(TRACE.lines().skip(4).all(|line| replayed.contains(line)), "{replayed}");
}

#[track_caller]
fn assert_survives(save: impl Fn(&str) -> Vec<u8>) {
    assert_reads_as_clean(&save(TARGET), &save(TRACE));
}

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn accents_and_spaces_work_in_paths_and_values() {
    assert_survives(|text| text.into());
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    assert_survives(|text| as_on_windows(text).into());
    assert_survives(|text| text.replace('\n', "\r").into());
}

#[test]
fn utf_16_changes_nothing() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_survives(|text| as_on_windows(text).encode_utf16().flat_map(bytes).collect());
    }
}

#[test]
fn key_order_and_spelling_change_nothing() {
    assert_reads_as_clean(REORDERED_TARGET.as_bytes(), REORDERED_TRACE.as_bytes());
}

#[test]
fn an_accent_saved_after_its_letter_names_the_same_choice() {
    assert_reads_as_clean(TARGET.as_bytes(), TRACE.replace('é', "e\u{301}").as_bytes());
}

#[test]
fn an_encoding_that_could_only_be_guessed_is_refused() {
    let (_workdir, finished) = replay(b"version = 1\nname = '\xe9diteur'\n", TRACE.as_bytes());
    finished.exits(2).says("ma cible.toml").says("UTF-8");
}
