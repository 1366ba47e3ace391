//! The clean path, tested against real servers.
