#!/bin/sh
# Clippy in rustc's place for the workspace's own crates. `cargo clippy` would check every
# dependency again, where a build reuses those that are compiled.
exec clippy-driver "$@" -D warnings
