//! The limits on the target. Each target here takes a bounded amount, and then waits.

use crate::harness::{Finish, Harness, PROBEHOST, error_of, mischief};

/// The error of a run whose TUI goes over `limit`, both confined and not.
#[track_caller]
fn assert_reaches(limit: &str, script: &str, cause: &str) {
    let (harness, tui) = (Harness::new(), format!("tui=echo ready; {script}; cat"));
    let (name, value) = limit.split_once('=').unwrap();
    for isolation in ["required", "off"] {
        let mut command = mischief(harness.program(PROBEHOST), isolation, &[&tui, "act=wait"]);
        let result =
            command.args(["--limit", limit, "--timeout", "1m"]).finish().exits(125).result();
        let error = error_of(&result);
        assert!(error.contains(&format!("the `{name}` limit of {value} was reached")), "{error}");
        assert!(error.contains(cause), "{error}");
    }
    harness.assert_no_temporary_folder();
}

/// Runs `script` to its end, and stays for several measurements.
#[track_caller]
fn assert_stays_within(harness: &Harness, limit: &str, script: &str) {
    let tui = format!("tui={script} && echo ready; cat");
    let mut command = harness.mischief(&[&tui]);
    command
        .args(["--limit", limit, "--timeout", "1m", "--expose"])
        .arg(harness.path(""))
        .finish()
        .exits(0);
}

#[test]
fn memory_is_added_up_over_all_processes() {
    let hog = "perl -e 'vec($x, shift() << 20, 8) = 1; sleep'";
    assert_reaches("target-memory=64MiB", &format!("({hog} 30 &); {hog} 45"), "sleep 45` holds");
}

#[test]
fn shared_pages_count_once() {
    let forks = "perl -e 'vec($x, 30 << 20, 8) = 1; fork; fork; sleep 1'";
    assert_stays_within(&Harness::new(), "target-memory=64MiB", forks);
}

#[test]
fn address_space_that_is_only_reserved_does_not_count() {
    let harness = Harness::new();
    harness.write("main.c", "#include <unistd.h>\nint main(void) { return sleep(1); }");
    harness.program("cc").args(["-fsanitize=address", "main.c", "-o", "app"]).finish().exits(0);
    let wasm = "node -e 'm = new WebAssembly.Memory({initial: 9999}); setTimeout(() => {}, 1000)'";
    // The leak checker cannot work under a tracer.
    let sanitized = format!("ASAN_OPTIONS=detect_leaks=0 {}", harness.path("app").display());
    assert_stays_within(
        &harness,
        "target-memory=128MiB",
        &format!("{{ {wasm} & {sanitized} && wait $!; }}"),
    );
}

#[test]
fn files_count_even_when_they_are_deleted_and_still_open() {
    let write = r#"perl -e 'open F, ">big"; unlink @ARGV; syswrite F, "x" x 9e6; sleep'"#;
    assert_reaches("target-disk=8MiB", write, "sleep` filled the workspace");
    assert_reaches("target-disk=8MiB", &format!("{write} big"), "big (deleted)");
}

#[test]
fn holes_and_hard_links_take_no_space() {
    let files = "truncate -s 1G holes; head -c 5M /dev/zero > a; ln a b; sleep 1";
    assert_stays_within(&Harness::new(), "target-disk=8MiB", files);
}

#[test]
fn processes_count_even_when_they_have_lost_their_parent() {
    let orphans = "for n in $(seq 20); do (sleep 600 &); done";
    assert_reaches("target-processes=10", orphans, "`sleep 600`");
}
