//! A result says whether its failure is only a wait that ran out.

use serde_json::Value;

use crate::harness::{Finish, Harness};

fn failure(act: &str) -> Value {
    let settings = ["tui=echo ready; cat", act, "with=answer", "patience=2"];
    Harness::new().mischief(&settings).finish().exits(1).result()["failure"].take()
}

#[test]
fn a_wait_of_the_host_or_of_an_sdk_is_a_timeout() {
    for act in ["act=judge-wait", "act=judge-eventually"] {
        assert_eq!(failure(act)["timed_out"], true, "{act}");
    }
}

#[test]
fn a_check_that_fails_after_a_handled_timeout_is_not_one() {
    assert_eq!(failure("act=judge-seen")["timed_out"], Value::Null);
}
