//! `bisect`, over releases that a script serves in npm's place.

use serde_json::json;

use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::Finished;

/// From 1.3.0 to 1.5.0 the program dies of a signal, and 1.2.0 cannot be had.
const NPM: &str = r#"#!/bin/sh
for spec; do :; done
case $spec in
  versions) echo '["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0", "1.6.0-beta", "1.6.0", "1.7.0"]'; exit ;;
  app@1.2.0) echo "npm error code ETARGET" >&2; exit 1 ;;
  app@1.[345].0) bug='kill -SEGV $$' ;;
esac
mkdir package
printf '#!/bin/sh\ntrap '\''%s'\'' TERM\necho ready\nwhile :; do read line; done\n' "${bug:-exit}" > package/app
tar czf app.tgz package && rm -r package
"#;

fn bisect(harness: &Harness, good: &str, bad: &str) -> Finished {
    let mut command = harness.program(PROBEHOST);
    command.args([
        "bisect",
        "terminal_manners",
        "--target",
        "shell.toml",
        "--set",
        "act=term",
        "--json",
    ]);
    command.args(["--good", good, "--bad", bad, "--repeat", "1", "--isolation", "required"]);
    command.env("PATH", format!("{}:/usr/bin:/bin", harness.path("bin").display()));
    command.env("PROBEHOST_CACHE", harness.path("cache")).finish()
}

#[test]
fn it_names_the_release_that_broke_a_probe_and_the_one_that_fixed_it() {
    let harness = super::releases::Registry::new().0;
    harness.write("bin/npm", NPM);

    let broke = bisect(&harness, "1.0.0", "1.5.0").exits(0).results().pop().unwrap();
    assert_eq!(
        json!([broke["last_good"], broke["skipped"], broke["first_bad"]]),
        json!(["1.1.0", ["1.2.0"], "1.3.0"])
    );
    assert!(harness.path(broke["page"].as_str().unwrap()).exists());
    let fixed = bisect(&harness, "1.7.0", "1.3.0").exits(0).results().pop().unwrap();
    assert_eq!([&fixed["last_bad"], &fixed["first_good"]], ["1.5.0", "1.6.0"]);

    bisect(&harness, "1.0.0", "1.1.0").exits(125).says("did not fail on --bad 1.1.0");
    bisect(&harness, "1.3.0", "1.4.0").exits(125).says("on --good 1.3.0 too");
}

#[test]
fn releases_that_fail_the_same_check_in_another_way_are_skipped() {
    let harness = super::releases::Registry::new().0;
    let other = "  app@1.[34].0) bug='kill -ABRT $$' ;;\n  app@1.[345].0)";
    harness.write("bin/npm", NPM.replace("  app@1.[345].0)", other));

    let broke = bisect(&harness, "1.1.0", "1.5.0").exits(0).says("in another way").results();
    let broke = broke.last().unwrap();
    assert_eq!(
        json!([broke["last_good"], broke["skipped"], broke["first_bad"]]),
        json!(["1.1.0", ["1.2.0", "1.3.0", "1.4.0"], "1.5.0"])
    );
}
