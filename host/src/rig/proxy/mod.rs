//! The rig's `proxy` part.
