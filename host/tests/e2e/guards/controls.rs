//! A program's control characters reach nothing that a terminal, a tracker or a browser shows.

use super::secrets::probehost;
use crate::harness::{Finish, Harness};

/// CSI, OSC, DEL, a file separator, a right-to-left override and an isolate.
const CONTROLS: [char; 6] = ['\u{9b}', '\u{9d}', '\u{7f}', '\u{1c}', '\u{202e}', '\u{2066}'];

#[test]
fn reports_pages_and_output_have_none_of_a_programs_control_characters() {
    let harness = Harness::new();
    let bytes = String::from_iter(CONTROLS).into_bytes();
    let controls = String::from_iter(bytes.iter().map(|byte| format!("\\{byte:03o}")));
    let program = format!(
        "#include <stdio.h>\nint main(void) {{ puts(\"ready\"); getchar(); \
         puts(\"last {controls} words\"); return *(volatile int *)0; }}"
    );
    harness.write("main.c", program);
    harness.program("cc").args(["main.c", "-o", "app"]).finish().exits(0);
    let hunt = "hunt --for 1ms --seed 1 --jobs 1 --probe explore --json --junit hunt.xml -- ./app";
    let hunted = probehost(&harness, hunt).exits(1);
    let tested = probehost(&harness, "test --junit test.xml -- ./app").exits(1);

    let found = hunted.results().remove(0);
    assert!(found["message"].as_str().unwrap().contains(CONTROLS[0]), "JSON keeps its meaning");
    let name = found["file"].as_str().unwrap().trim_end_matches(".wasm");
    let of_finding =
        [".md", "/report.html", "/result.json", "/timeline.jsonl"].map(|it| format!("{name}{it}"));
    let others =
        ["findings/index.html", "findings/hunt.json", "hunt.xml", "test.xml"].map(String::from);
    let files = of_finding.into_iter().chain(others).map(|file| (harness.read(&file), file));
    let printed = [(hunted.stdout, "--json".into()), (tested.stdout, "the terminal".into())];
    for (text, place) in files.chain(printed) {
        assert!(text.contains(" words") && !text.contains(CONTROLS), "{place}");
    }
}
