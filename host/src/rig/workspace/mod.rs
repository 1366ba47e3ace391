//! The rig's `workspace` part.
