//! Writing a probe as someone would who has only the binary: in an empty folder, outside this checkout.

mod docs;
mod live;
mod projects;
mod refusals;
#[allow(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../e2e/support.rs"]
mod support;
mod typescript;
mod workdir;
