//! The proxy, tested through real sockets.
