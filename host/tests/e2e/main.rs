//! The built binary, run as users run it. `make test` builds the probes that these tests need.

mod opencode;
mod support;
