//! A wait that runs out while the target is starved of CPU is no finding, and fails no test.

use crate::harness::{Finish, Harness, PROBEHOST};

/// It never answers. With `taskset`, its work at a low priority shares a core with a hog.
fn target(is_starved: bool) -> String {
    let one_core = "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')";
    let spin = "sh -c 'while :; do :; done' &";
    let load = format!("{one_core} {spin} {one_core} nice -n 10 {spin}");
    format!("tui={} echo ready; cat", if is_starved { &load } else { "" })
}

#[test]
fn a_starved_wait_is_an_error_of_a_test() {
    for (is_starved, code) in [(true, 125), (false, 1)] {
        let (harness, tui) = (Harness::new(), target(is_starved));
        let mut test = harness.program(PROBEHOST);
        test.args(["test", "mischief.wasm", "--target", "shell.toml"]);
        let settings = [&tui, "act=judge-wait", "with=answer", "patience=3"];
        let finished = test.args(settings.iter().flat_map(|it| ["--set", it])).finish().exits(code);
        assert_eq!(finished.stdout.contains("starved of CPU"), is_starved);
    }
}

#[test]
fn a_program_that_is_starved_as_it_tidies_up_is_unconfirmed() {
    let harness = Harness::new();
    // On TERM it leaves a child, which needs a second of CPU time beside a hog of its own.
    let (core, one_core) = ("core=$(taskset -cp $$ | grep -o '[0-9]*$')", "taskset -c $core");
    let work = "perl -e '1 until (times)[0] > 1'";
    let tidy = format!("{one_core} nice -n 19 {work} & {one_core} timeout 6 yes >/dev/null & exit");
    let script = format!("{core}; trap '' HUP; tidy() {{ {tidy}; }}; trap tidy TERM; echo ready");
    harness.write("app", format!("{script}; while read -r line; do :; done"));
    let hunt = ["hunt", "--for", "1m", "--jobs", "2", "--probe", "terminal_manners", "--json"];
    let hunted = harness.probehost(&[&hunt[..], &["--file", "app", "--", "sh", "app"]].concat());
    let found = hunted.exits(0).says("starved of CPU").result();
    assert_eq!([&found["check"], &found["status"]], ["no-orphans", "unconfirmed"]);
}
