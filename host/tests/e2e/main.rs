//! The built binary, run as users run it. `make test` builds the probes that these tests need.

mod opencode;
mod other_programs;
mod support;
mod typed_files;
