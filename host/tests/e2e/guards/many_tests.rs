//! A test that waits for its turn holds no descriptor.

use std::fs;

use crate::harness::{Finish, Harness, PROBEHOST};

#[test]
fn there_may_be_more_tests_than_open_files() {
    let harness = Harness::new();
    fs::create_dir(harness.path("probes")).unwrap();
    for number in 0..70 {
        let test = harness.path(format!("probes/{number}.wasm"));
        fs::hard_link(harness.path("mischief.wasm"), test).unwrap();
    }
    let script = r#"ulimit -n 64; exec "$0" test --jobs 2 --target shell.toml"#;
    harness.program("sh").args(["-c", script, PROBEHOST]).finish().exits(0).says("70 passed");
}
