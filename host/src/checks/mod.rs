//! The general checks, which the host makes on any program. `docs/checks.md` says when each holds.
